# What -w does about quotes, values that cannot be and fields that cannot be read; and refusals.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # scripts for other programs; what "run" sets

load ../helpers

@test "a test of args matches the plain text as well as the printed one" {
	start perl -e '$0 = "nginx: worker process"; $| = 1; print "\n"; sleep 99' padding padding
	for test in 'args~^nginx' 'args~process$' "args~^'nginx" 'args=nginx: worker process' \
		"args='nginx: worker process'"; do
		run -0 pi-ps "$PID" -w "$test"
		run -1 pi-ps "$PID" -w "${test/args/args!}"
	done
	start "$FIXTURES/process" rest "it's" 'a b'
	run -0 pi-ps "$PID" -w "args~rest it's a b$"
	pi-ps "$PID" | pi-top comm -w "args~rest it's a b$"
}

# suggests APPLET TEST OURS
suggests() {
	run -2 --separate-stderr "$1" $$ -w "$2"
	assert_output ''
	assert_equal "${#stderr_lines[@]} ${stderr##*; }" "1 did you mean '$3'?"
	run "$1" $$ -w "$3"
	assert_between 0 "$status" 1
}

@test "a value that a closed set cannot hold is a usage error that suggests the right one" {
	suggests pi-fd state=listen state=LISTEN
	suggests pi-fd state=ESTAB state=ESTABLISHED
	suggests pi-fd state=close-wait state=CLOSE_WAIT
	suggests pi-fd 'state~listen' state=LISTEN
	suggests pi-fd type=REG type=file
	suggests pi-fd type!=DIR type!=dir
	suggests pi-fd mode=u mode=rw
	suggests pi-fd protocol=TCP protocol=tcp
	suggests pi-fd use=CWD use=cwd
	suggests pi-fd lock=flock 'lock~flock'
	run -1 pi-fd $$ -w 'lock=flock:read posix:write' -w 'lock~posix.*flock'
	suggests pi-ps state=Z,D 'state~^(Z|D)$'
	suggests pi-ps 'state!=z|d' 'state!~^(Z|D)$'
	suggests pi-ps state=zombie state=Z
	suggests pi-ps state=Ss+ state=S
	suggests pi-ps policy=FIFO policy=fifo
	suggests pi-maps kind=heep kind=heap
	suggests pi-maps perms=rwx perms=rwxp
	suggests pi-maps state=z state=Z
	suggests pi-info section=limit section=limits
	run -2 pi-ps $$ -w state=LISTEN
	assert_output --partial 'it is one of R S D T t Z'
	run -2 pi-fd $$ -w deleted=2
	run -2 pi-fd $$ -w state=0
	run -2 pi-ibs -w op=LOAD -- touch ran
	assert [ ! -e ran ]
}

@test "every value that is printed, and the unknown, is one of its set" {
	start "$FIXTURES/descriptors" kinds
	for pair in pi-fd:{type,mode,state,protocol,deleted} pi-maps:{kind,perms} pi-ps:{state,policy} pi-info:section; do
		"${pair%:*}" "$PID" -H -o "${pair#*:}" | sort -u >values
		assert [ -s values ]
		while read -r value; do
			run "${pair%:*}" "$PID" -w "${pair#*:}=$value"
			((status < 2)) || fail "$output"
		done <values
	done
}

@test "a filter of rows says so too, unless the rows prove to be another tool's" {
	pi-ps $$ >ours
	run -2 --separate-stderr pi-top comm -w pid=1 -w state=Z,D <ours
	assert_regex "$stderr" "did you mean 'state~\^\(Z\|D\)\\$'"
	run -1 pi-top comm -w state=Z <ours
	run -2 pi-rows ours ours -w state=z
	assert_output --regexp "^pi-rows: [^?]*did you mean 'state=Z'.$"
	rows 'type|count' 'file|1' 'video|2' >theirs
	run -0 pi-top type -w type=video <theirs
	run -1 pi-top type -w type=audio <theirs
}

