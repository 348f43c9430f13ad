# Go's changes of stack and its goroutines, with whichever go is first in PATH.
# bats file_tags=extra
# shellcheck disable=SC2016 # awk programs
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load ../docs/recipes

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	# A cross-build has made them already.
	[[ ! -d $FIXTURES/go ]] || { cp "$FIXTURES"/go/* . && return; }
	cp "$STAGE"/tests/fixtures/go/*.go .
	export GOCACHE=$PWD/cache GOPROXY=off CC=gcc CGO_ENABLED=1
	go build -ldflags='-s -w' switches.go
	go build calls.go
}

before_each() {
	SWITCHES=$BATS_FILE_TMPDIR/switches CALLS=$BATS_FILE_TMPDIR/calls
}

profile() {
	require_perf
	pi-prof -q -e cpu-clock:u "$@" 2>messages | pi-sym -q >named
}

# assert_callers CALLERS FRAME: each whole stack with FRAME has CALLERS just before it.
assert_callers() {
	assert_share 100 "F[\"stack\"] ~ /^runtime.goexit[^;]*;$1;$2/" "F[\"stack\"] ~ /;$2/ && F[\"stack\"] !~ /truncated/" named
}

# The callers of the C of calls.go. Its function "work" makes only a jump.
from() {
	echo "runtime.main;main.main;main.$1;main._Cfunc_work[^;]*;runtime.cgocall;runtime.asmcgocall[^;]*"
}

# Prints "number, state, functions" for each goroutine in the file "dump" but the one that wrote it.
# Go leaves the runtime's own frames out, so only those of other packages are compared.
dumped_goroutines() {
	awk '/^goroutine/ { id = $2; state = $0; sub(/.*\[/, "", state); sub(/[],].*/, "", state); frames = "" }
		/^[a-z].*\)$/ { sub(/\([^()]*\)$/, ""); name = $0; getline; sub(/ .*/, ""); sub(/.*:/, "")
			if (name ~ /^(main|sync|time)\./ && name !~ /runtime_|gowrap|func1/) frames = name (frames ? ";" : "") frames }
		/^created by/ { print id "\t" state "\t" frames }' dump | sort
}

listed_goroutines() {
	pi-stack --goroutines "$@" | pi-sym -i | by_name 'F["goroutine"] != 1 && F["stack"] ~ /;main\./ {
		frames = ""
		for (i = 1; i <= split(F["stack"], all, ";"); i++)
			if (all[i] ~ /^(main|sync|time)\./ && all[i] !~ /runtime_|gowrap|func1/) frames = frames (frames ? ";" : "") all[i]
		print F["goroutine"] "\t" F["go_state"] "\t" frames }' | sort
}

@test "at least 99% of stacks are whole, while the runtime collects, allocates, reads the clock and spawns" {
	require_x86 "frame pointers that lead across Go's changes of stack"
	profile -F 4000 -- bash -c 'for work in collect allocate clock spawn; do "$0" $work; done' "$SWITCHES"
	assert_share 99 'F["stack"] ~ /^runtime\.(goexit|mcall|morestack|mstart|clone|rt0_go)/' 'F["comm"] == "switches"' named
	assert_callers '([^;]*gowrap1;)?runtime.gcBgMarkWorker;runtime.systemstack' runtime.gcBgMarkWorker.func2
	# The collector reads the clock too, as each cycle ends.
	assert_callers '(runtime.main;main.main;main.repeat;main.readClock;time.Now(;time.runtimeNow)?|.*;runtime.gcMarkTermination)' \
		'time.now;(\[vdso|__vdso|clock_gettime)'
}

# profile_at_length WORK: samples a program that does not end by itself.
profile_at_length() {
	start "$SWITCHES" "$1" forever
	profile -F 499 -n 1500 "$PID"
	kill "$PID"
}

@test "a stack is whole or truncated where it changes, and the clock's and the collector's callers are right" {
	[[ $HOSTTYPE == aarch64 ]] || skip "the test above asks more of this processor"
	for work in spawn clock collect; do
		profile_at_length $work
		assert_share 99 'F["stack"] ~ /^(runtime\.(goexit|mcall|morestack|mstart|clone|rt0_go)|\[truncated\];runtime.(systemstack|walltime|nanotime1))/' 1 named ||
			fail "$(pi-top -w 'stack~truncated' stack <named)"
		"$FIXTURES/bpf-allowed" || continue
		case $work in
		clock) assert_callers 'runtime.main;main.main;main.repeat;main.readClock;time.Now' 'time.now;runtime.(walltime|nanotime1)[^;]*;' ;;
		collect) assert_callers '([^;]*gowrap1;)?runtime.gcBgMarkWorker;runtime.systemstack' runtime.gcBgMarkWorker.func2 ;;
		esac
	done
}

