/* What is captured of a CPython thread, whether by a BPF program or from outside. */
#pragma once

#include <pi/runtime/capture.h>

/* Where one process's CPython keeps things. Apart from the first three, all are offsets. */
struct python_layout {
	__u64 runtime; /* the address of _PyRuntime */
	__u32 minor;   /* 11 for Python 3.11 */
	__u32 serial;  /* given when a BPF program is told of the layout. 0 before that */

	__u32 first_interpreter;
	__u32 next_interpreter, first_thread;
	/* Of the lock itself in the runtime up to 3.11, and then of a pointer in an interpreter. */
	__u32 gil;
	__u32 gil_holder, gil_locked;
	__u32 next_thread, pthread, newest_frame;
	__u32 tid;			 /* 0 before 3.11 */
	__u32 tid_in_glibc, tid_in_musl; /* from the address that a pthread_t is */
	__u32 older_frame, frame_code, position, entry_mark, frame_size;
	__u32 first_line, name, file, lines, code_size, bytecode;
	/* Only where each thread has its own copy of the bytecode. */
	__u32 copy_index, bytecode_copies;
	__u32 bytes_length, bytes_data;
	__u32 str_length, str_state, str_kind_shift, ascii_data, unicode_data;
};

/* Before 3.11 every frame has a call of the interpreter, and nothing says where that is. */
#define PYTHON_ANCHOR_UNKNOWN 1

struct python_entry {
	__u64 code; /* 0 in a frame that only marks a call of the interpreter */
	/*
	 * Tells the code object from others that have had its address. The upper half is a hash of
	 * its fields. The lower is its number, or a hash of its names, or 0 if those could not be
	 * read.
	 */
	__u64 stamp;
	/* If a call of the interpreter began with this frame: an address in that call's stack. */
	__u64 anchor;
	__s64 position; /* in bytes of bytecode. It is negative before the first instruction */
};

enum python_text_kind { PYTHON_NAME, PYTHON_FILE, PYTHON_LINES, PYTHON_TEXTS };

/* A code object. Its texts follow, in the order of their kinds. */
struct python_code {
	struct capture_head head;
	__u64 stamp;
	__u32 first_line;
	__u32 size[PYTHON_TEXTS];  /* in bytes */
	__u32 width[PYTHON_TEXTS]; /* bytes for each character */
	__u32 pid;		   /* only from BPF */
};
