# pi-stat
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

before_each() {
	require_perf
}

# Linux 5.13 to 6.18 may not.
counts_exits() {
	"$FIXTURES/exits-counted"
}

require_counted_exits() {
	counts_exits || skip "this kernel reports no count as a child exits"
}

# Prints the flag, if it can work here.
per_process() {
	! counts_exits || echo --per-process
}

total() {
	by_name "F[\"event\"] == \"$1\" && ${2:-1}"' { sum += F["value"] } END { printf "%.4f", sum }' rows
}

assert_near() {
	assert_between "$(awk "BEGIN { printf \"%.4f\", $2 - $3 }")" "$1" "$(awk "BEGIN { printf \"%.4f\", $2 + $3 }")"
}

# The clock includes what a hypervisor steals, so only two counts of the same run can be compared.
under_perf_stat() {
	require_program perf
	perf stat -x ' ' -e task-clock -o theirs -- pi-stat "$@"
}

# perf's count also has pi-stat's own time.
assert_nearly_perfs() {
	local theirs
	theirs=$(awk '/task-clock/ { print $1 / 1000 }' theirs)
	assert_between 0.29 "$1" "$theirs"
	assert_near "$1" "$theirs" 0.2
}

# bats test_tags=extra
@test "page faults and task clock agree with perf stat" {
	require_program perf
	local job=(sh -c '"$0" touch 3000; "$0" compute 300' "$FIXTURES/patterns")
	pi-stat -e page-faults,task-clock -O rows -- "${job[@]}"
	assert_equal "$(head -n1 rows)" "$(rows 'pid|time|event|value|running')"
	perf stat -x ' ' -e page-faults,task-clock -o theirs -- "${job[@]}"
	assert_near "$(total page-faults)" "$(awk '/page-faults/ { print $1 }' theirs)" 30
	assert_equal "$(count_rows 'F["running"] == "1.000"' rows)" 2
	under_perf_stat -e task-clock -O rows -- "${job[@]}"
	assert_nearly_perfs "$(total task-clock)"
}

@test "an event that cannot be counted is unknown, not 0, and --list says why" {
	run -0 --separate-stderr pi-stat -O rows -- sleep 0.01
	assert_equal "$stderr" ""
	pi-stat --list >list
	while read -r event value; do
		assert_equal "$event $([[ $value == - ]] && echo 0 || echo 1)" "$(awk -v e="$event" '$1 == e { print $1, $3 }' list)"
	done < <(tail -n +2 rows | cut -f3,4)
	assert_equal "$(count_rows '(F["available"] == 1) != (F["why"] == "-")' list)" 0
	assert_equal "$(by_name '$1 == "cycles" { print F["available"] }' list)" "$(counts_cycles && echo 1 || echo 0)"
	run -0 pi-stat -H -o value -e cs:u -- true
	assert_output "pi-stat: cannot count cs:u: it happens only in the kernel, which :u leaves out"$'\n-'
}

@test "context switches take privilege" {
	run -0 --separate-stderr pi-stat -H -o value -e context-switches -- sleep 0.01
	if ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) < 2)); then
		assert_between 1 "$output" 1000
	else
		assert_equal "$output" -
		assert_regex "$stderr" "must be 1 or less"
	fi
}

# bats test_tags=extra
@test "intervals add up to the total, which --cumulative gives" {
	under_perf_stat -i 50ms -e task-clock -O rows -- "$FIXTURES/patterns" compute 300
	assert_between 5 "$(count_rows 1 rows)" 10000
	assert_nearly_perfs "$(total task-clock)"
	under_perf_stat -i 50ms --cumulative -e task-clock -O rows -- "$FIXTURES/patterns" compute 300
	tail -n +2 rows | cut -f4 | sort -cg
	assert_nearly_perfs "$(tail -n1 rows | cut -f4)"
}

