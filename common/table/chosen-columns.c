/* Which columns a writer's table has, and which of them -o, -s and -w ask for. */
#include "writing.h"

void writer_forget_table(struct writer *writer)
{
	vec_free(&writer->shown);
	dict_clear(&writer->names, NULL);
	vec_free(&writer->asked_for);
	where_free(&writer->where);
	sorter_free(&writer->sorter);
	grid_free(&writer->grid);
	writer->owes_header = writer->has_grown = false;
}

static const struct column *ask_for(struct writer *writer, const struct columns *offered,
				    const char *flag, struct str name)
{
	int index = columns_find(offered, str_trim(name));

	if (index < 0 || !offered->at) {
		columns_complain(offered, flag, name);
		return NULL;
	}
	vec_push(&writer->asked_for, offered->at[index].id);
	return &offered->at[index];
}

/* The first -o replaces the defaults unless it starts with "+". Any later one adds. */
static bool shows_defaults(const struct writer *writer)
{
	return !writer->options->select.len || writer->options->select.at[0][0] == '+';
}

static bool choose_columns(struct writer *writer, const struct columns *offered)
{
	const struct words *select = &writer->options->select;

	if (shows_defaults(writer))
		vec_foreach(column, offered)
			if (column->shown)
				vec_push(&writer->shown, *column);
	vec_foreach(list, select) {
		struct str names = str_from(*list);

		do {
			struct str name = str_cut(&names, ',');
			const struct column *column;

			str_strip_prefix(&name, "+");
			column = ask_for(writer, offered, "-o", name);
			if (!column)
				return false;
			if (columns_find(&writer->shown, str_from(column->name)) < 0)
				vec_push(&writer->shown, *column);
		} while (names.len);
	}
	return true;
}

static bool choose_order(struct writer *writer, const struct columns *offered)
{
	vec_foreach(list, &writer->options->sort) {
		struct str names = str_from(*list);

		do {
			struct str name = str_cut(&names, ',');
			bool descending =
				!str_strip_prefix(&name, "+") && str_strip_prefix(&name, "-");
			const struct column *column = ask_for(writer, offered, "-s", name);

			if (!column)
				return false;
			vec_push(&writer->sorter.keys, (struct sort_key){ *column, descending });
		} while (names.len);
	}
	return true;
}

static int id_of(const struct columns *columns, enum column_id id)
{
	vec_foreach(column, columns)
		if (!strcmp(column->name, column_by_id(id).name))
			return column->id;
	return COL_NONE;
}

/* A table draws a tree where depth is shown, or would be but for -o. */
static void find_special_columns(struct writer *writer, const struct columns *offered)
{
	static const enum column_id labels[] = { COL_SYM, COL_ARGS, COL_COMM };
	bool is_tree = id_of(&writer->shown, COL_DEPTH);

	memset(writer->is_joined, 0, sizeof(writer->is_joined));
	vec_foreach(column, offered)
		if (column->is_joined)
			writer->is_joined[column->id] = true;
	writer->redacted = writer->options->redacts ? id_of(offered, COL_ARGS) : COL_NONE;
	writer->depth = id_of(offered, COL_DEPTH);
	vec_foreach(column, offered)
		is_tree |= column->id == writer->depth && column->shown;
	writer->indented = COL_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(labels) && !writer->indented; i++)
		writer->indented = id_of(&writer->shown, labels[i]);
	if (!is_tree || writer->format != FORMAT_TABLE || writer->sorter.keys.len)
		writer->indented = COL_NONE;
}

bool writer_begin(struct writer *writer, const struct columns *columns, bool with_header)
{
	struct columns offered = { 0 };
	bool fits;

	if (writer->shown.len)
		writer_finish(writer);
	writer_forget_table(writer);
	vec_foreach(column, columns)
		vec_push(&offered, *column);
	if (columns_find_id(&offered, COL_MACHINE) < 0)
		vec_push(&offered, column_by_id(COL_MACHINE));
	fits = choose_columns(writer, &offered) && choose_order(writer, &offered);
	vec_foreach(expression, &writer->options->where)
		fits = fits && where_add(&writer->where, *expression, &offered);
	find_special_columns(writer, &offered);
	vec_free(&offered);
	if (!fits) {
		writer_forget_table(writer);
		return false;
	}
	/* The names may belong to a reader, which moves on before sorted rows are written. */
	vec_foreach(column, &writer->shown) {
		column->name = dict_intern(&writer->names, str_from(column->name));
		/* The depth of a tree is plain to see where the tree is drawn. */
		vec_push(&writer->grid.needs,
			 writer_was_asked_for(writer, column->id) ||
					 (column->id == writer->depth && !writer->indented)
				 ? NEED_ASKED_FOR
				 : NEED_DEFAULT);
	}
	writer->owes_header = with_header && !writer->options->no_header;
	return true;
}

void writer_join(struct writer *writer, joined_field_fn *field, void *context)
{
	writer->joined_field = field;
	writer->join = context;
}

const struct columns *writer_shown(const struct writer *writer)
{
	return &writer->shown;
}

void writer_add_column(struct writer *writer, struct column column, bool with_header)
{
	if (!shows_defaults(writer) || columns_find(&writer->shown, str_from(column.name)) >= 0)
		return;
	grid_draw(&writer->grid, &writer->shown, &writer->out);
	column.name = dict_intern(&writer->names, str_from(column.name));
	vec_push(&writer->shown, column);
	if (writer->options->redacts && !writer->redacted)
		writer->redacted = id_of(&writer->shown, COL_ARGS);
	writer->owes_header |= with_header && !writer->options->no_header;
	writer->has_grown = true;
}

void writer_show_as(struct writer *writer, int column_id, enum column_type type)
{
	vec_foreach(column, &writer->shown)
		if (column->id == column_id && writer->format == FORMAT_TABLE)
			column->type = type;
}

bool writer_was_asked_for(const struct writer *writer, int column_id)
{
	vec_foreach(id, &writer->asked_for)
		if (*id == column_id)
			return true;
	return where_uses(&writer->where, column_id);
}

bool writer_needs(const struct writer *writer, int column_id)
{
	vec_foreach(column, &writer->shown)
		if (column->id == column_id)
			return true;
	return writer_was_asked_for(writer, column_id);
}

bool writer_admits(struct writer *writer, int column_id, struct str field)
{
	return where_admits(&writer->where, column_id, field);
}
