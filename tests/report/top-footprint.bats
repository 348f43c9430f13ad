# pi-top --footprint
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

MB=1048576

# samples COUNT OFFSET: rows whose address is a base plus OFFSET, an awk expression of i and rand().
samples() {
	awk -v OFS='\t' -v count="$1" -v MB=$MB 'BEGIN {
		srand(1)
		print "pid", "addr", "data_sym"
		for (i = 0; i < count; i++)
			print 1, sprintf("0x7f3c%08x", int('"$2"')), "table"
	}'
}

# assert_footprint MARK LEAST MOST, of the one group on stdin
assert_footprint() {
	local mark bytes
	read -r mark bytes < <(pi-top -H --footprint -o footprint_is,footprint data_sym)
	assert_equal "$mark" "$1"
	assert_between "$2" "$bytes" "$3"
}

@test "a table that is used evenly is measured, though most of it was never seen" {
	samples 1000 '4096 * rand()' | assert_footprint about 4096 4096
	samples 4000 'MB * rand()' | assert_footprint about $((MB * 85 / 100)) $((MB * 101 / 100))
	samples 400000 '256 * MB * rand()' | assert_footprint about $((200 * MB)) $((257 * MB))
}

@test "lines that lie apart count, and not the space between them" {
	samples 4000 '4096 * int(16384 * rand())' | assert_footprint about $((MB * 85 / 100)) $((MB * 115 / 100))
	samples 400000 '1024 * int(MB * rand())' | assert_footprint about $((55 * MB)) $((73 * MB))
}

@test "too few repeats give a lower bound, which grows with the samples" {
	samples 500 '256 * MB * rand()' | assert_footprint at_least $MB $((8 * MB))
	samples 2000 '256 * MB * rand()' | assert_footprint at_least $((10 * MB)) $((256 * MB))
	samples 1 0 | assert_footprint at_least 64 64
}

@test "a hot part does not hide the cold rest" {
	samples 50000 '(i % 10 ? 4096 : MB) * rand()' | assert_footprint about $((MB * 85 / 100)) $((MB * 101 / 100))
	samples 1000 '(i % 100 ? 4096 : 256 * MB) * rand()' | assert_footprint at_least 4096 $((256 * MB))
}

@test "use that tails off, as by Zipf's law, gives a lower bound" {
	samples 50000 '64 * exp(log(MB) * rand())' | assert_footprint at_least $((2 * MB)) $((64 * MB))
}

@test "a sweep is no larger than what it spans" {
	samples 16384 '64 * i' | assert_footprint at_least $((MB * 99 / 100)) $((MB * 101 / 100))
	samples 131072 '8 * i' | assert_footprint about $((MB * 97 / 100)) $((MB * 101 / 100))
	samples 16384 '64 * int(i / 2) + i % 2 * 1024 * MB' | assert_footprint at_least $((MB * 99 / 100)) $((MB * 101 / 100))
	# Many sweeps, each too quick for the samples to keep step with it.
	samples 4000 '(at += 3.3 * MB + MB * rand()) % MB' | assert_footprint about $((MB * 85 / 100)) $((MB * 101 / 100))
}

@test "the order of the rows and grouping them first make no difference" {
	samples 100000 '16 * MB * rand()' >input
	pi-top --footprint data_sym <input >expected
	shuf input | pi-top --footprint data_sym | cmp - expected
	pi-top pid addr data_sym <input | pi-top --footprint data_sym | cmp - expected
}

@test "processes and machines are kept apart, and a group with no address has none" {
	run -0 pi-top --footprint sym --max width < <(rows 'machine|pid|addr|sym|count|width' \
		'a|1|0x40|f|9|8' 'a|1|0x7f|f|9|1' 'a|2|0x40|f|9|4' 'b|1|0x40|f|9|4' 'a|1|-|g|1|-')
	assert_rows 'sym|count|percent|footprint_is|footprint|max_width' 'f|36|97.30|about|192|8' 'g|1|2.70|-|-|-'
}

@test "the columns filter and sort, and a table reads as a sentence" {
	rows 'addr|sym|count' '0x0|f|9' '0x40|f|9' '0x0|g|50' '0x0|h|1' >input
	run -0 pi-top -H --footprint -w footprint_is=about -s -footprint -o sym <input
	assert_rows f g
	run -0 pi-top -H --footprint -w 'footprint>64' --format table sym <input
	assert_output --regexp '^ *18 +26.09 +about +128B? +f$'
}

@test "bad addresses, a missing column and other views are refused" {
	run -3 --separate-stderr pi-top -H --footprint sym < <(rows 'addr|sym' 'here|f' '0x40|f')
	assert_rows 'f|1|100.00|at_least|64'
	assert_equal "$stderr" "pi-top: line 2: 'here' is not an address"
	run -2 pi-top --footprint sym < <(rows 'pid|sym' '1|f')
	assert_output "pi-top: the input has no column 'addr'; pi-ibs and pi-read --mem add it"
	run -2 pi-top --footprint --tree </dev/null
	assert_line -n 0 'pi-top: --footprint is for plain groups, without --diff'
}

@test "a real table of 4 KiB and one of 256 MiB differ at the default rate" {
	require_perf
	pi-ibs --source timer -O rows -- "$FIXTURES/two-tables" 1000
	pi-sym <rows | pi-top --footprint data_sym >sizes
	assert_between 2048 "$(by_name 'F["data_sym"] == "small_table" { print F["footprint"] }' sizes)" 4608
	assert_between $((MB / 2)) "$(by_name 'F["data_sym"] == "large_table" { print F["footprint"] }' sizes)" $((256 * MB))
	assert_equal "$(by_name 'F["data_sym"] == "large_table" { print F["footprint_is"] }' sizes)" at_least
}