@test "--per-process has a row for each process as it exits, threads and all" {
	require_counted_exits
	pi-stat --per-process -e page-faults,task-clock -O rows -- \
		sh -c '"$0" touch 2000 | "$0-lld" touch 500; "$0-no-pie" threads 100; for i in $(seq 100); do /bin/true; done' "$FIXTURES/patterns"
	assert_near "$(total page-faults 'F["comm"] == "patterns"')" 2100 100
	assert_near "$(total page-faults 'F["comm"] == "patterns-lld"')" 600 100
	assert_between 0.3 "$(total task-clock 'F["comm"] == "patterns-no-pie"')" 10
	assert_equal "$(count_rows 'F["comm"] == "true" && F["event"] == "page-faults" && F["value"] > 20 && F["value"] < 200' rows)" 100
	assert_equal "$(tail -n1 rows | cut -f6)" sh
	assert_between 20 "$(tail -n2 rows | head -n1 | cut -f4)" 3000
}

@test "--per-cpu" {
	local cpu=$(($(nproc) - 1))
	taskset -c "$cpu" pi-stat --per-cpu -e page-faults -O rows -- "$FIXTURES/patterns" touch 1000
	assert_near "$(total page-faults "F[\"cpu\"] == $cpu")" 1100 100
	assert_equal "$(total page-faults "F[\"cpu\"] != $cpu")" 0.0000
}

@test "attaching counts threads and children from before and after, and ends with the target" {
	require_counted_exits
	for split in '' --per-process; do
		start "$FIXTURES/patterns" attach 200
		rm -f rows
		observe rows pi-stat -e task-clock $split "$PID"
		kill -USR1 "$PID"
		finish "$OBSERVER"
		assert_equal "$status$(<rows.err)" 0
		assert_between 0.8 "$(total task-clock)" 1.5
	done
	assert_equal "$(count_rows 1 rows)" 3
}

@test "--per-process names a process whose first thread has exited" {
	require_counted_exits
	start "$FIXTURES/process" leaderless
	observe rows pi-stat -e task-clock --per-process "$PID"
	kill -USR1 "$PID"
	finish "$OBSERVER"
	assert_equal "$(tail -n +2 rows | cut -f1,6)" "$PID"$'\tprocess'
}

@test "an event from sysfs, by its name and by its terms" {
	local msr=/sys/bus/event_source/devices/msr
	[[ -e $msr/events/tsc ]] || skip "this machine has no msr/tsc/"
	"$FIXTURES/perf-allowed" "$(<"$msr/type")" 0 || skip "msr/tsc/ may not be counted here"
	pi-stat --list -w event=msr/tsc/ -w available=1
	pi-stat -e 'msr/tsc/,tsc,msr/event=0/' -O rows -- "$FIXTURES/patterns" compute 50
	assert_equal "$(count_rows 'F["value"] > 10000000' rows)" 3
}

@test "an event by its whole config word" {
	pi-stat -H -o value -e 'page-faults:u,software/config=2/:u' -O rows -- true
	assert_between 10 "$(head -n 1 rows)" 10000
	assert_equal "$(tail -n 1 rows)" "$(head -n 1 rows)"
	run -2 pi-stat -e software/config7=2/ -- true
}

@test "a clock cannot be split into user and kernel time" {
	run -0 --separate-stderr pi-stat -H -o event,value -e task-clock:u -- true
	assert_rows 'task-clock:u|-'
	assert_regex "$stderr" 'a clock counts user and kernel time as one'
}

# assert_counts_turns EVENTS FLAG...: sets switches and before_exits to what getrusage says.
assert_counts_turns() {
	local faults seconds
	pi-stat -q -e "$1" -O rows "${@:2}" -- "$FIXTURES/crowd" turns 200 >usage
	read -r faults switches seconds before_exits <usage
	# getrusage also has the faults from before the exec, and those that the kernel took.
	assert_between $((faults - 120)) "$(total page-faults)" $((faults + 20))
	assert_between 0.06 "$(total task-clock)" "$(awk "BEGIN { print 3 * $seconds + 1 }")"
}

