# How applets are told which processes, and how they read rows.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

two_processes() {
	cp "$FIXTURES/process" twin
	start ./twin named first-one
	A=$PID
	start ./twin named second-one
	B=$PID
}

# Expects the input to name exactly A and B, and nothing to be said.
assert_reads() {
	run -0 pi-ps -H -o pid - < <(printf '%b' "$1")
	assert_rows "$A" "$B"
}

dead_pid() {
	sh -c 'echo $$'
}

@test "pids come from -p, operands and lists, each once" {
	two_processes
	assert_equal "$(pi-ps -H -o pid -p "$B,$A" -p "$B" | xargs)" "$B $A"
	assert_equal "$(pi-ps -H -o pid "$A" "$B" | xargs)" "$A $B"
	assert_reads "$A $B\n"
	assert_reads "$A, $B,$A"
	assert_reads "$A\t$$\n$B\t$$\n"
}

@test "the output of pgrep, pidof and ps is input" {
	require_own_pids
	two_processes
	assert_reads "$(pgrep -- -one)"
	assert_reads "$(pgrep -a -- -one)"
	assert_reads "$(pidof twin | xargs -n1 | sort -n | xargs)"
	for format in '' u -f -l '-o pid=,comm=' '-o user,pid,lstart' '-o pid'; do
		# shellcheck disable=SC2086 # several words
		assert_reads "$(ps $format -p "$A,$B")"
	done
}

@test "rows survive Windows, spreadsheets, titles, comments and sort" {
	two_processes
	assert_reads "\xef\xbb\xbfComm\tPID\r\nx\t$A\r\n\r\n# a note\r\ny\t$B\r\n"
	assert_reads "Nightly report\nfor Monday\n\ncomm\tpid\nx\t$A\ny\t$B"
	assert_reads "pid\tcomm\t\t\n$A\tx\t\t\n\t\t\n $B \t\n"
	assert_reads "$A\tx\npid\tcomm\n$B\ty\npid\tcomm\n"
	assert_reads "pid\tcomm\n$A\tx\nuser\tpid\tcomm\nroot\t$B\ty\n"
	assert_reads "comm\tpid\n#odd\t$A\ntime\t$B\n"
}

@test "a bad line is named and the rest go on" {
	two_processes
	run -3 --separate-stderr pi-ps -H -o pid - < <(rows 'pid|comm' "$A|x" 'oops|y' '1|2|3' "$B|z")
	assert_rows "$A" "$B"
	assert_equal "$stderr" "pi-ps: line 3: 'oops' is not a pid
pi-ps: line 4: 3 fields, but the header has 2"
}

@test "a line beyond the limit is a bad line" {
	run -3 pi-ps -H -o pid - < <(echo pid && head -c 17M /dev/zero | tr '\0' 1 && echo && echo $$)
	assert_output "pi-ps: line 2: longer than 16 MiB"$'\n'$$
}

@test "input that is no table gets one message" {
	run -3 pi-maps -H < <(pi-ps --json $$)
	assert_output --regexp '^pi-maps: line 1: the input is JSON'
	run -3 pi-maps -H < <(pi-ps $$ | iconv -t UTF-16)
	assert_output --regexp '^pi-maps: line 1: the input is UTF-16'
	run -3 pi-maps -H < <(pi-ps $$ | tr '\t' ,)
	assert_output 'pi-maps: line 1: the input is not separated by tabs'
	run -3 pi-maps -H < <(rows '"pid"|"comm"' '"1"|"x"')
	assert_output --regexp '^pi-maps: line 1: the input is quoted as CSV'
}

@test "empty input means no targets, never all" {
	for command in 'pi-ps -' pi-maps pi-ibs 'pi-watch -' 'pi-ps -p ""'; do
		run -1 bash -c "$command -H" </dev/null
		assert_output ""
	done
}

@test "with no target pi-ps leaves stdin alone, and pi-maps on a terminal prints usage" {
	require_own_pids
	assert_equal "$(echo kept | { pi-ps >/dev/null && cat; })" kept
	run -2 script -qec pi-maps /dev/null
	assert_output --partial "usage: pi-maps"
}

@test "selection by name and user, which never finds the applet itself" {
	require_own_pids
	two_processes
	assert_equal "$(pi-ps -H -o pid --name '^(first|second)-one$' -u "$EUID" | xargs)" "$A $B"
	assert_equal "$(pi-ps -H -o pid --name second -p "$A,$B")" "$B"
	run -1 pi-ps --name first-one -u 12345
	run -1 pi-ps --name pi-ps
	run -2 pi-ps -u no-such-user
}

@test "a name that the kernel has cut matches whole" {
	require_own_pids
	cp "$FIXTURES/process" a-rather-long-program-name
	start ./a-rather-long-program-name rest
	assert_equal "$(pi-ps -H -o pid --name 'program-name$')" "$PID"
}

@test "selection by cgroup takes whole path elements" {
	local path
	path=$(cut -d: -f3 /proc/$$/cgroup | awk '{ print length, $0 }' | sort -n | tail -n1 | cut -d' ' -f2)
	run -0 pi-ps --cgroup "$path" $$
	run -0 pi-ps --cgroup "$(dirname "$path")/" $$
	run -1 pi-ps --cgroup "${path}x" $$
	[[ $path == / ]] || run -1 pi-ps --cgroup "${path%?}" $$
}

@test "a missing process is a skipped target" {
	local dead
	dead=$(dead_pid)
	run -1 pi-ps -H "$dead"
	assert_output "pi-ps: no process $dead"
	run -0 pi-ps -q -H -o pid "$dead" $$
	assert_output $$
	run -3 pi-ps --strict "$dead" $$
	run -0 pi-ps -H -o pid - <<<"$dead $$"
	assert_output $$
}

