# pi-sym --no-kernel
# shellcheck disable=SC2016 # awk programs

load ../helpers
load programs

KERNEL='[kernel]@00+0xffffffff81000010'

# Sets MAIN and WORK to locations, and USER_PART to a stack of them.
locate() {
	build program
	MAIN=$(location_of program main)
	WORK=$(location_of program work)
	USER_PART="$MAIN;+${WORK##*+}"
}

@test "sym, stack and the lines are those of the user part, and loc stays" {
	locate
	rows 'loc|stack' "$KERNEL|$USER_PART;[kernel]@00+0xffffffff81000000;+0xffffffff81000010" "$WORK|$USER_PART" >input
	run -0 ask loc,sym,stack,stack_loc,line,object,why --no-kernel <input
	named="work|main;work|$USER_PART|$(ask line "$WORK")|$PWD/program|-"
	assert_output "$KERNEL|$named"$'\n'"$WORK|$named"
	assert_equal "$(pi-sym -q <input | ask sym,stack --no-kernel)" $'work|main;work\nwork|main;work'
	assert_equal "$(tail -n +2 input | pi-sym --no-kernel | cut -f2,3)" "$(rows 'main;work|work' 'main;work|work')"
}

@test "a sample with no user frame is the kernel's, and never keeps a kernel function's name" {
	run -0 ask sym,stack,why --no-kernel < <(rows 'loc|stack|sym' "$KERNEL|$KERNEL;+0x1|schedule" \
		"$KERNEL|[truncated];$KERNEL|schedule" "$KERNEL|/absent@ab+0x1;$KERNEL|schedule")
	assert_output - <<-END
		[kernel]|[kernel]|no user frame
		[kernel]|[truncated]|no user frame
		-|[absent+0x1]|file not found
	END
	assert_equal "$(ask sym --no-kernel "$KERNEL")" '[kernel]'
}

@test "glibc's shared way into the kernel is left out too" {
	echo 'void __internal_syscall_cancel(void) {} void __syscall_cancel_arch(void) {} int main(void) {}' >shared.c
	cc -Wl,--build-id -o shared shared.c
	inner=$(location_of shared __syscall_cancel_arch)
	stack="$(location_of shared main);$(location_of shared __internal_syscall_cancel);$inner"
	rows 'loc|stack' "$KERNEL|$stack;$KERNEL" "$inner|$stack" "$inner|$inner" >input
	assert_equal "$(ask sym,stack --no-kernel <input)" $'main|main\nmain|main\n__syscall_cancel_arch|__syscall_cancel_arch'
}

@test "a real wait goes to the function that made the call" {
	require_perf
	require_root
	pi-prof -q --off-cpu -O waits -- sleep 0.3
	assert_regex "$(pi-top -H -n 1 -o loc loc <waits)" '^\[kernel\]'
	assert_regex "$(pi-sym --no-kernel <waits | pi-top -H -n 1 -o sym sym)" nanosleep
	pi-sym --no-kernel <waits | pi-plot flame >waits.svg
	run -1 grep -c 'schedule\|in the kernel' waits.svg
}
