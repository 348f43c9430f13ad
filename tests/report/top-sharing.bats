# pi-top --sharing
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

# sharing ROW... [-- FLAG...]
sharing() {
	local given=()
	while (($#)) && [[ $1 != -- ]]; do
		given+=("$1")
		shift
	done
	rows 'pid|tid|time|op|addr|width' "${given[@]}" | pi-top -qH --sharing "${@:2}"
}

# Leaves the fixture's named samples in "named", and runs pi-top on them.
observe_fixture() {
	require_perf
	pi-ibs --source timer -F 1999 -O rows -- "$FIXTURES/contention" "$1" 300
	pi-sym --fields <rows >named
	assert_share 80 'F["sym"] ~ /^(count_|look)/' 1 named
	run -0 pi-top -qH --sharing -o sharing,threads,fields --min-percent 1 <named
}

@test "threads that count in adjacent fields are false sharing, by name" {
	observe_fixture packed
	assert_rows 'false|2|packed.hits,packed.misses'
	run -0 pi-top -q --sharing -n1 <named
	assert_line -n 0 "$(rows 'pid|cacheline|sharing|threads|fields|syms|count|percent')"
	assert_line -n 1 --regexp $'\t(count_hits,count_misses|count_misses,count_hits)\t'
	assert_between 25 "$(cut -f8 <<<"${lines[1]}")" 100
	assert_equal "$(cut -f1,2 <<<"${lines[1]}")" "$(pi-top -H -o pid,addr -n1 pid addr -w field=packed.hits <named)"
}

@test "the padded version is not" {
	observe_fixture padded
	assert_share 80 'F["field"] ~ /^padded\./' 1 named
	run -0 pi-top -qH --sharing <named
	assert_output ""
}

@test "on the heap the fields are offsets, and in an array they have both" {
	observe_fixture heap
	assert_rows 'false|2|+16,+40'
	observe_fixture array
	assert_rows 'false|2|slots[]@+0,slots[]@+8'
}

@test "members of a type are named, though only some of their samples have the name" {
	named() { rows 'pid|tid|time|op|addr|sym|field' "$@" | pi-top -qH --sharing -o fields,count; }
	run -0 named '1|1|1|store|0x70|f|Stats.hits' '1|2|1|store|0x78|g|Stats.misses' '1|2|1|load|0x78|h|-' \
		'1|3|1|load|0x40|h|-'
	assert_rows '+0,Stats.hits,Stats.misses|4'
	# The store has no name, and still makes the function's loads count as writes.
	run -0 named '1|1|1.00|store|0x70|f|-' '1|1|1.04|load|0x70|f|Stats.hits' '1|1|1.08|load|0x70|f|Stats.hits' \
		'1|2|1.12|load|0x78|g|Stats.misses'
	assert_rows 'Stats.hits,Stats.misses|2'
	run -0 named '1|1|1|store|0x40|f|Stats.hits' '1|2|1|store|0x50|f|Stats.hits'
	assert_rows 'Stats.hits@+0,Stats.hits@+16|2'
}

@test "one atomic counter is true sharing" {
	observe_fixture same
	assert_rows 'true|2|packed.hits'
}

@test "readers, separate processes and threads that take turns share nothing" {
	for mode in readers forked in-turn; do
		observe_fixture $mode
		assert_share 20 'F["field"] == "packed.hits"' 1 named
		assert_share 20 'F["field"] == "packed.misses"' 1 named
		assert_equal "$mode:$output" "$mode:"
	done
}

@test "a thread that is sampled just after another's last sample did not run beside it" {
	run -0 pi-top -qH --sharing < <(rows 'pid|tid|time|source|op|addr|width|period' \
		'1|'{'1|1.0000','1|1.0005','2|1.0006','2|1.0011'}'|timer|store|0x1000|8|500000')
	assert_output ""
}

@test "the bytes that overlap decide, up to the edges of the line" {
	run -0 sharing '1|1|1|store|0x1000|8' '1|2|1|load|0x1008|8'
	assert_rows '1|0x1000|false|2|+0,+8|-|2|100.00'
	run -0 sharing '1|1|1|store|0x1000|9' '1|2|1|load|0x1008|8' -- -o sharing
	assert_output true
	run -0 sharing '1|1|1|load|0x1000|64' '1|2|1|store|0x103f|8' '1|3|1|store|0x1040|-' -- -o sharing,tids,percent
	assert_rows 'true|1,2|66.67' 'true|2,3|66.67'
}

@test "an access that crosses a line touches the next one too" {
	run -0 sharing '1|1|1|store|0x207e|4' '1|2|1|load|0x2082|2' -- -o cacheline,sharing,offsets
	assert_rows '0x2080|false|+0,+2'
	run -0 sharing '1|1|1|store|0x207e|4' '1|2|1|load|0x2081|1' -- -o cacheline,sharing
	assert_rows '0x2080|true'
	run -0 sharing '1|1|1|store|0x207c|4' '1|2|1|load|0x2082|2'
	assert_output ""
	run -0 sharing '1|1|1|store|0x2000|512' '1|2|1|load|0x21ff|1' -- -o cacheline,sharing
	assert_rows '0x21c0|true'
}

# turns MILLISECONDS CPUS: two threads' timer samples. A turn of 0 has both running at once.
turns() {
	awk -v OFS='\t' -v turn="$1" -v cpus="$2" 'BEGIN {
		print "pid", "tid", "time", "source", "op", "addr", "period", "cpu"
		for (ms = 0; ms < 400; ms += turn ? 2 : 1) {
			who = int(turn ? ms / turn : ms) % 2
			print 1, 1 + who, ms / 1000, "timer", "store", who ? "0x48" : "0x40", 2000000, who % cpus
		}
	}'
}

@test "threads contend only while they run at once, on two CPUs" {
	assert_equal "$(turns 0 2 | pi-top -qH --sharing -o sharing,count)" $'false\t400'
	assert_equal "$(turns 0 1 | pi-top -qH --sharing)" ""
	turns 0 1 >input
	run -0 script -qec 'pi-top --sharing <input' /dev/null
	assert_output --partial 'on one CPU; on two they could contend'
	assert_equal "$(turns 10 2 | pi-top -qH --sharing)" ""
	assert_equal "$(turns 60 2 | cut -f1-7 | pi-top -qH --sharing)" ""
	assert_equal "$(turns 200 2 | cut -f1-3,5,6 | pi-top -qH --sharing)" ""
}

@test "a relay of short threads shares nothing, nor do threads on one CPU" {
	observe_fixture relay
	assert_output ""
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	pi-ibs --source timer --sharing -O rows -- taskset -c "$cpu" "$FIXTURES/contention" packed 200
	assert_equal "$(pi-top -H tid -w op=store <rows | wc -l)" 2
	run -0 pi-top -H --sharing <rows
	assert_output ""
}

@test "processes contend in memory that they share, wherever each has mapped it" {
	require_perf
	for mode in anonymous file sysv private-file two-files; do
		pi-ibs --source timer -F 1999 -o +width,shared -O "$mode" -- "$FIXTURES/contention" "$mode" 200
		assert_equal "$(pi-top -H pid -w op=store <"$mode" | wc -l)" 2
		run -0 pi-top -qH --sharing -o sharing,offsets,pids,shared <"$mode"
		case $mode in
		anonymous | file) assert_output --regexp $'^false\t\\+0,\\+8\t[0-9]+,[0-9]+\t[0-9]+:[0-9]+:[0-9]+\\+0x1040$' ;;
		sysv) assert_output --regexp $'^false\t\\+0,\\+8\t[0-9]+,[0-9]+\tsysv:0:[0-9]+\\+0x1040$' ;;
		*) assert_equal "$mode:$output" "$mode:" ;;
		esac
	done
	assert_equal "$(pi-top -H -n1 -o region region <anonymous)" /dev/zero
	assert_equal "$(pi-top -H -n1 -o region region --format table <anonymous)" '[shm]'
	assert_equal "$(pi-ibs --sharing -- true | sed -n 1p | cut -f14-)" "$(rows 'cpu|width|shared')"
}

