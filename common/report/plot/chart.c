/* The chart: one column over time, as a line for each process or other key. */
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/source/units.h>

#include "picture.h"
#include "series.h"

enum { LEFT = 72, PANEL_HEIGHT = 320, SMALL_PANEL_HEIGHT = 150, DOTS_MAX = 60 };

/* What has a colour, and a key in the legend. */
struct line {
	struct str label; /* still escaped */
	double score;	  /* the sum of its shares of the panels */
	size_t rank;
};

/* A line within one panel. */
struct curve {
	struct line *line;
	struct series series;
	double size; /* the sum of its values, less their signs */
};

/* pi-stat's events have different units, so each has a panel. Other charts have only one. */
struct panel {
	struct str event;
	struct dict curves;
	double size;
};

struct chart {
	struct document document;
	struct key_columns key;
	int time_at, value_at, event_at;
	struct dict lines, panels;
	struct buf label;
	uint64_t readings;
	int64_t first_time, last_time;
	size_t limit;
	struct axis across;
};

static struct column charted_column(const struct chart *chart)
{
	const char *name = chart->document.options->column;
	enum column_id id = column_lookup(str_from(name));

	return id ? column_by_id(id) : (struct column){ .name = name, .type = TYPE_MIXED };
}

static bool begin_table(struct document *document, const struct input *input)
{
	struct chart *chart = (struct chart *)document;
	struct column column = charted_column(chart);
	/* A cpu is what pi-stat counts by, but only where pi-ps last saw a process. */
	const char *keys = find_column(input, COL_EVENT) >= 0
				   ? "machine comm pid tid cpu"
				   : "machine comm pid tid op name data_sym sym";

	chart->event_at = find_column(input, COL_EVENT);
	if ((chart->time_at = require_column(input, COL_TIME)) < 0 ||
	    (chart->value_at = require_named_column(input, column.name)) < 0)
		return false;
	if (column.type < TYPE_MIXED || column.type == TYPE_ADDRESS) {
		diag_error("cannot chart '%s', which is no number", column.name);
		return false;
	}
	key_columns_find(&chart->key, input, &(struct words){ 0 }, keys);
	for (size_t i = 0, has_key = chart->key.len; i < input->columns.len && !has_key; i++)
		if (input->columns.at[i].type < TYPE_MIXED && (int)i != chart->event_at)
			vec_push(&chart->key, (int)i);
	return !document->options->by.len ||
	       key_columns_find(&chart->key, input, &document->options->by, "");
}

static void add_row(struct document *document, const struct input *input)
{
	struct chart *chart = (struct chart *)document;
	struct str field = known_field(input, chart->value_at);
	struct dict_entry *entry;
	struct panel *panel;
	struct curve *curve;
	decimal value;
	int64_t time;
	double size;

	if (!field.len || !read_time(input, chart->time_at, &time))
		return;
	if (!parse_decimal(str_trim(field), &value)) {
		input_complain(input, chart->value_at, "a number");
		return;
	}
	chart->first_time = chart->readings++ ? MIN(chart->first_time, time) : time;
	chart->last_time = MAX(chart->last_time, time);
	entry = dict_enter(&chart->panels, known_field(input, chart->event_at), sizeof(*panel));
	panel = (struct panel *)entry->value;
	panel->event = entry->key;

	chart->label.len = 0;
	put_key(&chart->label, &chart->key, input);
	curve = (struct curve *)dict_enter(&panel->curves, buf_str(&chart->label), sizeof(*curve))
			->value;
	if (!curve->line) {
		entry = dict_enter(&chart->lines, buf_str(&chart->label), sizeof(struct line));
		curve->line = (struct line *)entry->value;
		curve->line->label = entry->key.len ? entry->key : STR("all");
	}
	series_add(&curve->series, time, real_of(value));
	size = real_of(value < 0 ? -value : value);
	curve->size += size;
	panel->size += size;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = *(struct line *const *)left, *b = *(struct line *const *)right;

	return a->score != b->score ? COMPARE(b->score, a->score) : str_compare(a->label, b->label);
}

/* After the palette's own come paler ones. */
static uint32_t colour_of(const struct line *line)
{
	return blend(palette_colour(line->rank), 0xffffff, line->rank < PALETTE_SIZE ? 0 : 0.55);
}

