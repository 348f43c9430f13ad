#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/report/summary/results.h>

#include "view.h"

/* The ids of the columns that are not the registry's. Field i of a key is FIRST_KEY + i. */
enum { BAR = COL_DYNAMIC, FIRST_MEASURE, FIRST_KEY = 1 << 24 };

const struct column bar_column = { .name = "bar", .type = TYPE_TEXT, .id = BAR, .shown = true };

static void offer_view_keys(struct columns *offered, const struct query *query)
{
	struct columns keys = { 0 };
	int id = FIRST_KEY + (int)query->keys.len;

	columns_add(&keys, query->view->keys, query->view->other_keys);
	vec_foreach(key, &keys) {
		key->shown |= query->has_been_bound &&
			      ((key->id == COL_BETWEEN && query->at[COL_ALLOC_OFFSET] >= 0) ||
			       (key->id == COL_ALLOC_SITES && query->at[COL_ALLOC_SITE] >= 0));
		key->id = id++;
		vec_push(offered, *key);
	}
	vec_free(&keys);
}

static void offer_numbers(struct columns *offered, const struct query *query)
{
	if (query->is_absolute) {
		columns_add(offered, "before after delta margin delta_percent",
			    "count percent before_percent change");
		columns_add(offered, NULL, query->view->numbers);
		return;
	}
	columns_add(offered, "count percent", "");
	if (query->is_comparison)
		columns_add(offered, "before_percent change", "");
	if (query->wants_footprint)
		columns_add(offered, "footprint_is footprint", "");
	columns_add(offered, query->view->numbers, query->view->other_numbers);
}

void results_offer_own(struct columns *offered, const struct query *query)
{
	offer_view_keys(offered, query);
	offer_numbers(offered, query);
}

/* Takes a column of the input, whose names last only as long as its table. */
static void offer(struct results *results, struct column column, struct str name, int id)
{
	column.name = dict_intern(&results->names, name);
	column.id = id;
	vec_push(&results->columns, column);
}

static void offer_keys(struct results *results, const struct input *input)
{
	const struct query *query = results->query;

	for (size_t i = 0; i < query->key_at.len; i++) {
		const struct column *key = &input->columns.at[query->key_at.at[i]];

		offer(results, *key, str_from(key->name), FIRST_KEY + (int)i);
	}
	offer_view_keys(&results->columns, query);
}

static void offer_measures(struct results *results, const struct input *input)
{
	struct buf name = { 0 };
	int id = FIRST_MEASURE;

	vec_foreach(measure, &results->query->measures) {
		struct column source = input->columns.at[measure->at];

		if (measure->kind == MEASURE_DISTINCT)
			source.type = TYPE_COUNT;
		/* A comparison shows its weight as after. */
		if (measure == results->query->measures.at && measure->kind == MEASURE_SUM)
			source.shown = !results->query->is_absolute;
		name.len = 0;
		put_measure_name(&name, measure->kind, source.name);
		offer(results, source, buf_str(&name), id++);
	}
	buf_free(&name);
}

static const struct column *measure_column(const struct results *results, int number)
{
	const struct column *column = results->columns.at;

	while (column->id != FIRST_MEASURE + number)
		column++;
	return column;
}

/* Returns the type of the weights of an absolute comparison, as far as the rows so far tell it. */
static enum column_type type_of_weights(const struct results *results)
{
	const struct weigher *then = &results->baseline.weigher, *now = &results->query->weigher;

	if (query_weighs_other_sum(results->query))
		return measure_column(results, 0)->type;
	return weigher_is_time(then) || weigher_is_time(now)	 ? TYPE_NANOSECONDS
	       : weigher_is_bytes(then) || weigher_is_bytes(now) ? TYPE_BYTES
								 : TYPE_REAL;
}

static bool is_weight(const struct column *column)
{
	return column->id == COL_BEFORE || column->id == COL_AFTER || column->id == COL_DELTA ||
	       column->id == COL_MARGIN;
}

static void move_pid_to_front(struct columns *columns)
{
	for (int at = columns_find_id(columns, COL_PID); at > 0; at--) {
		struct column pid = columns->at[at];

		columns->at[at] = columns->at[at - 1];
		columns->at[at - 1] = pid;
	}
}

