# Pipelines that cannot hurt: when stdin names the targets, and whom a filter never selects.
# shellcheck disable=SC2016,SC2154 # scripts for inner shells; "run" sets stderr

load ../helpers

before_each() {
	require_own_pids
	start "$FIXTURES/process" rest a-daemon
}

# Only a list of all processes has the first one, which no test names.
assert_all() {
	assert_line 1
	assert_line "$PID"
}

# launch TRAITS INPUT COMMAND...: runs the command as a program that is no shell does, with INPUT in
# a pipe, and then prints what is left of that. The traits are "session", as under cron and sshd,
# and "open" to hold the pipe open.
launch() {
	timeout 30 perl -MPOSIX -e '($traits, $input) = splice @ARGV, 0, 2;
		pipe R, W; syswrite W, $input; close W if $traits !~ /open/;
		if (!fork) { setsid if $traits =~ /session/; open STDIN, "<&R"; exec @ARGV }
		wait; $status = $? >> 8; close W; print "left: ", <R>; exit $status' "$@"
}

@test "an applet's rows name the targets, in any shell" {
	for shell in bash dash; do
		run -0 "$shell" -c "pi-fd $PID | pi-ps -H -o pid | cat"
		assert_output "$PID"
	done
	assert_equal "$(pi-ps -o user,pid "$PID" | sort -r | pi-ps -H -o pid)" "$PID"
}

# bats test_tags=extra
@test "an applet's rows name the targets in zsh and fish" {
	for shell in zsh 'fish --no-config'; do
		# shellcheck disable=SC2086 # several words
		run -0 $shell -c "pi-fd $PID | pi-ps -H -o pid | cat; echo $PID | pi-ps -H -o pid; true | pi-ps -H; true"
		assert_rows "$PID" "$PID"
	done
}

# bats test_tags=extra
@test "a stage that fish runs itself is waited for, and a pipe that it only inherited is not" {
	run -0 fish --no-config -c "begin; sleep 0.3; echo $PID; end | pi-ps -H -o pid"
	assert_output "$PID"
	run -1 fish --no-config -c 'function nothing; sleep 0.3; end; nothing | pi-ps -H -o pid'
	assert_output ''
	mkfifo silent
	exec 8<>silent
	run -0 timeout 30 fish --no-config -c 'pi-ps -H -o pid <silent; true'
	assert_all
}

@test "lists of pids, rows with pid, lines of ps and files name the targets too" {
	rows 'name|pid' "x|$PID" >saved
	for source in "echo $PID" "pgrep -f 'a-[d]aemon'" "pgrep -af 'a-[d]aemon'" 'cat saved' "ps -fp $PID" \
		"ps auxww | grep 'a-[d]aemon'" "{ echo '# a note'; sleep 0.1; echo $PID; }" "{ sleep 0.3; echo $PID; }"; do
		run -0 bash -c "$source | pi-ps -H -o pid"
		assert_output "$PID"
	done
	run -0 bash -c 'pi-ps -H -o pid <saved; pi-ps -H -o pid < <(cat saved); pi-ps -H -o pid <<<$0; :' "$PID"
	assert_rows "$PID" "$PID" "$PID"
}

@test "a stage that finds nothing, or fails, names no process" {
	for source in true 'sleep 0.2' 'pgrep no-such-name' "pi-fd $PID -w fd=999" "pi-fd -H $PID -w fd=999" \
		'pi-fd --no-such-flag 2>/dev/null' "pi-fd $PID | grep no-such-name" 'echo'; do
		for applet in pi-ps 'pi-watch -d 5'; do
			run -1 bash -c "{ $source || true; } | $applet -H -o pid"
			assert_output ''
		done
	done
}

