/* Rows summed up to answer a query. Memory grows with the distinct keys, not with the rows. */
#pragma once

#include <pi/report/difference.h>
#include <pi/report/summary/footprint.h>
#include <pi/report/summary/query.h>

struct measured {
	decimal value; /* a total, an extreme, or the number of distinct values */
	uint64_t rows; /* in which it was known */
};

/* A row of the answer. It lasts for one call of a result_fn. */
struct result {
	struct str key; /* the query's key fields and then the view's, with a tab after each */
	struct tally tally;
	struct tally part; /* of tally: a function's own, or a cache line's true sharing */
	const struct measured *measures;     /* one for each of the query's, or NULL */
	struct footprint *footprint;	     /* or NULL */
	decimal total_weight;		     /* of all the rows */
	decimal before_percent;		     /* in a comparison */
	const struct difference *difference; /* in an absolute comparison; otherwise NULL */
	bool is_total;			     /* it is of all the rows, and has no key */
};

/* Returns false if it wants no more. */
typedef bool result_fn(const struct result *result, void *context);

struct summary;

/* @query must outlive it. */
struct summary *summary_new(struct query *query);
void summary_free(struct summary *summary);
/* Adds the input's current row, or reports what is wrong with it. */
bool summary_add(struct summary *summary, const struct input *input);
/* Gives back spare memory, when rows have stopped coming. More may still be added. */
void summary_trim(struct summary *summary);
uint64_t summary_rows(const struct summary *summary);
decimal summary_weight(const struct summary *summary);
/*
 * Gives the results that reach @min_percent, heaviest first or in the order of a tree.
 * More rows may be added afterwards.
 */
void summary_list(struct summary *summary, decimal min_percent, result_fn *take, void *context);
/* Returns the result for all the rows. It has measures only if the query wants a total. */
struct result summary_total(struct summary *summary);

/* Returns @part as a percentage, rounded to hundredths as it is shown. Returns 0 if @whole is 0. */
decimal percent_of(decimal part, decimal whole);

static inline decimal result_percent(const struct result *result)
{
	return percent_of(result->tally.weight, result->total_weight);
}

static inline decimal result_change(const struct result *result)
{
	return result_percent(result) - result->before_percent;
}
