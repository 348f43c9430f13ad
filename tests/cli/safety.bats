# What protects root from its targets, and rows from whatever cuts a run short.
# shellcheck disable=SC2016 # for inner shells and perl

load ../helpers
load ../sym/programs

# Within 10 s of CPU time and 256 MiB. A sanitizer needs more address space than that.
capped() {
	(
		ulimit -t 10
		[[ $SANITIZED ]] || ulimit -v $((256 << 10))
		"$@"
	)
}

assert_whole_rows() {
	assert_equal "$(tail -c1 "$1" | od -An -c | xargs)" n
	assert_equal "$(awk -F'\t' '{ print NF }' "$1" | sort -u | wc -l)" 1
}

@test "a line of a gigabyte is refused, and the next is read" {
	run -3 capped pi-top -H comm < <(echo comm && head -c 1G /dev/zero | tr '\0' x && printf '\nnext\n')
	assert_rows 'pi-top: line 2: longer than 16 MiB' 'next|1|100.00'
}

@test "a section that would inflate past the limit is refused" {
	build program -gz
	read -r offset < <(readelf -SW program | sed 's/^.*\] //' | awk '$1 == ".debug_line" { print $4 }')
	for size in $((3 << 30)) $((1 << 40)); do
		perl -e 'open F, "+<", "program"; seek F, hex($ARGV[0]) + 8, 0; print F pack "Q", $ARGV[1]' "$offset" "$size"
		run -0 capped pi-sym -H -o sym,line,why -e program "$(address_of program work)"
		assert_rows 'work|-|damaged debug information'
	done
}

@test "a perf map past the limit is refused" {
	mkdir -p root/tmp
	truncate -s 600M root/tmp/perf-4194303.map
	run -0 capped pi-sym -H -o sym,why --root root '[jit]@4194303.1+0x10'
	assert_rows '-|perf map too large'
}

@test "a stack ends at --depth and says so, and a deep one in a row is still named" {
	require_perf
	pi-prof -q --depth 3 -O rows -- "$FIXTURES/stacks" qsort 200 2>/dev/null
	# The loader's first stacks are shallow, and a counter of cycles starts with a burst of samples.
	assert_share 95 'F["stack"] ~ /^\[truncated\];[^;]*;[^;]*;[^;]*$/' \
		'F["event"] !~ /^cycles/ || F["loc"] !~ /\/ld-linux/' rows
	build program
	perl -e 'print "stack\n$ARGV[0]", ";+$ARGV[1]" x 499999, "\n"' "$(location_of program work)" \
		"$(address_of program work)" >deep
	assert_equal "$(capped pi-sym -H -o stack <deep | tr ';' '\n' | uniq -c | xargs)" '500000 work'
}

@test "a device, a FIFO or a file of the kernel's is never opened, whatever leads to it" {
	mkfifo fifo
	ln -s /dev/zero link
	build program
	split_off_debug program
	objcopy --add-gnu-debuglink=program.debug program
	ln -sf fifo program.debug
	strace -f -qq -y -e 'trace=?open,openat,openat2' -o trace pi-sym -H -l -o why \
		"$PWD/fifo+0x1" "$PWD/link+0x1" /proc/version+0x1 "$(realpath program)@$(build_id_of program)+0x1100" >answers
	assert_equal "$(head -n 3 answers | uniq)" 'not a regular file'
	opened='= [0-9]+<(.*/fifo|/dev/zero|/proc/version)'
	assert_between 4 "$(grep -cE "$opened" trace)" 100
	run -1 grep -v O_PATH < <(grep -E "$opened" trace)
}

@test "no plug-in is loaded with file capabilities" {
	require_root
	[[ ! $SANITIZED ]] || skip "LeakSanitizer cannot run with file capabilities"
	cp "$STAGE/build/bin/procinspect" "$TMPDIR/capable"
	setcap cap_sys_ptrace+ep "$TMPDIR/capable" || skip "no file capabilities on this file system"
	run -3 as_nobody "$TMPDIR/capable" script "$FIXTURES/plugin" /dev/null
	rm "$TMPDIR/capable"
	assert_output --partial 'this program has file capabilities'
}

