# pi-watch. Most tests define "check", which "with" runs once for each source.
# shellcheck disable=SC2016 # scripts for inner shells
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2317 # "check" is called by name

load helpers

is_permitted() {
	[[ $1 == ptrace ]] || "$FIXTURES/$1-allowed"
}

# with SOURCE...: WATCH is then the command for each of them that is permitted.
with() {
	local ran=
	for SOURCE in "$@"; do
		is_permitted "$SOURCE" || continue
		echo "source: $SOURCE"
		WATCH=(pi-watch --source "$SOURCE")
		mkdir "$BATS_TEST_TMPDIR/$SOURCE"
		cd "$BATS_TEST_TMPDIR/$SOURCE" || return
		check
		ran=1
	done
	[[ $ran ]] || skip "$* is not permitted here"
}

# A FIFO named "in", from which a job reads a line to wait until the test calls "go".
make_gate() {
	mkfifo in
	exec 8<>in
}

go() {
	echo >&8
}

# For perf, which has to find a program in /proc: a job that waits until its row is out.
# held FLAG... -- COMMAND...
held() {
	make_gate
	observe rows "${WATCH[@]}" "$@" head -n1 in
	eventually grep -q head rows
	go
	finish "$OBSERVER"
}

@test "a job's execs and exits, with the default columns" {
	check() {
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
	with bpf ptrace
}

@test "an event is printed at once, and an exit repeats the arguments" {
	check() {
		held -o action,uid,host,args,status,source -w comm=head -q -- env
		assert_equal "$(tail -n +2 rows)" "$(rows "exec|$EUID|$(uname -n)|head -n1 in|-|$SOURCE" \
			"exit|$EUID|$(uname -n)|head -n1 in|0|$SOURCE")"
	}
	with bpf perf ptrace
}

@test "every brief command is reported, and never with another image's arguments" {
	check() {
		local unknown=
		[[ $SOURCE != perf ]] || unknown='-|'
		"${WATCH[@]}" -O rows -- sh -c 'for i in $(seq 100); do env /bin/true $i; done'
		assert_equal "$(pi-top -H action comm -o action,comm,count -w 'comm~env|true' <rows)" \
			"$(rows 'exec|env|100' 'exec|true|100' 'exit|true|100')"
		assert_share 100 'F["args"] ~ /^('"$unknown"'env \/bin\/true [0-9]+)$/' 'F["comm"] == "env"' rows
		assert_share 100 'F["args"] ~ /^('"$unknown"'\/bin\/true [0-9]+)$/' 'F["comm"] == "true"' rows
	}
	with bpf perf ptrace
}

@test "in a storm each command has its own arguments and status" {
	check() {
		"${WATCH[@]}" --strict -O rows -w 'args~ exit ' -- "$FIXTURES/storm" 600
		assert_equal "$(by_name '{ print F["action"], F["args"], F["status"] }' rows | sort)" \
			"$(seq 0 599 | awk '{ print "exec storm exit", $1, "-"; print "exit storm exit", $1, $1 % 256 }' | sort)"
	}
	with bpf ptrace
}

@test "after a loss it gives the count, learns the processes again and goes on" {
	check() {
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
		finish "$OBSERVER"
		assert_equal "$(tail -n1 rows)" "$(rows "$PID|exit|0|head -n1 in")"
		assert_regex "$(head -n1 rows.err)" '^pi-watch: (lost (at least )?[0-9]{4} records|a ring was full)'
	}
	with bpf perf
}

@test "a process whose exec was lost does not keep its old arguments" {
	check() {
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
	with bpf perf
}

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

@test "a thread is no process, and a rename is no exec" {
	check() {
		run -0 "${WATCH[@]}" -H -o action,comm -- "$FIXTURES/process" join 100
		assert_rows 'exec|process' 'exit|renamed'
		run -0 "${WATCH[@]}" -H -o action,comm -e fork,exec,exit -e rename -- "$FIXTURES/process-32" join 100
		assert_rows 'exec|process-32' 'rename|renamed' 'exit|renamed'
	}
	with bpf perf ptrace
}

@test "an exec from a thread is one exec, under the same pid" {
	check() {
		run -0 "${WATCH[@]}" -H -o action,comm,pid -- "$FIXTURES/process" exec-from-thread true
		local pid=${lines[0]##*$'\t'}
		assert_rows "exec|process|$pid" "exec|true|$pid" "exit|true|$pid"
	}
	with bpf perf ptrace
}

@test "a process ends with its last thread, and has that one's status" {
	check() {
		start "${WATCH[@]}" -q -O rows -o pid,action,status -- "$FIXTURES/process" leaderless
		kill -USR1 "$READY"
		finish "$PID"
		assert_equal "$(tail -n +2 rows)" "$(rows "$READY|exec|-" "$READY|exit|3")"
	}
	with bpf perf ptrace
}

@test "a running target whose first thread has gone is still known, and its end ends us" {
	check() {
		start "$FIXTURES/process" leaderless
		observe rows "${WATCH[@]}" -o pid,action,depth,comm,args "$PID"
		kill -USR1 "$PID"
		finish "$OBSERVER"
		assert_equal "$(tail -n +2 rows)" "$(rows "$PID|exit|0|process|$FIXTURES/process leaderless")"
	}
	with bpf perf
}

@test "threads that exit together make one exit" {
	check() {
		"${WATCH[@]}" -O rows -e exit -- "$FIXTURES/lives" stampede 300
		assert_equal "$(count_rows 1 rows) $(cut -f1 rows | sort -u | wc -l)" "301 302"
		[[ $SOURCE == perf ]] || assert_equal "$(count_rows 'F["status"] == 5' rows)" 300
	}
	with bpf perf ptrace
}

@test "events stay in order across CPUs" {
	check() {
		"${WATCH[@]}" -H -o action -e fork,exec,exit -- "$FIXTURES/process" hop 200 >rows
		assert_equal "$(xargs <rows)" "exec $(printf 'fork exec exit %.0s' {1..200})exit"
	}
	with bpf perf ptrace
}

@test "a target's earlier children are followed, and strangers are not" {
	check() {
		make_gate
		start sh -c '(echo; read -r _ <in; exec true); exit'
		observe rows "${WATCH[@]}" -o action,depth,comm,parent_comm -w comm!=sh "$PID"
		env false || true
		go
		finish "$OBSERVER"
		assert_equal "$(tail -n +2 rows)" "$(rows 'exec|1|true|sh' 'exit|1|true|sh')"
	}
	with bpf perf
}

@test "depth makes a tree, and a child that has not called exec has its parent's arguments" {
	check() {
		run -0 "${WATCH[@]}" -H -e exit -o depth,parent_comm,args -- sh -c '(/bin/true; :); :'
		assert_rows '2|sh|/bin/true' "1|sh|sh -c '(/bin/true; :); :'" "0|pi-watch|sh -c '(/bin/true; :); :'"
	}
	with bpf ptrace
}

@test "inside a container it has the pids of that namespace" {
	require_namespaces
	check() {
		run -0 unshare -pfn --mount-proc "${WATCH[@]}" -H -e exit -o pid,ppid -O rows -- sh -c 'echo $$'
		assert_equal "$(<rows)" "$(rows "$output|1")"
	}
	with bpf perf ptrace
}

@test "with no target it sees its whole pid namespace, those inside that, and nothing else" {
	require_namespaces
	check() {
		make_gate
		observe rows unshare -pf --kill-child --mount-proc sh -c 'pi-watch --source bpf -e exec -o pid,nspid,depth,args &
			read -r _ <in; unshare -pf /bin/true; kill $!; wait'
		env false || true
		go
		finish "$OBSERVER"
		assert_equal "$(tail -n +2 rows)" "$(rows '3|3|1|unshare -pf /bin/true' '4|1|2|/bin/true')"
	}
	with bpf
}

@test "the /proc of another pid namespace is not believed" {
	require_namespaces
	run -125 unshare -pf pi-watch --source ptrace -- true
	assert_output --partial "/proc is not of this pid namespace"
	check() {
		run -0 unshare -pf env ASAN_OPTIONS=detect_leaks=0 "${WATCH[@]}" -H -o pid,comm,args -e exec -- true
		assert_output --regexp $'^2\ttrue\t(true|-)$'
	}
	with bpf perf
}

@test "long arguments are whole, or marked as cut" {
	check() {
		local words
		mapfile -t words < <(seq -f '%01023g' 200)
		"${WATCH[@]}" -H -o args_cut,args -- true "${words[@]::100}" '' '' >rows
		assert_equal "$(uniq rows | cksum)" "$(rows "0|true ${words[*]::100} '' ''" | cksum)"
		"${WATCH[@]}" -H -o args_cut,args -- true "${words[@]}" >rows
		local expected="0|true ${words[*]}"
		[[ $SOURCE == ptrace ]] || expected="1|${expected:2:128*1024} [truncated]"
		assert_equal "$(uniq rows | cksum)" "$(rows "$expected" | cksum)"
	}
	with bpf ptrace
}

@test "perf has long arguments whole" {
	check() {
		make_gate
		observe rows "${WATCH[@]}" -e exec -o args -- sh -c 'read -r _ <in' $(seq -f '%01023g' 200)
		eventually grep -q '0200$' rows
		go
		finish "$OBSERVER"
		assert_equal "$(wc -w <rows)" 207
	}
	with perf
}

@test "unusual execs are all seen, and a failed one is not" {
	check() {
		printf '#!/bin/sh\n' >script
		chmod +x script
		local job='"$0/process-32" exec-from-thread true; "$0/lives" memfd /bin/true; ./script x; ./absent; :'
		"${WATCH[@]}" -O rows -e exec -o comm,exe,args -- sh -c "$job" "$FIXTURES" 2>/dev/null
		# What a kernel calls a memfd's program depends on its age.
		assert_regex "$(cut -f1 rows | xargs)" '^comm sh process-32 true lives ([0-9]+|memfd:copy) script$'
		[[ $SOURCE == perf ]] || assert_equal "$(tail -n2 rows | cut -f2,3)" \
			"$(rows '/memfd:copy|/bin/true' "$(realpath /bin/sh)|/bin/sh ./script x")"
		run -127 "${WATCH[@]}" -- ./absent
		assert_output "pi-watch: cannot run ./absent: No such file or directory"
	}
	with bpf perf ptrace
}

@test "an exit code is not a signal" {
	check() {
		local watch=("${WATCH[@]}" -q -H -e exit -o 'status,code,signal,core')
		run -139 "${watch[@]}" -- sh -c 'exit 139'
		assert_rows '139|139|-|0'
		run -137 "${watch[@]}" -- sh -c 'kill -KILL $$'
		assert_rows 'SIGKILL|-|SIGKILL|0'
		run -139 "${watch[@]}" -- sh -c 'ulimit -c 0; kill -SEGV $$'
		assert_output --regexp $'^SIGSEGV\t-\tSIGSEGV\t[01]$'
	}
	with bpf perf ptrace
}

@test "core is what the parent is told" {
	[[ $(</proc/sys/kernel/core_pattern) != [/\|@]* ]] || skip "a core would be left outside the test's directory"
	[[ $(ulimit -Hc) == unlimited ]] || skip "cores are limited here"
	check() {
		run -139 "${WATCH[@]}" -q -H -e exit -o status,core -- sh -c 'ulimit -c unlimited; kill -SEGV $$'
		assert_rows 'SIGSEGV|1'
		run -139 "${WATCH[@]}" -q -H -e exit -o status,core -- sh -c 'ulimit -c 0; kill -SEGV $$'
		assert_rows 'SIGSEGV|0'
	}
	with bpf perf ptrace
}

@test "cpu_time and peak_rss are of all the process's threads, and of none of its children" {
	check() {
		"${WATCH[@]}" -H -e exit,rename -o cpu_time,peak_rss -- sh -c '"$0" consume; :' "$FIXTURES/lives" >rows
		local cpu rss parent_cpu parent_rss
		read -r cpu rss parent_cpu parent_rss < <(xargs <rows)
		assert_between 0.38 "$cpu" 3
		assert_between $((62 << 20)) "$rss" $((80 << 20))
		assert_between 0 "$parent_cpu" 0.3
		assert_between 100000 "$parent_rss" $((60 << 20))
	}
	with bpf ptrace
}

@test "a signal row names sender, target and signal" {
	check() {
		mkfifo ready
		run -0 "${WATCH[@]}" -O rows -e signal -o pid,comm,signal,target,target_comm -- sh -c \
			'"$0" rest >ready & read -r _ <ready; kill -USR2 $!; wait; echo "$$|sh|SIGUSR2|$!|process"' "$FIXTURES/process"
		assert_equal "$(tail -n +2 rows)" "$(rows "${lines[-1]}")"
		run -142 "${WATCH[@]}" -e signal -- perl -e 'alarm 1; 1 while 1'
		assert_equal "$(by_name '{ print F["pid"], F["comm"], F["signal"] }' <<<"$output")" "- - SIGALRM"
	}
	with bpf ptrace
}

@test "a signal from outside the targets is seen" {
	check() {
		start "$FIXTURES/process" rest
		observe rows "${WATCH[@]}" -e signal -o pid,signal,target "$PID"
		kill -KILL "$PID"
		finish "$OBSERVER"
		local sender=$BASHPID
		assert_equal "$(tail -n +2 rows)" "$(rows "$sender|SIGKILL|$PID")"
	}
	with bpf
}

@test "exe and cwd, with awkward names and after their removal" {
	check() {
		mkdir -p $'a\tb/gone'
		cp "$(command -v head)" 'head (deleted)'
		make_gate
		observe rows "${WATCH[@]}" -e exec -o exe,cwd -w 'comm~^head' -- \
			sh -c 'cd a*/gone; rmdir ../gone; exec "$0/head (deleted)" -n1 "$0/in"' "$PWD"
		eventually grep -q head rows
		go
		finish "$OBSERVER"
		assert_equal "$(tail -n +2 rows)" "$(rows "$(pwd -P)/head (deleted)|$(pwd -P)/a\\tb/gone")"
	}
	with bpf perf ptrace
}

@test "host is the process's own, whatever its /etc/hostname is" {
	require_namespaces
	check() {
		mkfifo trap
		held -o host,comm -w comm=head -- unshare -um sh -c \
			'hostname inner; [ ! -f /etc/hostname ] || mount --bind trap /etc/hostname; exec "$@"' sh
		assert_equal "$(tail -n +2 rows)" "$(rows 'inner|head' 'inner|head')"
	}
	with bpf perf ptrace
}

@test "host is right for a container that lives a moment" {
	require_namespaces
	check() {
		run -0 "${WATCH[@]}" -H -e exit -o host -w comm=hostname -- sh -c 'for i in 1 2 3; do unshare -u hostname box$i; done'
		assert_rows box1 box2 box3
	}
	with bpf ptrace
}

# Sets GROUP to a new cgroup below our own, and GROUP_PATH to its name in /proc.
make_cgroup() {
	local mount own
	mount=$(findmnt -nt cgroup2 -o TARGET | head -n1)
	own=$(sed -n 's/^0:://p' /proc/self/cgroup)
	[[ $mount ]] || skip "no cgroup2 is mounted here"
	GROUP=$(mktemp -d "$mount${own%/}/pi-watch.XXXXXX") || skip "no cgroup can be made here"
	GROUP_PATH=${GROUP#"$mount"}
	echo "$GROUP" >>"$BATS_FILE_TMPDIR/cgroups"
}

teardown_file() {
	local group
	touch "$BATS_FILE_TMPDIR/cgroups"
	while read -r group; do
		eventually find "$group" -depth -type d -delete
	done <"$BATS_FILE_TMPDIR/cgroups"
}

@test "the cgroup that a child joins is read at exec and kept for exit, with its container and unit" {
	require_root
	make_cgroup
	local id outer
	id=$(printf 'c%.0s' {1..64}) outer=$(printf '0%.0s' {1..64})
	check() {
		local path container unit
		while read -r path container unit; do
			mkdir -p "$GROUP/$path"
			rm -f in rows
			held -o comm,cgroup,container,unit -w comm=head -- \
				sh -c '(echo 0 >"$0/cgroup.procs"; exec "$@"); :' "$GROUP/$path" </dev/null
			assert_equal "$(tail -n +2 rows | uniq -c | xargs)" "2 head $GROUP_PATH/$path $container $unit"
		done <<-EOF
			a.service/docker/$id $id a.service
			docker-$id.scope $id docker-$id.scope
			crio-$id.scope $id crio-$id.scope
			cri-containerd-$id.scope $id cri-containerd-$id.scope
			libpod-$id.scope/container $id libpod-$id.scope
			docker-$outer.scope/docker/$id $id docker-$outer.scope
		EOF
		mkdir -p "$GROUP/libpod-conmon-$id.scope"
		rm in rows
		held -o comm,container -w comm=head -- sh -c 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$GROUP/libpod-conmon-$id.scope"
		refute grep -q "$id" rows
	}
	with bpf perf ptrace
}

@test "cgroup is what /proc shows us, in a cgroup namespace too" {
	require_namespaces
	make_cgroup
	mkdir "$GROUP/inner"
	check() {
		run -0 sh -c 'echo 0 >"$0/cgroup.procs"; exec unshare -C "$@"' "$GROUP" "${WATCH[@]}" -H -e exec -o cgroup -- \
			sh -c 'echo 0 >"$0/inner/cgroup.procs"; exec true' "$GROUP"
		assert_rows / /inner
	}
	with bpf ptrace
}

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

@test "a consumer that runs a command for each row makes no loop" {
	check() {
		start_consumer
		for command in true false; do
			echo "/bin/$command" >&8
			eventually grep -qx "$command" seen
		done
		kill -- -"$PID"
		assert_equal "$(xargs <seen)" "comm true false"
		mkdir asked && cd asked
		start_consumer --own-pipeline
		eventually grep -qx echo seen
		kill -- -"$PID"
	}
	with bpf perf
}

@test "a shell that reads our rows itself is left out with what it then starts" {
	check() {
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
	with bpf perf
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
	cp "$(command -v id)" "$STAGE/tmp/set-uid"
	chmod 4755 "$STAGE/tmp/set-uid"
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	[[ $("${nobody[@]}" "$STAGE/tmp/set-uid" -u) == 0 ]] || skip "set-uid programs have no privilege here"
	run -0 "${nobody[@]}" pi-watch --source ptrace -O /dev/null -- sh -c '"$0" -u; id -u; "$0" -u' "$STAGE/tmp/set-uid"
	assert_equal "$(grep -c '^65534$' <<<"$output") $(grep -c 'set-uid (pid .* without its privilege' <<<"$output")" "3 2"
	run -0 pi-watch --source ptrace -O /dev/null -- "${nobody[@]}" "$STAGE/tmp/set-uid" -u
	assert_output 0
}

@test "auto takes bpf, and else ptrace only for what perf cannot give" {
	require_perf
	local without=("$FIXTURES/lives" without) watch=(pi-watch -H -e exec)
	if is_permitted bpf; then
		run -0 "${watch[@]}" -o source,args -- true
		assert_rows 'bpf|true'
	fi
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
	is_permitted bpf || skip "BPF is not permitted"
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
	local without=(env ASAN_OPTIONS=detect_leaks=0 "$FIXTURES/lives" without)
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
