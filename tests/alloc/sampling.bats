# pi-alloc's estimates, its intervals, and its rows in the other applets.
# shellcheck disable=SC2016 # for the shells that are launched

load ../helpers
load alloc

# Each site has 4 MiB, so one run's error is at most 12.5%, and that of 100 runs 1.25%.
@test "sampled bytes and blocks are unbiased for small and large blocks, and differ between runs" {
	pi-alloc -c 64K -o +blocks -O rows -- sh -c 'for i in $(seq 100); do "$0" sizes; done' "$HEAP"
	for site in leak_first:16 leak_second:32768 leak_third:131072; do
		read -r bytes blocks <<<"$(held "${site%:*}")"
		assert_between 0.93 "$(awk "BEGIN { print $bytes / (400 * 2^20) }")" 1.07
		assert_between 0.93 "$(awk "BEGIN { print $blocks * ${site#*:} / (400 * 2^20) }")" 1.07
	done
	assert_between 15 "$(pi-sym -H -o period -w sym=leak_first <rows | sort -u | wc -l)" 100
}

@test "empty blocks are sampled too" {
	pi-alloc -c 100 -o +blocks -O rows -- "$HEAP" leak 1000000 0
	read -r bytes blocks <<<"$(held leak_first)"
	assert_equal "$bytes" 0
	assert_between 940000 "$blocks" 1060000
}

@test "by default, a leak of 64 MB in small blocks ranks first beside 25 times as much that is freed" {
	pi-alloc -O rows -- "$HEAP" needle
	run -0 pi-top -H sym -o sym,percent < <(pi-sym <rows)
	assert_rows 'leak_first|100.00'
	read -r bytes _ <<<"$(held leak_first)"
	assert_between $((32 << 20)) "$bytes" $((96 << 20))
	pi-alloc -e alloc -O rows -- "$HEAP" needle
	read -r bytes _ <<<"$(held churn_blocks)"
	assert_between $((1440 << 20)) "$bytes" $((1760 << 20))
}

@test "sampled blocks that threads free or resize are not held" {
	pi-alloc -c 8K -o +size -O rows -- "$HEAP" threads
	assert_equal "$(count_rows 'F["size"] == 3000' rows)" 0
	read -r bytes _ <<<"$(held leak_in_thread)"
	assert_between 3000000 "$bytes" 5000000
}

has_row() {
	(($(count_rows "$1" rows) > 0))
}

@test "-i shows a server's growth while it runs, and it can be charted" {
	await_demand '' -i 0.05
	for megabytes in 1 2 3; do
		kill -USR1 "$TARGET"
		eventually has_row "F[\"period\"] == $megabytes * 1048576"
	done
	kill -KILL "$TARGET"
	finish "$PID"
	pi-sym <rows | pi-plot chart period --by sym >chart.svg
	grep -E 'most 3(\.0+)? ?M' chart.svg
}

@test "-e alloc with -i gives each block once" {
	has_leaked() {
		by_name 'F["period"] == 1024 * F["blocks"] { all += F["blocks"] } END { exit all < '"$1"' }' rows
	}
	await_demand '' -e alloc -i 0.01 -o +blocks
	for blocks in 1024 2048; do
		kill -USR1 "$TARGET"
		eventually has_leaked $blocks
	done
	kill -KILL "$TARGET"
	finish "$PID"
	assert_held leak_first $((2 << 20)) 2048
}

@test "-d prints what is held by then, and the command runs on" {
	await_demand 1000000 -d 2
	eventually has_row 'F["event"] == "live"'
	kill -USR1 "$TARGET"
	wait "$PID"
	grep -x 'done' out
}

@test "the reports say bytes" {
	pi-alloc -c 1 -- "$HEAP" leak 3 1048576 | pi-sym >rows
	pi-alloc -c 1 -- "$HEAP" peak | pi-sym >before
	run -0 pi-top -H --tree -o bytes,sym <rows
	assert_line --regexp '^3145728	.*leak_first$'
	run -0 pi-top --format table sym <rows
	assert_output --regexp ' 3.0M +leak_first'
	run -0 pi-top -H --diff before sym -o sym,change <rows
	assert_line "$(rows 'leak_first|93.02')"
	run -0 pi-top -q sym < <(cat rows; sed '1d; s/\tlive\t/\tcycles\t/' rows)
	assert_rows 'sym|count|percent|bytes' 'leak_first|2|100.00|-'
	run -0 pi-top sym < <(sed 's/\tlive\t/\tcycles\t/' rows)
	assert_rows 'sym|count|percent' 'leak_first|1|100.00'
	pi-plot flame <rows | grep -F '1 sample, 3 MiB'
	pi-export pprof <rows | gzip -d | grep -ac bytes
}

# bats test_tags=extra
@test "pprof reads the rows as space in use" {
	pi-alloc -c 1 -- "$HEAP" leak 3 1048576 | pi-sym | pi-export pprof >heap.pb.gz
	HOME=$PWD run -0 go tool pprof -top -symbolize=none heap.pb.gz
	assert_line 'Type: inuse_space'
	assert_line --regexp '^ *(3MB|3072kB) +100%.* leak_first$'
}

@test "a terminal is told when little of the resident memory is held, or nothing was sampled" {
	run -0 script -qec "pi-alloc -O rows -- $HEAP fragments" /dev/null
	assert_output --regexp 'held [0-9]M in blocks, but had 1[0-9][0-9]M resident'
	run -0 script -qec "pi-alloc -c 1G -O rows -- $HEAP leak 0 0" /dev/null
	assert_output --partial 'no samples'
	run -0 pi-alloc -O rows -- "$HEAP" fragments
	assert_output ''
}

@test "--keep saves the objects of the stacks" {
	cp "$HEAP" gone
	pi-alloc -c 1 --keep kept -O rows -- ./gone leak 1 1
	rm gone
	run -0 pi-sym -H -o sym --debug-dir kept <rows
	assert_output leak_first
}
