/* The registers with which an x86 thread entered the kernel. */
#pragma once

#include <pi/bpf/call-kinds.bpf.h>
#include <pi/bpf/waits.h>

enum { HAS_LINK_REGISTER = false, TS_COMPAT = 2 };

/* The ABI fixes these two layouts, so they need no relocation and can be read at one go. */
struct syscall_registers {
	__u64 bx, r11, r10, r9, r8, ax, cx, dx, si, di, number;
};

struct entry_registers {
	__u64 r15, r14, r13, r12, bp;
	struct syscall_registers call;
	__u64 ip, cs, flags, sp;
};

/* Sets at least the number in @saved, from a struct pt_regs. */
static __always_inline bool read_syscall_number(struct syscall_registers *saved,
						const void *registers)
{
	return !bpf_probe_read_kernel(saved, sizeof(*saved),
				      registers + __builtin_offsetof(struct entry_registers, call));
}

/* Sets @args to those of the current task's call. Returns whether that is a 32-bit call. */
static __always_inline bool
read_syscall_arguments(__u64 *args, const struct syscall_registers *saved, const void *registers)
{
	(void)registers;
	if (BPF_CORE_READ(current_task(), thread_info.status) & TS_COMPAT) {
		args[0] = (__u32)saved->bx, args[1] = (__u32)saved->cx;
		args[2] = (__u32)saved->dx, args[3] = (__u32)saved->si;
		return true;
	}
	args[0] = saved->di, args[1] = saved->si, args[2] = saved->dx, args[3] = saved->r10;
	return false;
}

/* Fills in the registers and the system call of @place. Returns the stack pointer. */
static __always_inline __u64 take_user_registers(struct place_note *place, struct task_struct *task)
{
	enum { CODE_SEGMENT_32 = 0x23 };
	__u64 *to = place->registers;
	struct entry_registers r;

	bpf_probe_read_kernel(&r, sizeof(r), (void *)bpf_task_pt_regs(task));
	*to++ = r.call.ax, *to++ = r.call.bx, *to++ = r.call.cx, *to++ = r.call.dx;
	*to++ = r.call.si, *to++ = r.call.di, *to++ = r.bp, *to++ = r.sp;
	*to++ = r.ip, *to++ = r.flags;
	*to++ = r.call.r8, *to++ = r.call.r9, *to++ = r.call.r10, *to++ = r.call.r11;
	*to++ = r.r12, *to++ = r.r13, *to++ = r.r14, *to = r.r15;
	place->has_registers = r.ip != 0;
	place->is_32_bit = (__u16)r.cs == CODE_SEGMENT_32;
	place->call_is_32_bit = !!(task->thread_info.status & TS_COMPAT);
	place->syscall = r.ip ? (__s32)r.call.number : -1;
	place->arguments[0] = place->call_is_32_bit ? (__u32)r.call.bx : r.call.di;
	place->arguments[1] = place->call_is_32_bit ? r.call.cx : r.call.si;
	return r.sp;
}
