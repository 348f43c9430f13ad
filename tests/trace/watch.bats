# pi-watch: which events it sees, and in what order.
# shellcheck disable=SC2016,SC2030,SC2031,SC2153,SC2154 # scripts for inner shells; helpers set variables

load ../helpers
load watch

check_default_columns() {
	run -3 "${WATCH[@]}" -O rows -- sh -c 'sleep 0.3; exit 3'
	assert_output ""
	assert_equal "$(head -n1 rows)" "$(rows 'pid|time|action|ppid|uid|host|comm|status|elapsed|args')"
	local who
	who="$EUID|$(uname -n)"
	assert_equal "$(tail -n +2 rows | cut -f3,5-8,10)" "$(rows \
		"exec|$who|sh|-|sh -c 'sleep 0.3; exit 3'" "exec|$who|sleep|-|sleep 0.3" \
		"exit|$who|sleep|0|sleep 0.3" "exit|$who|sh|3|sh -c 'sleep 0.3; exit 3'")"
	assert_between 0.3 "$(sed -n 4p rows | cut -f9)" 30
	assert_between $((EPOCHSECONDS - 60)) "$(sed -n 4p rows | cut -f2)" $((EPOCHSECONDS + 1))
	assert_equal "$(sed -n 3p rows | cut -f4)" "$(sed -n 2p rows | cut -f1)"
}
@test "bpf: a job's execs and exits, with the default columns" { with bpf check_default_columns; }
@test "ptrace: a job's execs and exits, with the default columns" { with ptrace check_default_columns; }

check_prompt_rows() {
	held -o action,uid,host,args,status,source -w comm=head -q -- env
	assert_equal "$(tail -n +2 rows)" "$(rows "exec|$EUID|$(uname -n)|head -n1 in|-|$SOURCE" \
		"exit|$EUID|$(uname -n)|head -n1 in|0|$SOURCE")"
}
@test "bpf: an event is printed at once, and an exit repeats the arguments" { with bpf check_prompt_rows; }
@test "perf: an event is printed at once, and an exit repeats the arguments" { with perf check_prompt_rows; }
@test "ptrace: an event is printed at once, and an exit repeats the arguments" { with ptrace check_prompt_rows; }

check_brief_commands() {
	local unknown=
	[[ $SOURCE != perf ]] || unknown='-|'
	"${WATCH[@]}" -O rows -- sh -c 'for i in $(seq 100); do env /bin/true $i; done'
	assert_equal "$(pi-top -H action comm -o action,comm,count -w 'comm~env|true' <rows)" \
		"$(rows 'exec|env|100' 'exec|true|100' 'exit|true|100')"
	assert_share 100 'F["args"] ~ /^('"$unknown"'env \/bin\/true [0-9]+)$/' 'F["comm"] == "env"' rows
	assert_share 100 'F["args"] ~ /^('"$unknown"'\/bin\/true [0-9]+)$/' 'F["comm"] == "true"' rows
}
@test "bpf: every brief command is reported, and never with another image's arguments" { with bpf check_brief_commands; }
@test "perf: every brief command is reported, and never with another image's arguments" { with perf check_brief_commands; }
@test "ptrace: every brief command is reported, and never with another image's arguments" { with ptrace check_brief_commands; }

check_storm() {
	"${WATCH[@]}" --strict -O rows -w 'args~ exit ' -- "$FIXTURES/storm" 600
	assert_equal "$(by_name '{ print F["action"], F["args"], F["status"] }' rows | sort)" \
		"$(seq 0 599 | awk '{ print "exec storm exit", $1, "-"; print "exit storm exit", $1, $1 % 256 }' | sort)"
}
@test "bpf: in a storm each command has its own arguments and status" { with bpf check_storm; }
@test "ptrace: in a storm each command has its own arguments and status" { with ptrace check_storm; }

