#include <locale.h>
#include <sys/param.h>
#include <wchar.h>

#include <pi/base/escape.h>
#include <pi/base/short-names.h>
#include <pi/table/writer.h>

#include "formats.h"

enum { GAP = 2, NARROWEST_TEXT = 6, SUBJECT_SHARES = 4 };
/* Default columns are hidden before a text gets narrower than this. */
enum { READABLE_TEXT = 10, READABLE_NAME = 19 };

/*
 * The default columns that a narrow screen can do without, the least missed first. Each is hidden
 * only beside its companion, which tells what kind of table it is or says much the same.
 */
static const struct spare {
	enum column_id column, companion;
} spares[] = {
	{ COL_STACK_LOC, COL_STACK },
	{ COL_LOC, COL_STACK },
	{ COL_LOC, COL_SYM },
	{ COL_DATA, COL_DATA_SYM },
	{ COL_WAITS_ON, COL_DATA_SYM },
	{ COL_SYM, COL_STACK },
	{ COL_DEPTH, COL_PPID },
	{ COL_THREADS, COL_PPID },
	{ COL_HOST, COL_ACTION },
	{ COL_UID, COL_ACTION },
	{ COL_STARTED, COL_PPID },
	{ COL_PPID, COL_ARGS },
	{ COL_SWITCH_RATE, COL_CPU_PERCENT },
	{ COL_FAULT_RATE, COL_CPU_PERCENT },
	{ COL_RSS_DELTA, COL_CPU_PERCENT },
	{ COL_END, COL_SIZE },
	{ COL_OFFSET, COL_SIZE },
	{ COL_SOURCE, COL_OP },
	{ COL_WIDTH, COL_OP },
	{ COL_PERIOD, COL_OP },
	{ COL_TID, COL_OP },
	{ COL_TID, COL_EVENT },
	{ COL_TIME, COL_ADDR },
	{ COL_COMM, COL_ADDR },
	{ COL_DATA, COL_REGION },
	{ COL_LATENCY, COL_LEVEL },
	{ COL_REGION, COL_DATA_SYM },
	{ COL_ADDR, COL_DATA_SYM },
	{ COL_COMM, COL_ACTION },
	{ COL_ELAPSED, COL_ACTION },
	{ COL_TIME, COL_STACK },
	{ COL_STATE, COL_SYSCALL },
	{ COL_COMM, COL_STACK },
	{ COL_WRITE_RATE, COL_TID },
	{ COL_READ_RATE, COL_TID },
	{ COL_USER, COL_TID },
	{ COL_TIME, COL_WAIT_PERCENT },
};

/* The screen cells of a character that is not ASCII. Fields are UTF-8 in any locale. */
static size_t wide_width(struct str character)
{
	static locale_t utf8;
	locale_t previous;
	wchar_t code = 0;
	int width;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	previous = uselocale(utf8);
	mbrtowc(&code, character.ptr, character.len, &(mbstate_t){ 0 });
	width = code ? wcwidth(code) : 1;
	uselocale(previous);
	return width < 0 ? 1 : width;
}

/* Shortens @text to fit in @limit cells, and returns how many it then takes. */
static size_t clip(struct str *text, size_t limit)
{
	size_t used = 0, width = 0;

	while (used < text->len) {
		size_t len = MAX(utf8_length(str_skip(*text, used)), 1);
		size_t cells = len == 1 ? 1 : wide_width((struct str){ text->ptr + used, len });

		if (width + cells > limit)
			break;
		width += cells;
		used += len;
	}
	text->len = used;
	return width;
}

void put_cut_lines(struct buf *out, struct str lines, size_t width)
{
	while (lines.len) {
		struct str line = str_cut(&lines, '\n'), shown = line;
		bool is_cut;

		clip(&shown, width);
		is_cut = width && shown.len < line.len;
		if (is_cut)
			clip(&shown, width - 1);
		buf_add(out, shown);
		buf_add_text(out, is_cut ? "+\n" : "\n");
	}
}

void grid_add_header(struct grid *grid, const struct columns *columns)
{
	vec_foreach(column, columns) {
		buf_add_text(&grid->cells, column->name);
		buf_add_char(&grid->cells, '\t');
	}
}