/* Ranks the lines as it goes. */
static void draw_legend(struct picture *picture, struct chart *chart)
{
	VEC(struct line *) ranked = { 0 };

	vec_foreach(each, &chart->panels.entries) {
		struct panel *panel = (struct panel *)(*each)->value;

		vec_foreach(entry, &panel->curves.entries) {
			struct curve *curve = (struct curve *)(*entry)->value;

			curve->line->score += panel->size > 0 ? curve->size / panel->size : 0;
		}
	}
	vec_foreach(entry, &chart->lines.entries)
		vec_push(&ranked, (struct line *)(*entry)->value);
	vec_sort(&ranked, compare_lines);
	for (size_t rank = 0; rank < ranked.len; rank++) {
		ranked.at[rank]->rank = rank;
		put_shown(fresh_text(picture), ranked.at[rank]->label);
		if (rank < chart->limit)
			picture_key(picture, colour_of(ranked.at[rank]), buf_str(&picture->text));
	}
	picture_end_legend(picture);
	vec_free(&ranked);
}

static double x_of(const struct chart *chart, int64_t time)
{
	return axis_place(&chart->across, (double)(time - chart->first_time) / NS_PER_SECOND);
}

static void put_curve_tip(struct buf *tip, const struct curve *curve, enum quantity quantity)
{
	struct point all = curve->series.at[0];

	for (size_t i = 1; i < curve->series.len; i++)
		point_merge(&all, &curve->series.at[i]);
	put_shown(tip, curve->line->label);
	buf_add_text(tip, "\nleast ");
	put_quantity(tip, all.least, quantity);
	buf_add_text(tip, ", mean ");
	put_quantity(tip, all.sum / (double)all.count, quantity);
	buf_add_text(tip, ", most ");
	put_quantity(tip, all.most, quantity);
}

/*
 * It breaks where readings are missing. Merged readings are drawn from their least to their most.
 */
static void draw_curve(struct picture *picture, const struct chart *chart,
		       const struct curve *curve, const struct axis *up, double longest_step)
{
	const struct series *series = &curve->series;
	struct buf *out = &picture->body, dots = { 0 };
	bool is_joined = false;

	put_curve_tip(fresh_text(picture), curve, up->quantity);
	open_group(picture, colour_of(curve->line), buf_str(&picture->text));
	buf_printf(out, "<path class=\"curve\" stroke=\"#%06x\" d=\"", colour_of(curve->line));
	for (size_t i = 0; i < series->len; i++) {
		const struct point *point = &series->at[i];
		bool goes_on =
			i + 1 < series->len && (double)(point[1].from - point->to) <= longest_step;
		double x = x_of(chart, point->from + (point->to - point->from) / 2);
		double y = axis_place(up, point->sum / (double)point->count);

		buf_printf(out, "%c%.1f %.1f", is_joined ? 'L' : 'M', x, y);
		if (point->least < point->most)
			buf_printf(out, "V%.1fV%.1fV%.1f", axis_place(up, point->least),
				   axis_place(up, point->most), y);
		if (series->len <= DOTS_MAX || (!is_joined && !goes_on))
			buf_printf(&dots, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\"/>", x, y);
		is_joined = goes_on;
	}
	buf_add_text(out, "\"/>");
	buf_add(out, buf_str(&dots));
	close_group(picture);
	buf_free(&dots);
}

static enum quantity quantity_of(const struct column *column, struct str event)
{
	if (column->type == TYPE_BYTES || (column->id == COL_PERIOD && event_is_memory(event)))
		return OF_BYTES;
	if (column->type == TYPE_SECONDS || (column->id == COL_VALUE && event_is_clock(event)))
		return OF_SECONDS;
	return OF_THINGS;
}

static struct str denominator_of(const struct column *column)
{
	return str_ends(str_from(column->name), "_rate") ? STR("/s") : STR("");
}

static void draw_axes(struct picture *picture, const struct chart *chart, const struct panel *panel,
		      const struct axis *up)
{
	struct column column = charted_column(chart);
	struct buf label = { 0 };

	put_shown(&label, panel->event.len ? panel->event : str_from(column.name));
	buf_add_text(&label, " (");
	if (up->quantity != OF_THINGS)
		buf_add_text(&label, axis_unit(up));
	else if (str_ends(str_from(column.name), "percent"))
		buf_add_char(&label, '%');
	else
		buf_add_text(&label, column.type == TYPE_COUNT || column.id == COL_VALUE ||
						     denominator_of(&column).len
					     ? "count"
					     : "number");
	buf_add(&label, denominator_of(&column));
	buf_add_char(&label, ')');
	draw_y_axis(picture, up, chart->across.from, chart->across.to, buf_str(&label));
	picture->y = up->from;
	draw_x_axis(picture, &chart->across, up->to, "time");
	buf_free(&label);
}

