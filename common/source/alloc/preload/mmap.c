/*
 * The hooks on the program's own anonymous mappings. Each one is recorded, since the system call
 * costs far more than that.
 */
#include <stdarg.h>
#include <sys/mman.h>

#include <pi/base/old-libc.h>

#include "internal.h"

static size_t whole_pages(size_t size)
{
	size_t page = (size_t)getpagesize();

	return (size + page - 1) & -page;
}

/* An allocator's mappings are not counted, since the blocks in them are. */
static struct call mapping_call_begin(uintptr_t caller)
{
	allocator_find();
	return object_has_code_at(next.object, caller) ? (struct call){ 0 } : call_begin(caller);
}

static void mapping_call_end(struct call call)
{
	if (call.thread)
		call.thread->inside = 0;
}

/* Memory that may not be touched is only a reservation of addresses. */
HOOK void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	static __typeof__(mmap) *original;
	struct call call = mapping_call_begin(CALLER);
	void *start;

	if (!original)
		original = NEXT(mmap);
	start = original(hint, size, protection, flags, fd, offset);
	if (call.thread && start != MAP_FAILED) {
		if (flags & MAP_ANONYMOUS && protection != PROT_NONE)
			record_with_stack(call.thread, RECORD_MAP, start, whole_pages(size),
					  call.caller);
		else if (flags & MAP_FIXED)
			RECORD(RECORD_UNMAP, (uintptr_t)start, whole_pages(size));
	}
	mapping_call_end(call);
	return start;
}

HOOK void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

HOOK int munmap(void *start, size_t size)
{
	static __typeof__(munmap) *original;

	if (!original)
		original = NEXT(munmap);
	if (whole_pages((uintptr_t)start) == (uintptr_t)start && size < PTRDIFF_MAX)
		RECORD(RECORD_UNMAP, (uintptr_t)start, whole_pages(size));
	return original(start, size);
}

HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	static __typeof__(mremap) *original;
	struct call call = mapping_call_begin(CALLER);
	uint64_t tid = call.thread && old_size ? (uint64_t)thread_id(call.thread) : 0;
	void *wanted = NULL, *start;
	va_list rest;

	if (!original)
		original = NEXT(mremap);
	va_start(rest, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		wanted = va_arg(rest, void *);
	va_end(rest);
	if (tid)
		RECORD(RECORD_MOVING, (uintptr_t)old, whole_pages(old_size), tid);
	start = original(old, old_size, size, flags, wanted);
	if (tid && start != MAP_FAILED)
		record_with_stack(call.thread, RECORD_REMAP, start, whole_pages(size), call.caller);
	else if (tid)
		RECORD(RECORD_STAYED, (uintptr_t)old, 0, tid);
	mapping_call_end(call);
	return start;
}
