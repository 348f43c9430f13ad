# For the tests that read core files, and their fixtures.

# The tests leave kernel.core_pattern alone. tests/vm/stack.guest.sh sets it, in a guest.
require_kernel_cores() {
	[[ $(</proc/sys/kernel/core_pattern) == core*([!/]) && $(ulimit -Hc) == unlimited ]] ||
		skip "the kernel writes no core to the working directory here"
}

# Names the core that the kernel wrote in a folder "core", in the current one.
take_core() {
	mv "$1"/core* core
}

# kernel_core PROGRAM ARGUMENT...: lets a program crash. Sets CRASHED_PID and CRASHED_TID from its line.
kernel_core() {
	require_kernel_cores
	mkdir -p crashes
	# Small stacks make a small core.
	bash -c 'cd crashes; ulimit -c unlimited -s 256; "$@"; :' crash "$@" >said 2>/dev/null
	take_core crashes
	# shellcheck disable=SC2034 # for the tests
	read -r CRASHED_PID CRASHED_TID <said
}

plain_gdb() {
	gdb -nx -q -batch -iex 'set debuginfod enabled off' -iex 'set debug-file-directory /nonexistent' \
		-iex 'set auto-load off' "$@"
}

# gdb_core PROGRAM ARGUMENT...: has gdb write "core" at the signal that would end the program.
gdb_core() {
	local handled=()
	(($# < 3)) || handled=(-ex 'handle SIGSEGV nostop')
	(ulimit -s 256 && plain_gdb "${handled[@]}" -ex run -ex 'gcore core' --args "$@") >said 2>&1
}

# Prints each thread's id, and the last three digits of its frames, innermost first.
frames_by_pi_stack() {
	# shellcheck disable=SC2016 # perl
	pi-stack --strict -H -o tid,stack "$1" | perl -lne '($tid, $stack) = split /\t/;
		print join " ", $tid, map { /0x(\w+)$/ ? sprintf("%03x", hex($1) & 0xfff) : $_ } reverse split /;/, $stack'
}

# assert_agrees_with_gdb PROGRAM CORE: the same threads in the same order, frames and signal.
assert_agrees_with_gdb() {
	cat >frames.py <<-'END'
		for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num):
		    thread.switch()
		    frame, words, has_called = gdb.newest_frame(), [], False
		    while frame:
		        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
		            is_call = frame.type() != gdb.SIGTRAMP_FRAME
		            pc = frame.pc() - (has_called and is_call)
		            words.append("%03x" % (pc & 0xfff) if pc else "[unknown]")
		            has_called = is_call
		        frame = frame.older()
		    print("thread", thread.ptid[1], *words)
	END
	plain_gdb -ex 'set backtrace past-main' -x frames.py "$1" "$2" >theirs 2>theirs.err
	assert_equal "$(frames_by_pi_stack "$2")" "$(sed -n 's/^thread //p' theirs)"
	assert_equal "$(pi-stack -H -o signal "$2" | sed /^-$/d)" \
		"$(sed -n 's/^Program terminated with signal \(\w*\).*/\1/p' theirs)"
}

# Whether every thread of the fixture "stacks deadlock" has come to its last wait.
is_deadlocked() {
	[[ $(pi-stack -H -o syscall,owner "$PID" | sed 's/[0-9]\+$/held/' | sort | xargs) == \
		'futex - futex held futex held futex held' ]]
}
