#!/usr/bin/env bash
# pi-read and pi-script beside perf script and perf report.
# shellcheck disable=SC2016 # for later
ROUNDS=${ROUNDS:-3}
source "$(dirname "$0")/measure.bash"
export HOME=$PWD

# record FILE SAMPLES HZ PERF-FLAG...: one process on each of two CPUs, so that there is sorting to do.
record() {
	perf record -q --no-bpf-event --user-callchains -e cpu-clock:u -c $((1000000000 / $3)) -o "$1" "${@:4}" -- \
		sh -c '"$0" "$1" & "$0" "$1"; wait' "$FIXTURES/calls" $(($2 * 500 / $3))
	echo "# $1: $(pi-script "$FIXTURES/probe-minimal" -H -o samples "$1" 2>losses) samples, $(stat -c %s "$1") bytes"
}

# The sum of the peaks of a pipeline's stages, in MB.
total_memory() {
	rm -f peaks
	eval "/usr/bin/time -f %M -a -o peaks ${1//|/| /usr/bin/time -f %M -a -o peaks}" >/dev/null
	awk '{ sum += $1 } END { print sum / 1024 }' peaks
}

record small.data 20000 20000 -g
record fp.data 200000 20000 -g
record dwarf.data 20000 4000 --call-graph dwarf -m 8M

compare "pi-read | pi-sym: call chains against perf script (s)" 0.2 \
	'pi-read fp.data 2>losses | pi-sym' 'perf script --no-inline -i fp.data'
compare "pi-read | pi-sym: stack dumps against perf script (s)" 0.333 \
	'pi-read dwarf.data 2>losses | pi-sym' 'perf script --no-inline -i dwarf.data'

pipeline='pi-read fp.data 2>losses | pi-sym | pi-top --inclusive'
peer='perf report --stdio -i fp.data 2>/dev/null'
ROUNDS=1 compare "... | pi-top --inclusive against perf report (s)" 0.2 "$pipeline" "$peer"
ROUNDS=1 compare "... | pi-top --inclusive against perf report (MB)" 0.1 "$pipeline" "$peer" total_memory

compare "pi-read: ten times the samples against once (MB)" 1.2 'pi-read fp.data 2>losses' 'pi-read small.data 2>losses' peak_memory

count='pi-script "$FIXTURES/probe-minimal" -H -o records fp.data 2>losses'
times=()
for _ in {1..15}; do
	times+=("$(wall_time "$count")")
done
each=$(awk -v time="$(median "${times[@]}")" -v records="$(eval "$count")" 'BEGIN { print time / records * 1e9 }')
report "pi-script: a record against 5 million a second (ns)" "$each" 200 "$(ratio "$each" 200)" 1
