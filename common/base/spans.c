#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include <pi/base/large.h>
#include <pi/base/spans.h>

enum { FEW_SPANS = 48, MANY_SPANS = 256, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void insertion_sort(struct spans *spans)
{
	for (size_t i = 1; i < spans->len; i++) {
		struct span span = spans->at[i];
		size_t to = i;

		for (; to && spans->at[to - 1].start > span.start; to--)
			spans->at[to] = spans->at[to - 1];
		spans->at[to] = span;
	}
}

/* Sorting a large symbol table with qsort() would be most of the cost of a few look-ups. */
static void radix_sort(struct spans *spans)
{
	struct span *from = spans->at, *to = mem_large(spans->len, sizeof(*to));
	uint64_t varying = 0;

	vec_foreach(span, spans)
		varying |= span->start ^ from->start;
	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		size_t places[DIGITS + 1] = { 0 };
		struct span *spare = from;

		if (!((varying >> shift) % DIGITS))
			continue;
		for (size_t i = 0; i < spans->len; i++)
			places[(from[i].start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < spans->len; i++)
			to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
		from = to;
		to = spare;
	}
	free(to);
	spans->at = from;
	spans->cap = spans->len;
}

/* Each turn of a binary search through megabytes would miss the cache. */
static void count_steps(struct spans *spans)
{
	uint64_t first = spans->at[0].start, extent = spans->at[spans->len - 1].start - first;

	for (spans->step_bits = 0; extent >> spans->step_bits >= spans->len;)
		spans->step_bits++;
	spans->steps = (extent >> spans->step_bits) + 1;
	spans->before_step = mem_zarray(spans->steps + 1, sizeof(*spans->before_step));
	vec_foreach(span, spans)
		spans->before_step[((span->start - first) >> spans->step_bits) + 1]++;
	for (size_t step = 0; step < spans->steps; step++)
		spans->before_step[step + 1] += spans->before_step[step];
}

void spans_sort(struct spans *spans, int (*break_tie)(const void *, const void *, void *),
		void *context)
{
	uint64_t reach = 0;

	if (spans->len <= FEW_SPANS)
		insertion_sort(spans);
	else
		radix_sort(spans);
	for (size_t first = 0, end = 1; break_tie && first < spans->len; first = end++) {
		while (end < spans->len && spans->at[end].start == spans->at[first].start)
			end++;
		if (end - first > 1)
			qsort_r(&spans->at[first], end - first, sizeof(struct span), break_tie,
				context);
	}
	vec_foreach(span, spans) {
		reach = MAX(reach, span->end);
		span->reach = reach;
	}
	free(spans->before_step);
	spans->before_step = NULL;
	if (spans->len >= MANY_SPANS)
		count_steps(spans);
}

void spans_free(struct spans *spans)
{
	free(spans->at);
	free(spans->before_step);
	*spans = (struct spans){ 0 };
}

static size_t count_started(const struct spans *spans, uint64_t address)
{
	size_t low = 0, high = spans->len;

	if (!high || address < spans->at[0].start)
		return 0;
	if (spans->before_step) {
		uint64_t step =
			MIN((address - spans->at[0].start) >> spans->step_bits, spans->steps - 1);

		low = spans->before_step[step];
		high = spans->before_step[step + 1];
	}
	return low + count_at_or_below(spans->at + low, high - low, sizeof(struct span), address);
}

const struct span *spans_find(const struct spans *spans, uint64_t address, const struct span *after)
{
	size_t count = after ? (size_t)(after - spans->at) : count_started(spans, address);

	for (; count && spans->at[count - 1].reach > address; count--)
		if (spans->at[count - 1].end > address)
			return &spans->at[count - 1];
	return NULL;
}

const struct span *spans_find_greatest(const struct spans *spans, uint64_t address)
{
	const struct span *greatest = NULL;

	for (const struct span *span = NULL; (span = spans_find(spans, address, span));)
		if (!greatest || span->value > greatest->value)
			greatest = span;
	return greatest;
}

void spans_add_boundaries(const struct spans *spans, struct addresses *boundaries)
{
	vec_foreach(span, spans) {
		vec_push(boundaries, span->start);
		vec_push(boundaries, span->end);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void addresses_sort(struct addresses *addresses)
{
	size_t kept = 0;

	vec_sort(addresses, compare_addresses);
	vec_foreach(address, addresses)
		if (!kept || *address != addresses->at[kept - 1])
			addresses->at[kept++] = *address;
	addresses->len = kept;
}
