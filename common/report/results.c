#include <sys/param.h>

#include <pi/diag.h>
#include <pi/results.h>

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
		key->id = id++;
		vec_push(offered, *key);
	}
	vec_free(&keys);
}

static void offer_numbers(struct columns *offered, const struct query *query)
{
	columns_add(offered, "count percent", "");
	if (query->is_comparison)
		columns_add(offered, "before_percent change", "");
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
		const struct column *source = &input->columns.at[measure->at];

		name.len = 0;
		put_measure_name(&name, measure->kind, source->name);
		offer(results, *source, buf_str(&name), id++);
	}
	buf_free(&name);
}

static void move_pid_to_front(struct columns *columns)
{
	for (int at = columns_find_id(columns, COL_PID); at > 0; at--) {
		struct column pid = columns->at[at];

		columns->at[at] = columns->at[at - 1];
		columns->at[at - 1] = pid;
	}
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
	offer_measures(results, input);
	if (format == FORMAT_TABLE)
		offer_keys(results, input);
	vec_foreach(column, columns) {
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
};

static void put_percent(struct buf *out, decimal percent, const struct result *result)
{
	if (result->total_weight)
		put_decimal(out, percent, 2);
}

static void put_bar(struct buf *out, decimal percent, const struct results_table *table)
{
	static const char *const blocks[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	int64_t eighths = (int64_t)(percent * table->bar_width * 8 / (100 * DECIMAL_ONE));

	for (size_t cell = 0; cell < table->bar_width; cell++, eighths -= 8) {
		int64_t filled = MAX(MIN(eighths, 8), 0);

		buf_add_text(out, table->has_blocks ? blocks[filled] : filled >= 4 ? "#" : " ");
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
	const struct column *column = row->results->columns.at;
	bool is_seconds;

	if (!measured->rows)
		return;
	while (column->id != id)
		column++;
	is_seconds = column->type == TYPE_SECONDS || column->type == TYPE_TIME;
	if (kind == MEASURE_AVG)
		put_rounded(out, measured->value / measured->rows,
			    column->type == TYPE_COUNT || column->type == TYPE_BYTES ? 2 : 6);
	else if (is_seconds)
		put_decimal(out, measured->value, 6);
	else
		put_decimal_exact(out, measured->value);
}

static struct str key_field(struct str key, int index)
{
	while (index--)
		str_cut(&key, '\t');
	return str_cut(&key, '\t');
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
	case BAR:
		put_bar(out, result_percent(result), row->table);
		break;
	default:
		if (column >= FIRST_KEY)
			buf_add(out, key_field(result->key, column - FIRST_KEY));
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

void results_write(const struct results *results, struct summary *summary,
		   const struct results_table *table)
{
	struct row row = { .results = results, .table = table };

	if (results->before)
		summary_compare(summary, results->before, results->min_percent, write_result, &row);
	else
		summary_list(summary, results->min_percent, write_result, &row);
}

static bool check_growth(const struct result *result, void *limit)
{
	struct buf text = { 0 };

	if (result_change(result) <= *(decimal *)limit)
		return true;
	put_decimal(&text, result->before_percent, 2);
	buf_add_text(&text, "% grew to ");
	put_decimal(&text, result_percent(result), 2);
	buf_add_text(&text, "%, by more than ");
	put_decimal_exact(&text, *(decimal *)limit);
	buf_add_char(&text, ':');
	for (struct str key = result->key; key.len;) {
		buf_add_char(&text, ' ');
		buf_add(&text, str_cut(&key, '\t'));
	}
	diag_error("%s", buf_text(&text));
	buf_free(&text);
	return true;
}

void results_check_growth(const struct results *results, struct summary *summary, decimal limit)
{
	summary_compare(summary, results->before, 0, check_growth, &limit);
}

void results_free(struct results *results)
{
	vec_free(&results->columns);
	dict_clear(&results->names, NULL);
}
