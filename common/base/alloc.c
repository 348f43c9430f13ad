#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include <pi/base/alloc.h>

static void (*exhausted)(void) = abort;

static atomic_bool is_exhausted;

bool mem_is_exhausted(void)
{
	return is_exhausted;
}

void mem_on_exhaustion(void (*handler)(void))
{
	exhausted = handler;
}

static void *checked(void *memory)
{
	if (!memory) {
		is_exhausted = true;
		exhausted();
		abort();
	}
	return memory;
}

void *mem_zalloc(size_t size)
{
	return mem_zarray(1, size);
}

void *mem_zarray(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

void *mem_dup(const void *bytes, size_t size)
{
	char *copy = checked(malloc(size + 1));

	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

void *mem_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = *capacity * 2 + 8 > wanted ? *capacity * 2 + 8 : wanted;
	return mem_resize(items, *capacity, size);
}
