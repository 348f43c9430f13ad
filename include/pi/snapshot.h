/* Every thread of a process, now: its registers, its stack, and the lock that it waits for. */
#pragma once

#include <pi/unwind.h>

enum stop_policy {
	STOP_IF_NEEDED, /* one at a time, and only if it is running or a register is wanted */
	STOP_NEVER,
	STOP_ALL_AT_ONCE,
};

struct snapshot_options {
	enum stop_policy policy;
	bool wants_frames, wants_registers, wants_wchan;
	size_t depth;
};

struct thread_shot {
	pid_t tid, inner_tid; /* the second as its own pid namespace counts */
	struct proc_stat stat;
	struct buf syscall, wchan; /* ready to print */
	struct registers registers;
	struct buf stack;
	uint64_t activity; /* changes if it runs */
	struct backtrace frames;
	int64_t held;	/* nanoseconds for which we stopped it, or 0 */
	int stop_error; /* a negative errno, or 0 */

	uint64_t futex; /* the address that it waits on, or 0 */
	uint32_t futex_value;
	bool waits_for_ever;
	struct thread_shot *owner; /* of the mutex there, or NULL */
	bool is_deadlocked;
};

/* Empty when zeroed. */
struct snapshot {
	VEC(struct thread_shot) threads;
	struct maps maps;
	struct tracked process;
	struct unwind_subject subject;
};

/*
 * Replaces its contents, and reports the threads that it could not stop. Returns 0 or a negative
 * errno. However we end, no thread stays stopped and no signal is lost.
 */
int snapshot_take(struct snapshot *snapshot, struct process *process,
		  const struct snapshot_options *options);
/* The same for its address space alone. */
int snapshot_map(struct snapshot *snapshot, struct process *process);
void snapshot_free(struct snapshot *snapshot);

/* Reports why we may not @act, such as "stop", on a process or thread, and the remedy. */
void report_ptrace_refusal(struct process *task, const char *act);
