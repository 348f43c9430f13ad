# pi-watch -e open and -e exec-error
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # for inner shells; "run" sets output and stderr

load ../helpers
load watch

before_each() {
	mkdir folder
	touch file folder/inner
	echo words >text
	chmod +x text
}

check_every_call() {
	for program in opens ${BITS_32:+opens-32}; do
		run -0 "${WATCH[@]}" -H -e open,exec-error -o action,comm,error,path,mode,dir -w 'path!~^/.' \
			-- "$FIXTURES/$program" calls
		assert_rows "open|$program|-|folder|-|$PWD" \
			"open|$program|-|file|r|$PWD" "open|$program|ENOENT|missing|w|$PWD" \
			"open|$program|-|inner|rw|$PWD/folder" "open|$program|ENOTDIR|file/below|r|$PWD" \
			"open|$program|-|inner|rw|$PWD/folder" "open|$program|EISDIR|/|rw|-" \
			"open|$program|-|made|w|$PWD" "open|$program|EISDIR|folder|w|$PWD" \
			"open|$program|ENOENT|from-thread|r|$PWD" \
			"exec-error|$program|ENOENT|./missing|-|$PWD" "exec-error|$program|ENOEXEC|./text|-|$PWD" \
			"exec-error|$program|EACCES|inner|-|$PWD/folder"
	done
}
@test "bpf: every call that opens or executes, in 64 and 32 bits" { with bpf check_every_call; }
@test "ptrace: every call that opens or executes, in 64 and 32 bits" { with ptrace check_every_call; }

# Prints the action, error and path of each open and each failed exec of a command, sorted.
by_strace() {
	rm -f trace.*
	strace -ff -qq -s 5000 -e trace=open,openat,openat2,creat,execve,execveat -o trace "$@" >/dev/null 2>&1
	perl -ne '($call, $path, $error) = /^(\w+)\([^"]*"([^"]*)".* = (?:\d+|-1 (\w+) .*)$/ or next;
		print $call =~ /exec/ ? $error && "exec-error\t$error\t$path\n" : "open\t" . ($error || "-") . "\t$path\n"' \
		trace.* | sort
}

assert_agrees_with_strace() {
	"${WATCH[@]}" --strict -H -e open,exec-error -o action,error,path -O rows -- "$@" >/dev/null
	assert_equal "$(sort rows)" "$(by_strace "$@")"
	assert_between 1 "$(grep -c '^open.ENOENT' rows)" 1000
	assert_between 1 "$(grep -c '^exec-error' rows)" 1000
}

check_strace() {
	assert_agrees_with_strace "$FIXTURES/opens" calls
	[[ ! $BITS_32 ]] || assert_agrees_with_strace "$FIXTURES/opens-32" calls
	assert_agrees_with_strace sh -c 'cat missing file & env PATH=/nowhere:/usr/bin find folder; ./file
		perl -MPOSIX -e "require Missing"; wait'
}
@test "bpf: the calls are those that strace shows" { with bpf check_strace; }
@test "ptrace: the calls are those that strace shows" { with ptrace check_strace; }

check_odd_paths() {
	local long
	long=$(printf 'x%.0s' {1..4095})
	run -0 "${WATCH[@]}" -H -e open -o error,path -w 'error!=-' -w 'path!~^/' -- "$FIXTURES/opens" odd
	assert_rows 'ENOENT|at-edge' 'ENOENT|across' 'ENOENT|tab\there\n\xff' "ENAMETOOLONG|$long" \
		"ENAMETOOLONG|${long}x [truncated]"
	run -0 "${WATCH[@]}" -H -e open -o path -w error=EFAULT -- "$FIXTURES/opens" odd
	assert_equal "$output" -
}
@test "bpf: odd paths are whole, or marked" { with bpf check_odd_paths; }
@test "ptrace: odd paths are whole, or marked" { with ptrace check_odd_paths; }

