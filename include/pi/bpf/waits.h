/* What the BPF program that follows waits and its loader agree on. */
#pragma once

#include <linux/types.h>

/* How many registers a perf sample has. */
#if defined(__aarch64__) || defined(MACHINE_aarch64)
enum { WAIT_REGISTERS = 33 };
#else
enum { WAIT_REGISTERS = 18 };
#endif

enum { WAIT_KERNEL_FRAMES = 64, WAIT_STACK_MAX = 64 << 10 };

/* The loader may change these at any time. */
struct wait_settings {
	__u64 end;  /* of the observation, once that has come */
	__u32 rate; /* waits to report in a second on each CPU, or 0 for all that fit */
	/* Without this, a wait lasts until the thread runs, and no preemption counts. */
	__u8 wants_runqueue;
	__u8 sends_every_place; /* even of unreported waits, while the ring has room */
	__u8 copies_late; /* a stack need not be put aside, since after_switch() can copy it */
	__u8 is_scope_complete; /* from then on, a process joins it only at a fork or an exec */
};

enum wait_note_kind {
	NOTE_PLACE,	 /* where a thread left the CPU. It is a struct place_note */
	NOTE_WAIT,	 /* a wait has ended, and began at the thread's last place */
	NOTE_FIRST_WAIT, /* a wait has ended whose start was not seen. Only its runqueue is known */
	NOTE_PROGRESS,	 /* nothing but the time that has passed */
};

enum wait_part { WAIT_BLOCKED, WAIT_RUNQUEUE, WAIT_PARTS };

struct wait_note {
	__u32 kind, pid, tid, cpu;
	__u64 time;
	__u64 ended;		  /* how many waits have ended since the thread's last note */
	__u64 passed[WAIT_PARTS]; /* in the waits that ended since the thread's last note */
	__u64 weight[WAIT_PARTS]; /* the time that this wait stands for */
};

/* The stack follows. */
struct place_note {
	struct wait_note head;
	__s64 syscall; /* or -1 */
	__u64 arguments[2];
	__u8 has_registers, is_32_bit, call_is_32_bit, skipped_frames;
	__u32 frame_count;
	__u64 registers[WAIT_REGISTERS]; /* as a perf sample would have them */
	__u64 frames[WAIT_KERNEL_FRAMES];
	__u64 stack_len;
};