bool results_may_have_bytes(const struct query *query)
{
	return !query->is_absolute && query->at[COL_EVENT] >= 0 &&
	       query->weigher.weighing.period >= 0 && query->at[COL_BYTES] < 0 &&
	       !(query->measures.len && query->measures.at->kind == MEASURE_SUM);
}

bool results_choose_columns(struct results *results, const struct input *input,
			    enum row_format format)
{
	const struct query *query = results->query;
	struct columns *columns = &results->columns;

	if (query->has_windows)
		columns_add(columns, "time", "");
	/* People read the numbers first, and a long name must not push them off the screen. */
	if (format != FORMAT_TABLE)
		offer_keys(results, input);
	if (format != FORMAT_TABLE && (query->has_windows || query->view == &view_sharing))
		move_pid_to_front(columns);
	offer_numbers(columns, query);
	if (results_may_have_bytes(query))
		columns_add(columns, NULL, "bytes");
	offer_measures(results, input);
	if (format == FORMAT_TABLE)
		offer_keys(results, input);
	vec_foreach(column, columns) {
		if (is_weight(column))
			column->type = type_of_weights(results);
		if (columns_find(columns, str_from(column->name)) != column - columns->at) {
			diag_error("the column '%s' would appear twice", column->name);
			return false;
		}
	}
	return true;
}

bool results_need(const struct results *results, const struct writer *writer, enum column_id id)
{
	int at = columns_find_id(&results->columns, id);

	return at >= 0 && writer_needs(writer, results->columns.at[at].id);
}

struct row {
	const struct results *results;
	const struct results_table *table;
	const struct result *result;
	struct difference total; /* of an absolute comparison */
};

static void put_percent(struct buf *out, decimal percent, const struct result *result)
{
	if (result->total_weight)
		put_decimal(out, percent, 2);
}

