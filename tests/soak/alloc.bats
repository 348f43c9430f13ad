# A hundred million allocations, in threads that come and go and with forks, all recorded.

load ../helpers

# shellcheck disable=SC2034 # for bats
BATS_TEST_TIMEOUT=900

# soak OBSERVER...: its memory and descriptors, and the command's, must be the same late as early.
soak() {
	local left early late target
	mkfifo lines
	"$@" -O rows -- "$FIXTURES/heap" soak 100 >lines 2>messages 3>&- &
	PID=$!
	STARTED+=("$PID")
	while read -r left target; do
		((left > 2)) || continue
		descriptors=("/proc/$PID/fd"/*)
		echo "$left ${#descriptors[@]} $(awk '/^RssAnon/ { print $2 }' "/proc/$PID/status" "/proc/$target/status" | xargs)"
	done <lines >footprints
	wait "$PID"
	assert_equal "$(<messages)" ''
	for column in 2 3 4; do
		read -r early late <<<"$(awk -v column=$column '$1 >= 50 && $column > early { early = $column }
			$1 < 25 && (!late || $column < late) { late = $column } END { print early, late }' footprints)"
		echo "# $*: column $column is at most $early in the first half, and falls to $late at the end" >&3
		assert_between 1 "$late" $((early + (column == 2 ? 0 : 1024)))
	done
}

@test "pi-alloc is flat, and has counted every block" {
	soak pi-alloc -c 1 -e alloc -o +blocks
	assert_equal "$(pi-sym -w sym=churn_blocks <rows | pi-top -H sym --sum blocks -o blocks)" 100000000
}

@test "pi-alloc -e peak is flat" {
	soak pi-alloc -c 1 -e peak
}

@test "pi-ibs --alloc is flat" {
	require_perf
	soak pi-ibs --alloc
}
