#include <sys/param.h>
#include <time.h>

#include <pi/base/clock.h>
#include <pi/cli/ranking.h>
#include <pi/cli/screen.h>

#define KEYS_NS (50 * NS_PER_MS)
/* The picture is lost when we are stopped, and the terminal may change its size. */
#define REDRAW_NS (500 * NS_PER_MS)

struct ranking {
	const struct cli *cli;
	const struct ranking_key *keys;
	struct columns columns; /* those whose fields are kept, the shown ones first */
	size_t shown;
	/* All the rows of an interval are kept, so that a key can sort them anew at once. */
	struct buf rows, coming;
	VEC(struct str) fields; /* of the row that is being written */
	time_t ended;		/* when the interval of the rows did, or 0 before the first */
	size_t sorted_by;	/* an index into the columns */
	bool is_descending, is_resorted, is_paused;
	size_t height;
};

static size_t keep_column(struct ranking *ranking, const struct columns *offered, struct str name)
{
	int at = columns_find(&ranking->columns, name), from = columns_find(offered, name);

	if (at >= 0)
		return (size_t)at;
	vec_push(&ranking->columns, from < 0 ? column_by_id(COL_MACHINE) : offered->at[from]);
	return ranking->columns.len - 1;
}

struct ranking *ranking_open(const struct cli *cli, struct columns columns,
			     const struct ranking_key *keys)
{
	struct ranking *ranking;
	struct str order;

	if (cli->rows->format != FORMAT_AUTO || !screen_open()) {
		vec_free(&columns);
		return NULL;
	}
	ranking = mem_zalloc(sizeof(*ranking));
	*ranking = (struct ranking){ .cli = cli, .keys = keys };
	/* The line of status has the time. */
	vec_foreach(column, writer_shown(cli->writer))
		if (column->id != COL_TIME || writer_was_asked_for(cli->writer, COL_TIME))
			keep_column(ranking, &columns, str_from(column->name));
	ranking->shown = ranking->columns.len;
	vec_foreach(column, &columns)
		if (writer_was_asked_for(cli->writer, column->id))
			keep_column(ranking, &columns, str_from(column->name));
	for (; keys->letter; keys++)
		keep_column(ranking, &columns, str_from(column_by_id(keys->column).name));
	for (size_t i = 0; i < ranking->columns.len; i++)
		ranking->columns.at[i].shown &= i < ranking->shown;
	order = str_from(cli->rows->sort.at[0]);
	ranking->is_descending = !str_strip_prefix(&order, "+") && str_strip_prefix(&order, "-");
	ranking->sorted_by = keep_column(ranking, &columns, str_trim(str_cut(&order, ',')));
	vec_free(&columns);
	return ranking;
}

void ranking_add(struct ranking *ranking, field_fn *field, void *row)
{
	size_t start = ranking->coming.len;

	if (!writer_filter(ranking->cli->writer, field, row))
		return;
	vec_foreach(column, &ranking->columns) {
		if (column->id != COL_MACHINE && !field(&ranking->coming, column->id, row)) {
			ranking->coming.len = start;
			return;
		}
		buf_add_char(&ranking->coming, '\t');
	}
}

static bool kept_field(struct buf *out, int column_id, void *context)
{
	const struct ranking *ranking = context;

	for (size_t i = 0; i < ranking->columns.len; i++)
		if (ranking->columns.at[i].id == column_id)
			buf_add(out, ranking->fields.at[i]);
	return true;
}

static void put_table(struct buf *out, struct ranking *ranking, size_t width, uint64_t limit)
{
	const char *name = ranking->columns.at[ranking->sorted_by].name;
	const struct row_options *given = ranking->cli->rows;
	struct row_options options = *given;
	struct buf order = { 0 }, added = { 0 };
	struct writer *writer;
	const char *chosen;

	options.limit = MIN(given->limit, limit);
	options.where = options.select = (struct words){ 0 };
	vec_foreach(list, &given->select)
		vec_push(&options.select, *list);
	buf_printf(&added, "+%s", name);
	vec_push(&options.select, buf_text(&added));
	buf_printf(&order, "%c%s", ranking->is_descending ? '-' : '+', name);
	chosen = buf_text(&order);
	if (ranking->is_resorted)
		options.sort = (struct words){ .at = &chosen, .len = 1 };
	writer = writer_to_text(out, width, &options);
	writer_begin(writer, &ranking->columns, true);
	for (struct str rest = buf_str(&ranking->rows); rest.len;) {
		ranking->fields.len = 0;
		while (ranking->fields.len < ranking->columns.len)
			vec_push(&ranking->fields, str_cut(&rest, '\t'));
		writer_row(writer, kept_field, ranking);
	}
	writer_finish(writer);
	writer_free(writer);
	vec_free(&options.select);
	buf_free(&order);
	buf_free(&added);
}

