/*
 * What is captured of a thread at one instant, besides its stack. The BPF program includes this
 * too.
 */
#pragma once

#include <linux/types.h>

/* Every record starts with this. */
struct capture_head {
	__u32 kind;
	__u32 size; /* with the head */
	/* Only from BPF: the sample that the record belongs to. */
	__u64 time;
	__u32 tid, cpu;
};

enum capture_kind {
	PYTHON_CODE,	  /* a struct python_code, which any later sample may need */
	PYTHON_CHAIN,	  /* a struct python_entry for each frame, newest first */
	PYTHON_CUT_CHAIN, /* a PYTHON_CHAIN that had no room for its oldest frames */
	GO_STACK,	  /* an address, a goroutine's saved sp, and its stack from that address */
};

/* Go's record of a goroutine begins in this way in every version. The offsets are in bytes. */
enum { G_STACK_LOW = 0, G_STACK_HIGH = 8, G_THREAD = 48, G_SAVED_SP = 56 };
/*
 * Where asmcgocall keeps that record's address, from its stack pointer. On x86 it moved in Go 1.22.
 */
enum { G_KEPT_AT = 8, G_ONCE_KEPT_AT = 48, G_KEPT_ON_ARM64_AT = 0 };