void put_bar(struct buf *out, decimal percent, size_t width, bool has_blocks)
{
	static const char *const blocks[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	int64_t eighths = (int64_t)(percent * width * 8 / (100 * DECIMAL_ONE));

	for (size_t cell = 0; cell < width; cell++, eighths -= 8) {
		int64_t filled = MAX(MIN(eighths, 8), 0);

		buf_add_text(out, has_blocks ? blocks[filled] : filled >= 4 ? "#" : " ");
	}
}

static void put_rounded(struct buf *out, decimal value, unsigned int places)
{
	decimal unit = DECIMAL_ONE;

	for (unsigned int i = 0; i < places; i++)
		unit /= 10;
	put_decimal(out, (value + (value < 0 ? -unit : unit) / 2) / unit * unit, places);
}

static void put_measure(struct buf *out, const struct row *row, int id)
{
	const struct measured *measured = &row->result->measures[id - FIRST_MEASURE];
	enum measure_kind kind = row->results->query->measures.at[id - FIRST_MEASURE].kind;
	const struct column *column = measure_column(row->results, id - FIRST_MEASURE);
	bool is_seconds;

	if (!measured->rows)
		return;
	is_seconds = column->type == TYPE_SECONDS || column->type == TYPE_TIME;
	if (kind == MEASURE_AVG)
		put_rounded(out, measured->value / measured->rows,
			    column->type == TYPE_COUNT || column->type == TYPE_BYTES ? 2 : 6);
	else if (is_seconds)
		put_decimal(out, measured->value, 6);
	else
		put_decimal_exact(out, measured->value);
}

static void put_footprint(struct buf *out, int column, struct footprint *footprint)
{
	struct footprint_estimate estimate =
		footprint ? footprint_estimate(footprint) : (struct footprint_estimate){ 0 };

	if (!estimate.bytes)
		return;
	if (column == COL_FOOTPRINT)
		put_uint(out, estimate.bytes);
	else
		buf_add_text(out, estimate.is_lower_bound ? "at_least" : "about");
}

static struct str key_field(struct str key, int index)
{
	while (index--)
		str_cut(&key, '\t');
	return str_cut(&key, '\t');
}

/* The total is marked in each key that is a text, or in the first if none is. */
static bool marks_total(const struct results *results, int id)
{
	bool has_text = false;

	vec_foreach(column, &results->columns) {
		if (column->id < FIRST_KEY || type_is_numeric(column->type))
			continue;
		if (column->id == id)
			return true;
		has_text = true;
	}
	return !has_text && id == FIRST_KEY;
}

/* A key that happens to read as the total's mark is escaped, so that it can be grouped again. */
static void put_key_field(struct buf *out, const struct row *row, int id)
{
	struct str text = key_field(row->result->key, id - FIRST_KEY);

	if (row->result->is_total && marks_total(row->results, id))
		buf_add_text(out, TOTAL_MARK);
	else if (str_equal(text, STR(TOTAL_MARK)))
		buf_printf(out, "\\x5b%s", &TOTAL_MARK[1]);
	else
		buf_add(out, text);
}

/* Means and margins have no use for fractions of a nanosecond or a byte. */
static void put_weight(struct buf *out, const struct row *row, decimal weight)
{
	enum column_type type = type_of_weights(row->results);

	if (type == TYPE_SECONDS)
		put_rounded(out, weight, 6);
	else
		put_rounded(out, weight,
			    type == TYPE_NANOSECONDS || type == TYPE_BYTES ||
					    !(weight % DECIMAL_ONE)
				    ? 0
				    : 2);
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;
	const struct result *result = row->result;

	switch (column) {
	case COL_TIME:
		put_seconds(out, row->table->time);
		break;
	case COL_COUNT:
		put_decimal_exact(out, result->tally.count);
		break;
	case COL_BYTES:
		if (row->results->query->weighs_bytes)
			put_decimal_exact(out, result->tally.weight);
		break;
	case COL_SELF_COUNT:
		put_decimal_exact(out, result->part.count);
		break;
	case COL_PERCENT:
		put_percent(out, result_percent(result), result);
		break;
	case COL_SELF_PERCENT:
	case COL_TRUE_PERCENT:
		put_percent(out, percent_of(result->part.weight, result->total_weight), result);
		break;
	case COL_BEFORE_PERCENT:
		put_decimal(out, result->before_percent, 2);
		break;
	case COL_CHANGE:
		put_percent(out, result_change(result), result);
		break;
	case COL_BEFORE:
		put_weight(out, row, result->difference->before);
		break;
	case COL_AFTER:
		put_weight(out, row, result->tally.weight);
		break;
	case COL_DELTA:
		put_weight(out, row, result->difference->delta);
		break;
	case COL_MARGIN:
		put_weight(out, row, result->difference->margin);
		break;
	case COL_DELTA_PERCENT:
		put_decimal(out, percent_of(result->difference->delta, row->total.before), 2);
		break;
	case COL_FOOTPRINT:
	case COL_FOOTPRINT_IS:
		put_footprint(out, column, result->footprint);
		break;
	case BAR:
		put_bar(out, result_percent(result), row->table->bar_width, row->table->has_blocks);
		break;
	default:
		if (column >= FIRST_KEY)
			put_key_field(out, row, column);
		else if (result->measures)
			put_measure(out, row, column);
	}
	return true;
}

static bool write_result(const struct result *result, void *context)
{
	struct row *row = context;

	row->result = result;
	writer_row(row->table->writer, field, row);
	return !writer_is_done(row->table->writer);
}

/* Only the rows tell what their periods are in, so this comes after the table has begun. */
static void show_units(const struct results *results, struct writer *writer)
{
	const struct query *query = results->query;

	vec_foreach(measure, &query->measures)
		if (query->period_type && measure->kind != MEASURE_DISTINCT &&
		    measure->at == query->at[COL_PERIOD])
			writer_show_as(writer, FIRST_MEASURE + (int)(measure - query->measures.at),
				       query->period_type);
	vec_foreach(column, &results->columns)
		if (is_weight(column))
			writer_show_as(writer, column->id, type_of_weights(results));
}

void results_write(const struct results *results, struct summary *summary,
		   const struct results_table *table)
{
	const struct comparison comparison = { results->query, &results->baseline, summary };
	struct row row = { .results = results, .table = table };
	struct result total;

	show_units(results, table->writer);
	if (results->baseline.runs.len) {
		total = comparison_total(&comparison, &row.total);
		comparison_list(&comparison, results->min_percent, write_result, &row);
	} else {
		total = summary_total(summary);
		summary_list(summary, results->min_percent, write_result, &row);
	}
	row.result = &total;
	if (results->query->wants_total && summary_rows(summary))
		writer_last_row(table->writer, field, &row);
}

void results_free(struct results *results)
{
	baseline_free(&results->baseline);
	vec_free(&results->columns);
	dict_clear(&results->names, NULL);
}
