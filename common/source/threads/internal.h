/* What the parts of a snapshot share. */
#pragma once

#include <pi/source/threads/snapshot.h>

/* Reads up to @size bytes of the memory of thread @tid, live or in a core. Returns how many. */
size_t memory_read(struct snapshot *snapshot, pid_t tid, uint64_t address, void *to, size_t size);

struct thread_memory {
	struct snapshot *snapshot;
	pid_t tid;
};

/* Calls memory_read() for a struct thread_memory. */
remote_reader thread_memory_read;

/* Copies the innermost part of the thread's stack. That is enough if the rest can be read later. */
void copy_top_of_stack(struct snapshot *snapshot, struct thread_shot *thread);
/*
 * Appends to the thread's frames those from @registers outwards, and leaves in @registers those at
 * which the walk ended. Memory beyond the copy of the stack is read only if it @is_at_rest.
 */
void walk_stack(struct snapshot *snapshot, struct thread_shot *thread, struct registers *registers,
		const struct snapshot_options *options, bool is_at_rest);

/* Notes what the thread waits on. @arguments are those of a futex() call that waits. */
void note_futex_wait(struct thread_shot *thread, const uint64_t *arguments);
/* Notes who holds the lock on a file that @task, a thread of @process, waits for. */
void note_file_lock_wait(struct snapshot *snapshot, struct thread_shot *thread,
			 struct process *process, struct process *task);
/* Finds the thread that holds each awaited mutex. */
void find_lock_owners(struct snapshot *snapshot);
/* Marks the threads whose owners lead back to them. */
void find_deadlocks(struct snapshot *snapshot);

/* Reads the state of Python's locks, through thread @tid. */
void read_gils(struct snapshot *snapshot, pid_t tid);
/* Marks the threads that hold one of Python's locks, and makes them its waiters' owner. */
void find_gil_holders(struct snapshot *snapshot);

/* Reads into @thread the innermost @depth frames that @task has in the kernel. */
void kernel_stack_read(struct kernel_stacks *kernel, struct process *task,
		       struct thread_shot *thread, size_t depth);
void kernel_stacks_free(struct kernel_stacks *kernel);

/* The process in a core file. */
struct dumped_process {
	struct core_file *core;
	const struct snapshot_options *options;
	struct past past;
	struct dict presumed; /* by path, the files that the core has no build id for */
	struct idmap reported;
};

/* Makes @process that of the core, with all its mappings. */
void dumped_process_map(struct dumped_process *dumped, struct tracked *process);
/* Says, once, if the file of @object is missing or in doubt. Call it for those that have frames. */
void dumped_process_report(struct dumped_process *dumped, const struct object *object);
/* Frees @dumped, which may be NULL, and its core. */
void dumped_process_free(struct dumped_process *dumped);
/* Reads up to @size bytes from the core, or from a file that it maps. Returns how many. */
size_t dumped_memory_read(struct snapshot *snapshot, uint64_t address, void *to, size_t size);
