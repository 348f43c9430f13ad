# pi-watch: the choice of a source, its refusals, and what it leaves out.
# shellcheck disable=SC2016,SC2153,SC2154 # scripts for inner shells; helpers set variables

load ../helpers
load watch

# A job whose consumer runs /bin/echo for each row, and which runs each command that it is sent.
start_consumer() {
	make_gate
	cat >job <<-'EOF'
		echo
		"$@" $$ | cat | while read -r comm; do /bin/echo "$comm" >>seen; done &
		while read -r command <in; do $command; done
	EOF
	start setsid sh job "${WATCH[@]}" -e exec -o comm -w 'comm~^(echo|true|false)$' "$@"
	eventually test -s seen
}

check_consumer() {
	start_consumer
	for command in true false; do
		echo "/bin/$command" >&8
		eventually grep -qx "$command" seen
	done
	kill -- -"$PID"
	assert_equal "$(xargs <seen)" "comm true false"
	mkdir asked
	cd asked || return
	start_consumer --own-pipeline
	eventually grep -qx echo seen
	kill -- -"$PID"
}
@test "bpf: a consumer that runs a command for each row makes no loop" { with bpf check_consumer; }
@test "perf: a consumer that runs a command for each row makes no loop" { with perf check_consumer; }

check_reading_shell() {
	make_gate
	cat >job <<-'EOF'
		{ read -r _ <in; /bin/true; read -r _ <in; /bin/false; } &
		while read -r comm; do
			/bin/echo "$comm"
			[[ $comm != false ]] || break
			echo >in
		done < <(exec "$@" $$)
	EOF
	run -0 bash job "${WATCH[@]}" -e exec -o comm
	assert_rows comm true false
}
@test "bpf: a shell that reads our rows itself is left out with what it then starts" { with bpf check_reading_shell; }
@test "perf: a shell that reads our rows itself is left out with what it then starts" { with perf check_reading_shell; }

@test "ptrace misses nothing among very many live threads, with a keeper too" {
	for events in exec,exit exec,exit,open; do
		pi-watch --source ptrace -e "$events" -O rows -o action,comm -- "$FIXTURES/throng" threads 160 /bin/true
		run -0 pi-top -H action comm -w action!=open -o action,comm,count <rows
		assert_rows 'exec|true|160' 'exit|true|160' 'exec|throng|1' 'exit|throng|1'
	done
}

@test "under ptrace a job can be stopped and continued, and goes free when we stop watching" {
	start pi-watch --source ptrace -O rows -- "$FIXTURES/process" count-interrupts
	kill -STOP "$READY"
	eventually is_in_state "$READY" t
	kill -INT "$READY"
	kill -CONT "$READY"
	eventually grep -q '^ShdPnd:\s0*$' "/proc/$READY/status"
	kill -USR1 "$READY"
	finish "$PID"
	assert_equal "$status" 1

	start pi-watch --source ptrace -d 50ms -O rows -- "$FIXTURES/process" leaderless
	eventually bash -c "! grep -q '^TracerPid:.[1-9]' /proc/$READY/task/*/status"
	kill -USR1 "$READY"
	finish "$PID"
	assert_equal "$status" 3
	run -0 pi-watch --source ptrace -n 20 -O rows -- "$FIXTURES/storm" 1000
}

@test "ptrace warns each time that a set-uid program runs without its privilege" {
	require_root
	cp "$(command -v id)" "$TMPDIR/set-uid"
	chmod 4755 "$TMPDIR/set-uid"
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	[[ $("${nobody[@]}" "$TMPDIR/set-uid" -u) == 0 ]] || skip "set-uid programs have no privilege here"
	run -0 "${nobody[@]}" pi-watch --source ptrace -O /dev/null -- sh -c '"$0" -u; id -u; "$0" -u' "$TMPDIR/set-uid"
	assert_equal "$(grep -c '^65534$' <<<"$output") $(grep -c 'set-uid (pid .* without its privilege' <<<"$output")" "3 2"
	run -0 pi-watch --source ptrace -O /dev/null -- "${nobody[@]}" "$TMPDIR/set-uid" -u
	assert_output 0
}