static bool names_a_mapping(const struct columns *columns, const struct column *column,
			    struct str field)
{
	return str_starts(field, "/") &&
	       (!strcmp(column->name, "region") ||
		(!strcmp(column->name, "path") && columns_find_id(columns, COL_PERMS) >= 0));
}

void grid_add_row(struct grid *grid, const struct columns *columns, struct str row)
{
	vec_foreach(column, columns) {
		struct str field = str_cut(&row, '\t');
		size_t start = grid->cells.len;

		if (names_a_mapping(columns, column, field))
			field = region_for_people(field);
		put_for_people(&grid->cells, column->type, field);
		if (grid->shortens && column_has_names(column_lookup(str_from(column->name))))
			shorten_names(&grid->cells, start);
		buf_add_char(&grid->cells, '\t');
	}
}

/* What a row is about, and so the last to give up its room. */
static bool is_subject(const struct column *column)
{
	return !strcmp(column->name, "args") || !strcmp(column->name, "stack");
}

static size_t usual_width(const struct grid *grid, const struct column *column)
{
	/* Were it to grow later, it would narrow the others and spoil their line. */
	if (is_subject(column))
		return grid->screen_width;
	switch (column_lookup(str_from(column->name))) {
	case COL_COMM:
	case COL_EVENT:
		return 16;
	case COL_VALUE:
		return 12;
	case COL_UID:
		return 4;
	default:
		break;
	}
	switch (column->type) {
	case TYPE_TIME:
		return 12;
	case TYPE_ADDRESS:
		return 14;
	case TYPE_LOCATION:
		return 20;
	case TYPE_TEXT:
		return 0;
	default:
		return 7;
	}
}

static void measure(struct grid *grid, const struct columns *columns)
{
	struct str cells = buf_str(&grid->cells);

	while (grid->widths.len < columns->len)
		vec_push(&grid->widths,
			 grid->is_stream ? usual_width(grid, &columns->at[grid->widths.len]) : 0);
	for (size_t i = 0; cells.len; i = (i + 1) % columns->len) {
		struct str cell = str_cut(&cells, '\t');
		size_t width = clip(&cell, SIZE_MAX);

		grid->widths.at[i] = MAX(grid->widths.at[i], width);
	}
}

static size_t readable_width(const struct grid *grid, const struct column *column, size_t width)
{
	enum column_id id = column_lookup(str_from(column->name));
	bool is_name = is_subject(column) || id == COL_NAME || id == COL_PATH || id == COL_SYM;
	size_t enough = MAX(is_name ? READABLE_NAME : READABLE_TEXT, strlen(column->name));

	if (type_is_numeric(column->type))
		return width;
	/* A stream has only its header to show as yet. */
	return grid->is_stream && is_name ? enough : MIN(width, enough);
}

static bool is_readable(const struct grid *grid, const struct columns *columns)
{
	size_t total = 0;

	for (size_t i = 0; i < columns->len; i++)
		if (grid->needs.at[i] != NEED_HIDDEN)
			total += readable_width(grid, &columns->at[i], grid->widths.at[i]) + GAP;
	return total <= grid->screen_width + GAP;
}

/* A summary's columns are what its user grouped by, so none of them is spare. */
static void hide_spares(struct grid *grid, const struct columns *columns)
{
	if (columns_find_id(columns, COL_PERCENT) >= 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(spares) && !is_readable(grid, columns); i++) {
		int at = columns_find_id(columns, spares[i].column);

		if (at >= 0 && grid->needs.at[at] == NEED_DEFAULT &&
		    columns_find_id(columns, spares[i].companion) >= 0)
			grid->needs.at[at] = NEED_HIDDEN;
	}
}

/* How readily the column gives up a cell: 0 if it cannot. Numbers are never cut. */
static size_t slack(const struct column *column, size_t width)
{
	if (type_is_numeric(column->type) || width <= MAX(strlen(column->name), NARROWEST_TEXT))
		return 0;
	if (is_subject(column))
		return width > READABLE_NAME ? width : 1;
	return width > READABLE_TEXT ? width * SUBJECT_SHARES : width;
}

