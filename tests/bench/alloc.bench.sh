#!/usr/bin/env bash
# What observing allocations costs a C++ program that does little else.
source "$(dirname "$0")/measure.bash"

BUSY=$FIXTURES/heap-busy

# added TITLE OBSERVER JOB: the time that OBSERVER adds to the job, against what heaptrack adds.
added() {
	local ours=() peers=() ratios=() round alone
	for ((round = 0; round < ROUNDS; round++)); do
		alone=$(eval "$3")
		ours+=("$(eval "$2 $3" | awk -v alone="$alone" '{ print $1 - alone }')")
		peers+=("$(eval "heaptrack -o track $3" 2>/dev/null | awk -v alone="$alone" '/^[0-9.]+$/ { print $1 - alone }')")
		ratios+=("$(ratio "${ours[round]}" "${peers[round]}")")
	done
	report "$1" "$(median "${ours[@]}")" "$(median "${peers[@]}")" "$(median "${ratios[@]}")" 0.333
}

for work in pairs containers; do
	overhead "pi-alloc: $work, against alone (s)" 1.05 'pi-alloc -O rows --' "$BUSY $work 1000000"
	added "pi-alloc -c 1: $work, added against heaptrack (s)" 'pi-alloc -c 1 -O rows --' "$BUSY $work 2000000"
	added "pi-ibs --alloc: $work, added against heaptrack (s)" 'pi-ibs --alloc -O rows --' "$BUSY $work 2000000"
done
added "pi-alloc -c 1: 2 threads, added against heaptrack (s)" 'pi-alloc -c 1 -O rows --' "$BUSY pairs 1000000 2"