check_recovery() {
	make_gate
	local job='echo; read -r _ <in; "$0" 1000; : >stormed; read -r _ <in; exec head -n1 in'
	start sh -c "$job" "$FIXTURES/storm"
	observe rows "${WATCH[@]}" --ring-size 16K -e fork,exec,exit -o pid,action,depth,args "$PID"
	kill -STOP "$OBSERVER"
	eventually is_in_state "$OBSERVER" T
	go
	eventually test -e stormed
	kill -CONT "$OBSERVER"
	eventually test -s rows.err
	go
	eventually grep -q 'exec.0.head' rows
	go
	wait "$OBSERVER"
	assert_equal "$(tail -n1 rows)" "$(rows "$PID|exit|0|head -n1 in")"
	assert_regex "$(head -n1 rows.err)" '^pi-watch: (lost (at least )?[0-9]{4} records|a ring was full)'
}
@test "bpf: after a loss it gives the count, learns the processes again and goes on" { with bpf check_recovery; }
@test "perf: after a loss it gives the count, learns the processes again and goes on" { with perf check_recovery; }

check_lost_exec() {
	make_gate
	start sh -c 'echo; read -r _ <in; "$0" 1000; exec head -n1 in' "$FIXTURES/storm"
	observe rows "${WATCH[@]}" --strict --ring-size 4K -o pid,action,comm,args "$PID"
	kill -STOP "$OBSERVER"
	eventually is_in_state "$OBSERVER" T
	go
	eventually bash -c "ls -l /proc/$PID/fd | grep -q '3 -> .*/in$' && grep -q head /proc/$PID/comm"
	kill -CONT "$OBSERVER"
	eventually test -s rows.err
	go
	finish "$OBSERVER"
	assert_equal "$status $(tail -n1 rows)" "3 $(rows "$PID|exit|head|head -n1 in")"
}
@test "bpf: a process whose exec was lost does not keep its old arguments" { with bpf check_lost_exec; }
@test "perf: a process whose exec was lost does not keep its old arguments" { with perf check_lost_exec; }

@test "ptrace loses nothing while it is stopped, for the job waits" {
	make_gate
	start pi-watch --source ptrace --strict -e exit -O rows -- sh -c 'echo $$; read -r _ <in; "$0" 300' "$FIXTURES/storm"
	kill -STOP "$PID"
	eventually is_in_state "$PID" T
	go
	eventually is_in_state "$READY" t
	kill -CONT "$PID"
	finish "$PID"
	assert_equal "$status $(grep -c 'storm exit' rows)" "0 300"
}

check_threads_and_renames() {
	run -0 "${WATCH[@]}" -H -o action,comm -- "$FIXTURES/process" join 100
	assert_rows 'exec|process' 'exit|renamed'
	run -0 "${WATCH[@]}" -H -o action,comm -e fork,exec,exit -e rename -- "$FIXTURES/process$BITS_32" join 100
	assert_rows "exec|process$BITS_32" 'rename|renamed' 'exit|renamed'
}
@test "bpf: a thread is no process, and a rename is no exec" { with bpf check_threads_and_renames; }
@test "perf: a thread is no process, and a rename is no exec" { with perf check_threads_and_renames; }
@test "ptrace: a thread is no process, and a rename is no exec" { with ptrace check_threads_and_renames; }