@test "--keep follows no link out of its directory" {
	require_perf
	id=$(build_id_of "$FIXTURES/patterns")
	mkdir -p outside top branch/.build-id "leaf/.build-id/${id:0:2}"
	echo precious >outside/file
	ln -s "$PWD/outside" top/.build-id
	ln -s "$PWD/outside" "branch/.build-id/${id:0:2}"
	ln -s "$PWD/outside/file" "leaf/.build-id/${id:0:2}/${id:2}"
	for directory in top branch; do
		run -125 pi-ibs --source faults --keep $directory -O rows -- "$FIXTURES/patterns" touch 1
		assert_output --partial 'cannot keep'
	done
	pi-ibs --source faults --keep leaf -O rows -- "$FIXTURES/patterns" touch 1
	cmp "$FIXTURES/patterns" "leaf/.build-id/${id:0:2}/${id:2}"
	assert_equal "$(ls -A outside) $(cat outside/file)" 'file precious'
}

@test "no control character of a target's reaches the terminal" {
	evil=$'\e]0;x\a\xc2\x9b\x9b'
	cp "$FIXTURES/process" "$evil"
	cp "$evil" "$evil.held"
	start env "$evil=$evil" "./$evil" named "$evil" 4<"$evil.held"
	export evil PID
	for command in 'pi-ps -o +exe $PID' 'pi-maps $PID' 'pi-fd $PID' 'pi-info env $PID' 'pi-stack $PID' \
		'pi-ps $PID | pi-top comm' 'pi-watch -- "./$evil" join 1' 'pi-sym -e "$evil.none" 1' \
		'printf "comm\n$evil\n" | pi-top --format json comm' 'echo "$evil" | pi-maps' 'pi-ps -o "$evil"'; do
		script -qc "stty cols 500; $command" /dev/null >screen
		shown=$(cat -v screen)
		grep -qF '1b]0;x' screen || fail "$command: $shown"
		! grep -qP '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]' screen || fail "$command: $shown"
	done
}

@test "a full disk leaves only whole rows" {
	require_namespaces
	mkdir small
	mount -t tmpfs -o size=8k tmpfs small
	MOUNTED+=("$PWD/small")
	start "$FIXTURES/memory" many 1000
	run -3 pi-maps -O small/rows "$PID"
	assert_output 'pi-maps: cannot write the rows: No space left on device'
	assert_whole_rows small/rows
	assert_between 8000 "$(wc -c <small/rows)" 8192
}

@test "so does a limit on the file's size, when appending too" {
	start "$FIXTURES/memory" many 1000
	pi-maps -n 3 "$PID" >rows
	run -3 bash -c 'ulimit -f 5; pi-maps "$0" >>rows' "$PID"
	assert_output --partial 'File too large'
	assert_whole_rows rows
}

is_writing() {
	[[ $(pi-ps -H -o syscall "$1") == write ]]
}

# Runs a sampler until the pipe to its reader is full. Descriptor $READER has the pipe.
stall_reader() {
	require_perf
	start "$FIXTURES/patterns" touch-on-cue 5000
	rm -f pipe && mkfifo pipe
	pi-ibs --source faults --ring-size 128K -p "$PID" >pipe 2>errors 3>&- &
	OBSERVER=$!
	STARTED+=("$OBSERVER")
	exec {READER}<pipe
	read -r _ <&"$READER"
	kill -USR1 "$PID"
	eventually is_writing "$OBSERVER"
}

@test "SIGINT and SIGTERM leave only whole rows, even with a reader that has stalled" {
	stall_reader
	kill -TERM "$OBSERVER"
	finish "$OBSERVER"
	assert_equal "$status" 143
	cat <&"$READER" >rows
	assert_whole_rows rows

	stall_reader
	kill -INT "$OBSERVER"
	cat <&"$READER" >rows
	wait "$OBSERVER"
	assert_whole_rows rows
}

@test "with a reader that stalls, rows and losses add up to the events" {
	require_bpf
	mkfifo ended
	pi-watch --source bpf -H -e exec,exit,fork --ring-size 256K -- sh -c '"$0" 5000; echo >ended' "$FIXTURES/storm" \
		2>errors | { cat ended >/dev/null && cat; } >rows
	lost=$(awk '$2 == "lost" { n += $3 } END { print n + 0 }' errors)
	assert_between 1 "$lost" 15000
	# The shell has no fork.
	assert_equal $(($(wc -l <rows) + lost)) $((3 * 5001 + 2))
}
