/* Help, made from the same tables that drive the parser and the writer. */
#include <unistd.h>

#include <pi/rows/join.h>

#include "internal.h"

enum { HELP_COLUMN = 26, HELP_WIDTH = 80 };

static void put_flag(struct buf *out, const struct flag *flag)
{
	size_t start = out->len;

	if (flag->letter)
		buf_printf(out, "  -%c, --%s", flag->letter, flag->name);
	else
		buf_printf(out, "      --%s", flag->name);
	if (flag->argument)
		buf_printf(out, " %s", flag->argument);
	buf_fill(out, ' ', out->len - start < HELP_COLUMN ? HELP_COLUMN - (out->len - start) : 1);
	buf_printf(out, "%s\n", flag->help);
}

static void put_column_names(struct buf *out, const char *title, const struct columns *columns,
			     bool shown, bool is_joined)
{
	size_t width = HELP_WIDTH;

	vec_foreach(column, columns) {
		if (column->shown != shown || column->is_joined != is_joined)
			continue;
		buf_add_text(out, title);
		title = "";
		if (width + 1 + strlen(column->name) >= HELP_WIDTH) {
			buf_add_text(out, "\n ");
			width = 1;
		}
		buf_printf(out, " %s", column->name);
		width += 1 + strlen(column->name);
	}
	buf_fill(out, '\n', !*title);
}

struct columns help_offered_columns(const struct applet *applet)
{
	struct columns columns = { 0 };

	applet->columns(&columns);
	if ((applet->input >= INPUT_TARGETS || applet->has_live_pid) &&
	    columns_find_id(&columns, COL_PID) >= 0)
		join_columns(&columns);
	vec_push(&columns, column_by_id(COL_MACHINE));
	return columns;
}

static void put_columns(struct buf *out, const struct applet *applet)
{
	struct columns columns = help_offered_columns(applet);

	put_column_names(out,
			 applet->input == INPUT_ROWS ? "\nColumns that it adds:" : "\nColumns:",
			 &columns, true, false);
	put_column_names(out, "With -o:", &columns, false, false);
	put_column_names(out, "With -o, as in pi-ps:", &columns, false, true);
	vec_free(&columns);
}

void help_put_all(struct buf *out, const struct applet *applet, const struct flag_group *groups)
{
	buf_printf(out, "usage: pi-%s [FLAG...] %s\n", applet->name, applet->synopsis);
	buf_printf(out, "pi-%s: %s\n", applet->name, applet->summary);
	for (; groups->title; groups++) {
		if (!groups->flags)
			continue;
		buf_printf(out, "\n%s:\n", groups->title);
		for (const struct flag *flag = groups->flags; flag->name; flag++)
			put_flag(out, flag);
	}
	if (applet->columns)
		put_columns(out, applet);
	buf_printf(out, "\nExamples:\n%s\nSee pi-%s(1) and procinspect(7).\n", applet->examples,
		   applet->name);
}

static bool column_field(struct buf *out, int column_id, void *row)
{
	const struct column *column = row;
	const char *const fields[] = { column->name, column_type_name(column->type),
				       column->shown ? "1" : "0", column->help };

	buf_add_text(out, fields[column_id - COL_DYNAMIC]);
	return true;
}

void help_list_columns(const struct applet *applet, const struct row_options *rows)
{
	struct column about[] = {
		{ .name = "column", .type = TYPE_TEXT, .id = COL_DYNAMIC, .shown = true },
		{ .name = "type", .type = TYPE_TEXT, .id = COL_DYNAMIC + 1, .shown = true },
		{ .name = "default", .type = TYPE_BOOL, .id = COL_DYNAMIC + 2, .shown = true },
		{ .name = "meaning", .type = TYPE_TEXT, .id = COL_DYNAMIC + 3, .shown = true },
	};
	struct row_options options = { .limit = UINT64_MAX,
				       .format = rows->format,
				       .no_header = rows->no_header };
	struct writer *writer = writer_new(STDOUT_FILENO, false, &options);
	struct columns columns = help_offered_columns(applet);

	writer_begin(writer, &(struct columns){ .at = about, .len = ARRAY_SIZE(about) }, true);
	vec_foreach(column, &columns)
		writer_row(writer, column_field, column);
	writer_finish(writer);
	writer_free(writer);
	vec_free(&columns);
}
