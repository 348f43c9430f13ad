/*
 * Prometheus's text format: a gauge for each column of quantities, labelled by the other columns.
 */
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/report/document-kind.h>

#include "metrics.h"

/* A column of any of the tables. */
struct source {
	struct column column;
	enum column_role role;
	enum combination combination;
	const char *name; /* as a label or a metric, once its role is decided */
	int at;		  /* in the current table, or -1 */
	bool is_chosen;	  /* by --by */
};

struct reading {
	enum { READING_UNKNOWN, READING_KNOWN, READING_AMBIGUOUS } state;
	decimal value;
};

struct readings {
	struct reading *at; /* by the number of the source */
	size_t len, cap;
};

/* What the rows with one set of labels have. */
struct series {
	int64_t time;
	struct readings readings;
};

struct prometheus {
	struct document document;
	struct dict sources; /* by the column's name; the first is the count */
	struct dict names;   /* of the labels and metrics */
	struct dict series;  /* by the text of the labels */
	int time_at;	     /* -1 unless each row replaces those of earlier times */
	struct weigher weigher;
	struct readings row;
	struct buf labels, text;
};

static struct source *source_at(const struct prometheus *export, size_t number)
{
	return (struct source *)export->sources.entries.at[number]->value;
}

/* With --by, only the columns that it has chosen are labels. */
static void give_role(struct prometheus *export, struct source *source, enum column_role role)
{
	const char *prefix = export->document.options->prefix;
	size_t known = export->names.entries.len;

	source->role = role == ROLE_LABEL && export->document.options->by.len && !source->is_chosen
			       ? ROLE_NONE
			       : role;
	if (source->role != ROLE_LABEL && source->role != ROLE_METRIC)
		return;
	export->text.len = 0;
	if (role == ROLE_LABEL)
		put_label_name(&export->text, &source->column);
	else
		put_metric_name(&export->text, prefix ? prefix : "procinspect", &source->column);
	source->name = dict_intern(&export->names, buf_str(&export->text));
	if (export->names.entries.len > known)
		return;
	diag_error("the column '%s' is left out, since another is also called %s",
		   source->column.name, source->name);
	source->role = ROLE_NONE;
}

static struct source *enter_source(struct prometheus *export, struct column column, bool is_key,
				   bool is_chosen)
{
	struct dict_entry *entry =
		dict_enter(&export->sources, str_from(column.name), sizeof(struct source));
	struct source *source = (struct source *)entry->value;
	enum column_role role = role_of_column(&column);

	if (source->column.name)
		return source;
	column.name = entry->key.ptr;
	*source = (struct source){ .column = column,
				   .combination = combination_of_column(&column),
				   .at = -1,
				   .is_chosen = is_chosen };
	give_role(export, source, is_chosen || (is_key && role != ROLE_NONE) ? ROLE_LABEL : role);
	return source;
}

/*
 * Rows of things that happen add up over time. Any others are snapshots, of which the last holds.
 */
static int find_snapshot_time(const struct input *input)
{
	static const enum column_id of_events[] = { COL_ACTION, COL_PERIOD, COL_CALLS };
	int at = find_column(input, COL_TIME);

	for (size_t i = 0; i < ARRAY_SIZE(of_events); i++)
		if (find_column(input, of_events[i]) >= 0 && !input_may_have_total(input))
			return -1;
	return at >= 0 && input->columns.at[at].type == TYPE_TIME ? at : -1;
}

/*
 * In pi-top's tables the keys come before count and percent, and may be quantities themselves. But
 * -o can put measures there too, so a size or a duration that adds up is taken for one of those.
 */
static bool is_key_of_groups(const struct input *input, int at)
{
	const struct column *column = &input->columns.at[at];
	int count = find_column(input, COL_COUNT);

	if (at >= count || find_column(input, COL_PERCENT) != count + 1 ||
	    column_type_of_measure(str_from(column->name)) != TYPE_MIXED)
		return false;
	return (column->type != TYPE_BYTES && column->type != TYPE_SECONDS) ||
	       combination_of_column(column) != COMBINE_SUM;
}

/* Arguments may hold secrets, and beside a pid they tell no series apart. */
static bool is_needless_label(const struct input *input, int at)
{
	return at == find_column(input, COL_ARGS) && find_column(input, COL_PID) >= 0 &&
	       !is_key_of_groups(input, at);
}

static bool begin_table(struct document *document, const struct input *input)
{
	struct prometheus *export = (struct prometheus *)document;
	struct key_columns chosen = { 0 };
	bool fits = key_columns_find(&chosen, input, &document->options->by, "");

	if (fits && !input->has_header) {
		diag_error(
			"the input has no header, and so no names for metrics; leave out -H, or give --input header");
		fits = false;
	}
	enter_source(export, column_by_id(COL_COUNT), false, false);
	for (size_t i = 0; i < export->sources.entries.len; i++)
		source_at(export, i)->at = -1;
	for (int at = 0; fits && at < (int)input->columns.len; at++) {
		bool is_chosen = false;

		vec_foreach(each, &chosen)
			is_chosen |= *each == at;
		if (is_chosen || !is_needless_label(input, at))
			enter_source(export, input->columns.at[at], is_key_of_groups(input, at),
				     is_chosen)
				->at = at;
	}
	export->time_at = find_snapshot_time(input);
	weigher_begin_table(&export->weigher, input);
	vec_foreach(each, &chosen)
		export->weigher.keeps_times_apart |= *each == export->weigher.time_at;
	vec_free(&chosen);
	return fits;
}

