/* pi-top: groups rows by some of their columns, and ranks the groups. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/windows.h>

#include "top-live.h"

static struct query query;
static struct results results = { .query = &query };
static struct windows windows = { .query = &query };
static struct words measure_lists[MEASURE_KINDS];
static const char *callers_of, *callees_of, *before_path;
static bool wants_inclusive, wants_tree, wants_sharing, wants_batch;
static decimal fail_above = -1;

static const struct flag flags[] = {
	{ 0, "sum", "COLUMN", flag_words, &measure_lists[MEASURE_SUM],
	  "add up COLUMN; the first one ranks the groups" },
	{ 0, "avg", "COLUMN", flag_words, &measure_lists[MEASURE_AVG], "its mean, as avg_COLUMN" },
	{ 0, "max", "COLUMN", flag_words, &measure_lists[MEASURE_MAX],
	  "its greatest value, as max_COLUMN" },
	{ 0, "min-percent", "N", flag_percent, &results.min_percent, "leave out lighter groups" },
	{ 'i', "interval", "SECONDS", flag_duration, &windows.length,
	  "a table for each window of time" },
	{ 0, "inclusive", NULL, flag_bool, &wants_inclusive,
	  "functions, with and without what they call" },
	{ 0, "tree", NULL, flag_bool, &wants_tree, "the call tree" },
	{ 0, "callers", "SYM", flag_text, &callers_of, "the functions that call SYM" },
	{ 0, "callees", "SYM", flag_text, &callees_of, "the functions that SYM calls" },
	{ 0, "sharing", NULL, flag_bool, &wants_sharing, "cache lines that threads contend for" },
	{ 0, "within", "SECONDS", flag_duration, &query.within,
	  "what --sharing takes for the same time (50ms)" },
	{ 0, "diff", "FILE", flag_text, &before_path, "compare with the earlier rows in FILE" },
	{ 0, "fail-above", "N", flag_percent, &fail_above,
	  "fail if a percent has grown by more than N" },
	{ 0, "batch", NULL, flag_bool, &wants_batch, "no live view: leave the terminal alone" },
	{ 0 },
};

static struct {
	struct cli *cli;
	struct summary *summary; /* of all the rows, unless they go to windows */
	struct live *live;
	uint64_t rows;
	bool has_begun, has_written;
} top;

static void choose_view(bool is_wanted, const struct view *view)
{
	if (is_wanted && query.view != &view_groups)
		cli_usage_error(
			"give only one of --inclusive, --tree, --callers, --callees and --sharing");
	if (is_wanted)
		query.view = view;
}

static void settle_view(void)
{
	query.view = &view_groups;
	choose_view(wants_inclusive, &view_inclusive);
	choose_view(wants_tree, &view_tree);
	choose_view(callers_of, &view_callers);
	choose_view(callees_of, &view_callees);
	choose_view(wants_sharing, &view_sharing);
	query.function = callers_of ? callers_of : callees_of;
	query.has_windows = windows.length;
	query.is_comparison = before_path;
}

static void columns(struct columns *offered)
{
	settle_view();
	if (query.has_windows)
		columns_add(offered, "time", "");
	results_offer_own(offered, &query);
}

static void settle_query(struct cli *cli)
{
	settle_view();
	query_add_keys(&query, &cli->operands);
	for (enum measure_kind kind = 0; kind < MEASURE_KINDS; kind++)
		query_add_measures(&query, kind, &measure_lists[kind]);
	query_take_tests(&query, &cli->rows->where);
	if (query.measures.len && query.view != &view_groups)
		cli_usage_error("--sum, --avg and --max are for plain groups");
	if (before_path && (wants_tree || wants_sharing))
		cli_usage_error("--diff does not go with %s", wants_tree ? "--tree" : "--sharing");
	if (fail_above >= 0 && !before_path)
		cli_usage_error("--fail-above takes --diff");
	if (query.within && !wants_sharing)
		cli_usage_error("--within takes --sharing");
	if (!query.within)
		query.within = 50 * NS_PER_MS;
}

/* Tables that follow one another are grouped as one, wherever each has the columns. */
static void read_rows(struct reader *reader, bool (*begin)(const struct input *input),
		      void (*add)(const struct input *input))
{
	const struct input *input = reader_input(reader);
	enum read_result result;
	bool is_usable = false;

	while ((result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE) {
			is_usable = query_bind(&query, input) && (!begin || begin(input));
			if (!is_usable)
				cli_reject_table();
		} else if (result == READ_ROW && is_usable && query_selects(&query, input)) {
			add(input);
		}
	}
	reader_free(reader);
}

