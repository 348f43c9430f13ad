#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/report/document-kind.h>
#include <pi/report/missing.h>
#include <pi/report/summary/results.h>
#include <pi/source/units.h>

#include "view.h"

static const char *const measure_flags[] = { "sum", "avg", "min", "max", "distinct" };

static const char *intern(struct query *query, struct str text)
{
	return dict_intern(&query->texts, text);
}

void query_add_keys(struct query *query, const struct words *lists)
{
	struct columns own = { 0 };

	/* "--inclusive sym" says no more than "--inclusive". */
	columns_add(&own, query->view->keys, "");
	vec_foreach(list, lists) {
		for (struct str rest = str_from(*list); rest.len;) {
			struct str name = str_cut(&rest, ',');

			if (columns_find(&own, name) < 0)
				vec_push(&query->keys, intern(query, name));
		}
	}
	vec_free(&own);
}

void query_add_measures(struct query *query, enum measure_kind kind, const struct words *lists)
{
	vec_foreach(list, lists)
		for (struct str rest = str_from(*list); rest.len;)
			vec_push(&query->measures,
				 (struct measure){ .kind = kind,
						   .source = intern(query, str_cut(&rest, ',')) });
}

/* Whether the results have a column of that name which is not one of the query's keys. */
static bool is_result(const struct query *query, struct str name)
{
	struct columns own = { 0 };
	struct buf measure_name = { 0 };
	bool found;

	results_offer_own(&own, query);
	found = columns_find(&own, name) >= 0;
	vec_foreach(measure, &query->measures) {
		measure_name.len = 0;
		put_measure_name(&measure_name, measure->kind, measure->source);
		found |= str_is_nocase(name, buf_text(&measure_name));
	}
	vec_free(&own);
	buf_free(&measure_name);
	return found;
}

void put_measure_name(struct buf *out, enum measure_kind kind, const char *source)
{
	if (kind != MEASURE_SUM)
		buf_printf(out, "%s_", measure_flags[kind]);
	buf_add_text(out, source);
}

void query_take_tests(struct query *query, struct words *tests)
{
	size_t kept = 0;

	vec_foreach(test, tests) {
		struct str name = where_column(*test);

		if (is_result(query, name))
			tests->at[kept++] = *test;
		else
			vec_push(&query->tests, *test);
	}
	tests->len = kept;
}

static void add_header_name(struct query *query, struct str name)
{
	if (name.len && !is_digit(name.ptr[0]))
		vec_push(&query->header_names, intern(query, name));
}

struct reader_options query_reader_options(struct query *query)
{
	bool goes_by_number, takes_texts, takes_stacks = false;

	query->header_names.len = 0;
	vec_foreach(key, &query->keys)
		add_header_name(query, str_from(*key));
	vec_foreach(measure, &query->measures)
		add_header_name(query, str_from(measure->source));
	for (struct str needs = str_from(query->view->needs); needs.len;)
		add_header_name(query, str_word(&needs));
	if (query->wants_footprint)
		add_header_name(query, STR("addr"));
	takes_texts = !query->header_names.len;
	goes_by_number = query->keys.len && takes_texts;
	vec_foreach(name, &query->header_names)
		takes_stacks |= str_is_nocase(str_from(*name), "stack");
	vec_push(&query->header_names, NULL);
	return (struct reader_options){
		.names = query->header_names.at,
		.patience = goes_by_number ? AWAIT_HEADER_BRIEFLY : AWAIT_HEADER,
		.takes_texts = takes_texts,
		.goes_by_number = goes_by_number,
		.takes_folded = takes_stacks,
		.takes_perf_script = !goes_by_number,
	};
}

/* The most telling columns that the input has, or else all, as for "sort | uniq -c". */
static void choose_keys(struct query *query, const struct input *input)
{
	static const enum column_id choices[][2] = { { COL_DATA_SYM, COL_SYM },
						     { COL_DATA, COL_LOC },
						     { COL_COMM } };

	for (size_t i = 0; i < ARRAY_SIZE(choices) && !query->keys.len; i++)
		for (size_t j = 0; j < 2 && choices[i][j]; j++)
			if (query->at[choices[i][j]] >= 0)
				vec_push(&query->keys, column_by_id(choices[i][j]).name);
	if (query->keys.len)
		return;
	vec_foreach(column, &input->columns) {
		struct str name = str_from(column->name);
		enum column_id id = column_lookup(name);
		bool is_key = id != COL_PERIOD && !(id == COL_TIME && query->has_windows) &&
			      !(id == COL_ADDR && query->wants_footprint);

		vec_foreach(measure, &query->measures)
			is_key &= input_find(input, str_from(measure->source)) !=
				  column - input->columns.at;
		if (is_key && !is_result(query, name))
			vec_push(&query->keys, intern(query, name));
	}
}

static bool find(const struct input *input, struct str name, int *at)
{
	*at = input_find(input, name);
	if (*at < 0)
		input_complain_of_missing(input, name);
	return *at >= 0;
}