@test "each mode agrees with getrusage, for threads of children and whatever the order of events" {
	for mode in '' '-i 20ms' --per-cpu $(per_process); do
		for events in task-clock,page-faults,minor-faults minor-faults,page-faults,cpu-clock,task-clock; do
			# shellcheck disable=SC2086 # several words
			assert_counts_turns "$events" $mode
		done
	done
}

@test "context switches agree with getrusage in each mode" {
	require_root
	for mode in '' '-i 20ms' --per-cpu $(per_process); do
		# shellcheck disable=SC2086 # several words
		assert_counts_turns task-clock,context-switches,cpu-migrations,page-faults $mode
		# A counter ends early in a thread's exit, and getrusage may miss its last switch.
		assert_between 300 "$before_exits" "$switches"
		assert_between "$before_exits" "$(total context-switches)" $((switches + 603))
	done
}

@test "a daemon is counted until its last descendant has ended" {
	start "$FIXTURES/crowd" daemon
	observe rows pi-stat -e task-clock "$PID"
	kill -USR1 "$PID"
	finish "$OBSERVER"
	assert_equal "$status$(<rows.err)" 0
	assert_between 0.29 "$(total task-clock)" 3
}

# The crowd keeps every other process from a CPU for longer than pi-stack waits for a thread.
# bats test_tags=alone
@test "--per-process loses none of 3,000 children that exit together" {
	require_counted_exits
	run -0 pi-stat --per-process -e task-clock,page-faults -O rows -- "$FIXTURES/crowd" together 3000
	assert_output ''
	assert_equal "$(count_rows 'F["event"] == "page-faults" && F["value"] != "-"' rows)" 3001
}

@test "-i ends with no sliver of an interval" {
	start "$FIXTURES/process" rest
	pi-stat -H -o time -e task-clock -i 0.2 -d 0.6 "$PID" >rows
	assert_between 1 "$(wc -l <rows)" 3
}

@test "a child that becomes set-uid is reported" {
	require_root
	install -m 4755 -o 65534 "$(command -v sleep)" set-uid
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this file system ignores set-uid"
	for mode in '' --per-process; do
		rm -f errors
		# The child lives until the note has come.
		# shellcheck disable=SC2086 # it may be no word
		pi-stat $mode -e task-clock -O rows -- sh -c \
			'./set-uid 20 & until grep -q set-uid errors || ! kill -0 $!; do sleep 0.02; done; kill $!' 2>errors
		grep -q 'cannot follow process [0-9]* into a set-uid' errors
	done
}

@test "the samplers say when threads are too short for their period" {
	for sampler in 'pi-ibs --source timer' 'pi-prof -e cpu-clock'; do
		# shellcheck disable=SC2086 # several words
		run -0 $sampler -F 200 -O rows -- "$FIXTURES/crowd" turns 600
		assert_output --regexp 'the samples stand for [0-9.]+ s of the [0-9.]+ s that were used: 180[23] threads ended'
		# shellcheck disable=SC2086 # several words
		run -0 $sampler -F 200 -O rows -- dd if=/dev/zero of=/dev/null bs=1M count=5000
		refute_output --partial 'samples stand for'
	done
}

# bats test_tags=extra
@test "the context switches of a shell loop are perf stat's, beside other events" {
	require_root
	require_program perf
	local events=task-clock,context-switches,cpu-migrations,page-faults theirs
	perf stat -x ' ' -e context-switches -o theirs -- \
		pi-stat -e "$events" -O rows -- sh -c 'for i in $(seq 200); do /bin/true; done'
	theirs=$(awk '/context-switches/ { print $1 }' theirs)
	# perf's count also has pi-stat's own switches.
	assert_between $((theirs / 3)) "$(total context-switches)" "$theirs"
}
