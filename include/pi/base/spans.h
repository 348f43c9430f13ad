/* An index of address ranges that may nest and overlap. It is empty when zeroed. */
#pragma once

#include <stdint.h>

#include <pi/base/alloc.h>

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

struct addresses {
	uint64_t *at;
	size_t len, cap;
};

/* Adds a range with its @value. An empty or backward range is left out. */
static inline void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vec_push(spans, (struct span){ start, end, 0, value });
}

/*
 * Call this after adding and before finding. Spans that start together keep their order, unless
 * @break_tie is given.
 */
void spans_sort(struct spans *spans, int (*break_tie)(const void *, const void *, void *),
		void *context);
void spans_free(struct spans *spans);
/*
 * Returns the last span that holds @address, or NULL. Pass an earlier result as @after to go on to
 * the spans before it, and NULL to begin.
 */
const struct span *spans_find(const struct spans *spans, uint64_t address,
			      const struct span *after);
/* Returns the span with the greatest value among those that hold @address, or NULL. */
const struct span *spans_find_greatest(const struct spans *spans, uint64_t address);
/* Adds the start and the end of each span to @boundaries. */
void spans_add_boundaries(const struct spans *spans, struct addresses *boundaries);
/* Puts @addresses in rising order, and leaves one of each. */
void addresses_sort(struct addresses *addresses);

/*
 * Counts the @items whose key is at most @key. Each item begins with its key, a uint64_t, and they
 * are sorted by it.
 */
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