static void add_before(const struct input *input)
{
	summary_add(results.before, input);
}

static bool read_before(void)
{
	struct reader_options options = query_reader_options(&query);
	int fd = open(before_path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		diag_error("cannot read %s: %s", before_path, strerror(errno));
		return false;
	}
	results.before = summary_new(&query);
	diag_set_subject(before_path);
	read_rows(reader_new(fd, &options), NULL, add_before);
	if (!summary_weight(results.before) && !diag_counts().errors)
		diag_error("there is nothing to compare with");
	diag_set_subject(NULL);
	close(fd);
	return summary_weight(results.before);
}

static void write_table(int64_t time, struct summary *summary)
{
	struct writer *writer = top.cli->writer;

	/* People get a header for each window. */
	if (top.has_written && writer_format(writer) == FORMAT_TABLE)
		cli_begin_table(&results.columns, true);
	top.has_written = true;
	results_write(&results, summary, &(struct results_table){ .writer = writer, .time = time });
	writer_end_batch(writer);
	if (fail_above >= 0) {
		writer_flush(writer);
		results_check_growth(&results, summary, fail_above);
	}
}

static bool tick(bool input_is_idle)
{
	if (top.live)
		return live_tick(top.live);
	windows_close_past(&windows, input_is_idle, write_table);
	return true;
}

static bool begin_table(const struct input *input)
{
	struct writer *writer = top.cli->writer;

	if (query.has_windows && query.at[COL_TIME] < 0 && !cli_input_is_stream()) {
		input_complain_of_missing(input, STR("time"));
		return false;
	}
	if (top.has_begun)
		return true;
	if (!results_choose_columns(&results, input, writer_format(writer)))
		return false;
	cli_begin_table(&results.columns, true);
	top.has_begun = true;
	query.wants_paths = results_need(&results, writer, COL_STACK);
	if (!cli_input_is_stream())
		return true;
	if (!query.has_windows && !wants_batch && writer_format(writer) == FORMAT_TABLE)
		top.live = live_open(&query, &results, top.cli->rows, &top.summary);
	if (query.has_windows || top.live)
		cli_tick_during_input(tick);
	return true;
}

static void add_row(const struct input *input)
{
	top.rows++;
	if (query.has_windows)
		windows_add(&windows, input);
	else if (summary_add(top.summary, input) && top.live)
		live_add(top.live, input);
}

static void explain_emptiness(void)
{
	struct writer *writer = top.cli->writer;

	if (writer_matches(writer) || writer_is_done(writer) || results.min_percent ||
	    top.cli->rows->where.len)
		return;
	if (query.function) {
		diag_note("no stack has the function '%s'; --inclusive lists them", query.function);
		cli_note_no_match();
	} else if (wants_sharing) {
		diag_hint("no cache line is shared in %ju samples", (uintmax_t)top.rows);
	}
}

static void summarize_input(void)
{
	top.summary = summary_new(&query);
	read_rows(cli_open_input(query_reader_options(&query), false), begin_table, add_row);
	live_close(top.live);
	/* A check must not pass because the profiler failed. */
	if (before_path && (query.has_windows ? !top.rows : !summary_weight(top.summary)))
		diag_error("the input has nothing to compare");
	else if (query.has_windows)
		windows_close_all(&windows, write_table);
	else
		write_table(0, top.summary);
	if (!top.rows && query.tests.len)
		cli_note_no_match();
	explain_emptiness();
	summary_free(top.summary);
}

static void run(struct cli *cli)
{
	top.cli = cli;
	settle_query(cli);
	if (!before_path || read_before())
		summarize_input();
	summary_free(results.before);
	results_free(&results);
	query_free(&query);
}

const struct applet top_applet = {
	.name = "top",
	.summary = "group rows by some of their columns, and rank the groups",
	.synopsis = "[COLUMN...]",
	.examples =
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym sym   hot data and its users\n"
		"  pi-ibs -p 4242 | pi-sym --fields | pi-top --sharing  false sharing, live\n"
		"  pi-prof -- ./program | pi-sym | pi-top --tree --min-percent 1\n"
		"  pi-prof -p 4242 | pi-sym | pi-top -i 60 -n 20 sym    each minute's functions\n"
		"  pi-top sym --diff old.tsv --fail-above 5 <new.tsv    what has grown\n"
		"  pi-ps | pi-top user --sum rss                        memory by user\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
