/* The registers with which an AArch64 thread entered the kernel. */
#pragma once

#include <pi/bpf/call-kinds.bpf.h>
#include <pi/bpf/waits.h>

enum { HAS_LINK_REGISTER = true };

/* The ABI fixes the start of this: x0 to x30, sp and pc, which is also their order in a sample. */
enum { SP_AT = 31, PC_AT = 32, PSTATE_IS_32_BIT = 0x10 };

struct pt_regs {
	__u64 pstate;
	__u64 orig_x0;	 /* a call's first argument, since its result goes to x0 */
	__s32 syscallno; /* -1 outside a call */
} KERNEL_TYPE;

struct syscall_registers {
	__u64 number;
};

/* Sets at least the number in @saved, from a struct pt_regs. */
static __always_inline bool read_syscall_number(struct syscall_registers *saved,
						const struct pt_regs *registers)
{
	saved->number = BPF_CORE_READ(registers, syscallno);
	return true;
}

/* Sets @args to those of the current task's call. Returns whether that is a 32-bit call. */
static __always_inline bool read_syscall_arguments(__u64 *args,
						   const struct syscall_registers *saved,
						   const struct pt_regs *registers)
{
	bool is_32_bit = BPF_CORE_READ(registers, pstate) & PSTATE_IS_32_BIT;

	(void)saved;
	bpf_probe_read_kernel(args, CALL_ARGUMENTS * sizeof(*args), registers);
	args[0] = BPF_CORE_READ(registers, orig_x0);
	for (int i = 0; is_32_bit && i < CALL_ARGUMENTS; i++)
		args[i] = (__u32)args[i];
	return is_32_bit;
}

/* Fills in the registers and the system call of @place. Returns the stack pointer. */
static __always_inline __u64 take_user_registers(struct place_note *place, struct task_struct *task)
{
	const struct pt_regs *saved = (void *)bpf_task_pt_regs(task);

	bpf_probe_read_kernel(place->registers, sizeof(place->registers), saved);
	place->has_registers = place->registers[PC_AT] != 0;
	place->is_32_bit = place->call_is_32_bit =
		!!(BPF_CORE_READ(saved, pstate) & PSTATE_IS_32_BIT);
	place->syscall = place->has_registers ? BPF_CORE_READ(saved, syscallno) : -1;
	place->arguments[0] = BPF_CORE_READ(saved, orig_x0);
	place->arguments[1] = place->registers[1];
	return place->registers[SP_AT];
}