@test "a line in shared memory is shown as the lowest pid has it" {
	shared() { rows 'pid|tid|time|op|addr|shared' "$@" | pi-top -qH --sharing -o pid,cacheline,shared; }
	run -0 shared '9|9|1|store|0x5048|0:1:7+0x48' '4|4|1|load|0x8040|0:1:7+0x40' '5|5|1|load|0x8040|0:1:8+0x40'
	assert_rows '4|0x8040|0:1:7+0x40'
	run -3 shared '9|9|1|store|0x5048|yes'
	assert_output "pi-top: line 2: 'yes' is not a place in shared memory"
}

@test "what a missing column leaves unchecked is said" {
	rows 'pid|tid|time|op|addr|cpu|width|shared' '1|1|1|store|0x40|0|8|-' '1|2|1|store|0x48|1|8|-' '3|3|1|load|0x40|0|8|-' >input
	note() { cut -f "$1" input | pi-top --sharing -O out 2>&1; }
	assert_equal "$(note 1-8)" ""
	assert_equal "$(note 1-7)" "pi-top: not checked: without 'shared', memory that processes share; pi-ibs --sharing adds what it takes"
	assert_regex "$(note 1-5,8)" "^pi-top: not checked: without 'cpu', .*; without 'width', "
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
	run -0 pi-top -q --sharing < <(rows 'machine|pid|tid|time|op|addr' 'a|1|1|1|store|0x40' 'b|1|2|1|store|0x48')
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
	run -0 pi-top -qH --sharing -o sharing,threads,count,true_percent <input
	assert_rows 'false|3|1001|0.60'
}