static void draw_panel(struct picture *picture, const struct chart *chart, struct panel *panel)
{
	struct column column = charted_column(chart);
	struct axis up = { .to = picture->y + 24, .quantity = quantity_of(&column, panel->event) };
	VEC(struct curve *) curves = { 0 };
	/* A reading may just be late, but pi-io has none for an idle interval. */
	double patience = column.id == COL_BYTES || column.id == COL_CALLS ? 1.5 : 2.5;
	int64_t step = INT64_MAX;

	up.from = up.to + (chart->panels.entries.len > 1 ? SMALL_PANEL_HEIGHT : PANEL_HEIGHT);
	vec_foreach(entry, &panel->curves.entries) {
		struct curve *curve = (struct curve *)(*entry)->value;

		/* A line that is left out may still tell how long the interval is. */
		series_settle(&curve->series, (size_t)(chart->across.to - chart->across.from));
		if (curve->series.len > 2)
			step = MIN(step, series_step(&curve->series));
		if (curve->line->rank >= chart->limit)
			continue;
		vec_push(&curves, curve);
		vec_foreach(point, &curve->series) {
			up.low = MIN(up.low, point->least);
			up.high = MAX(up.high, point->most);
		}
	}
	axis_round(&up);
	draw_axes(picture, chart, panel, &up);
	vec_foreach(curve, &curves)
		draw_curve(picture, chart, *curve, &up, (double)step * patience);
	vec_free(&curves);
}

static void draw_remark(struct picture *picture, const struct chart *chart)
{
	struct column column = charted_column(chart);
	size_t lines = chart->lines.entries.len;
	struct buf *text = fresh_text(picture);

	if (column.help && column.id != COL_VALUE)
		buf_printf(text, "%s: %s. ", column.name, column.help);
	buf_printf(text, "%ju reading%s", (uintmax_t)chart->readings, plural(chart->readings));
	if (chart->readings) {
		buf_add_text(text, " from ");
		put_utc(text, chart->first_time);
	}
	buf_add_char(text, '.');
	if (lines > chart->limit)
		buf_printf(text, " The %zu lowest of %zu lines are left out.", lines - chart->limit,
			   lines);
	picture_remark(picture, buf_str(text));
}

static void write_chart(struct document *document)
{
	struct chart *chart = (struct chart *)document;
	struct picture picture;

	chart->label.len = 0;
	buf_printf(&chart->label, "%s over time", charted_column(chart).name);
	picture = picture_begin(document, buf_text(&chart->label));
	chart->limit = document->options->limit ? document->options->limit : PALETTE_SIZE;
	chart->across = (struct axis){
		.high = chart->last_time > chart->first_time
				? (double)(chart->last_time - chart->first_time) / NS_PER_SECOND
				: 1,
		.from = LEFT,
		.to = picture.width - 2 * MARGIN,
		.quantity = OF_SECONDS,
	};
	draw_remark(&picture, chart);
	draw_legend(&picture, chart);
	vec_foreach(entry, &chart->panels.entries)
		draw_panel(&picture, chart, (struct panel *)(*entry)->value);
	picture_end(&picture, document, STR(""));
}

static void release_curve(void *curve)
{
	vec_free(&((struct curve *)curve)->series);
}

static void release_panel(void *panel)
{
	dict_clear(&((struct panel *)panel)->curves, release_curve);
}

static void release(struct document *document)
{
	struct chart *chart = (struct chart *)document;

	vec_free(&chart->key);
	dict_clear(&chart->lines, NULL);
	dict_clear(&chart->panels, release_panel);
	buf_free(&chart->label);
}

const struct document_kind chart_plot = {
	.name = "chart",
	.takes = TAKES_BY | TAKES_LIMIT | TAKES_COLUMN,
	.key = "time",
	.size = sizeof(struct chart),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_chart,
	.release = release,
};
