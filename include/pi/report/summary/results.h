/* The results of a summary as rows. */
#pragma once

#include <pi/report/summary/comparison.h>
#include <pi/table/writer.h>

/* Zeroed, and then given a query. */
struct results {
	const struct query *query;
	struct baseline baseline; /* to compare with, if it has runs */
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
/* Appends a bar of @width cells that is @percent full. With @has_blocks it may use Unicode. */
void put_bar(struct buf *out, decimal percent, size_t width, bool has_blocks);

/* Appends the columns that the query's view and flags make, whatever the input. */
void results_offer_own(struct columns *offered, const struct query *query);
/*
 * Settles the columns, once the query is bound to @input. Fails, and reports it, if two columns
 * would have one name.
 */
bool results_choose_columns(struct results *results, const struct input *input,
			    enum row_format format);
/* Whether the results offer the column bytes. Only the rows can tell if their periods are bytes. */
bool results_may_have_bytes(const struct query *query);
/* Whether @writer, which has begun a table of the results, needs the column of that name. */
bool results_need(const struct results *results, const struct writer *writer, enum column_id id);
void results_write(const struct results *results, struct summary *summary,
		   const struct results_table *table);
void results_free(struct results *results);
