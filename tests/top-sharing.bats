# pi-top --sharing
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load helpers

# sharing ROW... [-- FLAG...]
sharing() {
	local given=()
	while (($#)) && [[ $1 != -- ]]; do
		given+=("$1")
		shift
	done
	rows 'pid|tid|time|op|addr|width' "${given[@]}" | pi-top -H --sharing "${@:2}"
}

# Leaves the fixture's named samples in "named", and runs pi-top on them. Few of them are stores.
observe_fixture() {
	require_perf
	pi-ibs --source timer -F 4999 -O rows -- "$FIXTURES/contention" "$1" 800
	pi-sym --fields <rows >named
	assert_share 80 'F["sym"] ~ /^(count_|look)/' 1 named
	run -0 pi-top -H --sharing -o sharing,threads,fields --min-percent 1 <named
}

@test "threads that count in adjacent fields are false sharing, by name" {
	observe_fixture packed
	assert_rows 'false|2|packed.hits,packed.misses'
	run -0 pi-top --sharing -n1 <named
	assert_line -n 0 "$(rows 'pid|cacheline|sharing|threads|fields|syms|count|percent')"
	assert_line -n 1 --regexp $'\t(count_hits,count_misses|count_misses,count_hits)\t'
	assert_between 25 "$(cut -f8 <<<"${lines[1]}")" 100
	assert_equal "$(cut -f1,2 <<<"${lines[1]}")" "$(pi-top -H -o pid,addr -n1 pid addr -w field=packed.hits <named)"
}

@test "the padded version is not" {
	observe_fixture padded
	assert_share 80 'F["field"] ~ /^padded\./' 1 named
	run -0 pi-top -H --sharing <named
	assert_output ""
}

@test "on the heap the fields are offsets, and in an array they have both" {
	observe_fixture heap
	assert_rows 'false|2|+16,+40'
	observe_fixture array
	assert_rows 'false|2|slots[]@+0,slots[]@+8'
}

@test "one atomic counter is true sharing" {
	observe_fixture same
	assert_rows 'true|2|packed.hits'
}

@test "readers, separate processes and threads that take turns share nothing" {
	for mode in readers forked in-turn; do
		observe_fixture $mode
		# Enough of each to have shown sharing. Their shares depend on where interrupts land.
		assert [ "$(count_rows 'F["field"] == "packed.hits"' named)" -ge 50 ]
		assert [ "$(count_rows 'F["field"] == "packed.misses"' named)" -ge 50 ]
		assert_equal "$mode:$output" "$mode:"
	done
}

@test "the bytes that overlap decide, up to the edges of the line" {
	run -0 sharing '1|1|1|store|0x1000|8' '1|2|1|load|0x1008|8'
	assert_rows '1|0x1000|false|2|+0,+8|-|2|100.00'
	run -0 sharing '1|1|1|store|0x1000|9' '1|2|1|load|0x1008|8' -- -o sharing
	assert_output true
	run -0 sharing '1|1|1|load|0x1000|64' '1|2|1|store|0x103f|8' '1|3|1|store|0x1040|-' -- -o sharing,tids,percent
	assert_rows 'true|1,2|66.67'
}

@test "it takes two threads of one process, one line, one time and a write" {
	for second in '1|1|1|store|0x1008|8' '2|2|1|store|0x1008|8' '1|2|1|store|0xff8|8' \
		'1|2|1.050001|store|0x1008|8' '1|2|1|prefetch|0x1008|8' '1|2|1|store|-|8' '1|2|1|-|-|-'; do
		run -0 sharing '1|1|1|store|0x1000|8' "$second"
		assert_equal "$second:$output" "$second:"
	done
	run -0 sharing '1|1|1|load|0x1000|8' '1|2|1|load|0x1008|8'
	assert_output ""
	run -0 sharing '1|1|1|store|0x1000|8' '1|2|3|store|0x1008|8' -- --within 2s -o count
	assert_output 2
	run -0 pi-top --sharing < <(rows 'machine|pid|tid|time|op|addr' 'a|1|1|1|store|0x40' 'b|1|2|1|store|0x48')
	assert_rows 'pid|machine|cacheline|sharing|threads|fields|syms|count|percent'
}

@test "a passing reader does not make false sharing true" {
	awk -v OFS='\t' 'BEGIN {
		print "pid", "tid", "time", "op", "addr"
		for (i = 0; i < 1000; i++) {
			print 1, 1 + i % 2, i / 100, "store", i % 2 ? "0x48" : "0x40"
			if (i == 500)
				print 1, 3, 5.001, "load", "0x40"
		}
	}' >input
	run -0 pi-top -H --sharing -o sharing,threads,count,true_percent <input
	assert_rows 'false|3|1001|0.60'
}

@test "a function that was seen to store counts as writing when it loads" {
	run -0 sharing '1|1|1.00|store|0x40|8' '1|1|1.04|load|0x40|8' '1|1|1.08|load|0x40|8' '1|2|1.12|load|0x48|8' \
		'1|1|5|load|0x40|8' '1|2|5|load|0x48|8' -- -o count
	assert_output 4
}

@test "a hundred thousand threads that come and go" {
	awk 'BEGIN { print "pid\ttid\ttime\top\taddr"; for (i = 1; i <= 100000; i++) printf "1\t%d\t%.2f\tstore\t0x40\n", i, i / 100 }' >input
	run -0 pi-top -H --sharing -o sharing,threads,count <input
	assert_rows 'true|100000|100000'
}

@test "the counts agree with a comparison of all pairs" {
	# A word is only ever loaded or only ever stored, so that no load stands for a store.
	awk -v OFS='\t' 'BEGIN {
		print "pid", "tid", "time", "op", "addr"
		for (i = 0; i < 3000; i++) {
			word = int(160 * rand() ^ 3); tid = 1 + int(3 * rand()); ms += int(9 * rand())
			print 1, tid, sprintf("%.3f", ms / 1000), (word + tid) % 3 ? "load" : "store", sprintf("0x%x", 4096 + 8 * word)
		}
	}' >input
	assert_equal "$(pi-top -H --sharing -o cacheline,count <input | sort)" "$(perl -F'\t' -lane '
		push @rows, [$F[1], int($F[2] * 1000 + 0.5), $F[3] eq "store", hex($F[4]) & ~63] if $. > 1;
		END {
			for my $x (@rows) {
				$count{$x->[3]}++ if grep { $_->[3] == $x->[3] && $_->[0] != $x->[0] &&
					abs($_->[1] - $x->[1]) <= 50 && ($_->[2] || $x->[2]) } @rows;
			}
			printf "0x%x\t%d\n", $_, $count{$_} for keys %count;
		}' input | sort)"
}

@test "rows out of order, bad fields and missing columns are named" {
	run -0 --separate-stderr sharing '1|1|9|store|0x40|8' '1|2|1|store|0x48|8' '1|1|1|store|0x40|8' -- -o count
	assert_output 2
	assert_equal "$stderr" "pi-top: line 3: time goes back, so sharing may be missed; 'pi-sym -s time' sorts rows"
	run -3 --separate-stderr sharing '1|1|1|store|0x40|8' '1|2|1|store|here|8' '1|2|1|store|48|8' -- -o count,percent
	assert_rows '2|100.00'
	assert_equal "$stderr" "pi-top: line 3: 'here' is not an address"
	run -3 sharing '1|1|1|write|0x40|8'
	assert_output "pi-top: line 2: 'write' is not load, store or prefetch"
	run -2 pi-top --sharing < <(rows 'pid|tid|time|loc' '1|1|1|-')
	assert_output "pi-top: the input has no column 'addr'; pi-ibs and pi-read --mem add it"
}