check_interruption() {
	mkfifo fifo
	start "${WATCH[@]}" -H -e open -o error -w path=fifo -O rows -- \
		perl -e '$SIG{USR1} = sub {}; $| = 1; print "$$\n"; open F, "<", "fifo"'
	eventually pi-ps -w state=S -w syscall=openat "$READY"
	kill -USR1 "$READY"
	wait "$PID"
	assert_equal "$(<rows)" ERESTARTSYS
}
@test "bpf: an open that a signal interrupts is named as by strace" { with bpf check_interruption; }
@test "ptrace: an open that a signal interrupts is named as by strace" { with ptrace check_interruption; }

check_columns() {
	run -0 "${WATCH[@]}" -e open -o +uid -w 'path~^(before|/after)$' -- "$FIXTURES/opens" change
	assert_equal "$(cut -f3- <<<"$output")" "$(rows 'action|comm|error|path|uid' \
		"open|opens|ENOENT|before|$EUID" "open|changed|ENOENT|/after|$((EUID ? EUID : 1))")"
	run -0 "${WATCH[@]}" -H -e open -o depth,parent_comm,args -w path=file -- sh -c 'cat file; :'
	assert_rows '1|sh|cat file'
	run -0 "${WATCH[@]}" -e exec,exit,rename,open -- "$FIXTURES/opens" change
	assert_line -n 0 "$(rows 'pid|time|action|ppid|uid|host|comm|status|elapsed|args|error|path')"
	assert_equal "$(by_name 'F["path"] !~ /\.so/ { print F["action"], F["path"] }' <<<"$output" | xargs)" \
		'exec - open before rename - open /after exit -'
	pi-plot timeline <<<"$output" >job.svg
}
@test "bpf: a row has the process as it was at the call, in order among other events" { with bpf check_columns; }
@test "ptrace: a row has the process as it was at the call, in order among other events" { with ptrace check_columns; }

check_one_kind() {
	run -0 "${WATCH[@]}" -H -e exec-error -o action -- "$FIXTURES/opens" calls
	assert_rows exec-error exec-error exec-error
	"${WATCH[@]}" -H -e open -o action -O rows -- "$FIXTURES/opens" calls
	assert_equal "$(sort -u rows)" open
	"${WATCH[@]}" -H -o action -O rows -- "$FIXTURES/opens" calls
	assert_equal "$(xargs <rows)" 'exec exit'
	"${WATCH[@]}" --strict -H -e open -o path -w path=/dev/null -O rows -- "$FIXTURES/opens" repeat 5000
	assert_equal "$(wc -l <rows)" 5000
	run -42 "${WATCH[@]}" -e open -O rows -- sh -c 'exit 42'
	run -127 --separate-stderr "${WATCH[@]}" -H -e exec-error -- no-such-program
	assert_equal "$output|$stderr" '|pi-watch: cannot run no-such-program: No such file or directory'
}
@test "bpf: the rows are all of those asked for, and no others" { with bpf check_one_kind; }
@test "ptrace: the rows are all of those asked for, and no others" { with ptrace check_one_kind; }

@test "only the calls that are asked for stop a traced job" {
	for program in opens ${BITS_32:+opens-32}; do
		for case in 'exec,exit:' 'open: open' 'exec-error: exec' 'open,exec-error,exit: open exec'; do
			run -0 pi-watch --source ptrace -e "${case%:*}" -O rows -- "$FIXTURES/$program" stops
			assert_output "${case#*:}"
		done
	done
}

# A job whose child waits at the gate, and then opens a file and runs a program.
DAEMON='setsid sh -c "echo \$\$ >daemon; read -r _ <in; cat text >copy" </dev/null >/dev/null 2>&1 &'

tracer_of() {
	awk '/^TracerPid/ { print $2 }' "/proc/$1/status"
}

has_ended() {
	[[ ! -e /proc/$1 ]] || is_in_state "$1" Z 2>/dev/null
}

