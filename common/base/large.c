#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <pi/base/large.h>

enum { HUGE_PAGE = 2 << 20 };

void *mem_try_large(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE / 2 || size > SIZE_MAX - HUGE_PAGE)
		return malloc(MAX(size, 1));
	memory = aligned_alloc(HUGE_PAGE, roundup(size, HUGE_PAGE));
	/* A last page that would be mostly empty is left small. */
	if (memory)
		madvise(memory, (size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
	return memory;
}

void *mem_large(size_t count, size_t size)
{
	size_t total;
	void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : mem_try_large(total);

	return memory ? memory : mem_resize(NULL, count, size);
}
