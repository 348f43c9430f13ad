# What the tests of allocations share.

HEAP=$FIXTURES/heap

# exactly [FLAG...] -- COMMAND...: writes every block to "rows", and must have nothing to say.
exactly() {
	pi-alloc -c 1 -o +blocks -O rows "$@" 2>messages
	assert_equal "$(<messages)" ''
}

# held FUNCTION: prints the bytes and blocks in "rows" that have FUNCTION in their stack.
held() {
	pi-sym <rows | by_name 'F["stack"] ~ /(^|;)'"$1"'(;|$)/ { bytes += F["period"]; blocks += F["blocks"] }
		END { printf "%.0f %.0f\n", bytes, blocks }'
}

assert_held() {
	assert_equal "$1: $(held "$1")" "$1: $2 $3"
}

# await_demand BLOCKS FLAG...: observes a command that waits for SIGUSR1, and then leaks or, with
# BLOCKS, churns that many and prints "done" to "out". Sets PID, and TARGET for the command.
await_demand() {
	# shellcheck disable=SC2086 # it may be no word
	pi-alloc -c 1 -O rows "${@:2}" -- "$HEAP" on-demand $1 >out 2>messages 3>&- &
	PID=$!
	STARTED+=("$PID")
	eventually test -s out
	TARGET=$(<out)
	STARTED+=("$TARGET")
}
