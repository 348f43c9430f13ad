/* The system calls that our programs have a use for. Each machine has its own numbers. */
#pragma once

#include <pi/bpf/kernel.bpf.h>

enum { CALL_ARGUMENTS = 4 }; /* the most that any of them needs */

enum path_call_kind {
	CALL_NONE,
	CALL_OPEN,
	CALL_CREAT,
	CALL_OPENAT,
	CALL_OPENAT2,
	CALL_EXECVE,
	CALL_EXECVEAT,
};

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
