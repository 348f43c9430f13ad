# pi-stack CORE
# shellcheck disable=SC2016,SC2154 # for inner shells; "run" sets stderr

load ../helpers
load ../cores

# The named stack of the thread that took the signal.
crashed_stack() {
	pi-stack -w 'signal!=-' "$@" | pi-sym -H -o stack
}

@test "a core gives every thread's stack and lock, and the signal of the one that crashed" {
	for variant in '' $BITS_32 -static -lld -no-id; do
		kernel_core "$FIXTURES/crash$variant" write
		run -0 --separate-stderr pi-stack --strict -o +addr,path core
		assert_equal "$stderr" ''
		assert_line -n 0 "$(rows 'pid|tid|comm|signal|syscall|waits_on|owner|loc|stack|addr|path')"
		pi-sym -H -o pid,tid,comm,signal,addr,path,sym,syscall,data_sym,owner,stack <<<"$output" >named
		assert_regex "$(head -n1 named | tr '\t' ' ')" \
			"^$CRASHED_PID $CRASHED_TID crash$variant SIGSEGV 0x1230 core write_badly - .* - [^;]*;[^;]*;work;write_badly$"
		assert_equal "$(tail -n +2 named | cut -f4,5,8-10)" \
			"$(rows "-|-|futex|held_lock|$CRASHED_TID" "-|-|futex|held_lock|$CRASHED_TID")"
		assert_regex "$(grep "^$CRASHED_PID.$CRASHED_PID" named | cut -f11)" '^_start;.*;main;wait_for_lock;'
	done
}

# bats test_tags=extra
@test "the kernel's cores agree with gdb" {
	for case in 'crash abort' 'crash call' 'crash vdso' 'crash write handled' "crash$BITS_32 abort" \
		'crash-static write handled' 'crash-lld write'; do
		echo "$case"
		# shellcheck disable=SC2086 # a program and its arguments
		kernel_core "$FIXTURES/"$case
		assert_agrees_with_gdb "$FIXTURES/${case%% *}" core
	done
}

# bats test_tags=extra
@test "gdb's cores agree with gdb, plain or compressed" {
	for case in "crash$BITS_32 write" 'crash-lld abort' 'crash-no-id vdso' 'crash write'; do
		echo "$case"
		# shellcheck disable=SC2086 # a program and its arguments
		gdb_core "$FIXTURES/"$case
		assert_agrees_with_gdb "$FIXTURES/${case%% *}" core
	done
	run -0 pi-stack -H -n1 -o signal,addr core
	assert_rows 'SIGSEGV|0x1230'
	zstd -q core
	assert_equal "$(pi-stack core.zst)" "$(pi-stack core)"
	head -c 100000 core >short
	run -3 pi-stack short
	assert_output --regexp '^pi-stack: short: it is cut short at 100000 of [0-9]+ bytes, before the registers'
}

# bats test_tags=extra
@test "a core of a running process has no signal, and the stacks and locks of the live one" {
	start bash -c 'ulimit -s 256; exec "$0" deadlock' "$FIXTURES/stacks"
	eventually is_deadlocked
	pi-stack -s tid -o pid,tid,signal,syscall,waits_on,owner,deadlock,stack "$PID" >live
	plain_gdb -p "$PID" -ex 'gcore core' &>/dev/null
	assert_equal "$(pi-stack -s tid -o pid,tid,signal,syscall,waits_on,owner,deadlock,stack core)" "$(<live)"
	assert_equal "$(pi-stack -H -o args,state core | sort -u)" "$(rows '-|-')"
}

# bats test_tags=extra
@test "a core of Python has Python's frames" {
	kernel_core python3 -c $'import os\ndef inner(): print(1, 1, flush=True); os.abort()\ndef outer(): inner()\nouter()'
	assert_regex "$(crashed_stack core)" ';outer;(.*;)?inner;.*abort'
}

@test "a call through a bad pointer has its caller, and a smashed stack gets no invented one" {
	for variant in '' $BITS_32; do
		kernel_core "$FIXTURES/crash$variant" call
		assert_regex "$(crashed_stack core)" '^[^;]*;[^;]*;work;call_nowhere;\[unknown\]$'
		kernel_core "$FIXTURES/crash$variant" call handled
		assert_regex "$(crashed_stack core)" '^[^;]*;[^;]*;work;call_nowhere;\[unknown\];.*;on_fault[^;]*;abort;'
	done
	kernel_core "$FIXTURES/crash" smash
	assert_equal "$(crashed_stack core)" '[truncated];[unknown]'
}

@test "an overflowed stack gives its innermost frames, and --regs the registers" {
	kernel_core "$FIXTURES/crash" recurse
	assert_equal "$(crashed_stack --depth 3 core)" '[truncated];recurse;recurse;recurse'
	assert_regex "$(crashed_stack --depth 100k core | cut -c1-60)" '^[^[]*;work;recurse;'
	run -0 pi-sym -H -o register,sym < <(pi-stack --regs -w 'signal!=-' -w "register=$PC" core)
	assert_rows "$PC|recurse"
	run -0 pi-stack --regs -H -o region -w "tid=$CRASHED_PID" -w "register=$SP" core
	assert_output '[stack]'
}