@test "a thread's id is not taken for a process" {
	start "$FIXTURES/process" threads 1
	local tids=("/proc/$PID/task/"*)
	[[ ${tids[1]##*/} != "$PID" ]] || tids[1]=${tids[0]}
	run -1 pi-ps -H "${tids[1]##*/}"
	assert_output --partial "is a thread of process $PID"
}

@test "a row from another start time is a reused pid" {
	pi-ps -o pid,started $$ >saved
	run -0 pi-maps -n1 <saved
	run -1 pi-maps -H < <(awk -v OFS='\t' 'NR > 1 { $2 = sprintf("%.6f", $2 - 3) } 1' saved)
	assert_output --partial "pid $$ has been reused"
}

@test "a pid that really is reused, with seven digits where the kernel allows, is told apart" {
	require_namespaces
	# shellcheck disable=SC2016 # for the inner shell
	run -0 unshare -pf --mount-proc bash -c '
		last=$(($(</proc/sys/kernel/pid_max) - 300))
		echo $last >/proc/sys/kernel/ns_last_pid
		sleep 2.2 &
		pi-ps -o pid,started $! >saved
		wait
		echo $last >/proc/sys/kernel/ns_last_pid
		sleep 100 &
		[[ $(pi-ps -H -o pid $!) == $((last + 1)) ]] && { pi-ps -H - <saved; (($? == 1)); }'
	assert_output --regexp '^pi-ps: pid [0-9]+ has been reused'
}

@test "processes that vanish during a scan leave no partial row and no failure" {
	require_own_pids
	start "$FIXTURES/process" churn
	for _ in {1..100}; do
		pi-ps -H -o pid,ppid,user,state,threads,rss,started,comm
		pi-maps -a -H -o pid,start,end,perms,kind
	done >all 2>errors
	run -1 grep -P '(^|\t)-(\t|$)' all
	((EUID != 0)) || assert_equal "$(<errors)" ""
}

@test "a process whose first thread has exited is alive" {
	start "$FIXTURES/process" leaderless marker
	eventually is_in_state "$PID" Z
	eventually grep -q '^State:.S' "/proc/$PID/task/"*/status
	run -0 pi-ps -H -o state,args -w 'rss>0' "$PID"
	assert_rows "S|$FIXTURES/process leaderless marker"
	assert_equal "$(pi-maps -H -o path -w kind=exe -n1 "$PID")" "$FIXTURES/process"
	assert_equal "$(pi-sym -H -o sym -p "$PID" "$(pi-maps -H -o start -w kind=exe -n1 "$PID" |
		xargs -I{} bash -c "printf %x \$(({} + $(address_of "$FIXTURES/process" main)))")")" main
}

@test "under hidepid, what may not be read is unknown and costs no other row" {
	require_namespaces
	# shellcheck disable=SC2016 # for the inner shell
	local script='mount -o remount,hidepid=$0 /proc
		setpriv --reuid=65534 --regid=65534 --clear-groups pi-ps -H -o uid,rss,comm | sed "s/\t[0-9]\+\t/\tN\t/" | cat >seen; grep -v "^0" seen; head -n1 seen'
	run -0 unshare -pf --mount-proc bash -ec "$script" 1
	assert_rows '65534|N|pi-ps' '0|-|-'
	run -0 unshare -pf --mount-proc bash -ec "$script" 2
	assert_rows '65534|N|pi-ps' '65534|N|pi-ps'
}

@test "another user's process is refused with the remedy" {
	require_root
	start "$FIXTURES/process" rest
	run -3 as_nobody pi-maps "$PID"
	assert_output --partial CAP_SYS_PTRACE
}

@test "pids from another namespace's /proc never go to perf" {
	require_namespaces
	require_perf
	run -3 unshare -pf pi-ibs -d 1 -p 1
	assert_output --partial "/proc is not of this pid namespace"
	run -0 unshare -pf pi-ps -n1
	assert_line -n 0 --partial "/proc is of another pid namespace"
	unshare -pf pi-ibs -- "$FIXTURES/patterns" gather 150 | pi-sym | pi-top -H -n1 >top
	assert_equal "$(cut -f1,2 top)" "$(rows 'hot_table|gather')"
}

@test "ps's columns are found where one before the pid has blanks in it" {
	start "$FIXTURES/process" named 'a 1 b' 1 1
	for format in comm,pid,ppid lstart,pid,comm args,pid,user; do
		assert_equal "$(ps -ww -o "$format" -p "$PID" | pi-ps -H -o pid -)" "$PID"
	done
	run -3 pi-ps -H - < <(printf '%s\n' 'COMMAND   PID PPID' 'sleep 1 0000001 1')
	assert_output "pi-ps: line 2: its numbers are not below their names"
}

@test "a header that sort has moved still says which column is the pid, and when it began" {
	start "$FIXTURES/process" rest
	assert_equal "$(pi-ps -o ppid,pid "$PID" | sort | pi-ps -H -o pid -)" "$PID"
	# A header that has been read counts, however long we were held up since.
	assert_equal "$(pi-ps -o ppid,pid "$PID" | sort |
		strace -o /dev/null -e inject=write:delay_exit=200000:when=1 pi-ps -H -o pid -)" "$PID"
	run -1 pi-ps -H - < <(rows "$PID|1000.000000" 'pid|started')
	assert_output --partial "has been reused"
}

@test "a stream with no header is not held up for one" {
	coproc pi-ps -H -o pid - 3>&-
	rows "$$|x" >&"${COPROC[1]}"
	read -r -t 30 line <&"${COPROC[0]}"
	assert_equal "$line" $$
}
