# pi-stack --kernel
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load ../cores
load ../docs/recipes

require_kernel_stacks() {
	cat /proc/self/stack &>/dev/null || skip "needs /proc/PID/stack, which takes CAP_SYS_ADMIN"
}

# The kernel's own list of a thread's functions, outermost first.
kernel_names() {
	sed -n 's/^[^ ]* \([^+]*\)+.*/\1/p' "/proc/$1/stack" | tac | paste -sd';'
}

start_in_state_d() {
	start "$FIXTURES/memory" vfork
	eventually is_in_state "$PID" D
}

@test "the kernel's frames follow the thread's own, and are those of /proc" {
	require_kernel_stacks
	start "$FIXTURES/stacks" deadlock
	eventually is_deadlocked
	own=$(pi-stack -w "tid=$PID" "$PID" | pi-sym -H -o stack)
	assert_equal "$(pi-stack --kernel -w "tid=$PID" "$PID" | pi-sym -H -o stack)" "$own;$(kernel_names "$PID")"
	assert_equal "$(pi-stack --kernel --depth 2 -w "tid=$PID" "$PID" | pi-sym -H -o stack)" \
		"[truncated];$(kernel_names "$PID" | grep -o '[^;]*;[^;]*$')"
	assert_equal "$(pi-stack --kernel --freeze "$PID" | pi-sym -H -o stack | grep -c 'start.*;[a-z_]*futex_wait')" 4
}

@test "a kernel frame is a location, at the address that /proc and kallsyms give" {
	require_kernel_stacks
	start_in_state_d
	IFS=' +/' read -r _ name offset _ <"/proc/$PID/stack"
	address=$(awk -v name="$name" '$3 == name { print $1 }' /proc/kallsyms)
	((0x$address)) || skip "the kernel hides its addresses"
	run -0 --separate-stderr pi-stack --kernel -H -o loc "$PID"
	assert_output "$(printf '[kernel]@%s+0x%x' "$(tr -d - </proc/sys/kernel/random/boot_id)" $((0x$address + offset - 1)))"
}

@test "a running thread has no frames in the kernel" {
	require_kernel_stacks
	start "$FIXTURES/stacks" spinners 1
	eventually pi-ps -w 'cpu_time>0.05' "$PID"
	assert_regex "$(pi-stack --kernel -w "tid!=$PID" "$PID" | pi-sym -H -o stack)" ';spin_for_ever(;spin)?$'
}

@test "a process that hangs with its memory locked still shows what it waits for" {
	require_kernel_stacks
	mount_stalling_fs
	start "$FIXTURES/memory" stuck mount/file "$(printf '%010000d' 0)"
	lock_memory_of "$PID"
	run -0 --separate-stderr timeout 60 pi-stack --kernel "$PID"
	assert_regex "$stderr" "process $PID has kept its memory locked"
	assert_regex "$(pi-sym -H -o stack <<<"$output")" "^\[truncated\];(.*;)?$(kernel_names "$PID")$"
}

@test "without privilege the kernel's frames are left out, and that is said once" {
	require_ordinary_user
	asleep "$FIXTURES/stacks" waiters 3
	run -0 --separate-stderr pi-stack --kernel -w "tid=$PID" "$PID"
	assert_output "$(pi-stack -w "tid=$PID" "$PID")"
	assert_equal "${#stderr_lines[@]}" 1
	assert_regex "$stderr" 'CAP_SYS_ADMIN.*wchan'
	run -3 pi-stack --kernel --strict "$PID"
	run -2 pi-stack --kernel --regs "$PID"
}

@test "the cookbook says what a process in state D waits for" {
	require_own_pids
	start_in_state_d
	run -0 --separate-stderr follow_recipe 'What does a process in state D wait for?'
	IFS=$'\t' read -r _ comm syscall wchan stack < <(grep "^$PID"$'\t' <<<"$output")
	assert_equal "$comm $syscall $wchan" "memory clone $(<"/proc/$PID/wchan")"
	if cat /proc/self/stack &>/dev/null; then
		assert_regex "$stack" "clone;$(kernel_names "$PID")$"
	else
		assert_regex "$stack" 'clone$'
	fi
}
