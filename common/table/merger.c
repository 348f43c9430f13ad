#include <sys/utsname.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/table/merger.h>
#include <pi/table/where.h>

static void add_name(struct merger *merger, struct str name)
{
	if (!name.len)
		return;
	vec_push(&merger->named, dict_intern(&merger->names, name));
	merger->goes_by_name |= !is_digit(name.ptr[0]);
}

static void add_names(struct merger *merger, const struct words *lists)
{
	vec_foreach(list, lists) {
		for (struct str rest = str_from(*list); rest.len;) {
			struct str name = str_cut(&rest, ',');

			if (!str_strip_prefix(&name, "+"))
				str_strip_prefix(&name, "-");
			add_name(merger, str_trim(name));
		}
	}
}

void merger_init(struct merger *merger, struct writer *writer, const struct row_options *options)
{
	struct utsname system;

	merger->writer = writer;
	add_names(merger, &options->select);
	merger->selected_count = merger->named.len;
	add_names(merger, &options->sort);
	vec_foreach(test, &options->where)
		add_name(merger, where_column(*test));
	vec_push(&merger->named, NULL);
	if (!uname(&system))
		put_name(&merger->host, system.nodename);
}

struct reader_options merger_reader_options(const struct merger *merger)
{
	return (struct reader_options){
		.names = merger->named.at,
		.patience = merger->goes_by_name ? AWAIT_HEADER : AWAIT_HEADER_BRIEFLY,
		.takes_texts = !merger->goes_by_name,
		.goes_by_number = merger->named.at[0] && !merger->goes_by_name,
	};
}

/* Returns the merger's column of that name, which is added if it is new. */
static struct column *enter(struct merger *merger, struct str name, enum column_type type)
{
	int at = columns_find(&merger->columns, name);

	if (at >= 0)
		return &merger->columns.at[at];
	vec_push(&merger->columns,
		 (struct column){ .name = dict_intern(&merger->names, name),
				  .type = type == TYPE_MIXED ? column_type_of_measure(name) : type,
				  .id = COL_DYNAMIC + (int)merger->columns.len });
	vec_push(&merger->at, -1);
	return &merger->columns.at[merger->columns.len - 1];
}

static void complain(const struct merger *merger, struct str name)
{
	struct columns seen = { 0 };

	vec_foreach(column, &merger->columns)
		if (column->shown)
			vec_push(&seen, *column);
	if (merger->goes_by_name && seen.len && is_digit(seen.at->name[0]))
		diag_error("the input has no column '%.*s': without a header, columns go by number",
			   STR_ARG(name));
	else
		columns_complain(&seen, "the input", name);
	vec_free(&seen);
}

/*
 * The options may name a column that only a later table has. But a name in -o that no applet makes
 * is a slip, and rows with dashes for it would bury the message.
 */
static bool enter_named(struct merger *merger)
{
	for (size_t i = 0; merger->named.at[i]; i++) {
		struct str name = str_from(merger->named.at[i]);
		enum column_id id = column_lookup(name);
		struct column known = column_by_id(id);
		const struct column *ours;

		if (i < merger->selected_count && !id &&
		    column_type_of_measure(name) == TYPE_MIXED &&
		    columns_find(&merger->columns, name) < 0) {
			complain(merger, name);
			return false;
		}
		ours = enter(merger, id ? str_from(known.name) : name,
			     id ? known.type : TYPE_MIXED);
		/* ps has names of users below UID. */
		if (i >= merger->selected_count && type_is_numeric(ours->type) && id != COL_UID)
			vec_push(&merger->compared, ours->id - COL_DYNAMIC);
	}
	return true;
}

bool merger_begin_table(struct merger *merger, const struct input *input)
{
	bool is_first = !merger->columns.len;

	merger->input = input;
	vec_foreach(at, &merger->at)
		*at = -1;
	for (int at = 0; at < (int)input->columns.len; at++) {
		const struct column *theirs = &input->columns.at[at];
		struct column *ours = enter(merger, str_from(theirs->name), theirs->type);

		if (merger->at.at[ours - merger->columns.at] < 0)
			merger->at.at[ours - merger->columns.at] = at;
		if (!is_first && !ours->shown)
			writer_add_column(merger->writer, *ours, input->has_header);
		ours->shown = true;
	}
	return !is_first || (enter_named(merger) &&
			     writer_begin(merger->writer, &merger->columns, input->has_header));
}

/* Rows that do not say which machine they are from get ours if asked, as in every applet. */
static bool stands_for_host(const struct column *column)
{
	return !column->shown && !strcmp(column->name, column_by_id(COL_MACHINE).name);
}

static bool field(struct buf *out, int column, void *context)
{
	const struct merger *merger = context;
	int at = merger->at.at[column - COL_DYNAMIC];

	if (at >= 0 && type_is_numeric(merger->input->columns.at[at].type))
		buf_add(out, str_trim(merger->input->fields[at]));
	else if (at >= 0)
		buf_add(out, merger->input->fields[at]);
	else if (stands_for_host(&merger->columns.at[column - COL_DYNAMIC]))
		buf_add(out, buf_str(&merger->host));
	return true;
}

/* A quantity such as 1,024 would pass no test, which reads as good news. So it is a bad line. */
static bool has_good_numbers(const struct merger *merger)
{
	vec_foreach(column, &merger->compared) {
		int at = merger->at.at[*column];
		struct str text = at < 0 ? STR("") : str_trim(merger->input->fields[at]);

		if (value_parse(merger->columns.at[*column].type, text).kind == VALUE_TEXT &&
		    merger->input->columns.at[at].type != TYPE_MIXED && !str_is(text, TOTAL_MARK)) {
			input_complain(merger->input, at, "a number");
			return false;
		}
	}
	return true;
}

void merger_add_row(struct merger *merger)
{
	if (has_good_numbers(merger))
		writer_row(merger->writer, field, merger);
}

bool merger_check_names(const struct merger *merger)
{
	vec_foreach(column, &merger->columns) {
		if (!column->shown && !stands_for_host(column)) {
			complain(merger, str_from(column->name));
			return false;
		}
	}
	return true;
}

void merger_free(struct merger *merger)
{
	vec_free(&merger->named);
	vec_free(&merger->columns);
	vec_free(&merger->at);
	vec_free(&merger->compared);
	dict_clear(&merger->names, NULL);
	buf_free(&merger->host);
}