@test "--runtime none leaves a stack truncated where it changes" {
	profile --runtime none -- "$CALLS" framed 1000
	assert_share 100 'F["stack"] ~ /^\[truncated\];runtime.asmcgocall/' 'F["sym"] == "with_frame"' named
}

@test "C that keeps a frame pointer has Go's callers in every call" {
	require_x86 "frame pointers that lead across Go's changes of stack"
	profile -- "$CALLS" framed 1000
	assert_share 100 "F[\"stack\"] ~ /^runtime.goexit[^;]*;$(from framed);with_frame\$/" 'F["sym"] == "with_frame"' named
}

@test "C that has another use for the frame pointer has Go's callers in a long call" {
	start "$CALLS" forever 100000000000
	profile -n 300 "$PID"
	assert_callers "$(from first)" first_work
}

@test "short calls to such C never get the callers of another call" {
	profile -- "$CALLS" two 10000
	assert_share 100 'F["stack"] !~ /main.second/' 'F["sym"] == "first_work"' named
	assert_share 100 'F["stack"] !~ /main.first/' 'F["sym"] == "second_work"' named
}

@test "by BPF, short calls to such C have their own callers once their thread has been seen" {
	require_bpf
	start "$CALLS" forever 10000
	profile -n 1500 "$PID"
	sed -i '2,/main.first.*first_work/d' named
	assert_share 99 "F[\"stack\"] ~ /^runtime.goexit[^;]*;$(from first);first_work\$/" 'F["sym"] == "first_work"' named
	assert_share 99 "F[\"stack\"] ~ /^runtime.goexit[^;]*;$(from second);second_work\$/" 'F["sym"] == "second_work"' named
}

@test "by BPF, waits in C have Go's callers once their thread has been seen" {
	require_bpf
	start "$CALLS" naps 1
	observe rows pi-prof --off-cpu "$PID"
	has_callers() {
		pi-sym -q -w 'stack~^runtime.goexit.*;main.main;main.nap;.*;usleep;' <rows
	}
	eventually has_callers
}

@test "pi-stack follows a running thread from C to its goroutine" {
	start "$CALLS" forever 100000000000
	in_c() {
		pi-stack "$PID" | pi-sym -H -o stack -w sym=first_work >row
	}
	eventually in_c
	assert_regex "$(<row)" "^runtime.goexit[^;]*;$(from first);first_work$"
	run -0 bash -c 'pi-stack --goroutines "$0" -w goroutine=1 | pi-sym -H -o go_state,stack' "$PID"
	assert_output --regexp '^syscall	.*;main.first;main._Cfunc_work[^;]*;runtime.cgocall$'
}

@test "the goroutines of a stripped program have the states and the stacks of Go's own traceback" {
	start "$SWITCHES" wait
	assert_equal "$(dumped_goroutines | wc -l)" 6
	assert_equal "$(listed_goroutines "$PID")" "$(dumped_goroutines)"
	run -0 pi-stack --goroutines -H -o tid -w go_state=syscall "$PID"
	[[ -d /proc/$PID/task/$output ]]
	pi-stack --goroutines "$PID" >rows
	assert_equal "$(head -n1 rows)" "$(rows 'pid|goroutine|tid|go_state|loc|stack')"
	run -1 grep truncated rows
}

@test "a running goroutine has the stack of its thread" {
	start "$SWITCHES" spin
	is_running() {
		pi-stack --goroutines "$PID" -w go_state=running | pi-sym -H -o goroutine,stack -w sym=main.spin >row
	}
	eventually is_running
	assert_equal "$(<row)" "$(rows '1|runtime.goexit;runtime.main;main.main;main.spin')"
}

@test "a process that is not Go has no goroutines, and a message says so" {
	start "$FIXTURES/process" rest
	run -3 pi-stack --goroutines --strict -H "$PID"
	assert_output "pi-stack: cannot list the goroutines of process $PID: it is not a program in Go 1.18 or later"
}

@test "the cookbook shows a wait on a Go mutex" {
	require_perf
	start "$SWITCHES" wait
	recipe 'Where does a Go program spend its time, and what do its goroutines wait for?' | tail -n1 >commands
	pid=$PID run -0 bash commands
	assert_line --index 1 --regexp '^(semacquire|sync.Mutex.Lock)	.*main.takeLock;sync.\(\*Mutex\).Lock.*	3	'
	start "$SWITCHES" spin
	recipe 'Where does a Go program spend its time, and what do its goroutines wait for?' | sed 's/-d 10/-n 20/' >commands
	pid=$PID run -0 bash -e commands
	grep -q main.spin go.svg
}
