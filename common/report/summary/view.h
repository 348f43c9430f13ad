/* One way of summing rows up. */
#pragma once

#include <pi/report/summary/summary.h>

/* Where a view sends its results. */
struct listing {
	decimal total_weight, min_percent;
	result_fn *take;
	void *context;
	bool is_done;
};

struct view {
	/* Names from the registry, with blanks between. */
	const char *needs;		     /* of the input */
	const char *keys, *other_keys;	     /* that it adds to a key; the others are for -o */
	const char *numbers, *other_numbers; /* beside count and percent */

	size_t state_size; /* which starts as zeroes */
	/* Returns false for a row that it has reported as bad. It may change the row's weight. */
	bool (*add)(void *state, struct query *query, const struct input *input, struct tally *row);
	void (*list)(void *state, const struct query *query, struct listing *listing);
	/* Optional. Adds to @total, which is the result for all the rows, more than its tally. */
	void (*describe_total)(void *state, const struct query *query, struct result *total);
	/* Optional. Frees what only speeds up the adding of rows. */
	void (*trim)(void *state, const struct query *query);
	void (*release)(void *state);
};

/* Returns false, and passes nothing on, if @result is too light or no more are wanted. */
bool listing_add(struct listing *listing, struct result result);

void put_measure_name(struct buf *out, enum measure_kind kind, const char *source);

/* Heaviest first, and then by key. Keys end in a tab, which sorts before all that a field holds. */
static inline int compare_ranks(struct tally a, struct str a_key, struct tally b, struct str b_key)
{
	if (a.weight != b.weight)
		return COMPARE(b.weight, a.weight);
	return a.count != b.count ? COMPARE(b.count, a.count) : str_compare(a_key, b_key);
}

/* A ranking is a dict of results, gathered by key. A new one is zeroed but for its key. */
struct result *ranking_enter(struct dict *ranking, struct str key);
/* Lists the results, and empties the ranking. */
void ranking_drain(struct dict *ranking, struct listing *listing, dict_order *compare);
dict_order heaviest_first;

static inline const struct result *result_of(const struct dict_entry *entry)
{
	return (const struct result *)entry->value;
}
