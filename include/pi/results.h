/* The results of a summary as rows. */
#pragma once

#include <pi/summary.h>
#include <pi/writer.h>

/* Zeroed, and then given a query. */
struct results {
	const struct query *query;
	struct summary *before; /* to compare with, or NULL; it stays the caller's */
	decimal min_percent;
	struct columns columns;
	struct dict names;
};

/* How one table of results is to be written. */
struct results_table {
	struct writer *writer;
	int64_t time;	  /* of its window */
	size_t bar_width; /* of the column below, in cells */
	bool has_blocks;  /* whether a bar may use Unicode */
};

/* A column that any writer of results may be offered as well: percent, as a picture. */
extern const struct column bar_column;

/* Appends the columns that the query's view and flags make, whatever the input. */
void results_offer_own(struct columns *offered, const struct query *query);
/* Settles the columns, once the query is bound to @input. Reports two that have one name. */
bool results_choose_columns(struct results *results, const struct input *input,
			    enum row_format format);
/* Whether @writer, which has begun a table of the results, needs the column of that name. */
bool results_need(const struct results *results, const struct writer *writer, enum column_id id);
void results_write(const struct results *results, struct summary *summary,
		   const struct results_table *table);
/* Reports as an error each result whose percent has grown by more than @limit. */
void results_check_growth(const struct results *results, struct summary *summary, decimal limit);
void results_free(struct results *results);
