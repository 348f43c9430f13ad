/*
 * What the files of the preloaded library share.
 *
 * The library lives in someone else's process. So it never allocates, takes no lock, keeps errno,
 * and calls no cancellation point. It has no thread-local variables either: they would enlarge a
 * table that the loader allocates for each thread, and so shift the heap.
 */
#pragma once

#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/source/alloc/protocol.h>

#pragma GCC visibility push(hidden)

#define HOOK __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define RELAXED memory_order_relaxed
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/*
 * Makes a system call and keeps errno. It gives -1 on failure. Arguments must be as wide as long.
 */
#define SYSCALL(...) \
	__extension__({ \
		int kept_errno = errno; \
		long result_of_call = syscall(__VA_ARGS__); \
		errno = kept_errno; \
		result_of_call; \
	})

/* symbols.c: the definitions that ours hide. */

typedef void any_function(void);

struct definition {
	any_function *function; /* or NULL if there is none */
	const struct link_map *object;
};

/* Finds the first definition of @name among the objects loaded after this library. */
struct definition find_next(const char *name);
/* Finds the first definition of @name in any object, the vDSO included. */
any_function *find_anywhere(const char *name);
/* Whether an object ahead of this library, such as the program itself, defines @name. */
bool is_defined_ahead(const char *name);
bool object_defines(const struct link_map *object, const char *name);
/* Whether @address lies between the start of @object and its dynamic section, as its code does. */
bool object_has_code_at(const struct link_map *object, uintptr_t address);

#define NEXT(name) ((__typeof__(name) *)find_next(#name).function)

/* threads.c: each thread's state, and which blocks are sampled. */

struct thread {
	_Alignas(64) _Atomic(void *) owner; /* its thread pointer */
	uint64_t countdown;		    /* the bytes to go until the next sample */
	uint64_t random;		    /* or 0 before the first countdown is drawn */
	uint64_t fork_id;
	struct scratch *scratch;
	pid_t tid;
	/*
	 * It equals @generation while the thread is in a hook, and what the allocator calls then is
	 * not counted again. A mere flag would stay set in a child, for the threads that it did not
	 * inherit.
	 */
	unsigned int inside;
};

enum { THREAD_BITS = 14, WATCH_BITS = 16 };

extern struct thread threads[1 << THREAD_BITS];
/* For each hash of an address, it is 0 unless a sampled block may be there. */
extern _Atomic uint8_t watched[1 << WATCH_BITS];

/* The built-in is newer on x86 than the least compilers. */
INLINE void *thread_pointer(void)
{
#ifdef __x86_64__
	void *pointer;

	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
#else
	return __builtin_thread_pointer();
#endif
}

INLINE struct thread *thread_home(void *owner)
{
	return &threads[(uintptr_t)owner * GOLDEN_RATIO >> (64 - THREAD_BITS)];
}

/* Finds or makes the calling thread's state. Returns NULL if there is no room for it. */
struct thread *thread_find(void);

INLINE struct thread *thread_self(void)
{
	void *owner = thread_pointer();
	struct thread *thread = thread_home(owner);

	return LIKELY(atomic_load_explicit(&thread->owner, RELAXED) == owner) ? thread
									      : thread_find();
}

/*
 * Counts a block of @size bytes and returns true, if that is all that there is to do. It counts one
 * byte more, so that empty blocks are sampled too.
 */
INLINE bool passes_unsampled(size_t size)
{
	void *owner = thread_pointer();
	struct thread *thread = thread_home(owner);

	if (!LIKELY(atomic_load_explicit(&thread->owner, RELAXED) == owner &&
		    thread->countdown > size))
		return false;
	thread->countdown += ~size;
	return true;
}

INLINE size_t watch_index(const void *block)
{
	return (uint16_t)((uintptr_t)block >> 4 ^ (uintptr_t)block >> (4 + WATCH_BITS));
}

INLINE bool may_be_watched(const void *block)
{
	return atomic_load_explicit(&watched[watch_index(block)], RELAXED);
}

