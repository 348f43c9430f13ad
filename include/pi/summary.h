/* Rows summed up to answer a query. Memory grows with the distinct keys, not with the rows. */
#pragma once

#include <pi/query.h>

struct measured {
	decimal value; /* a total or a maximum */
	uint64_t rows; /* in which it was known */
};

/* A row of the answer. It lasts for one call of a result_fn. */
struct result {
	struct str key; /* the query's key fields and then the view's, with a tab after each */
	struct tally tally;
	struct tally part; /* of tally: a function's own, or a cache line's true sharing */
	const struct measured *measures; /* one for each of the query's, or NULL */
	decimal total_weight;		 /* of all the rows */
	decimal before_percent;		 /* in a comparison */
};

/* Returns false if it wants no more. */
typedef bool result_fn(const struct result *result, void *context);

struct summary;

/* @query must outlive it. */
struct summary *summary_new(struct query *query);
void summary_free(struct summary *summary);
/* Adds the input's current row, or reports what is wrong with it. */
bool summary_add(struct summary *summary, const struct input *input);
uint64_t summary_rows(const struct summary *summary);
decimal summary_weight(const struct summary *summary);
/*
 * Gives the results that reach @min_percent, heaviest first or in the order of a tree.
 * More rows may be added afterwards.
 */
void summary_list(struct summary *summary, decimal min_percent, result_fn *take, void *context);
/* The same for the results of both, the greatest change first. */
void summary_compare(struct summary *summary, struct summary *before, decimal min_percent,
		     result_fn *take, void *context);

/* Rounded to hundredths, as it is shown. 0 where @whole is. */
decimal percent_of(decimal part, decimal whole);

static inline decimal result_percent(const struct result *result)
{
	return percent_of(result->tally.weight, result->total_weight);
}

static inline decimal result_change(const struct result *result)
{
	return result_percent(result) - result->before_percent;
}