static bool find_keys(struct query *query, const struct input *input)
{
	int at;

	for (struct str needs = str_from(query->view->needs); needs.len;)
		if (!find(input, str_word(&needs), &at))
			return false;
	if (query->wants_footprint && !find(input, STR("addr"), &at))
		return false;
	if (query->view == &view_groups && !query->keys.len)
		choose_keys(query, input);
	if (query->view == &view_groups && !query->keys.len) {
		diag_error("the input has no column to group by");
		return false;
	}
	/* The same pid on another machine is another process. */
	if (query->view == &view_sharing && !query->keys.len && !query->has_been_bound &&
	    query->at[COL_MACHINE] >= 0)
		vec_push(&query->keys, column_by_id(COL_MACHINE).name);
	query->key_at.len = 0;
	vec_foreach(key, &query->keys) {
		if (!find(input, str_from(*key), &at))
			return false;
		if (is_result(query, str_from(*key))) {
			diag_error("cannot group by '%s', which is a result", *key);
			return false;
		}
		vec_push(&query->key_at, at);
	}
	return true;
}

static bool find_measures(struct query *query, const struct input *input)
{
	vec_foreach(measure, &query->measures) {
		const struct column *column;

		if (!find(input, str_from(measure->source), &measure->at))
			return false;
		column = &input->columns.at[measure->at];
		if (measure->kind != MEASURE_DISTINCT &&
		    (column->type < TYPE_MIXED || column->type == TYPE_ADDRESS)) {
			diag_error("--%s %s: that is no number", measure_flags[measure->kind],
				   column->name);
			return false;
		}
	}
	return true;
}

/*
 * A saved table has lost the periods that its shares came from, so a comparison takes the shares as
 * they stand. They are too coarse to be grouped further, so the keys must be just ours.
 */
static void weigh_by_saved_percent(struct query *query)
{
	int percent = query->at[query->at[COL_SELF_PERCENT] >= 0 ? COL_SELF_PERCENT : COL_PERCENT];

	query->weighs_percent = query->is_comparison && !query->is_absolute &&
				query->view == &view_groups && percent >= 0 &&
				query->at[COL_COUNT] == (int)query->keys.len &&
				!(query->measures.len && query->measures.at->kind == MEASURE_SUM);
	if (query->weighs_percent) {
		query->weigher.weighing.period = percent;
		query->weigher.weighing.period_is_total = true;
	}
}

bool query_weighs_other_sum(const struct query *query)
{
	return query->measures.len && query->measures.at->kind == MEASURE_SUM &&
	       query->measures.at->at != query->at[COL_PERIOD];
}

void query_note_period(struct query *query, const struct input *input)
{
	int at = query->weigher.event_at;

	vec_foreach(measure, &query->measures) {
		struct str event = at < 0 ? STR("-") : input->fields[at];
		enum column_type type;

		if (measure->at != query->at[COL_PERIOD] || query->period_type == TYPE_COUNT)
			continue;
		type = event_is_clock(event)	? TYPE_NANOSECONDS
		       : event_is_memory(event) ? TYPE_BYTES
						: TYPE_COUNT;
		query->period_type =
			!query->period_type || query->period_type == type ? type : TYPE_COUNT;
		return;
	}
}

bool query_bind(struct query *query, const struct input *input)
{
	query->at[COL_NONE] = -1;
	for (enum column_id id = COL_NONE + 1; id < COL_DYNAMIC; id++)
		query->at[id] = columns_find_id(&input->columns, id);
	if (!find_keys(query, input) || !find_measures(query, input))
		return false;
	where_free(&query->where);
	vec_foreach(test, &query->tests)
		if (!where_add(&query->where, *test, &input->columns))
			return false;
	weigher_begin_table(&query->weigher, input);
	weigh_by_saved_percent(query);
	query->may_have_total = input_may_have_total(input);
	query->weigher.wants_squares = query->is_absolute;
	query->weigher.ignores_units = query->weighs_percent || query_weighs_other_sum(query);
	query->weigher.keeps_times_apart = query->has_windows;
	vec_foreach(at, &query->key_at)
		query->weigher.keeps_times_apart |= *at == query->weigher.time_at;
	query->has_been_bound = true;
	return true;
}

bool query_read_time(const struct query *query, const struct input *input, int64_t *time)
{
	return read_time(input, query->at[COL_TIME], time);
}

bool query_read_number(const struct query *query, const struct input *input, enum column_id id,
		       uint64_t *number)
{
	bool is_address = id == COL_ADDR || id == COL_ALLOC_OFFSET;
	bool (*parse)(struct str text, uint64_t * value) = is_address ? parse_hex : parse_uint;
	struct str field = query_field(query, input, id);

	if (field_is_unknown(field) || parse(field, number) || parse(str_trim(field), number) ||
	    field_is_unknown(str_trim(field)))
		return true;
	input_complain(input, query->at[id], is_address ? "an address" : "a whole number");
	return false;
}

void query_free(struct query *query)
{
	vec_free(&query->keys);
	vec_free(&query->measures);
	vec_free(&query->tests);
	vec_free(&query->key_at);
	vec_free(&query->header_names);
	where_free(&query->where);
	weigher_free(&query->weigher);
	dict_clear(&query->texts, NULL);
}