await_daemon() {
	eventually test -s daemon
	KEEPER=$(tracer_of "$(<daemon)")
	STARTED+=("$(<daemon)")
	assert_equal "$(<"/proc/$KEEPER/comm")" trace-keeper
}

assert_daemon_works() {
	go
	eventually has_ended "$(<daemon)"
	assert_equal "$(<copy)" words
	eventually has_ended "$KEEPER"
}

@test "a child that outlives us keeps working, and holds up no reader" {
	make_gate
	run -0 timeout 60 pi-watch --source ptrace -e open,exec-error -- sh -c "$DAEMON"
	await_daemon
	assert_daemon_works
}

@test "a job keeps working when we are killed, with our whole process group" {
	make_gate
	spawn setsid pi-watch --source ptrace -e open,exec-error -O rows -- sh -c "$DAEMON sleep 100"
	await_daemon
	kill -KILL -- "-$PID"
	finish "$PID"
	assert_equal "$status" 137
	kill -TERM "$KEEPER"
	kill -HUP "$KEEPER"
	assert_daemon_works
}

@test "a job keeps working when we stop watching, or our reader leaves" {
	for limit in -n1 -d1ms; do
		run -0 pi-watch --source ptrace -e open,exec-error "$limit" -O rows -- sh -c 'sleep 0.3; cat text'
		assert_output words
	done
	pi-watch --source ptrace -e open -- sh -c '"$0" repeat 5000; cat text >copy' "$FIXTURES/opens" | head -n1
	assert_equal "$(<copy)" words
}

@test "a traced job can be stopped and continued, and the death of its tracer is reported" {
	make_gate
	observe rows pi-watch --source ptrace -e open -- sh -c 'echo $$ >daemon; read -r _ <in; true <text || exit 7'
	await_daemon
	kill -STOP "$(<daemon)"
	eventually is_in_state "$(<daemon)" t
	kill -CONT "$(<daemon)"
	eventually grep -q 'in$' rows
	kill -KILL "$KEEPER"
	eventually grep -q "the tracer, process $KEEPER, has died" rows.err
	go
	finish "$OBSERVER"
	assert_equal "$status" 7
}

@test "the filter's cost to a set-uid program is reported" {
	require_root
	install -m 4755 /usr/bin/id "$TMPDIR/set-uid-id"
	[[ $(as_nobody "$TMPDIR/set-uid-id" -u) == 0 ]] || skip "set-uid does not work here"
	run -0 as_nobody pi-watch -e open -O /dev/null -- "$TMPDIR/set-uid-id" -u
	assert_line 65534
	assert_line --partial 'set-uid or the like, and runs without its privilege'
	run -0 pi-watch --source ptrace -e open -O /dev/null -- setpriv --reuid=65534 "$TMPDIR/set-uid-id" -u
	assert_output 0
}

@test "an ordinary user's command is traced, and a running process is refused" {
	require_ordinary_user
	run -0 pi-watch -H -e open -o source,error -w path=missing -- sh -c 'cat missing 2>&-; :'
	assert_rows 'ptrace|ENOENT'
	start "$FIXTURES/process" rest
	run -3 pi-watch -e open -d 1 "$PID"
	assert_output --regexp 'CAP_BPF.*perf source: it cannot see an open.*command after --'
}

@test "a source or a filter that could give no row is refused" {
	run -125 pi-watch --source perf -e open -- touch ran
	assert_output --regexp 'cannot see an open.*next best is --source ptrace$'
	run -2 pi-watch -e open -w error=enoent -- touch ran
	assert_output --partial ENOENT
	run -2 pi-watch -w 'error!=-' -- touch ran
	assert_output --partial 'only the rows of -e open'
	assert [ ! -e ran ]
	run -0 procinspect --complete watch -e open,exec-
	assert_line open,exec-error
	run -0 procinspect --complete watch -w error=EACC
	assert_line error=EACCES
}