@test "an applet's rows that have no pid are an error, even when it has long ended" {
	for flags in '-o name' '-H -o name' '--json -o name'; do
		run -3 --separate-stderr bash -c "pi-fd $PID $flags |
			perl -e 'vec(\$in, 0, 1) = 1; select \$in, undef, undef, undef; exec @ARGV' pi-ps -H -o pid"
		assert_output ''
	done
}

@test "rows with pid in a form that cannot be read are an error, and never mean all" {
	for form in 'pid,comm\n%s,x\n' 'comm;PID\nx;%s\n' '"pid"\t"comm"\n"%s"\t"x"\n' 'pid\r%s\r' \
		'{"comm":"x","pid":%s}\n' '\xff\xfep\0i\0d\0\n\0%.0s'; do
		run -3 --separate-stderr bash -c 'printf "$0" "$1" | pi-ps -H -o pid' "$form" "$PID"
		assert_output ''
		assert_regex "$stderr" 'line 1: the input is '
	done
}

@test "pi-top's total is no target" {
	run -0 bash -c 'pi-ps $0 | pi-top pid --total | pi-ps -H -o pid' "$PID"
	assert_output "$PID"
}

@test "other text means all, and is left unread" {
	# bash's own printf writes line by line, and the second line might find no reader.
	for source in 'echo hello' "env printf 'name\tsize\nx\t1\n'"; do
		run -0 --separate-stderr bash -c "$source | pi-ps -H -o pid"
		assert_all
		assert_equal "$stderr" ''
	done
	run -0 launch '' hello pi-ps -H -o pid
	assert_all
	assert_line 'left: hello'
	run -0 script -qec 'echo hello | pi-ps -n1' /dev/null
	assert_output --partial 'stdin holds no pids'
}

@test "from cron, ssh and other programs it means all, without waiting or taking a byte" {
	for traits in session session,open open ''; do
		run -0 launch "$traits" '' pi-ps -H -o pid
		assert_all
	done
	for traits in session session,open open; do
		run -0 launch "$traits" "$PID" pi-ps -H -o pid
		assert_all
		assert_line "left: $PID"
		run -0 launch "$traits" "$PID" bash -c 'pi-ps -H -o pid | cat'
		assert_all
		assert_line "left: $PID"
	done
}

@test "in a loop or a script that has stdin too it means all, without waiting or taking a byte" {
	run -0 bash -c "pi-ps -H -o pid $PID $$ | while read -r pid; do pi-ps -H -o pid; echo saw \$pid; done"
	assert_all
	assert_line "saw $$"
	printf '%s\n' "$PID" $$ >list
	run -0 dash -c 'while read -r pid; do echo "$(pi-ps -H -o pid)"; echo saw $pid; done <list'
	assert_all
	assert_line "saw $$"
	mkfifo silent
	exec 8<>silent
	run -0 timeout 30 bash -c 'pi-ps -H -o pid; :' <silent
	assert_all
	run -0 timeout 30 bash -c 'pi-ps -H -o pid <silent; :'
	assert_all
}

@test "a program that joins two applets by a pipe is like a shell" {
	run -0 perl -e 'pipe R, W;
		if (!fork) { open STDOUT, ">&W"; exec "sh", "-c", "sleep 0.2; pi-fd $ARGV[0]" } close W;
		if (!fork) { open STDIN, "<&R"; exec qw(pi-ps -H -o pid) } wait; wait' "$PID"
	assert_output "$PID"
}

@test "any target leaves stdin alone, and behind a wrapper a terminal is told to give -" {
	# Nothing reads what echo writes, so it may die of SIGPIPE.
	run -0 bash -c "set +o pipefail; echo $PID | pi-ps -a -H -o pid"
	assert_all
	run -0 script -qec "pi-fd $PID | perl -e 'vec(\$in, 0, 1) = 1; select \$in, undef, undef, undef;
		exec @ARGV' timeout 30 pi-ps -n1" /dev/null
	assert_output --partial 'give - to take the targets from stdin'
}