static void add_label(struct prometheus *export, const struct source *source, struct str field)
{
	struct buf *out = &export->labels, *text = &export->text;

	text->len = 0;
	if (!strcmp(source->column.name, column_by_id(COL_ARGS).name))
		put_shown_args(text, &export->document, field);
	else
		put_shown(text, source->column.type == TYPE_ID ? str_trim(field) : field);
	buf_add_char(out, out->len ? ',' : '{');
	buf_add_text(out, source->name);
	buf_add_text(out, "=\"");
	for (size_t i = 0; i < text->len; i++) {
		buf_fill(out, '\\', text->data[i] == '\\' || text->data[i] == '"');
		buf_add_char(out, text->data[i]);
	}
	buf_add_char(out, '"');
}

/* Leaves the current row's labels and values in @export. Reports a bad row, and returns false. */
static bool read_row(struct prometheus *export, const struct input *input)
{
	export->labels.len = export->row.len = 0;
	for (size_t i = 0; i < export->sources.entries.len; i++) {
		struct source *source = source_at(export, i);
		struct str field = known_field(input, source->at), number = str_trim(field);
		struct reading reading = { .value = DECIMAL_ONE };

		if (field.len && source->role == ROLE_UNDECIDED)
			give_role(export, source,
				  parse_decimal(number, &reading.value) ? ROLE_METRIC : ROLE_LABEL);
		if (field.len && source->role == ROLE_LABEL)
			add_label(export, source, field);
		if (source->role == ROLE_METRIC && number.len && !field_is_unknown(number)) {
			if (!parse_decimal(number, &reading.value)) {
				input_complain(input, source->at, "a number");
				return false;
			}
			reading.state = READING_KNOWN;
		} else if (!i && source->at < 0) {
			reading.state = READING_KNOWN; /* a row with no count stands for itself */
		}
		vec_push(&export->row, reading);
	}
	buf_fill(&export->labels, '}', export->labels.len != 0);
	return true;
}

static void combine(struct reading *into, struct reading row, enum combination combination)
{
	if (row.state == READING_UNKNOWN || into->state == READING_AMBIGUOUS)
		return;
	if (into->state == READING_UNKNOWN ||
	    (combination == COMBINE_LEAST && row.value < into->value) ||
	    (combination == COMBINE_GREATEST && row.value > into->value))
		*into = row;
	else if (combination == COMBINE_SUM)
		into->value += row.value;
	else if (combination == COMBINE_IF_EQUAL && row.value != into->value)
		into->state = READING_AMBIGUOUS;
}

static void add_row(struct document *document, const struct input *input)
{
	struct prometheus *export = (struct prometheus *)document;
	struct series *series;
	int64_t time = 0;

	if ((known_field(input, export->time_at).len &&
	     !read_time(input, export->time_at, &time)) ||
	    !read_row(export, input))
		return;
	if (export->time_at < 0)
		weigher_check_snapshot(&export->weigher, input);
	series = (struct series *)dict_enter(&export->series, buf_str(&export->labels),
					     sizeof(*series))
			 ->value;
	if (time < series->time)
		return;
	if (time > series->time)
		series->readings.len = 0;
	series->time = time;
	while (series->readings.len < export->row.len)
		vec_push(&series->readings, (struct reading){ 0 });
	for (size_t i = 0; i < export->row.len; i++)
		combine(&series->readings.at[i], export->row.at[i],
			source_at(export, i)->combination);
}

static void put_heading(struct buf *out, const struct source *source)
{
	enum column_id id = column_lookup(str_from(source->column.name));

	buf_printf(out, "# HELP %s ", source->name);
	if (id) {
		buf_add_text(out, column_by_id(id).help);
	} else {
		buf_add_text(out, "the column ");
		put_label_name(out, &source->column);
	}
	buf_printf(out, "\n# TYPE %s gauge\n", source->name);
}

static void write_metric(struct prometheus *export, size_t number)
{
	const struct source *source = source_at(export, number);
	struct buf *out = &export->document.out;
	size_t written = 0, ambiguous = 0;

	vec_foreach(entry, &export->series.entries) {
		const struct readings *readings = &((struct series *)(*entry)->value)->readings;

		if (number >= readings->len)
			continue;
		ambiguous += readings->at[number].state == READING_AMBIGUOUS;
		if (readings->at[number].state != READING_KNOWN)
			continue;
		if (!written++)
			put_heading(out, source);
		buf_add_text(out, source->name);
		buf_add(out, (*entry)->key);
		buf_add_char(out, ' ');
		put_decimal_exact(out, readings->at[number].value);
		buf_add_char(out, '\n');
		document_spill(&export->document);
	}
	if (ambiguous)
		diag_skip(
			"%s does not add up, and is left out of %zu series whose rows differ in it; pi-top has --avg, --min and --max",
			source->column.name, ambiguous);
}

static void write_prometheus(struct document *document)
{
	struct prometheus *export = (struct prometheus *)document;

	for (size_t i = 0; i < export->sources.entries.len; i++) {
		const struct source *source = source_at(export, i);

		if (source->role == ROLE_LABEL && !source->is_chosen &&
		    column_lookup(str_from(source->column.name)) == COL_PID)
			diag_hint(
				"pid is a label, so each restart begins new series; --by comm gives lasting ones");
		write_metric(export, i);
	}
}

static void release_series(void *series)
{
	vec_free(&((struct series *)series)->readings);
}

static void release(struct document *document)
{
	struct prometheus *export = (struct prometheus *)document;

	dict_clear(&export->series, release_series);
	dict_clear(&export->sources, NULL);
	dict_clear(&export->names, NULL);
	weigher_free(&export->weigher);
	vec_free(&export->row);
	buf_free(&export->labels);
	buf_free(&export->text);
}

const struct document_kind prometheus_export = {
	.name = "prometheus",
	.takes = TAKES_BY | TAKES_PREFIX,
	.key = "count",
	.is_legible = true,
	.size = sizeof(struct prometheus),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_prometheus,
	.release = release,
};
