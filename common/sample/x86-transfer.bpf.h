/* Which system calls move data on x86, and where their arguments are. */
#pragma once

#include "kernel.bpf.h"

enum transfer_kind {
	TRANSFER_NONE,
	TRANSFER_READ,
	TRANSFER_WRITE,
	TRANSFER_RECV,
	TRANSFER_RECVMSG,
	TRANSFER_RECVMMSG,
	TRANSFER_SENDMMSG,
	TRANSFER_SENDFILE,
	TRANSFER_SPLICE,
	TRANSFER_VMSPLICE,
	TRANSFER_SOCKETCALL,
};

struct transfer {
	enum transfer_kind kind;
	bool is_32_bit;
	__u64 args[4];
};

/* The ABI fixes this layout, so it needs no relocation and can be read at one go. */
enum { REGISTERS_BEFORE_BX = 5 };

struct registers {
	__u64 bx, r11, r10, r9, r8, ax, cx, dx, si, di, number;
};

enum { TS_COMPAT = 2 };

static __always_inline enum transfer_kind kind_of_64_bit(__u64 number)
{
	switch (number) {
	case 0:	  /* read */
	case 17:  /* pread64 */
	case 19:  /* readv */
	case 295: /* preadv */
	case 327: /* preadv2 */
		return TRANSFER_READ;
	case 1:	  /* write */
	case 18:  /* pwrite64 */
	case 20:  /* writev */
	case 44:  /* sendto */
	case 46:  /* sendmsg */
	case 296: /* pwritev */
	case 328: /* pwritev2 */
		return TRANSFER_WRITE;
	case 45:
		return TRANSFER_RECV;
	case 47:
		return TRANSFER_RECVMSG;
	case 299:
		return TRANSFER_RECVMMSG;
	case 307:
		return TRANSFER_SENDMMSG;
	case 40:
		return TRANSFER_SENDFILE;
	case 275:
	case 326: /* copy_file_range */
		return TRANSFER_SPLICE;
	case 278:
		return TRANSFER_VMSPLICE;
	default:
		return TRANSFER_NONE;
	}
}

static __always_inline enum transfer_kind kind_of_32_bit(__u64 number)
{
	switch (number) {
	case 3:	  /* read */
	case 145: /* readv */
	case 180: /* pread64 */
	case 333: /* preadv */
	case 378: /* preadv2 */
		return TRANSFER_READ;
	case 4:	  /* write */
	case 146: /* writev */
	case 181: /* pwrite64 */
	case 334: /* pwritev */
	case 369: /* sendto */
	case 370: /* sendmsg */
	case 379: /* pwritev2 */
		return TRANSFER_WRITE;
	case 371:
		return TRANSFER_RECV;
	case 372:
		return TRANSFER_RECVMSG;
	case 337:
	case 417: /* recvmmsg_time64 */
		return TRANSFER_RECVMMSG;
	case 345:
		return TRANSFER_SENDMMSG;
	case 187:
	case 239: /* sendfile64 */
		return TRANSFER_SENDFILE;
	case 313:
	case 377: /* copy_file_range */
		return TRANSFER_SPLICE;
	case 316:
		return TRANSFER_VMSPLICE;
	case 102:
		return TRANSFER_SOCKETCALL;
	default:
		return TRANSFER_NONE;
	}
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

static __always_inline struct transfer transfer_of_32_bit(const struct registers *saved)
{
	enum transfer_kind kind = kind_of_32_bit(saved->number);
	__u32 args[4] = { saved->bx, saved->cx, saved->dx, saved->si };

	if (kind == TRANSFER_SOCKETCALL) {
		kind = kind_of_socketcall(args[0]);
		if (bpf_probe_read_user(args, sizeof(args), (void *)(__u64)args[1]))
			kind = TRANSFER_NONE;
	}
	return (struct transfer){ kind, true, { args[0], args[1], args[2], args[3] } };
}

/* Of the call that is returning. Its arguments are still in the saved registers. */
static __always_inline struct transfer transfer_of(const __u64 *registers)
{
	struct registers saved;

	if (bpf_probe_read_kernel(&saved, sizeof(saved), registers + REGISTERS_BEFORE_BX) ||
	    (!kind_of_64_bit(saved.number) && !kind_of_32_bit(saved.number)))
		return (struct transfer){ TRANSFER_NONE, false, { 0 } };
	if (BPF_CORE_READ(current_task(), thread_info.status) & TS_COMPAT)
		return transfer_of_32_bit(&saved);
	return (struct transfer){ kind_of_64_bit(saved.number),
				  false,
				  { saved.di, saved.si, saved.dx, saved.r10 } };
}
