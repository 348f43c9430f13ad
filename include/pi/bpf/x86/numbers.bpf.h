/* The numbers of system calls on x86-64 and i386. */
#pragma once

#include <pi/bpf/call-kinds.bpf.h>

static __always_inline enum path_call_kind path_call_of_64_bit(__u64 number)
{
	switch (number) {
	case 2:
		return CALL_OPEN;
	case 85:
		return CALL_CREAT;
	case 257:
		return CALL_OPENAT;
	case 437:
		return CALL_OPENAT2;
	case 59:
		return CALL_EXECVE;
	case 322:
		return CALL_EXECVEAT;
	default:
		return CALL_NONE;
	}
}

static __always_inline enum path_call_kind path_call_of_32_bit(__u64 number)
{
	switch (number) {
	case 5:
		return CALL_OPEN;
	case 8:
		return CALL_CREAT;
	case 295:
		return CALL_OPENAT;
	case 437:
		return CALL_OPENAT2;
	case 11:
		return CALL_EXECVE;
	case 358:
		return CALL_EXECVEAT;
	default:
		return CALL_NONE;
	}
}

static __always_inline enum transfer_kind transfer_of_64_bit(__u64 number)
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

static __always_inline enum transfer_kind transfer_of_32_bit(__u64 number)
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
