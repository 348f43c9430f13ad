# pi-watch
# shellcheck disable=SC2016 # scripts for inner shells

load helpers

setup() {
	require_perf
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a job's execs and exits, with the default columns" {
	run -3 pi-watch -O rows -- sh -c 'sleep 0.3; exit 3'
	assert_equal "$(head -n1 rows)" "$(rows 'pid|time|action|ppid|uid|host|comm|status|elapsed|args')"
	local who
	who="$EUID|$(uname -n)"
	assert_equal "$(tail -n +2 rows | cut -f3,5-8,10)" "$(rows \
		"exec|$who|sh|-|sh -c 'sleep 0.3; exit 3'" "exec|$who|sleep|-|sleep 0.3" \
		"exit|$who|sleep|-|sleep 0.3" "exit|$who|sh|3|sh -c 'sleep 0.3; exit 3'")"
	assert_between 0.3 "$(sed -n 4p rows | cut -f9)" 30
	assert_equal "$(sed -n 3p rows | cut -f4)" "$(sed -n 2p rows | cut -f1)"
}

@test "an event is printed at once" {
	mkfifo in
	exec 8<>in
	observe rows pi-watch -o action,comm -- sh -c 'read -r _ <in; exec cat in'
	echo >&8
	eventually grep -q 'exec.cat' rows
	kill "$OBSERVER"
	finish "$OBSERVER"
}

@test "every brief command is reported, and never with another image's arguments" {
	pi-watch -O rows -- sh -c 'for i in $(seq 100); do env /bin/true $i; done'
	assert_equal "$(pi-top -H action comm -o action,comm,count -w 'comm~env|true' <rows)" \
		"$(rows 'exec|env|100' 'exec|true|100' 'exit|true|100')"
	assert_share 100 'F["args"] ~ /^(-|env \/bin\/true [0-9]+)$/' 'F["comm"] == "env"' rows
	assert_share 100 'F["args"] ~ /^(-|\/bin\/true [0-9]+)$/' 'F["comm"] == "true"' rows
}

@test "threads and renames are no events" {
	run -0 pi-watch -H -o action,comm -- "$FIXTURES/process" join 100
	assert_rows 'exec|process' 'exit|renamed'
	run -0 pi-watch -H -o action,comm -- "$FIXTURES/process" exec-from-thread true
	assert_rows 'exec|process' 'exec|true' 'exit|true'
}

@test "a process ends with its last thread" {
	start "$FIXTURES/process" leaderless
	observe rows pi-watch -o pid,action,args "$PID"
	kill -USR1 "$PID"
	finish "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows "$PID|exit|$FIXTURES/process leaderless")"
}

@test "events stay in order across CPUs" {
	pi-watch -H -o action -- "$FIXTURES/process" hop 200 >rows
	assert_equal "$(xargs <rows)" "exec $(printf 'exec exit %.0s' {1..200})exit"
}

@test "host is the process's own" {
	require_root
	run -0 pi-watch -H -o host -w comm=sleep -w action=exit -- unshare -u sh -c 'hostname inner; exec sleep 0.3'
	assert_output inner
}
