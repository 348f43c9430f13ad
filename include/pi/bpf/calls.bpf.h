/* What the system call that is returning was asked to do. */
#pragma once

#include <pi/bpf/machine.bpf.h>

struct path_call {
	enum path_call_kind kind;
	__u64 args[CALL_ARGUMENTS];
};

struct transfer {
	enum transfer_kind kind;
	bool is_32_bit;
	__u64 args[CALL_ARGUMENTS];
};

/* @registers is the first argument of the tracepoint sys_exit. */
static __always_inline struct path_call path_call_of(const void *registers)
{
	struct path_call call = { CALL_NONE, { 0 } };
	struct syscall_registers saved;
	bool is_32_bit;

	if (!read_syscall_number(&saved, registers) ||
	    (!path_call_of_64_bit(saved.number) && !path_call_of_32_bit(saved.number)))
		return call;
	is_32_bit = read_syscall_arguments(call.args, &saved, registers);
	call.kind =
		is_32_bit ? path_call_of_32_bit(saved.number) : path_call_of_64_bit(saved.number);
	return call;
}

static __always_inline enum transfer_kind kind_of_socketcall(__u64 call)
{
	switch (call) {
	case 9:	 /* send */
	case 11: /* sendto */
	case 16: /* sendmsg */
		return TRANSFER_WRITE;
	case 10:
	case 12: /* recvfrom */
		return TRANSFER_RECV;
	case 17:
		return TRANSFER_RECVMSG;
	case 19:
		return TRANSFER_RECVMMSG;
	case 20:
		return TRANSFER_SENDMMSG;
	default:
		return TRANSFER_NONE;
	}
}

static __always_inline struct transfer transfer_of_socketcall(__u64 call, __u64 arguments)
{
	__u32 args[CALL_ARGUMENTS];

	if (bpf_probe_read_user(args, sizeof(args), (void *)arguments))
		return (struct transfer){ TRANSFER_NONE, true, { 0 } };
	return (struct transfer){ kind_of_socketcall(call),
				  true,
				  { args[0], args[1], args[2], args[3] } };
}

/* @registers is the first argument of the tracepoint sys_exit. */
static __always_inline struct transfer transfer_of(const void *registers)
{
	struct transfer call = { TRANSFER_NONE, false, { 0 } };
	struct syscall_registers saved;

	if (!read_syscall_number(&saved, registers) ||
	    (!transfer_of_64_bit(saved.number) && !transfer_of_32_bit(saved.number)))
		return call;
	call.is_32_bit = read_syscall_arguments(call.args, &saved, registers);
	call.kind = call.is_32_bit ? transfer_of_32_bit(saved.number)
				   : transfer_of_64_bit(saved.number);
	return call.kind == TRANSFER_SOCKETCALL ? transfer_of_socketcall(call.args[0], call.args[1])
						: call;
}