@test "a function that was seen to store counts as writing when it loads" {
	run -0 sharing '1|1|1.00|store|0x40|8' '1|1|1.04|load|0x40|8' '1|1|1.08|load|0x40|8' '1|2|1.12|load|0x48|8' \
		'1|1|5|load|0x40|8' '1|2|5|load|0x48|8' -- -o count
	assert_output 4
}

@test "a hundred thousand threads that come and go" {
	awk 'BEGIN { print "pid\ttid\ttime\top\taddr"; for (i = 1; i <= 100000; i++) printf "1\t%d\t%.2f\tstore\t0x40\n", i, i / 100 }' >input
	run -0 pi-top -qH --sharing -o sharing,threads,count <input
	assert_rows 'true|100000|100000'
}

@test "the counts agree with a comparison of all pairs" {
	# A word is only ever loaded or only ever stored, so that no load stands for a store.
	awk -v OFS='\t' 'BEGIN {
		srand(1)
		print "pid", "tid", "time", "op", "addr"
		# What came before a thread was first seen does not conflict with it, so all are seen at once.
		for (tid = 1; tid <= 3; tid++) print 1, tid, 0, "load", "0x40"
		for (i = 0; i < 3000; i++) {
			word = int(160 * rand() ^ 3); tid = 1 + int(3 * rand()); ms += int(9 * rand())
			print 1, tid, sprintf("%.3f", ms / 1000), (word + tid) % 3 ? "load" : "store", sprintf("0x%x", 4096 + 8 * word)
		}
	}' >input
	assert_equal "$(pi-top -qH --sharing -o cacheline,count <input | sort)" "$(perl -F'\t' -lane '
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

# pair LINE OFFSET SITE OFFSET SITE: two threads write to +0 and +32 of a line, at those offsets into blocks.
pair() {
	local time
	for time in 1.000 1.001 1.002; do
		rows "1|1|$time|store|${1}00|$2|$3" "1|2|${time}5|store|${1}20|$4|$5"
	done
}

@test "members of one block are told from neighbouring blocks" {
	{
		rows 'pid|tid|time|op|addr|alloc_offset|alloc_site'
		{
			pair 0x10 0x0 make_pair 0x20 make_pair
			pair 0x20 0x10 make_left 0x0 make_right
			pair 0x30 0x0 make_node 0x0 make_node
			pair 0x40 - - 0x0 make_node
		} | sort -k3,3n
	} >input
	run -0 pi-top -q --sharing -o cacheline,sharing,between,alloc_sites -s cacheline -H <input
	assert_rows '0x1000|false|members|make_pair' '0x2000|false|blocks|make_left,make_right' \
		'0x3000|false|blocks|make_node' '0x4000|false|-|make_node'
	assert_equal "$(pi-top -q --sharing <input | sed -n '1s/.*syms//p')" "$(rows '|between|alloc_sites|count|percent')"
	assert_equal "$(cut -f1-5 input | pi-top -q --sharing | sed -n '1s/.*syms//p')" "$(rows '|count|percent')"
}

@test "each of 256 threads on a line counts, and only where one of two writes" {
	awk -v OFS='\t' 'BEGIN {
		print "pid", "tid", "time", "cpu", "op", "addr", "width"
		for (i = 0; i < 256 * 20; i++) {
			thread = i % 256
			who = sprintf("1\t%d\t%.6f\t%d", 10 + thread, 100 + i / 256000, thread)
			print who, "load", "0x1000", 8
			print who, thread ? "load" : "store", thread ? "0x2008" : "0x2000", 8
			print who, "store", sprintf("0x30%02x", thread % 64), 1
		} }' >input
	run -0 pi-top -qH --sharing -o cacheline,sharing,threads,count,true_percent -s cacheline <input
	assert_rows '0x2000|false|256|5120|0.00' '0x3000|true|256|5120|33.33'
}
