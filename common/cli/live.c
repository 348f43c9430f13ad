#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/cli/live.h>
#include <pi/cli/screen.h>

/* Input that ends sooner than the first picture, as pi-ps's does, gets the final table alone. */
#define REDRAW_NS (500 * NS_PER_MS)
#define RECENT_NS (2 * NS_PER_SECOND)

struct live {
	struct query *query;
	const struct results *results;
	const struct row_options *options;
	struct summary **all;
	struct summary *recent, *filling; /* the last whole span, if any, and the next */
	int64_t filling_since, redraw_due;
	bool shows_recent, is_paused, has_blocks;
	/* The picture stays as it is during a pause, unless it no longer fits. */
	struct buf table;
	uint64_t rows;
	size_t width, height;
};

static void start_spans(struct live *live)
{
	summary_free(live->recent);
	summary_free(live->filling);
	live->recent = NULL;
	live->filling = summary_new(live->query);
	live->filling_since = clock_ns(CLOCK_MONOTONIC);
}

struct live *live_open(struct query *query, const struct results *results,
		       const struct row_options *options, struct summary **all)
{
	struct live *live;

	if (!screen_open())
		return NULL;
	live = mem_zalloc(sizeof(*live));
	*live = (struct live){ .query = query, .results = results, .options = options, .all = all };
	live->has_blocks = screen_has_unicode();
	start_spans(live);
	live->redraw_due = live->filling_since + REDRAW_NS;
	return live;
}

void live_add(struct live *live, const struct input *input)
{
	summary_add(live->filling, input);
}

static void render(struct live *live, struct summary *summary, struct screen_size size)
{
	struct results_table table = { .bar_width = MIN(size.width / 8, 25),
				       .has_blocks = live->has_blocks };
	struct row_options options = *live->options;
	struct columns columns = { 0 };

	/* The total must fit below the status, the header and the groups. */
	options.limit = MIN(options.limit,
			    live->query->wants_total ? MAX(size.height, 4) - 3 : size.height);
	options.select = (struct words){ 0 };
	vec_foreach(list, &live->options->select)
		vec_push(&options.select, *list);
	if (options.select.len)
		vec_push(&options.select, bar_column.name);
	vec_foreach(column, &live->results->columns) {
		vec_push(&columns, *column);
		if (column->id == COL_PERCENT)
			vec_push(&columns, bar_column);
	}
	live->table.len = 0;
	live->width = size.width;
	live->rows = summary_rows(summary);
	table.writer = writer_to_text(&live->table, size.width, &options);
	writer_begin(table.writer, &columns, true);
	results_write(live->results, summary, &table);
	writer_finish(table.writer);
	writer_free(table.writer);
	vec_free(&options.select);
	vec_free(&columns);
}

static void draw(struct live *live, bool afresh)
{
	struct summary *recent = live->recent ? live->recent : live->filling;
	struct screen_size size = screen_size();
	struct buf status = { 0 };

	if (afresh || size.width != live->width)
		render(live, live->shows_recent ? recent : *live->all, size);
	buf_printf(&status, "%s%s: %ju row%s   p %s  c %s  r reset  q quit",
		   live->is_paused ? "paused, " : "", live->shows_recent ? "recent" : "cumulative",
		   (uintmax_t)live->rows, plural(live->rows), live->is_paused ? "resume" : "pause",
		   live->shows_recent ? "cumulative" : "recent");
	screen_draw_table(buf_text(&status), buf_str(&live->table), &live->height);
	buf_free(&status);
}

/* Returns whether the key calls for a new table, even during a pause. */
static bool obey(struct live *live, char key)
{
	switch (key) {
	case 'p':
	case ' ':
		live->is_paused = !live->is_paused;
		return true;
	case 'c':
		live->shows_recent = !live->shows_recent;
		return true;
	case 'r':
		summary_free(*live->all);
		*live->all = summary_new(live->query);
		start_spans(live);
		return true;
	default:
		return false;
	}
}

bool live_tick(struct live *live)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC), spent;
	bool was_asked = false;

	for (char key; (key = screen_key());) {
		if (key == 'q')
			return false;
		was_asked |= obey(live, key);
	}
	if (now - live->filling_since >= RECENT_NS) {
		summary_free(live->recent);
		live->recent = live->filling;
		live->filling = summary_new(live->query);
		live->filling_since = now;
	}
	if (!was_asked && now < live->redraw_due)
		return true;
	draw(live, was_asked || !live->is_paused);
	/* Ranking a million groups must not keep us from reading, or the source loses samples. */
	spent = clock_ns(CLOCK_MONOTONIC) - now;
	live->redraw_due = now + MAX(REDRAW_NS, 10 * spent);
	return true;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	screen_release();
	summary_free(live->recent);
	summary_free(live->filling);
	buf_free(&live->table);
	free(live);
}
