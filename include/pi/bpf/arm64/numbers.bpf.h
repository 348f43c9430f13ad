/* The numbers of system calls on AArch64 and 32-bit Arm. */
#pragma once

#include <pi/bpf/call-kinds.bpf.h>

static __always_inline enum path_call_kind path_call_of_64_bit(__u64 number)
{
	switch (number) {
	case 56:
		return CALL_OPENAT;
	case 437:
		return CALL_OPENAT2;
	case 221:
		return CALL_EXECVE;
	case 281:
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
	case 322:
		return CALL_OPENAT;
	case 437:
		return CALL_OPENAT2;
	case 11:
		return CALL_EXECVE;
	case 387:
		return CALL_EXECVEAT;
	default:
		return CALL_NONE;
	}
}

static __always_inline enum transfer_kind transfer_of_64_bit(__u64 number)
{
	switch (number) {
	case 63:  /* read */
	case 65:  /* readv */
	case 67:  /* pread64 */
	case 69:  /* preadv */
	case 286: /* preadv2 */
		return TRANSFER_READ;
	case 64:  /* write */
	case 66:  /* writev */
	case 68:  /* pwrite64 */
	case 70:  /* pwritev */
	case 206: /* sendto */
	case 211: /* sendmsg */
	case 287: /* pwritev2 */
		return TRANSFER_WRITE;
	case 207:
		return TRANSFER_RECV;
	case 212:
		return TRANSFER_RECVMSG;
	case 243:
		return TRANSFER_RECVMMSG;
	case 269:
		return TRANSFER_SENDMMSG;
	case 71:
		return TRANSFER_SENDFILE;
	case 76:
	case 285: /* copy_file_range */
		return TRANSFER_SPLICE;
	case 75:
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
	case 361: /* preadv */
	case 392: /* preadv2 */
		return TRANSFER_READ;
	case 4:	  /* write */
	case 146: /* writev */
	case 181: /* pwrite64 */
	case 289: /* send */
	case 290: /* sendto */
	case 296: /* sendmsg */
	case 362: /* pwritev */
	case 393: /* pwritev2 */
		return TRANSFER_WRITE;
	case 291:
	case 292: /* recvfrom */
		return TRANSFER_RECV;
	case 297:
		return TRANSFER_RECVMSG;
	case 365:
	case 417: /* recvmmsg_time64 */
		return TRANSFER_RECVMMSG;
	case 374:
		return TRANSFER_SENDMMSG;
	case 187:
	case 239: /* sendfile64 */
		return TRANSFER_SENDFILE;
	case 340:
	case 391: /* copy_file_range */
		return TRANSFER_SPLICE;
	case 343:
		return TRANSFER_VMSPLICE;
	default:
		return TRANSFER_NONE;
	}
}
