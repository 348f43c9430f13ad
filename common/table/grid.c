#include <locale.h>
#include <sys/param.h>
#include <wchar.h>

#include <pi/escape.h>

#include "formats.h"

enum { GAP = 2, NARROWEST_TEXT = 6, NARROWEST_SUBJECT = 20, SUBJECT_SHARES = 4 };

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

void grid_add_header(struct grid *grid, const struct columns *columns)
{
	vec_foreach(column, columns) {
		buf_add_text(&grid->cells, column->name);
		buf_add_char(&grid->cells, '\t');
	}
}

void grid_add_row(struct grid *grid, const struct columns *columns, struct str row)
{
	vec_foreach(column, columns) {
		put_for_people(&grid->cells, column->type, str_cut(&row, '\t'));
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

/* How readily the column gives up a cell: 0 if it cannot. Numbers are never cut. */
static size_t slack(const struct column *column, size_t width)
{
	if (type_is_numeric(column->type) || width <= MAX(strlen(column->name), NARROWEST_TEXT))
		return 0;
	if (is_subject(column))
		return width > NARROWEST_SUBJECT ? width : 0;
	return width * SUBJECT_SHARES;
}

/* Narrows the widest texts until a line fits the screen. */
static void fit(struct grid *grid, const struct columns *columns)
{
	size_t *widths = grid->widths.at, total = GAP * (columns->len - 1);

	for (size_t i = 0; i < columns->len; i++) {
		if (!type_is_numeric(columns->at[i].type))
			widths[i] = MIN(widths[i], grid->screen_width);
		total += widths[i];
	}
	for (; total > grid->screen_width; total--) {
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
	bool has_more = false;

	for (size_t i = 0; i < columns->len; i++) {
		size_t width = grid->widths.at[i];

		draw_cell(out, &columns->at[i], grid->wraps ? take_words(&row[i], width) : row[i],
			  width, i + 1 == columns->len);
		has_more |= grid->wraps && row[i].len;
	}
	return has_more;
}

void grid_draw(struct grid *grid, const struct columns *columns, struct buf *out)
{
	struct str cells = buf_str(&grid->cells), *row;

	if (!cells.len)
		return;
	measure(grid, columns);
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
}
