# pi-stat
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load helpers

setup() {
	require_perf
	cd "$BATS_TEST_TMPDIR" || return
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

@test "intervals add up to the total, which --cumulative gives" {
	under_perf_stat -i 50ms -e task-clock -O rows -- "$FIXTURES/patterns" compute 300
	assert_between 5 "$(count_rows 1 rows)" 10000
	assert_nearly_perfs "$(total task-clock)"
	under_perf_stat -i 50ms --cumulative -e task-clock -O rows -- "$FIXTURES/patterns" compute 300
	tail -n +2 rows | cut -f4 | sort -cg
	assert_nearly_perfs "$(tail -n1 rows | cut -f4)"
}

@test "--per-process has a row for each process as it exits, threads and all" {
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

@test "an event from sysfs, by its name and by its terms" {
	pi-stat --list -w event=msr/tsc/ -w available=1 >/dev/null || skip "msr/tsc/ cannot be counted here"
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
