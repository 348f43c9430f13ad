/* Who waits for whom. An owner is named only where the memory is provably a held glibc mutex. */
#include <linux/futex.h>

#include "snapshot-internal.h"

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

void note_futex_wait(struct thread_shot *thread, const uint64_t *arguments)
{
	enum { LOCK_PI2 = 13 };
	uint32_t operation = (uint32_t)arguments[1] & FUTEX_CMD_MASK;
	bool is_pi = operation == FUTEX_LOCK_PI || operation == LOCK_PI2;

	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET && !is_pi)
		return;
	thread->futex = arguments[0];
	thread->futex_value = is_pi ? FUTEX_WAITERS : (uint32_t)arguments[2];
	thread->waits_for_ever = !arguments[3];
}

/* The owner's id in the process's own pid namespace, or 0. */
static pid_t read_owner(const struct thread_shot *waiter)
{
	struct mutex mutex;
	uint32_t users, kind;

	if (!waiter->futex ||
	    memory_read(waiter->tid, waiter->futex, &mutex, sizeof(mutex)) != sizeof(mutex))
		return 0;
	users = waiter->registers.is_32bit ? mutex.kind : mutex.users;
	kind = waiter->registers.is_32bit ? mutex.users : mutex.kind;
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
		thread->owner = idmap_get(&by_inner_tid, read_owner(thread));
	vec_foreach(thread, &snapshot->threads)
		thread->is_deadlocked = is_in_cycle(thread, snapshot->threads.len);
	idmap_clear(&by_inner_tid, NULL);
}
