/* Who waits for whom. A thread is named only where the memory is provably a held glibc mutex. */
#include <linux/futex.h>

#include <pi/proc/locks.h>

#include "internal.h"

/* The start of pthread_mutex_t, which is part of glibc's ABI. 32-bit code swaps the last two. */
struct mutex {
	uint32_t lock, count, owner, users, kind;
};

enum {
	CONTENDED = 2,
	KIND_ROBUST = 16,
	KIND_INHERITS_PRIORITY = 32,
	KIND_ALL_BITS = 0x3f3,
};

static bool locks_with_inheritance(uint64_t operation)
{
	enum { LOCK_PI2 = 13 };
	uint32_t command = (uint32_t)operation & FUTEX_CMD_MASK;

	return command == FUTEX_LOCK_PI || command == LOCK_PI2;
}

bool call_awaits_futex(const char *call, uint64_t operation)
{
	uint32_t command = (uint32_t)operation & FUTEX_CMD_MASK;

	return call && (!strcmp(call, "futex") || !strcmp(call, "futex_time64")) &&
	       (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
		locks_with_inheritance(operation));
}

void note_futex_wait(struct thread_shot *thread, const uint64_t *arguments)
{
	bool is_pi = locks_with_inheritance(arguments[1]);

	thread->futex = arguments[0];
	thread->futex_value = is_pi ? FUTEX_WAITERS : (uint32_t)arguments[2];
	thread->waits_for_ever = !arguments[3];
}

void note_file_lock_wait(struct snapshot *snapshot, struct thread_shot *thread,
			 struct process *process, struct process *task)
{
	struct lock_wait wait;

	if (!snapshot->file_locks)
		snapshot->file_locks = locks_new();
	thread->file_lock_owner =
		locks_find_wait(snapshot->file_locks, process, task, &wait) ? wait.blocker.pid : 0;
}

/* The owner's id in the process's own pid namespace, or 0. */
static pid_t read_owner(struct snapshot *snapshot, const struct thread_shot *waiter)
{
	struct mutex mutex;
	uint32_t users, kind;
	bool is_swapped;

	if (!waiter->futex || memory_read(snapshot, waiter->tid, waiter->futex, &mutex,
					  sizeof(mutex)) != sizeof(mutex))
		return 0;
	is_swapped = waiter->registers.arch->word_size == sizeof(uint32_t);
	users = is_swapped ? mutex.kind : mutex.users;
	kind = is_swapped ? mutex.users : mutex.kind;
	if (!users || (kind & ~KIND_ALL_BITS))
		return 0;
	if (kind & (KIND_ROBUST | KIND_INHERITS_PRIORITY))
		return (waiter->futex_value & FUTEX_WAITERS) &&
				       (mutex.lock & FUTEX_TID_MASK) == mutex.owner
			       ? (pid_t)mutex.owner
			       : 0;
	return waiter->futex_value == CONTENDED && mutex.lock == CONTENDED ? (pid_t)mutex.owner : 0;
}

static bool is_in_cycle(const struct thread_shot *thread, size_t limit)
{
	const struct thread_shot *each = thread;

	do {
		if (!each->owner || !each->waits_for_ever || !limit--)
			return false;
		each = each->owner;
	} while (each != thread);
	return true;
}

void find_lock_owners(struct snapshot *snapshot)
{
	struct idmap by_inner_tid = { 0 };

	vec_foreach(thread, &snapshot->threads)
		if (thread->inner_tid)
			idmap_put(&by_inner_tid, thread->inner_tid, thread);
	vec_foreach(thread, &snapshot->threads)
		thread->owner = idmap_get(&by_inner_tid, read_owner(snapshot, thread));
	idmap_clear(&by_inner_tid, NULL);
}

void find_deadlocks(struct snapshot *snapshot)
{
	vec_foreach(thread, &snapshot->threads)
		thread->is_deadlocked = is_in_cycle(thread, snapshot->threads.len);
}
