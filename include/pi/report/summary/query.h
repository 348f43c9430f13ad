/* What a summary of rows is to answer, and where the current input table has what that takes. */
#pragma once

#include <pi/base/hash.h>
#include <pi/report/tally.h>
#include <pi/table/where.h>

/* What the rows are summed up as. */
extern const struct view view_groups, view_inclusive, view_tree, view_callers, view_callees,
	view_sharing;

enum measure_kind {
	MEASURE_SUM,
	MEASURE_AVG,
	MEASURE_MIN,
	MEASURE_MAX,
	MEASURE_DISTINCT,
	MEASURE_KINDS
};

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
	bool is_absolute; /* the comparison is of weights, and not of shares */
	bool wants_total;
	bool wants_footprint; /* of view_groups */
	bool wants_paths;     /* of view_tree */

	/* Of the current table. */
	VEC(int) key_at;
	int at[COL_DYNAMIC]; /* by the registry's id, or -1 */
	struct weigher weigher;
	bool weighs_percent; /* it is a saved answer to this very query */
	bool may_have_total;
	struct where where;

	/* Of view_sharing: the columns that were missing where they could have mattered. */
	struct {
		bool shared, cpu, width;
		bool one_cpu; /* no column: all that was found is threads that met on one CPU */
	} unchecked;
	bool weighs_bytes; /* every row so far has had a period in bytes */
	/* What all periods so far have been, if any is measured: time, bytes, or else a count. */
	enum column_type period_type;
	bool has_been_bound, has_reported_disorder;
	struct dict texts;
	struct words header_names;
};

/* Adds the columns to group by. Each of @lists has commas between its names. */
void query_add_keys(struct query *query, const struct words *lists);
/* Adds columns to measure. Each of @lists has commas between its names. Add the sums first. */
void query_add_measures(struct query *query, enum measure_kind kind, const struct words *lists);
/* Moves to the query those of the -w @tests that are about the input and not about the results. */
void query_take_tests(struct query *query, struct words *tests);
/* How to find the header of the query's input. */
struct reader_options query_reader_options(struct query *query);
/* Finds the query's columns in a new table, or reports why that table cannot answer it. */
bool query_bind(struct query *query, const struct input *input);
/*
 * Reads the current row's field in an id, count or address column, and leaves @number alone if that
 * is unknown. Reports a field that is not a number.
 */
bool query_read_number(const struct query *query, const struct input *input, enum column_id id,
		       uint64_t *number);
/* Whether the weight is the first column of --sum, and that is not the period. */
bool query_weighs_other_sum(const struct query *query);
/* Learns from the current row what its period is in, if one of the measures is of that. */
void query_note_period(struct query *query, const struct input *input);
/* Says what view_sharing could not check for lack of a column, if anything. */
void query_report_unchecked(const struct query *query);
void query_free(struct query *query);

static inline bool query_selects(struct query *query, const struct input *input)
{
	if (query->may_have_total && input_is_total(input))
		return false;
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

/* Reads the current row's time in nanoseconds. Reports a field that is not a time. */
bool query_read_time(const struct query *query, const struct input *input, int64_t *time);
