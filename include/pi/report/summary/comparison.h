/* A summary beside those of earlier runs. */
#pragma once

#include <pi/report/summary/summary.h>

/* The earlier runs. It is empty when zeroed. */
struct baseline {
	VEC(struct summary *) runs; /* several only in an absolute comparison */
	struct weigher weigher;	    /* of them all */
};

void baseline_free(struct baseline *baseline);

/* A summary and a baseline of one query. */
struct comparison {
	const struct query *query;
	const struct baseline *baseline;
	struct summary *summary;
};

/* Gives the results that reach @min_percent on either side, the greatest change first. */
void comparison_list(const struct comparison *comparison, decimal min_percent, result_fn *take,
		     void *context);
/*
 * Returns the result for all the rows. If the comparison is absolute, that points to @difference.
 */
struct result comparison_total(const struct comparison *comparison, struct difference *difference);
/*
 * Reports as an error each result that has grown by more than @limit. That is in points of its
 * share or, if the comparison is absolute, in percent of the earlier total.
 */
void comparison_check_growth(const struct comparison *comparison, decimal limit);
