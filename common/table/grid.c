#include <locale.h>
#include <sys/param.h>
#include <wchar.h>

#include <pi/escape.h>

#include "formats.h"

enum { GAP = 2, NARROWEST_TEXT = 6 };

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

static size_t usual_width(const struct column *column)
{
	switch (column->type) {
	case TYPE_TIME:
		return 12;
	case TYPE_ADDRESS:
		return 14;
	case TYPE_LOCATION:
		return 20;
	case TYPE_TEXT:
		return column->id == COL_COMM ? 15 : 0;
	default:
		return 7;
	}
}

static void measure(struct grid *grid, const struct columns *columns)
{
	struct str cells = buf_str(&grid->cells);

	while (grid->widths.len < columns->len)
		vec_push(&grid->widths,
			 grid->is_stream ? usual_width(&columns->at[grid->widths.len]) : 0);
	for (size_t i = 0; cells.len; i = (i + 1) % columns->len) {
		struct str cell = str_cut(&cells, '\t');
		size_t width = clip(&cell, SIZE_MAX);

		grid->widths.at[i] = MAX(grid->widths.at[i], width);
	}
}

/* Narrows the widest texts until a line fits the screen. Numbers are never cut. */
static void fit(struct grid *grid, const struct columns *columns)
{
	size_t *widths = grid->widths.at, total = GAP * (columns->len - 1);

	for (size_t i = 0; i < columns->len; i++) {
		if (!type_is_numeric(columns->at[i].type))
			widths[i] = MIN(widths[i], grid->screen_width);
		total += widths[i];
	}
	for (; total > grid->screen_width; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; i < columns->len; i++)
			if (!type_is_numeric(columns->at[i].type) &&
			    widths[i] > MAX(strlen(columns->at[i].name), NARROWEST_TEXT) &&
			    (!widest || widths[i] > *widest))
				widest = &widths[i];
		if (!widest)
			break;
		--*widest;
	}
}

static void draw_cell(struct buf *out, struct str cell, size_t width, bool to_right, bool is_last)
{
	struct str shown = cell;
	size_t used = clip(&shown, width);
	bool is_cut = shown.len < cell.len;

	if (is_cut)
		used = clip(&shown, width - 1) + 1;
	buf_fill(out, ' ', to_right ? width - used : 0);
	buf_add(out, shown);
	buf_fill(out, '+', is_cut);
	if (is_last)
		buf_add_char(out, '\n');
	else
		buf_fill(out, ' ', (to_right ? 0 : width - used) + GAP);
}

void grid_draw(struct grid *grid, const struct columns *columns, struct buf *out)
{
	struct str cells = buf_str(&grid->cells);

	if (!cells.len)
		return;
	measure(grid, columns);
	if (grid->screen_width)
		fit(grid, columns);
	for (size_t i = 0; cells.len; i = (i + 1) % columns->len)
		draw_cell(out, str_cut(&cells, '\t'), grid->widths.at[i],
			  type_is_numeric(columns->at[i].type), i + 1 == columns->len);
	grid->cells.len = 0;
}

void grid_free(struct grid *grid)
{
	buf_free(&grid->cells);
	vec_free(&grid->widths);
}