# with_capabilities LIST COMMAND...: as nobody.
with_capabilities() {
	as_nobody --inh-caps "$1" --ambient-caps "$1" "${@:2}"
}

@test "a filter on a column that could not be read says so, and --strict fails" {
	require_root
	start "$FIXTURES/process" rest
	for test in 'fds>0' 'exe~.' 'cwd!=/' 'pss>0' 'read_chars>0' 'net_ns>0' "syscall=$PAUSE" 'wchan~.' 'host~.'; do
		run -1 --separate-stderr as_nobody pi-ps -H "$PID" -w "$test"
		assert_regex "$stderr" "^pi-ps: -w .*: ${test%%[^a-z_]*} could not be read for 1 process; that takes CAP_SYS_PTRACE"
		run -3 as_nobody pi-ps --strict "$PID" -w "$test"
	done
	run -1 --separate-stderr as_nobody pi-ps -i 0.01 --count 3 "$PID" $$ -w 'fds_delta>0'
	assert_regex "${#stderr_lines[@]} $stderr" '^1 .* for 2 processes; that takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH$'
	run -3 with_capabilities +sys_ptrace pi-maps --strict "$PID" -w 'fds>0' -w kind=stack
	assert_output --partial 'for 1 process; that takes CAP_DAC_READ_SEARCH'
	# Nothing is lost where the column is only shown, or another test rules the process out.
	run -0 as_nobody pi-ps --strict "$PID" -o fds
	run -1 as_nobody pi-ps -H --strict "$PID" -w 'fds>0' -w comm=other
	assert_output ''
}

@test "signals and actions are closed sets too" {
	suggests pi-stack signal=SEGV signal=SIGSEGV
	run -2 pi-stack $$ -w signal=11
	rows 'pid|action|signal' '7|exit|SIGSEGV' '8|signal|SIGRTMIN+2' >saved
	run -2 pi-rows saved -w action=Exit
	assert_output --partial "did you mean 'action=exit'?"
	run -2 pi-rows saved -w signal=segv
	assert_output --partial "did you mean 'signal=SIGSEGV'?"
	run -0 pi-rows saved -H -o pid -w signal=SIGRTMIN+2
	assert_output 8
}

@test "an ordinary user's filter says so of a closed process, but not of a zombie" {
	require_ordinary_user
	start "$FIXTURES/process" zombie
	run -1 pi-ps -H --strict "$READY" -w 'fds>0' -w 'exe~.'
	assert_output ''
	install -m 111 "$FIXTURES/process" unreadable
	start ./unreadable rest
	run -3 pi-ps -H --strict "$PID" -w 'fds>0'
	assert_output --partial 'fds could not be read for 1 process'
}

# lacks CAPABILITIES MISSING COMMAND...
lacks() {
	run --separate-stderr with_capabilities "$1" "${@:3}"
	assert_equal "${*:3}: $(grep -oE 'CAP_[A-Z_]+' <<<"$stderr$([[ $3 != pi-doctor ]] || echo "$output")" | xargs)" "${*:3}: $2"
}

@test "a refusal names the capability that is really missing" {
	require_namespaces
	start "$FIXTURES/process" rest
	for command in 'pi-fd -a' "pi-fd $PID" "pi-info env $PID" "pi-stack $PID" "pi-mem -p $PID known_variable" \
		'pi-doctor -w source=other-users'; do
		# shellcheck disable=SC2086 # several words
		{
			lacks +sys_ptrace CAP_DAC_READ_SEARCH $command
			lacks +dac_read_search CAP_SYS_PTRACE $command
			lacks -all 'CAP_SYS_PTRACE CAP_DAC_READ_SEARCH' $command
		}
	done
	lacks -all CAP_SYS_PTRACE pi-maps "$PID"
	run -0 with_capabilities +sys_ptrace,+dac_read_search pi-fd --strict -a
	run -3 unshare --user --map-root-user pi-fd "$PID"
	assert_output --partial 'outside this user namespace'
}