check_exec_from_thread() {
	run -0 "${WATCH[@]}" -H -o action,comm,pid -- "$FIXTURES/process" exec-from-thread true
	local pid=${lines[0]##*$'\t'}
	assert_rows "exec|process|$pid" "exec|true|$pid" "exit|true|$pid"
}
@test "bpf: an exec from a thread is one exec, under the same pid" { with bpf check_exec_from_thread; }
@test "perf: an exec from a thread is one exec, under the same pid" { with perf check_exec_from_thread; }
@test "ptrace: an exec from a thread is one exec, under the same pid" { with ptrace check_exec_from_thread; }

check_last_thread() {
	start "${WATCH[@]}" -q -O rows -o pid,action,status -- "$FIXTURES/process" leaderless
	kill -USR1 "$READY"
	finish "$PID"
	assert_equal "$(tail -n +2 rows)" "$(rows "$READY|exec|-" "$READY|exit|3")"
}
@test "bpf: a process ends with its last thread, and has that one's status" { with bpf check_last_thread; }
@test "perf: a process ends with its last thread, and has that one's status" { with perf check_last_thread; }
@test "ptrace: a process ends with its last thread, and has that one's status" { with ptrace check_last_thread; }

check_leaderless_target() {
	start "$FIXTURES/process" leaderless
	observe rows "${WATCH[@]}" -o pid,action,depth,comm,args "$PID"
	kill -USR1 "$PID"
	wait "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows "$PID|exit|0|process|$FIXTURES/process leaderless")"
}
@test "bpf: a running target whose first thread has gone is still known, and its end ends us" { with bpf check_leaderless_target; }
@test "perf: a running target whose first thread has gone is still known, and its end ends us" { with perf check_leaderless_target; }

check_stampede() {
	"${WATCH[@]}" -O rows -e exit -- "$FIXTURES/lives" stampede 300
	assert_equal "$(count_rows 1 rows) $(cut -f1 rows | sort -u | wc -l)" "301 302"
	[[ $SOURCE == perf ]] || assert_equal "$(count_rows 'F["status"] == 5' rows)" 300
}
@test "bpf: threads that exit together make one exit" { with bpf check_stampede; }
@test "perf: threads that exit together make one exit" { with perf check_stampede; }
@test "ptrace: threads that exit together make one exit" { with ptrace check_stampede; }

check_order_across_cpus() {
	"${WATCH[@]}" -H -o action -e fork,exec,exit -- "$FIXTURES/process" hop 200 >rows
	assert_equal "$(xargs <rows)" "exec $(printf 'fork exec exit %.0s' {1..200})exit"
}
@test "bpf: events stay in order across CPUs" { with bpf check_order_across_cpus; }
@test "perf: events stay in order across CPUs" { with perf check_order_across_cpus; }
@test "ptrace: events stay in order across CPUs" { with ptrace check_order_across_cpus; }

check_earlier_children() {
	make_gate
	start sh -c '(echo; read -r _ <in; exec true); exit'
	observe rows "${WATCH[@]}" -o action,depth,comm,parent_comm -w comm!=sh "$PID"
	env false || true
	go
	wait "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows 'exec|1|true|sh' 'exit|1|true|sh')"
}
@test "bpf: a target's earlier children are followed, and strangers are not" { with bpf check_earlier_children; }
@test "perf: a target's earlier children are followed, and strangers are not" { with perf check_earlier_children; }

check_depth() {
	run -0 "${WATCH[@]}" -H -e exit -o depth,parent_comm,args -- sh -c '(/bin/true; :); :'
	assert_rows '2|sh|/bin/true' "1|sh|sh -c '(/bin/true; :); :'" "0|pi-watch|sh -c '(/bin/true; :); :'"
}
@test "bpf: depth makes a tree, and a child that has not called exec has its parent's arguments" { with bpf check_depth; }
@test "ptrace: depth makes a tree, and a child that has not called exec has its parent's arguments" { with ptrace check_depth; }

check_own_pid_namespace() {
	require_namespaces
	run -0 unshare -pfn --mount-proc "${WATCH[@]}" -H -e exit -o pid,ppid -O rows -- sh -c 'echo $$'
	assert_equal "$(<rows)" "$(rows "$output|1")"
}
@test "bpf: inside a container it has the pids of that namespace" { with bpf check_own_pid_namespace; }
@test "perf: inside a container it has the pids of that namespace" { with perf check_own_pid_namespace; }
@test "ptrace: inside a container it has the pids of that namespace" { with ptrace check_own_pid_namespace; }

@test "bpf: with no target it sees its whole pid namespace, those inside that, and nothing else" {
	use_source bpf
	require_namespaces
	make_gate
	observe rows unshare -pf --kill-child --mount-proc sh -c 'pi-watch --source bpf -e exec -o pid,nspid,depth,args &
		read -r _ <in; unshare -pf /bin/true; kill $!; wait'
	env false || true
	go
	wait "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows '3|3|1|unshare -pf /bin/true' '4|1|2|/bin/true')"
}

check_foreign_proc() {
	require_namespaces
	run -0 unshare -pf "${WATCH[@]}" -H -o pid,comm,args -e exec -- true
	assert_output --regexp $'^2\ttrue\t(true|-)$'
}
@test "bpf: the /proc of another pid namespace is not believed" { with bpf check_foreign_proc; }
@test "perf: the /proc of another pid namespace is not believed" { with perf check_foreign_proc; }

@test "ptrace: the /proc of another pid namespace is refused" {
	require_namespaces
	run -125 unshare -pf pi-watch --source ptrace -- true
	assert_output --partial "/proc is not of this pid namespace"
}
