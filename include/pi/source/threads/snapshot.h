/* Every thread of a live process or a core: its registers, its stack, and the lock it waits for. */
#pragma once

#include <pi/corefile/corefile.h>
#include <pi/runtime/goroutines.h>
#include <pi/runtime/python.h>
#include <pi/unwind/unwind.h>

enum stop_policy {
	STOP_IF_NEEDED, /* one at a time, and only if it is running or a register is wanted */
	STOP_NEVER,
	STOP_ALL_AT_ONCE,
};

struct snapshot_options {
	enum stop_policy policy;
	bool wants_frames, wants_registers, wants_wchan, wants_runtimes;
	bool wants_kernel; /* the frames of a live thread in the kernel, as well as its own */
	size_t depth;

	/* For a core: what finds its objects, and what core_file_open() waits with. */
	object_finder *find;
	void *context;
	bool (*wait)(int fd);
};

/* The frames of a thread that sleeps in the kernel. */
struct kernel_frames {
	struct buf text; /* as the stack column has them */
	size_t count;
	uint64_t innermost; /* its address, or 0 if that is not known */
};

/* What is learnt of the kernel's frames, for all processes. Empty when zeroed. */
struct kernel_stacks {
	struct symbols *symbols;
	struct dict addresses; /* by a frame's line in /proc */
	struct buf text;
	bool is_refused;
};

struct thread_shot {
	pid_t tid, inner_tid; /* the second as its own pid namespace counts */
	struct proc_stat stat;
	struct buf syscall, wchan; /* ready to print */
	struct registers registers;
	uint64_t blocked_sp, blocked_ip; /* where /proc last showed it */
	struct buf stack, captured;	 /* the second by its runtimes, while it was stopped */
	uint64_t activity;		 /* changes if it runs */
	struct backtrace frames;
	struct kernel_frames kernel;
	int64_t held;	/* nanoseconds for which we stopped it, or 0 */
	int stop_error; /* a negative errno, or 0 */

	uint64_t futex; /* the address that it waits on, or 0 */
	uint32_t futex_value;
	bool waits_for_ever;
	struct thread_shot *owner; /* of the mutex there, or NULL */
	pid_t file_lock_owner;	   /* the process with the lock on a file that it waits for, or 0 */
	bool is_deadlocked, holds_gil;
};

/* A process at one moment. Empty when zeroed. */
struct snapshot {
	VEC(struct thread_shot) threads;
	struct maps maps;
	struct locks *file_locks;
	struct tracked process;
	struct unwind_subject subject;
	struct python_gils gils;
	struct kernel_stacks kernel;
	bool is_memory_locked; /* so that a read of it would not return */

	/* These are NULL for a live process. */
	const struct core_file *core;
	const char *core_path;
	struct dumped_process *dumped;
};

/*
 * Replaces the contents of @snapshot with the threads and mappings of @process, and reports the
 * threads that it could not stop. Returns 0 or a negative errno. Even if we are killed, no thread
 * stays stopped and no signal is lost.
 */
int snapshot_take(struct snapshot *snapshot, struct process *process,
		  const struct snapshot_options *options);
/*
 * Replaces the contents of @snapshot with the mappings of @process, and stops no thread. Returns 0
 * or a negative errno.
 */
int snapshot_map(struct snapshot *snapshot, struct process *process);
/*
 * Fills in the empty @snapshot from the core file at @path. Reports what is wrong with the file,
 * and returns false if it has no thread. @path and @options must outlive the snapshot.
 */
bool snapshot_of_core(struct snapshot *snapshot, const char *path,
		      const struct snapshot_options *options);
void snapshot_free(struct snapshot *snapshot);

struct goroutine_shot {
	const struct snapshot *snapshot;
	const struct goroutine *goroutine;
	const struct thread_shot *thread; /* the one that was seen on its stack, or NULL */
	const struct backtrace *frames;
};

/*
 * Reads each goroutine of the process of @snapshot and passes it to @take, until that returns
 * false. It stops no thread. Reports a process that has none to list.
 */
void snapshot_each_goroutine(struct snapshot *snapshot, const struct snapshot_options *options,
			     bool (*take)(const struct goroutine_shot *shot, void *context),
			     void *context);

/*
 * Stops all of @threads, reads their registers, passes each that has stopped to @copy, and lets
 * them go. Only the tid of each need be set.
 */
void threads_hold(struct thread_shot *threads, size_t count,
		  void (*copy)(struct thread_shot *thread, void *context), void *context);
/* Copies up to @size bytes of the stack of @thread, whose registers are known. */
void thread_copy_stack(struct thread_shot *thread, size_t size);

/*
 * Sets the thread's two registers and its futex from @text, which is its syscall file in /proc.
 * Returns false if it is not blocked.
 */
bool thread_parse_blocked(struct thread_shot *thread, struct str text, const struct arch *arch);
/* Whether system call @call, which may be NULL, waits on the futex that is its first argument. */
bool call_awaits_futex(const char *call, uint64_t operation);

/* Reports why we may not @act, such as "stop", on a process or thread, and the remedy. */
void report_ptrace_refusal(struct process *task, const char *act);