/* Narrows the widest texts until a line fits the screen. */
static void fit(struct grid *grid, const struct columns *columns)
{
	size_t *widths = grid->widths.at, total = 0;

	for (size_t i = 0; i < columns->len; i++) {
		if (!type_is_numeric(columns->at[i].type))
			widths[i] = MIN(widths[i], grid->screen_width);
		if (grid->needs.at[i] == NEED_HIDDEN)
			widths[i] = 0;
		else
			total += widths[i] + GAP;
	}
	for (; total > grid->screen_width + GAP; total--) {
		size_t loosest = 0;

		for (size_t i = 1; i < columns->len; i++)
			if (slack(&columns->at[i], widths[i]) >
			    slack(&columns->at[loosest], widths[loosest]))
				loosest = i;
		if (!slack(&columns->at[loosest], widths[loosest]))
			break;
		widths[loosest]--;
	}
}

/* A stack loses its outer frames, which say least. */
static struct str last_that_fits(struct str text, size_t width)
{
	struct str whole = text, head = text;
	size_t excess = clip(&whole, SIZE_MAX) - width;

	if (clip(&head, excess) < excess) {
		head = text;
		clip(&head, excess + 1);
	}
	return str_skip(text, head.len);
}

/* Takes from @cell the words that fit, or if not even one does, the characters. */
static struct str take_words(struct str *cell, size_t width)
{
	struct str line = *cell;
	const char *space;

	clip(&line, width);
	space = line.len < cell->len ? memrchr(line.ptr, ' ', line.len + 1) : NULL;
	if (space)
		line = str_between(line.ptr, space);
	*cell = str_trim(str_skip(*cell, line.len));
	return line;
}

static void draw_cell(struct buf *out, const struct column *column, struct str cell, size_t width,
		      bool is_last)
{
	bool to_right = type_is_numeric(column->type), keeps_end = column->type == TYPE_STACK;
	struct str shown = cell;
	size_t used = clip(&shown, width);
	bool is_cut = shown.len < cell.len;

	if (is_cut && keeps_end)
		shown = last_that_fits(cell, width - 1);
	if (is_cut)
		used = clip(&shown, width - 1) + 1;
	buf_fill(out, ' ', to_right ? width - used : 0);
	buf_fill(out, '+', is_cut && keeps_end);
	buf_add(out, shown);
	buf_fill(out, '+', is_cut && !keeps_end);
	if (is_last)
		buf_add_char(out, '\n');
	else
		buf_fill(out, ' ', (to_right ? 0 : width - used) + GAP);
}

/* Draws the next line of @row, which is all of it unless it wraps. Returns whether more is left. */
static bool draw_line(struct buf *out, const struct grid *grid, const struct columns *columns,
		      struct str *row)
{
	size_t count = columns->len;
	bool has_more = false;

	while (grid->needs.at[count - 1] == NEED_HIDDEN)
		count--;
	for (size_t i = 0; i < count; i++) {
		size_t width = grid->widths.at[i];

		if (grid->needs.at[i] == NEED_HIDDEN)
			continue;
		draw_cell(out, &columns->at[i], grid->wraps ? take_words(&row[i], width) : row[i],
			  width, i + 1 == count);
		has_more |= grid->wraps && row[i].len;
	}
	return has_more;
}

void grid_draw(struct grid *grid, const struct columns *columns, struct buf *out)
{
	struct str cells = buf_str(&grid->cells), *row;
	bool is_first = !grid->widths.len;

	if (!cells.len || !columns->len)
		return;
	measure(grid, columns);
	if (grid->screen_width && is_first)
		hide_spares(grid, columns);
	if (grid->screen_width)
		fit(grid, columns);
	row = mem_zarray(columns->len, sizeof(*row));
	while (cells.len) {
		for (size_t i = 0; i < columns->len; i++)
			row[i] = str_cut(&cells, '\t');
		while (draw_line(out, grid, columns, row))
			;
	}
	free(row);
	grid->cells.len = 0;
}

void grid_free(struct grid *grid)
{
	buf_free(&grid->cells);
	vec_free(&grid->widths);
	vec_free(&grid->needs);
}