@test "auto takes bpf where it may" {
	require_bpf
	run -0 pi-watch -H -e exec -o source,args -- true
	assert_rows 'bpf|true'
}

@test "without bpf, auto takes ptrace only for what perf cannot give" {
	require_perf
	local without=("$FIXTURES/lives" without) watch=(pi-watch -H -e exec)
	run -0 "${without[@]}" bpf "${watch[@]}" -o source,args -- true
	assert_rows 'ptrace|true'
	run -0 "${without[@]}" bpf "${watch[@]}" -o source,status -- true
	assert_rows 'ptrace|-'
	run -0 "${without[@]}" bpf "${watch[@]}" -o source -- true
	assert_output perf
	run -0 "${without[@]}" bpf "${without[@]}" perf "${watch[@]}" -o source -- true
	assert_output ptrace
}

@test "bpf gives the same rows where it cannot write an excerpt of the kernel's types" {
	require_bpf
	local watch=(pi-watch --source bpf -H -o 'action,args,exe,cwd,cgroup,host,status' -- sh -c 'exit 3')
	run -3 "${watch[@]}"
	assert_equal "${#lines[@]}" 2
	local usual=$output
	run -3 prlimit --fsize=1 "${watch[@]}"
	assert_output "$usual"
}

@test "a fallback is told on a terminal, and wherever it lacks what was asked for" {
	require_perf
	run -0 script -qec "$FIXTURES/lives without bpf pi-watch -O rows -- true" /dev/null
	assert_output --regexp '^pi-watch: using ptrace; no bpf source: .*CAP_BPF'
	start "$FIXTURES/process" rest
	run -0 "$FIXTURES/lives" without bpf pi-watch -d 10ms -O rows -o +code -e exit,signal "$PID"
	assert_line --partial "the perf source knows the status only of"
	assert_line --partial "the perf source cannot see a signal"
	assert_line --regexp 'using perf; no bpf source: .*CAP_BPF'
}

@test "a refusal names the privilege and the next best source" {
	# LeakSanitizer needs ptrace too.
	local without=(env LSAN_OPTIONS=detect_leaks=0 "$FIXTURES/lives" without)
	run -125 "${without[@]}" bpf pi-watch --source bpf -- touch ran
	assert_output --regexp 'CAP_BPF and CAP_PERFMON.*next best is --source ptrace$'
	run -125 "${without[@]}" perf pi-watch --source perf -- touch ran
	assert_output --regexp 'kernel.perf_event_paranoid is .*next best is --source ptrace$'
	run -125 "${without[@]}" ptrace pi-watch --source ptrace -- touch ran
	assert_output --regexp 'CAP_SYS_PTRACE.*next best is --source perf$'
	assert [ ! -e ran ]
	start "$FIXTURES/process" rest
	run -3 "${without[@]}" bpf pi-watch --source bpf "$PID"
	assert_output --regexp 'CAP_BPF and CAP_PERFMON.*next best is --source perf$'
	run -3 pi-watch --source ptrace "$PID"
	assert_output --partial "follows only a command after --"
	run -3 "${without[@]}" bpf "${without[@]}" perf pi-watch "$PID"
	assert_output --regexp 'CAP_BPF.*perf_event_paranoid.*--source ptrace$'
	run -2 pi-watch -e exec,birth -- true
}

@test "a filter that no row can pass is refused before the command runs" {
	local each
	for each in 'signal=11|no signal' 'status=SEGV|no status' 'status>255|no status' 'action=fork|no action'; do
		run -2 pi-watch -w "${each%|*}" -- touch ran
		assert_output --partial "-w: ${each#*|}"
	done
	assert [ ! -e ran ]
	run -0 --separate-stderr pi-watch -H -o action -e fork -w action=fork -w status=- -- sh -c '/bin/true; :'
	assert_line fork
	run -139 --separate-stderr pi-watch -H -o status -w signal=SIGSEGV -- sh -c 'ulimit -c 0; kill -SEGV $$'
	assert_output SIGSEGV
}
