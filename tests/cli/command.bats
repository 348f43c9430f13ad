# Launching a command, signals, and the end of an observation.
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2016 # scripts for inner shells

load ../helpers

before_each() {
	require_perf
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
	run -4 bash -c 'pi-ibs --all-samples -- "$@" | head -n1' bash "${job[@]}"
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
		tee -i rows | pi-sym | pi-top -n1 data_sym sym >table; echo \${PIPESTATUS[*]} >status" 3>&-
	eventually grep -qs 'timer.*timer' -z rows
	# Its header says that the last filter has started, and so outlasts the key.
	eventually test -s table
	"${tmux[@]}" send-keys C-c
	eventually test -s status
	# pi-ibs has the status of its command, which the key has ended.
	assert_equal "$(<status) $(tail -n1 table | cut -f1)" "130 0 0 0 hot_table"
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
		run -0 timeout 30 bash -c "trap '' PIPE; $applet $PID | head -n1 | cut -f1"
		assert_output pid
	done
	is_in_state "$PID" S
}

@test "we die of the signal that ended the command, but not where it exited with 128+N" {
	ending() { perl -e 'system @ARGV; printf "signal %d core %d code %d", $? & 127, $? & 128, $? >> 8' "$@"; }
	for applet in pi-prof pi-stat pi-watch; do
		assert_equal "$(ending "$applet" -qO rows -- perl -e '$SIG{INT} = "DEFAULT"; kill INT => $$')" 'signal 2 core 0 code 0'
		assert_equal "$(ending "$applet" -qO rows -- sh -c 'exit 130')" 'signal 0 core 0 code 130'
	done
	assert_equal "$(tail -n1 rows | cut -f3)" exit
	ulimit -Sc hard
	assert_equal "$(ending pi-stat -qO rows -- sh -c 'ulimit -c 0; kill -ABRT $$')" 'signal 6 core 0 code 0'
}

@test "a signal to every process that has our name, or our program, is passed on" {
	witnesses_are_named() { [[ $(pgrep -c -P "$PID" -xf 'signal-witness *') == 2 ]]; }
	start pi-prof -O rows -- "$FIXTURES/process" rest
	eventually witnesses_are_named
	run -1 pgrep -P "$PID" -f pi-prof
	# shellcheck disable=SC2046 # several pids
	kill -TERM $(pgrep -P "$PID" -x signal-witness) "$PID"
	finish "$PID"
	assert_equal "$status" 143
}

@test "a command that handles every Ctrl-C is waited for" {
	has_counted() { [[ $(grep -cx interrupted said || true) == "$1" ]]; }
	start pi-prof -O rows -- "$FIXTURES/process" count-interrupts 2>said
	for count in 1 2 3; do
		kill -INT "$PID"
		eventually has_counted "$count"
		# Closer together, they would count as one.
		sleep 0.15
	done
	kill -USR1 "$PID"
	finish "$PID"
	assert_equal "$status" 3
}

@test "out of memory, we still wait for the command" {
	[[ ! $SANITIZED ]] || skip "a sanitizer has its own allocator"
	local script='prlimit --pid $PPID --data=1; word=$(printf %04000d 0)
		for i in $(seq 300); do /bin/true $word; done; touch finished'
	for applet in 'pi-ibs --source=faults' 'pi-watch --source=ptrace'; do
		# shellcheck disable=SC2086 # an applet and its flag
		run -125 bash -c '"$@" 2>said; status=$?; rm finished && exit $status' bash $applet -s time -O rows -- sh -c "$script"
		assert_equal "$(<said)" "procinspect: out of memory"
	done
}
