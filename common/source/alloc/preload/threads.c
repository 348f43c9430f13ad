/* Each thread's state, the choice of blocks to sample, and the set of those that were chosen. */
#include <sys/prctl.h>

#include "internal.h"

enum { THREAD_PROBES = 64, BUCKET_SLOTS = 7, BUCKET_OVERFLOWED = 1 << BUCKET_SLOTS };

struct thread threads[1 << THREAD_BITS];

/*
 * A byte of @watched has a bit for each slot of its bucket that is in use. Once a bucket has
 * overflowed, every free with its hash is recorded, and procinspect ignores the needless ones.
 */
_Atomic uint8_t watched[1 << WATCH_BITS];
/* By slot first, since most buckets use only one, and each new page costs a fault. */
static _Atomic(const void *) buckets[BUCKET_SLOTS + 1][1 << WATCH_BITS];

/* Where the C library keeps a thread's id, from its thread pointer, or 0 if that is not known. */
static ptrdiff_t tid_offset;

void threads_find_tid(void)
{
	const pid_t *tid = NULL;

	SYSCALL(SYS_prctl, (long)PR_GET_TID_ADDRESS, &tid);
	if (tid && *tid == SYSCALL(SYS_gettid))
		tid_offset = (const char *)tid - (const char *)thread_pointer();
}

pid_t thread_id(struct thread *thread)
{
	const char *self = thread_pointer();

	thread->tid = tid_offset ? *(const pid_t *)(self + tid_offset) : (pid_t)SYSCALL(SYS_gettid);
	return thread->tid;
}

static bool has_exited(const struct thread *thread)
{
	long pid = SYSCALL(SYS_getpid);

	return thread->tid && SYSCALL(SYS_tgkill, pid, (long)thread->tid, 0L);
}

/*
 * Nothing tells us when a thread exits. A new thread most often gets an old one's stack, and with
 * it that one's state. Other states are taken over only when there is no free one.
 */
struct thread *thread_find(void)
{
	void *self = thread_pointer();
	size_t home = (size_t)(thread_home(self) - threads);

	for (size_t i = 0; i < 2 * THREAD_PROBES; i++) {
		struct thread *thread = &threads[(home + i % THREAD_PROBES) % (1 << THREAD_BITS)];
		void *owner = atomic_load_explicit(&thread->owner, RELAXED);

		if (owner == self)
			return thread;
		if ((!owner || (i >= THREAD_PROBES && has_exited(thread))) &&
		    atomic_compare_exchange_strong(&thread->owner, &owner, self)) {
			thread_id(thread);
			thread->inside = 0;
			return thread;
		}
	}
	return NULL;
}

uint64_t thread_random(struct thread *thread)
{
	uint64_t bits;

	if (!thread->random)
		thread->random = (settings[SETTING_SOCKET] + time_now()) * GOLDEN_RATIO +
				 (uint64_t)thread_id(thread);
	bits = thread->random += GOLDEN_RATIO;
	for (int round = 0; round < 2; round++)
		bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
	return bits ^ bits >> 32;
}

/*
 * Draws from the exponential distribution, as -period * ln(u). It uses integers, so as to need no
 * libm and to leave the program's floating-point flags alone.
 */
static uint64_t draw_countdown(struct thread *thread)
{
	enum { FRACTION_BITS = 28 };
	__extension__ typedef unsigned __int128 wide;
	const uint64_t ln2 = 2977044472; /* in 32 bits of fraction */
	uint64_t u = thread_random(thread) | 1;
	int zeros = __builtin_clzll(u);
	uint64_t mantissa = u << zeros >> 32, minus_log2 = (uint64_t)(zeros + 1) << FRACTION_BITS;

	/* Each squaring of the mantissa yields one more bit of its logarithm. */
	for (int bit = FRACTION_BITS - 1; bit >= 0; bit--) {
		uint64_t square = mantissa * mantissa, carry = square >> 63;

		minus_log2 -= carry << bit;
		mantissa = square >> (31 + carry);
	}
	return (uint64_t)((wide)minus_log2 * ln2 * settings[SETTING_PERIOD] >>
			  (FRACTION_BITS + 32));
}

bool thread_samples(struct thread *thread, size_t size)
{
	if (settings[SETTING_PERIOD] == 1)
		return true;
	if (!thread->random)
		thread->countdown = draw_countdown(thread);
	if (thread->countdown > size) {
		thread->countdown += ~size;
		return false;
	}
	thread->countdown = draw_countdown(thread);
	return true;
}

void watch(const void *block)
{
	size_t index = watch_index(block);

	if (atomic_load_explicit(&watched[index], RELAXED) & BUCKET_OVERFLOWED)
		return;
	for (unsigned int slot = 0; slot <= BUCKET_SLOTS; slot++) {
		if (!(atomic_fetch_or(&watched[index], (uint8_t)(1 << slot)) & 1 << slot)) {
			atomic_store_explicit(&buckets[slot][index], block, RELAXED);
			return;
		}
	}
}

bool unwatch(const void *block)
{
	size_t index = watch_index(block);
	unsigned int used = atomic_load_explicit(&watched[index], RELAXED);

	if (used & BUCKET_OVERFLOWED)
		return true;
	for (unsigned int slot = 0; used >> slot; slot++) {
		if (atomic_load_explicit(&buckets[slot][index], RELAXED) == block) {
			atomic_store_explicit(&buckets[slot][index], NULL, RELAXED);
			atomic_fetch_and(&watched[index], (uint8_t) ~(1 << slot));
			return true;
		}
	}
	return false;
}

void watch_all(void)
{
	for (size_t i = 0; i < sizeof(watched); i++)
		atomic_store_explicit(&watched[i], BUCKET_OVERFLOWED, RELAXED);
}
