#!/usr/bin/env bash
# What profiling costs a JVM, and how many samples of javac are whole and named.
source "$(dirname "$0")/measure.bash"

sources=$(dirname "$0")/../fixtures/java
pi-prof -q -O rows -- javac -encoding UTF-8 -d . "$sources"/*.java
all=$(($(wc -l <rows) - 1))
faulty=$(pi-sym -H -o stack <rows | grep -c '\[truncated\]\|\[jit\|\[unknown\]' || true)
report "pi-prof: javac, samples not whole and named against all" "$faulty" "$all" "$(ratio "$faulty" "$all")" 0.05

# No two JVMs compile a program alike, so one serves for all pairs.
mkfifo requests answers
java Timed <requests >answers &
jvm=$!
exec 3>requests 4<answers

job() {
	echo "$1" >&3
	head -n 1 <&4
}

while_profiled() {
	local profiler
	: >rows
	pi-prof -q "${flags[@]}" -p "$jvm" >rows &
	profiler=$!
	until [[ -s rows ]]; do sleep 0.005; done
	"$@"
	kill -TERM "$profiler"
	wait "$profiler" || true
}

job 60000 >/dev/null
flags=(--unwind none --runtime none)
overhead "the timer alone: Java at 999 Hz with no stacks (s)" - while_profiled 'job 3000'
flags=()
overhead "pi-prof: Java at 999 Hz, against alone (s)" 1.03 while_profiled 'job 3000'