@test "a core may be compressed, come through a pipe, have any name, and be one of several" {
	kernel_core "$FIXTURES/crash" abort
	pi-stack core >expected
	zstd -q core -o 2026.zst
	pzstd -q core -o parallel
	cp core 4242
	mkdir temporary
	for name in 2026.zst parallel ./4242 <(cat core) <(cat 2026.zst); do
		assert_equal "$(TMPDIR=temporary pi-stack --strict "$name")" "$(<expected)"
	done
	assert_equal "$(ls -A temporary)" ''
	run -3 --separate-stderr pi-stack -H -o path,signal,addr -w 'signal!=-' core expected 2026.zst
	assert_rows 'core|SIGABRT|-' '2026.zst|SIGABRT|-'
	assert_equal "$stderr" 'pi-stack: expected: it is not a core file, plain or compressed with zstd'
	TMPDIR=missing run -3 pi-stack 2026.zst
	assert_output --partial 'cannot unpack it in missing: No such file'
}

# Where the segment that holds an address ends in the core.
end_in_core() {
	readelf -lW core | perl -ane 'print hex($F[1]) + hex($F[4]) if $F[0] eq "LOAD" &&
		hex($F[2]) <= '"$1"' && '"$1"' < hex($F[2]) + hex($F[5])'
}

@test "a core that is cut short gives what it has" {
	kernel_core "$FIXTURES/crash" write
	pi-stack -H -o tid,signal,loc core >tops
	# The stacks of the other threads lie below the libraries, and that of the first above them.
	head -c "$(end_in_core "$(pi-stack --regs -H -o addr -w 'signal!=-' -w "register=$SP" core)")" core >short
	run -0 --separate-stderr pi-stack -H -o tid,signal,loc short
	assert_output "$(<tops)"
	assert_regex "$stderr" 'short: it is cut short at [0-9]+ of [0-9]+ bytes.*lacks the build id of [^ ]*/libc.so.6'
	assert_equal "$(crashed_stack short)" "$(crashed_stack core)"
	assert_regex "$(pi-stack -H -o stack -w "tid=$CRASHED_PID" short)" '^\[truncated\];[^;]*libc[^;]*$'
	run -3 pi-stack --strict short

	zstd -q core
	head -c -20 core.zst >short
	run -0 --separate-stderr pi-stack -H -o tid,signal,loc short
	assert_output "$(<tops)"
	assert_regex "$stderr" 'cut short'
}

@test "wherever a core is cut, what it gives is the inner part of the right stack" {
	kernel_core "$FIXTURES/crash" abort
	frames_by_pi_stack core >whole
	for ((size = 1; size < $(stat -c %s core); size = 3 * size + 100)); do
		head -c "$size" core >short
		run --separate-stderr frames_by_pi_stack short
		assert_regex "$stderr" 'cut short|not a core'
		for line in "${lines[@]}"; do
			grep -qF "${line% \[truncated\]}" whole || fail "at $size bytes: $line"
		done
	done
}

@test "objects are found by build id, and never mistaken for another" {
	cp "$FIXTURES/crash" program
	kernel_core "$PWD/program" write
	run -0 pi-stack -H -n1 -o loc core
	assert_output "$(location_of program write_badly "$((0x${output##*+0x} - $(address_of program write_badly)))")"
	pi-stack core >expected
	id=$(build_id_of program)
	mkdir -p "root/$PWD" "objects/.build-id/${id:0:2}"
	cp program "objects/.build-id/${id:0:2}/${id:2}"
	mv program "root/$PWD"
	cp "$FIXTURES/crash-lld" program
	run -0 --separate-stderr pi-stack -n1 core
	assert_regex "$stderr" "^pi-stack: core: cannot find $PWD/program with build id $id, .*--debug-dir"
	assert_regex "$(pi-sym -q -H -o sym <<<"$output")" '^(-|.*0x)'
	assert_equal "$(pi-sym --debug-dir objects -H -o sym <<<"$output")" write_badly
	assert_equal "$(pi-stack --strict --root root core)" "$(<expected)"
	assert_equal "$(pi-stack --strict --debug-dir objects core)" "$(<expected)"
}

@test "a stack that ends in a missing program does not pass for whole" {
	cp "$FIXTURES/crash" program
	kernel_core "$PWD/program" zeroes
	rm program
	run -0 --separate-stderr pi-stack -H -n1 -o stack core
	assert_output --regexp '^\[truncated\];[^;]*/program@[^;]*$'
}

@test "a program with no build id is not believed once it has changed" {
	cp "$FIXTURES/crash-no-id" program
	kernel_core "$PWD/program" write
	touch -d '1 minute ago' core
	run -0 --separate-stderr pi-stack -H -n1 -o loc core
	assert_output --regexp "^$PWD/program \(replaced\):0x"
	assert_regex "$(crashed_stack --root / core)" ';work;write_badly$'
	cp "$FIXTURES/crash-lld" program
	run -0 --separate-stderr pi-stack -H -n1 -o loc --root / core
	assert_output --partial '(replaced)'
}

@test "what is no core is refused by its cause" {
	touch empty
	run -3 pi-stack empty
	assert_output 'pi-stack: empty: it is empty'
	run -3 pi-stack "$FIXTURES/crash"
	assert_output --partial 'an ELF file, but no core'
	run -3 pi-stack ./missing
	assert_output --partial 'No such file'
	run -3 pi-stack .
	assert_output --partial 'Is a directory'
	run -3 pi-stack /dev/zero
	assert_output --partial 'not a core file'
	# ET_CORE, for EM_S390.
	perl -0777 -pe 'substr($_, 16, 4) = pack "vv", 4, 22' "$FIXTURES/crash" >foreign
	run -3 pi-stack foreign
	assert_output --partial 'ELF machine 22'
	run -2 pi-stack nginx
	assert_output --partial "'nginx' is not a pid, nor a core file; select by name with --name"
	for flags in 1 --name=x --kernel --freeze; do
		run -2 pi-stack empty "$flags"
	done
	run -2 pi-stack --root / 1
	run -0 procinspect --complete stack cor
	assert_output files
}
