# Launching a command, signals, and the end of an observation.
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2016 # scripts for inner shells

load helpers

setup() {
	require_perf
	cd "$BATS_TEST_TMPDIR" || return
}

@test "the exit status is the command's" {
	run -7 pi-ibs -- sh -c 'exit 7'
	run -139 pi-ibs -- sh -c 'ulimit -c 0; kill -SEGV $$'
	run -0 pi-ibs -w pid=1 -- true
	run -127 pi-ibs -- ./absent
	assert_output "pi-ibs: cannot run ./absent: No such file or directory"
	touch plain
	run -126 pi-ibs -- ./plain
	run -2 pi-ibs true
	assert_output --partial "a command goes after --"
}

@test "our failure beside a command that succeeded is 125, and does not cut it short" {
	run -125 pi-ibs -O /dev/full -- sh -c 'sleep 0.2; touch finished'
	assert [ -e finished ]
	run -5 pi-ibs -O /dev/full -- sh -c 'exit 5'
}

@test "the command keeps stdin, and its stdout stays out of the rows" {
	run -0 --separate-stderr pi-ibs -H -w pid=1 -- cat <<<hello
	assert_equal "$output|$stderr" "|hello"
	run -0 --separate-stderr pi-ibs -O rows -- cat <<<hello
	assert_equal "$output|$stderr" "hello|"
}

@test "the command starts with the dispositions, limits and descriptors that we were given" {
	local probe='grep -E "^Sig(Ign|Blk)" /proc/self/status; ulimit -Sn; ls /proc/self/fd'
	local given=(env --ignore-signal=HUP --ignore-signal=CHLD --block-signal=TERM prlimit --nofile=200:)
	assert_equal "$("${given[@]}" pi-watch --source ptrace -O rows -- bash -c "$probe")" "$("${given[@]}" bash -c "$probe")"
	assert_equal "$("${given[@]}" pi-ibs -O rows -- bash -c "$probe")" "$("${given[@]}" bash -c "$probe")"
}

@test "the command runs to its end after -d, -n or the reader's leaving" {
	local job=(sh -c '"$0" compute 400; exit 4' "$FIXTURES/patterns")
	run -4 pi-ibs -d 50ms -- "${job[@]}"
	run -4 pi-ibs --all-samples -n 2 -- "${job[@]}"
	assert_equal "${#lines[@]}" 3
	pi-ibs --all-samples -- "${job[@]}" | head -n1 >/dev/null
	assert_equal "${PIPESTATUS[0]}" 4
}

@test "the next filter finishes while the command goes on" {
	mkfifo hold
	pi-ibs -d 50ms -- cat hold 2>/dev/null 3>&- | { cat >/dev/null && echo >hold; }
}

@test "a signal sent to us alone is passed on" {
	for applet in pi-ibs 'pi-watch --source=ptrace'; do
		# shellcheck disable=SC2086 # an applet and its flag
		start $applet -O rows -- "$FIXTURES/process" rest
		kill -TERM "$PID"
		finish "$PID"
		assert_equal "$status" 143
	done
	assert_equal "$(tail -n1 rows | cut -f3,8)" "$(rows 'exit|SIGTERM')"
}

@test "a signal sent to our whole group reaches the command once" {
	start setsid pi-ibs -O rows -- "$FIXTURES/process" count-interrupts
	kill -STOP "$PID"
	kill -INT -- -"$PID"
	eventually grep -q '^ShdPnd:\s0*$' "/proc/$READY/status"
	kill -CONT "$PID"
	eventually grep -q '^ShdPnd:\s0*$' "/proc/$PID/status"
	kill -USR1 "$PID"
	finish "$PID"
	assert_equal "$status" 1
}

@test "Ctrl-C at a terminal still brings out the table" {
	local tmux=(tmux -S socket)
	"${tmux[@]}" new-session -d -x 100 -y 20 "trap : INT; pi-ibs -- '$FIXTURES/patterns' gather 60000 |
		tee -i rows | pi-sym | pi-top -n1 data_sym sym >table; echo \$? >status" 3>&-
	eventually grep -qs 'timer.*timer' -z rows
	"${tmux[@]}" send-keys C-c
	eventually test -s status
	assert_equal "$(<status) $(tail -n1 table | cut -f1)" "0 hot_table"
}

@test "a second Ctrl-C ends a filter at once" {
	mkfifo in
	exec 8<>in
	rows 'pid|loc' >&8
	observe rows bash -c 'exec pi-sym <in'
	kill -INT "$OBSERVER"
	rows '1|-' >&8
	eventually grep -q '^1' rows
	eventually bash -c "! kill -INT $OBSERVER 2>/dev/null"
	finish "$OBSERVER"
	assert_equal "$status" 130
}

@test "an attached observer ends cleanly on a signal, on -d, and when its reader leaves" {
	start "$FIXTURES/process" rest
	for applet in pi-ibs pi-watch; do
		for signal in INT TERM; do
			rm -f rows
			observe rows "$applet" -p "$PID"
			kill -"$signal" "$OBSERVER"
			finish "$OBSERVER"
			assert_equal "$status$(<rows.err)" 0
		done
		run -0 "$applet" -d 0.05 "$PID"
		run -0 timeout 30 bash -o pipefail -c "trap '' PIPE; $applet $PID | head -n1 | cut -f1"
		assert_output pid
	done
	is_in_state "$PID" S
}