/* Counts a block of @size bytes, and returns whether it is sampled. */
bool thread_samples(struct thread *thread, size_t size);
/* Learns where a thread's id is kept, which spares thread_id() a system call. */
void threads_find_tid(void);
/* Returns the calling thread's id, and notes it in @thread. */
pid_t thread_id(struct thread *thread);
uint64_t thread_random(struct thread *thread);
/* Remembers that @block was sampled. */
void watch(const void *block);
/* Forgets @block, and returns whether its end must be recorded. */
bool unwatch(const void *block);
/* Has the end of every block recorded from now on. */
void watch_all(void);

/* channel.c: the settings and the ring. */

extern uint64_t settings[SETTINGS];
/* It is never 0, and is higher in a child than in its parent. */
extern unsigned int generation;

/* A record that has its place in the ring. */
struct draft {
	uint64_t *words; /* those after the prefix, or NULL if the record is dropped */
	uint64_t header;
};

/* Returns this process's channel, and opens it if need be. Returns NULL if nobody listens. */
struct channel *channel_get(void);
/* Whether the caller is the process that opened the channel, and not its child by vfork(). */
bool channel_is_ours(void);
/* Whether the channel is full and its reader has stopped. It then counts one record as lost. */
bool channel_drops(struct channel *channel);
/* Counts a record as lost. */
void channel_count_loss(struct channel *channel);
/* Whether procinspect is still there, and in our network namespace. */
bool reader_is_in_reach(void);
struct draft draft_begin(struct channel *channel, enum record_kind kind, size_t words);
/* Writes a whole record, if there is a channel. Returns false if it was dropped. */
bool record(enum record_kind kind, const uint64_t *words, size_t count);
/* Reads the settings, and returns whether there are any. */
bool settings_read(void);
/* Whether a program that is started with @environment will load this library and find us. */
bool environment_keeps_library(char *const *environment);
/* Returns the value of @name in @environment, or NULL. A shell may have a getenv() of its own. */
const char *environment_get(char *const *environment, const char *name);
/* Maps private memory behind the back of every hook. Returns NULL on failure. */
void *map_private(size_t size);
uint64_t time_now(void);

INLINE void draft_commit(struct draft draft)
{
	atomic_store_explicit((_Atomic uint64_t *)(draft.words - RECORD_PREFIX_WORDS), draft.header,
			      memory_order_release);
}

#define RECORD(kind, ...) \
	record(kind, (const uint64_t[]){ __VA_ARGS__ }, \
	       sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

/* stacks.c */

/* Records a new block or mapping with the stack. @caller is the hook's return address. */
void record_with_stack(struct thread *thread, enum record_kind kind, const void *address,
		       size_t size, uintptr_t caller);
/* Forgets all that is known of code: some may have been unloaded, or the channel is new. */
void stacks_forget(void);

/* malloc.c */

/* The functions that the program would call without us. */
extern struct allocator {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	void *(*memalign)(size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void *(*valloc)(size_t);
	void *(*pvalloc)(size_t);
	const struct link_map *object; /* the one that has malloc() */
} next;

/* One call of a hook. */
struct call {
	struct thread *thread; /* or NULL if nothing is to be recorded */
	uintptr_t caller;
	const void *moving; /* a watched block that is being resized */
};

void allocator_find(void);
/* Begins a call that may allocate. What the allocator calls until its end is not counted again. */
struct call call_begin(uintptr_t caller);
/* Ends a call that gave @block, or NULL. Returns @block. */
void *call_end(struct call call, void *block, size_t size);
/* Begins a call that may resize @block. */
struct call resize_begin(void *block, uintptr_t caller);
/* Ends a call that resize_begin() began. @is_gone tells whether the old block was given up. */
void *resize_end(struct call call, bool is_gone, void *block, size_t size);
/* Records the end of @block if it was sampled. Call this before the allocator takes it back. */
void note_free(void *block);
void *malloc_slowly(size_t size, uintptr_t caller);
void free_slowly(void *block);

INLINE void free_quickly(void *block)
{
	if (LIKELY(!may_be_watched(block)))
		next.free(block);
	else
		free_slowly(block);
}

/* operators.c */

/* Forgets where the C++ operators are, since their library may have been unloaded. */
void operators_forget(void);

#pragma GCC visibility pop