@test "pi-watch takes its targets from an earlier stage too" {
	require_perf
	observe rows bash -c "pi-fd $PID | pi-watch -e exit -o pid"
	/bin/true
	kill "$PID"
	finish "$OBSERVER"
	assert_equal "$(xargs <rows)" "pid $PID"
}

@test "is it up: a filter selects neither the applet nor its pipeline" {
	cat >checks <<-'END'
		pi-ps -H -o pid -w "args~$1"
		pi-ps -H -o pid -w "args~$1" | grep -v "x$1" | cat | sed "s/$1//"
		pi-ps -H -o pid -w "args~$1" > >(grep -v "x$1")
		pi-ps | grep -v "x$1" | pi-ps -H -o pid -w "args~$1" -w comm!=pi-ps
		pi-ps -H -o pid -w "args~$1" | sh -c "grep -v x$1; :"
		timeout 30 pi-ps -H -o pid -w "args~$1" | grep -v "x$1"
		sh -c "pi-ps -H -o pid -w args~'$1' | cat; :"
		sh -c "echo \$(procinspect ps -H -o pid -w 'args~$1')"
		pi-ps -H -o pid --descendants 1 -w "args~$1"
		pi-ps -H -o pid -i 0.01 --count 1 -w "args~$1" | grep -v "x$1"
		pi-fd -a -H -o pid -w fd=0 -w "args~$1" | grep -v "x$1"
	END
	while read -r check; do
		set -- a-daemon
		assert_equal "$check: $(eval "$check" </dev/null)" "$check: $PID"
	done <checks
	run -1 sh -c "pi-ps -H -w 'args~no-such-daemon'; exit"
	assert_output ''
}

@test "nor does a selection, but a list of pids and a plain listing have everyone" {
	cp /bin/cat stage
	mkfifo silent
	echo ready >ready
	start ./stage ready silent
	assert_equal "$(pi-ps -H -o pid --name '^stage$' | ./stage | ./stage)" "$PID"
	assert_equal "$(pi-ps -H -o comm -u "$EUID" | grep -cx pi-ps || true)" 0
	assert_equal "$(pi-ps -H -o comm | grep -cx pi-ps)" 1
	run -0 bash -c 'exec pi-ps -H -o comm -w comm=pi-ps $$'
	assert_output pi-ps
}

@test "a filter still finds our shell, its other children, and what an earlier stage runs" {
	assert_equal "$(pi-ps -H -o pid -w pid=$$)" $$
	run -0 bash -c 'sleep 1000 >&- 2>&- & echo $! >child; exec pi-ps -H -o pid -w "pid=$!"' 3>&-
	kill "$(<child)"
	assert_output "$(<child)"
	run -0 bash -c '{ sleep 1000 >&- & echo $! >child; echo $!; wait; } | { pi-ps -H -o pid -n1 -w "pid>0" -; kill "$(<child)"; }'
	assert_output "$(<child)"
}

@test "what grep leaves of ps's usual formats names the targets" {
	for format in aux -ef -eF -eLf -elf ax axl axj 'aux n' '-ef n'; do
		# shellcheck disable=SC2009,SC2086 # the point; several words
		assert_equal "$format: $(ps -ww $format | grep 'a-[d]aemon' | pi-maps -H -o pid -n1)" "$format: $PID"
	done
	assert_equal "$(echo "www $PID  112 10.5 2 1 ? Sl 09:00 1:00 x, y" | pi-maps -H -o pid -n1)" "$PID"
}

@test "a line of ps -o that starts with the pid never names the parent" {
	for columns in pid,ppid,%cpu,%mem,vsz,rss pid,ppid,pgid,sid,tty,stat,time \
		pid,ppid,rss,vsz,pcpu,pmem,etime pid,state,user,ppid,rss,vsz; do
		assert_equal "$columns: $(ps h -o "$columns,comm" "$PID" | pi-ps -H -o pid -)" "$columns: $PID"
	done
}