static void put_status(struct buf *out, const struct ranking *ranking)
{
	struct tm date;

	if (ranking->ended && localtime_r(&ranking->ended, &date))
		out->len += strftime(buf_reserve(out, 16), 16, "%T", &date);
	else
		buf_add_text(out, "measuring");
	buf_printf(out, "%s by %s%s   q quit  p %s ", ranking->is_paused ? " paused," : "",
		   ranking->is_descending ? "-" : "", ranking->columns.at[ranking->sorted_by].name,
		   ranking->is_paused ? "resume" : "pause");
	for (const struct ranking_key *key = ranking->keys; key->letter; key++)
		buf_printf(out, " %c %s ", key->letter, key->label);
	buf_add_text(out, " < > r sort");
}

static void draw(struct ranking *ranking)
{
	enum { LINES_ABOVE_ROWS = 2 };
	struct screen_size size = screen_size();
	struct buf status = { 0 }, table = { 0 };

	put_status(&status, ranking);
	put_table(&table, ranking, size.width,
		  MAX(size.height, LINES_ABOVE_ROWS) - LINES_ABOVE_ROWS);
	screen_draw_table(buf_text(&status), buf_str(&table), &ranking->height);
	buf_free(&status);
	buf_free(&table);
}

void ranking_end_interval(struct ranking *ranking)
{
	struct buf earlier = ranking->rows;

	if (!ranking->is_paused) {
		ranking->rows = ranking->coming;
		ranking->coming = earlier;
		ranking->ended = time(NULL);
	}
	ranking->coming.len = 0;
}

/* Numbers start with the largest, and texts with the first. */
static void sort_by(struct ranking *ranking, size_t column)
{
	ranking->sorted_by = column;
	ranking->is_descending = ranking->columns.at[column].type > TYPE_ID;
	ranking->is_resorted = true;
}

static void obey(struct ranking *ranking, char letter)
{
	size_t at = MIN(ranking->sorted_by, ranking->shown);

	for (const struct ranking_key *key = ranking->keys; key->letter; key++)
		if (letter == key->letter)
			sort_by(ranking, (size_t)columns_find_id(&ranking->columns, key->column));
	if (letter == '<' && at > 0)
		sort_by(ranking, at - 1);
	if (letter == '>' && at + 1 < ranking->shown)
		sort_by(ranking, at + 1);
	if (letter == 'r') {
		ranking->is_descending = !ranking->is_descending;
		ranking->is_resorted = true;
	}
	if (letter == 'p' || letter == ' ')
		ranking->is_paused = !ranking->is_paused;
}

bool ranking_wait_until(struct ranking *ranking, int64_t nanoseconds)
{
	int64_t redraw_due = 0, now = clock_ns(CLOCK_MONOTONIC);

	do {
		for (char letter; (letter = screen_key()); redraw_due = 0) {
			if (letter == 'q')
				return false;
			obey(ranking, letter);
		}
		if (now >= redraw_due) {
			draw(ranking);
			redraw_due = now + REDRAW_NS;
		}
		if (!cli_sleep_until(MIN(nanoseconds, now + KEYS_NS)))
			return false;
	} while ((now = clock_ns(CLOCK_MONOTONIC)) < nanoseconds);
	return true;
}

void ranking_close(struct ranking *ranking)
{
	struct buf table = { 0 };

	if (!ranking)
		return;
	screen_release();
	put_table(&table, ranking, screen_size().width, UINT64_MAX);
	writer_bytes(ranking->cli->writer, buf_str(&table));
	buf_free(&table);
	buf_free(&ranking->rows);
	buf_free(&ranking->coming);
	vec_free(&ranking->fields);
	vec_free(&ranking->columns);
	free(ranking);
}
