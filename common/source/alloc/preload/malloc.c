/* The hooks on the malloc family, and on jemalloc's additions to it. */
#include <malloc.h>
#include <stdlib.h>

#include "internal.h"

HOOK void free_sized(void *block, size_t size);
HOOK void free_aligned_sized(void *block, size_t alignment, size_t size);
HOOK void *mallocx(size_t size, int flags);
HOOK void *rallocx(void *block, size_t size, int flags);
HOOK size_t xallocx(void *block, size_t size, size_t extra, int flags);
HOOK void dallocx(void *block, int flags);
HOOK void sdallocx(void *block, size_t size, int flags);

static void first_free(void *block)
{
	allocator_find();
	next.free(block);
}

/* The hooks can be called before any constructor has run, so the first call fills this in. */
struct allocator next = { .free = first_free };

static struct {
	__typeof__(mallocx) *mallocx;
	__typeof__(rallocx) *rallocx;
	__typeof__(xallocx) *xallocx;
	__typeof__(dallocx) *dallocx;
	__typeof__(sdallocx) *sdallocx;
} jemalloc;

/* Returns whether there is a jemalloc. A plug-in may bring one at any time. */
static bool find_jemalloc(void)
{
	if (!jemalloc.mallocx) {
		jemalloc.rallocx = NEXT(rallocx);
		jemalloc.xallocx = NEXT(xallocx);
		jemalloc.dallocx = NEXT(dallocx);
		jemalloc.sdallocx = NEXT(sdallocx);
		jemalloc.mallocx = NEXT(mallocx);
	}
	return jemalloc.mallocx;
}

void allocator_find(void)
{
	if (LIKELY(next.object))
		return;
	next.malloc = NEXT(malloc);
	next.free = NEXT(free);
	next.calloc = NEXT(calloc);
	next.realloc = NEXT(realloc);
	next.aligned_alloc = NEXT(aligned_alloc);
	next.memalign = NEXT(memalign);
	next.posix_memalign = NEXT(posix_memalign);
	next.valloc = NEXT(valloc);
	next.pvalloc = NEXT(pvalloc);
	find_jemalloc();
	next.object = find_next("malloc").object;
}

struct call call_begin(uintptr_t caller)
{
	struct thread *thread;

	allocator_find();
	thread = thread_self();
	if (!LIKELY(thread) && channel_get())
		channel_count_loss(channel_get());
	if (!thread || thread->inside == generation)
		return (struct call){ 0 };
	thread->inside = generation;
	return (struct call){ .thread = thread, .caller = caller };
}

void *call_end(struct call call, void *block, size_t size)
{
	if (!call.thread)
		return block;
	if (!channel_get()) {
		/* With no environment yet, the settings may still come. */
		call.thread->countdown = environ ? UINT32_MAX : 0;
	} else if (thread_samples(call.thread, size) && block) {
		watch(block);
		record_with_stack(call.thread, RECORD_ALLOCATE, block, size, call.caller);
	}
	call.thread->inside = 0;
	return block;
}

struct call resize_begin(void *block, uintptr_t caller)
{
	struct call call = call_begin(caller);

	if (!call.thread) {
		note_free(block);
	} else if (block && unwatch(block)) {
		call.moving = block;
		RECORD(RECORD_MOVING, (uintptr_t)block, 0, (uint64_t)thread_id(call.thread));
	}
	return call;
}

void *resize_end(struct call call, bool is_gone, void *block, size_t size)
{
	if (call.moving) {
		RECORD(is_gone ? RECORD_MOVED : RECORD_STAYED, (uintptr_t)call.moving, 0,
		       (uint64_t)call.thread->tid);
		if (!is_gone)
			watch(call.moving);
	}
	return call_end(call, block, size);
}

void note_free(void *block)
{
	if (block && unwatch(block))
		RECORD(RECORD_FREE, (uintptr_t)block);
}

NOINLINE __attribute__((flatten)) void *malloc_slowly(size_t size, uintptr_t caller)
{
	struct call call = call_begin(caller);

	return call_end(call, next.malloc(size), size);
}

NOINLINE __attribute__((flatten)) void free_slowly(void *block)
{
	note_free(block);
	next.free(block);
}

HOOK void *malloc(size_t size)
{
	return passes_unsampled(size) ? next.malloc(size) : malloc_slowly(size, CALLER);
}

HOOK void free(void *block)
{
	free_quickly(block);
}

void free_sized(void *block, size_t size)
{
	(void)size;
	free_quickly(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment, (void)size;
	free_quickly(block);
}

HOOK void *calloc(size_t count, size_t size)
{
	struct call call = call_begin(CALLER);

	return call_end(call, next.calloc(count, size), count * size);
}

/* reallocarray() needs no hook, since it calls this. */
HOOK void *realloc(void *old, size_t size)
{
	struct call call = resize_begin(old, CALLER);
	void *block = next.realloc(old, size);

	return resize_end(call, block || !size, block, size);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	struct call call = call_begin(CALLER);

	return call_end(call, next.aligned_alloc(alignment, size), size);
}

HOOK void *memalign(size_t alignment, size_t size)
{
	struct call call = call_begin(CALLER);

	return call_end(call, next.memalign(alignment, size), size);
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
	struct call call = call_begin(CALLER);
	int err = next.posix_memalign(block, alignment, size);

	call_end(call, err ? NULL : *block, size);
	return err;
}

HOOK void *valloc(size_t size)
{
	struct call call = call_begin(CALLER);

	return call_end(call, next.valloc(size), size);
}

HOOK void *pvalloc(size_t size)
{
	struct call call = call_begin(CALLER);

	return call_end(call, next.pvalloc(size), size);
}

/*
 * Some programs call jemalloc's functions whenever those exist, as ours always do. So without a
 * jemalloc, they work on the ordinary heap.
 */
static void *imitate_mallocx(size_t size, int flags)
{
	enum { LOG_ALIGNMENT_MASK = 0x3f, WANTS_ZEROES = 0x40 };
	void *block = next.memalign(1UL << (flags & LOG_ALIGNMENT_MASK), size);

	return block && flags & WANTS_ZEROES ? memset(block, 0, size) : block;
}

void *mallocx(size_t size, int flags)
{
	struct call call = call_begin(CALLER);

	return call_end(call, (find_jemalloc() ? jemalloc.mallocx : imitate_mallocx)(size, flags),
			size);
}

void *rallocx(void *old, size_t size, int flags)
{
	struct call call = resize_begin(old, CALLER);
	void *block =
		jemalloc.rallocx ? jemalloc.rallocx(old, size, flags) : next.realloc(old, size);

	return resize_end(call, block, block, size);
}

size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
	struct call call = resize_begin(block, CALLER);
	size_t usable = jemalloc.xallocx ? jemalloc.xallocx(block, size, extra, flags) : 0;
	bool is_resized = usable >= size;

	resize_end(call, is_resized, is_resized ? block : NULL,
		   usable - size > extra ? size + extra : usable);
	return usable;
}

void dallocx(void *block, int flags)
{
	note_free(block);
	if (jemalloc.dallocx)
		jemalloc.dallocx(block, flags);
	else
		next.free(block);
}

void sdallocx(void *block, size_t size, int flags)
{
	note_free(block);
	if (jemalloc.sdallocx)
		jemalloc.sdallocx(block, size, flags);
	else
		next.free(block);
}
