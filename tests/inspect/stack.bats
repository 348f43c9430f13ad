# pi-stack and pi-mem
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

named() {
	pi-stack "$@" "$PID" | pi-sym -H -o stack
}

# Innermost first, as eu-stack has them.
assert_agrees_with_eu_stack() {
	local theirs wound_back=0
	# eu-stack stops each thread, and AArch64's kernel then points it at its system call again.
	[[ $HOSTTYPE != aarch64 ]] || wound_back=4
	pi-stack -H -o stack "$PID" | perl -ne 'chomp; print map { /0x(\w+)$/ ? sprintf("%03x\n", hex($1) & 0xfff) : "$_\n" } reverse split /;/' >ours
	theirs=$(eu-stack -a -p "$PID" | perl -sne '
		printf "%03x\n", (hex($2) - ($3 ? 1 : 0) + ($1 ? 0 : $back)) & 0xfff if /^#(\d+) +0x(\w+)( - 1)?/' -- -back=$wound_back)
	assert_equal "$(<ours)" "$theirs"
}

# From objdump -w, which shows those of AArch64 as words.
bytes_of_instructions() {
	perl -F'\t' -lane 'print map { unpack "H*", reverse pack "H*", $_ } split " ", $F[1] if @F >= 3'
}

turn_to_child() {
	PID=$(pi-ps -H -o pid -w "ppid=$PID")
}

# Runs pi-stack, and hands the lock to the first thread between the look at it and the first stop.
look_during_handover() {
	local target tracer
	start "$FIXTURES/stacks" handover
	target=$PID
	eventually pi-ps -T -w "tid=$target" -w syscall=futex "$target"
	spawn strace -f -o trace -e trace=ptrace -e inject=ptrace:signal=STOP:when=1 \
		pi-stack -H -O rows -w "tid=$target" "$@" "$target"
	tracer=$PID
	eventually grep -qs 'stopped by SIGSTOP' trace
	touch go
	eventually pi-ps -T -w "tid=$target" -w "syscall=$PAUSE" "$target"
	turn_to_child
	eventually run -1 kill -CONT "$PID"
	wait "$tracer"
}

@test "the default columns" {
	asleep "$FIXTURES/process" rest
	run -0 pi-stack "$PID"
	assert_line -n 0 "$(rows 'pid|tid|comm|state|syscall|waits_on|owner|loc|stack')"
	assert_line -n 1 --regexp "^$(rows "$PID|$PID|process|S|$PAUSE|-|-|/")"
}

@test "stacks of blocked threads are those of eu-stack" {
	# With 32 bits, eu-stack gives up at main.
	for variant in '' -static -debug-frame -fp; do
		echo "stacks$variant"
		asleep "$FIXTURES/stacks$variant" deadlock
		assert_agrees_with_eu_stack
	done
}

@test "signal frames are crossed, also from a stack of their own" {
	for variant in '' -static $BITS_32 $SIGNED; do
		for where in '' alternate; do
			asleep "$FIXTURES/stacks$variant" signal 0 $where
			assert_regex "$(named)" '^_start;.*;main;run_signal;raise_signal;.*raise.*;in_handler;'
		done
	done
}

@test "a blocked thread is not stopped, so that its epoll_wait goes on" {
	asleep "$FIXTURES/stacks" waiters 200
	run -0 pi-top -H -o count,syscall,held,stack syscall held stack < <(pi-stack -o +held "$PID" | pi-sym)
	assert_line -n 0 --regexp "$(rows "^200|$EPOLL_WAIT|0.000000|[^t]*.*;wait_for_events;$EPOLL_WAIT$SHARED_ENTRY\$")"
	refute_output --partial truncated
	all_asleep
}

@test "a running thread is stopped for a moment, unless that is forbidden" {
	start "$FIXTURES/stacks" spinners 2
	eventually run -1 pi-ps -T -w "tid!=$PID" -w 'cpu_time<0.02' "$PID"
	assert_equal "$(named -w 'held>0' -w "tid!=$PID" | grep -cE '^[^;]+;[^;]+;spin_for_ever(;spin)?$')" 2
	run -0 pi-stack -H --no-stop -o state,loc,stack,held -w "tid!=$PID" "$PID"
	assert_rows 'R|-|-|0.000000' 'R|-|-|0.000000'
	assert_equal "$(pi-stack -H --freeze -o tid -w 'held>0' -w 'stack!~truncated' "$PID" | wc -l)" 3
	run -1 pi-ps -T -w 'state~[tT]' "$PID"
}

@test "a frame that needs an unknown register takes a stop, or is marked" {
	asleep "$FIXTURES/stacks-fp" signal 0
	assert_regex "$(named --no-stop)" '^(\[truncated\];in_handler|_start;.*;in_handler);pause'
	assert_regex "$(named)" '^_start;.*;in_handler;pause'
}

@test "a deadlock: each lock by name, its owner, and the cycle" {
	for arguments in 'stacks deadlock' 'stacks deadlock robust' ${BITS_32:+"stacks-32 deadlock"}; do
		# shellcheck disable=SC2086 # several words
		asleep "$FIXTURES/"$arguments
		pi-stack -o +deadlock "$PID" | pi-sym >rows
		run -0 awk -F'\t' -v OFS='\t' 'NR == FNR { comm[$1] = $2; next } { print $2, $3, comm[$4] ? comm[$4] : "-", $5 }' \
			<(pi-sym -H -o tid,comm <rows) <(pi-sym -H -o tid,comm,data_sym,owner,deadlock -w "tid!=$PID" <rows)
		assert_rows 'holds-first|second_lock|holds-second|1' 'holds-second|first_lock|holds-first|1' 'on-condition|condition|-|0'
		pi-sym -w "tid=$PID" -w data_sym=first_lock -w owner!=- -w deadlock=0 <rows
	done
}

@test "a thread that has just got its lock is in no deadlock with itself" {
	look_during_handover -o owner,deadlock,loc
	assert_equal "$(cut -f1,2 rows)" "$(rows '-|0')"
}

@test "a wait that has ended before the stop is not shown beside the stack of the stop" {
	look_during_handover --freeze -o syscall,waits_on,futex,stack
	assert_equal "$(cut -f1-3 rows)" "$(rows '-|-|-')"
	assert_regex "$(cut -f4 rows | sed '1i stack' | pi-sym -H -o stack)" ';run_handover;.*pause'
}

@test "--freeze shows the waits of the threads that have not moved" {
	asleep "$FIXTURES/stacks" deadlock
	pi-stack -H -o tid,syscall,waits_on,owner,deadlock "$PID" >expected
	assert_equal "$(pi-stack -H --freeze -o tid,syscall,waits_on,owner,deadlock "$PID")" "$(<expected)"
}

@test "owners in another pid namespace have our numbers" {
	require_namespaces
	start unshare -pf --kill-child "$FIXTURES/stacks" deadlock
	turn_to_child
	eventually all_asleep
	assert_equal "$(pi-stack -H -o owner -w deadlock=1 "$PID" | sort)" "$(pi-ps -H -T -o tid -w comm~holds "$PID" | sort)"
}

@test "--regs says what each register points into" {
	asleep "$FIXTURES/stacks" deadlock
	run -0 pi-sym -H -o register,region,sym -w "tid=$PID" -w "register~^($ARGUMENT|$SP)\$" < <(pi-stack --regs "$PID")
	assert_rows "$ARGUMENT|$FIXTURES/stacks|first_lock" "$SP|[stack]|-"
	eventually all_asleep
	assert_equal "$(pi-stack -H --regs --no-stop -o register -w "tid=$PID" "$PID" | xargs)" "$SP $PC"
}

@test "a stopped process stays stopped" {
	start "$FIXTURES/stacks" spinners 1
	kill -STOP "$PID"
	eventually is_in_state "$PID" T
	refute_regex "$(named --freeze)" truncated
	eventually is_in_state "$PID" T
	kill -CONT "$PID"
	eventually pi-ps -T -w state=R "$PID"
}

@test "killing pi-stack at any moment leaves the target running, and loses it no signal" {
	start "$FIXTURES/stacks" signalled
	# Without --foreground, timeout kills itself too, and the next run can find the last one tracing.
	for i in {1..150}; do
		run timeout --foreground --preserve-status -s KILL "0.00$((i % 10))$((i / 15 % 10))1" pi-stack --freeze "$PID"
		assert_regex "$status" '^(0|137)$'
	done
	eventually is_in_state "$PID" R
	assert_equal "$(awk '/^TracerPid/ { print $2 }' "/proc/$PID/status")" 0
}

@test "a thread that cannot stop is shown as it lies, and is not stopped later" {
	start "$FIXTURES/memory" vfork
	eventually is_in_state "$PID" D
	run -0 --separate-stderr timeout 30 pi-stack -H --regs -o state,register "$PID"
	assert_rows "D|$SP" "D|$PC"
	assert_regex "$stderr" "thread $PID did not stop in time"
	run -0 pi-stack -H --freeze -q -o state,syscall "$PID"
	assert_rows 'D|clone'
	kill "$READY"
	finish "$PID"
	assert_equal "$status" 0
}

@test "exec and exits during a look harm nobody" {
	start "$FIXTURES/stacks" restless
	for _ in {1..60}; do
		timeout 30 pi-stack -q "$PID" >/dev/null 2>&1 || (($? <= 3))
		timeout 30 pi-stack -q --freeze "$PID" >/dev/null 2>&1 || (($? <= 3))
	done
	eventually pi-ps -T -w state=R "$PID"
}

@test "an exec that comes while --freeze is seizing the threads gets through" {
	start "$FIXTURES/stacks" ambush
	# Before the third thread is seized, there is time for it to see that the second has been.
	timeout -s KILL 60 strace -f -o trace -e trace=ptrace \
		-e inject=ptrace:delay_enter=500000:when=3 pi-stack -q --freeze "$PID"
	grep -q DELAYED trace
	finish "$PID"
	assert_equal "$status" 0
}

@test "a refusal names the tracer that is in the way" {
	start "$FIXTURES/stacks" spinners 1
	local target=$PID
	spawn strace -qq -f -o /dev/null -p "$target"
	eventually bash -c "! grep -q '^TracerPid:.0' /proc/$target/task/*/status"
	run -3 pi-stack --freeze "$target"
	assert_output --partial "process $PID is tracing it already"
}

@test "a refusal of another user's process names the capability" {
	require_root
	start "$FIXTURES/stacks" spinners 1
	run -3 as_nobody pi-stack "$PID"
	assert_output --partial CAP_SYS_PTRACE
}

@test "pi-mem: a variable by name, as hex and text, and raw" {
	asleep "$FIXTURES/stacks" waiters 0
	run -0 pi-mem -p "$PID" greeting
	assert_line -n 0 "$(rows 'pid|addr|hex|text')"
	run -0 pi-mem -H -o hex,text -p "$PID" greeting
	assert_rows '48656c6c6f2c09776f726c645cff0000|Hello,.world\\...' '00000000|....'
	assert_equal "$(pi-mem --raw -p "$PID" "$(pi-mem -H -n1 -o addr -p "$PID" greeting)" 5)" Hello
	run -3 pi-mem -p "$PID" no_such_thing
	run -2 pi-mem -p "$PID" greeting many
}

@test "pi-mem: a symbol may have an offset" {
	asleep "$FIXTURES/stacks" jit rest
	assert_equal "$(pi-mem -H -o hex -p "$PID" three_parts+2 4)" "$(pi-mem -H -o hex -p "$PID" three_parts 6 | cut -c5-)"
}

@test "pi-mem: a partial read gives what there was, and says where it stopped" {
	asleep "$FIXTURES/stacks" waiters 0
	local end
	end=$(pi-maps -H -o end -w kind=stack "$PID")
	run -3 --separate-stderr pi-mem -H -o hex -p "$PID" "$(printf %#x $((end - 8)))" 1K
	assert_output 0000000000000000
	assert_equal "$stderr" "pi-mem: read 8 of 1024 bytes: there is no readable memory at $end"
}

@test "pi-mem: instructions are those of objdump, with their targets, in generated code too" {
	local size=15 branch=jnz loop=9
	[[ $HOSTTYPE == x86_64 ]] || size=28 branch=b.ne loop=12
	asleep "$FIXTURES/stacks" jit rest
	assert_equal "$(pi-mem -H --disasm -o hex -p "$PID" three_parts)" \
		"$(objdump -w --disassemble=three_parts "$FIXTURES/stacks" | bytes_of_instructions)"
	pi-mem --disasm -p "$PID" three_parts | pi-sym -w 'text~^(call|bl) ' -w data_sym=spin -w sym=three_parts
	run -0 pi-mem -H --disasm -o text,target_loc -p "$PID" "$READY" "$size"
	assert_equal "${#lines[@]}" 7
	assert_line -n 4 --regexp "^$branch #?0x[0-9a-f]+"$'\t'"\[jit\]@$PID\.[0-9]+\+$(printf %#x $((READY + loop)))$"
}
