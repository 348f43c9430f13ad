/* An index of address ranges that may nest and overlap. Empty when zeroed; free with spans_free().
 */
#pragma once

#include <stdint.h>

#include <pi/alloc.h>

struct span {
	uint64_t start, end;
	uint64_t reach; /* the furthest end of this span and all before it */
	uint64_t value;
};

struct spans {
	struct span *at;
	size_t len, cap;
	/* In a large index, how many spans start before each of many equal steps from the first. */
	uint32_t *before_step;
	size_t steps;
	unsigned int step_bits;
};

/* An empty or backward range is left out. */
static inline void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vec_push(spans, (struct span){ start, end, 0, value });
}

/* Needed after adding. Spans that start together keep their order, unless @break_tie is given. */
void spans_sort(struct spans *spans, int (*break_tie)(const void *, const void *, void *),
		void *context);
void spans_free(struct spans *spans);
/* The last span before @after, or of all if that is NULL, that holds @address. Or NULL. */
const struct span *spans_find(const struct spans *spans, uint64_t address,
			      const struct span *after);
/* Of the spans that hold @address, the one with the greatest value. Or NULL. */
const struct span *spans_find_greatest(const struct spans *spans, uint64_t address);

/* How many of the sorted @items, which each start with a uint64_t, start at or below @key. */
static inline size_t count_at_or_below(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		size_t is_below =
			*(const uint64_t *)((const char *)items + (low + half) * size) <= key;

		/* A mask, since a branch here is a coin toss. */
		low += -is_below & (count - half);
		count = half;
	}
	return low;
}
