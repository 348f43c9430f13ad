/* What a summary of rows is to answer, and where the current input table has what that takes. */
#pragma once

#include <pi/hash.h>
#include <pi/tally.h>
#include <pi/where.h>

/* What the rows are summed up as. */
extern const struct view view_groups, view_inclusive, view_tree, view_callers, view_callees,
	view_sharing;

enum measure_kind { MEASURE_SUM, MEASURE_AVG, MEASURE_MAX, MEASURE_KINDS };

struct measure {
	enum measure_kind kind;
	const char *source; /* the input's column */
	int at;
};

/* Zeroed, and then given a view. */
struct query {
	const struct view *view;
	struct words keys;	      /* if there are none, the first table decides */
	VEC(struct measure) measures; /* of view_groups; the first sum is the weight */
	struct words tests;	      /* that a row must pass */
	const char *function;	      /* of view_callers and view_callees */
	int64_t within;		      /* of view_sharing: nanoseconds that count as the same time */
	bool has_windows, is_comparison;
	bool wants_paths; /* of view_tree */

	/* Of the current table. */
	VEC(int) key_at;
	int at[COL_DYNAMIC]; /* by the registry's id, or -1 */
	struct weighing weighing;
	bool weighs_percent; /* it is a saved answer to this very query */
	struct where where;

	bool has_been_bound, has_reported_disorder;
	struct dict texts;
	struct words header_names;
};

/* @lists have commas between their names. Give the sums first. */
void query_add_keys(struct query *query, const struct words *lists);
void query_add_measures(struct query *query, enum measure_kind kind, const struct words *lists);
/* Moves to the query those of the -w @tests that are about the input and not about the results. */
void query_take_tests(struct query *query, struct words *tests);
/* How to find the header of the query's input. */
struct reader_options query_reader_options(struct query *query);
/* Turns to a new table, or reports why that cannot answer the query. */
bool query_bind(struct query *query, const struct input *input);
void query_free(struct query *query);

static inline bool query_selects(struct query *query, const struct input *input)
{
	return !query->tests.len || where_matches(&query->where, input_field, (void *)input);
}

/* The current row's field in a column of the registry, or "-". */
static inline struct str query_field(const struct query *query, const struct input *input,
				     enum column_id id)
{
	return query->at[id] < 0 ? STR("-") : input->fields[query->at[id]];
}

/* Appends the current row's key fields, with a tab after each. */
static inline void query_put_key(struct buf *out, const struct query *query,
				 const struct input *input)
{
	vec_foreach(at, &query->key_at) {
		buf_add(out, input->fields[*at]);
		buf_add_char(out, '\t');
	}
}

/* The current row's time in nanoseconds. Reports a field that is none. */
bool query_read_time(const struct query *query, const struct input *input, int64_t *time);
