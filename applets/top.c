/* pi-top: groups rows by some of their columns, and ranks the groups. */
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/cli/cli.h>
#include <pi/cli/live.h>
#include <pi/cli/saved.h>
#include <pi/report/missing.h>
#include <pi/report/summary/windows.h>
#include <pi/source/units.h>

static struct query query;
static struct results results = { .query = &query };
static struct windows windows = { .query = &query };
static struct words measure_lists[MEASURE_KINDS];
static const char *callers_of, *callees_of;
static struct words earlier_runs;
static bool wants_inclusive, wants_tree, wants_sharing, wants_batch;
static decimal fail_above = -1;

/* A weight can grow by more than all that there was. */
static const char *flag_growth(const char *argument, void *to)
{
	struct str text = str_from(argument);

	str_strip_suffix(&text, "%");
	return parse_decimal(text, to) && *(decimal *)to >= 0 ? NULL : "a percentage";
}

static const struct flag flags[] = {
	{ 0, "sum", "COLUMN", flag_words, &measure_lists[MEASURE_SUM],
	  "add up COLUMN; the first one ranks the groups" },
	{ 0, "avg", "COLUMN", flag_words, &measure_lists[MEASURE_AVG], "its mean, as avg_COLUMN" },
	{ 0, "min", "COLUMN", flag_words, &measure_lists[MEASURE_MIN],
	  "its least value, as min_COLUMN" },
	{ 0, "max", "COLUMN", flag_words, &measure_lists[MEASURE_MAX],
	  "its greatest value, as max_COLUMN" },
	{ 0, "distinct", "COLUMN", flag_words, &measure_lists[MEASURE_DISTINCT],
	  "how many values it has, as distinct_COLUMN" },
	{ 0, "total", NULL, flag_bool, &query.wants_total, "end with a row for all the groups" },
	{ 0, "footprint", NULL, flag_bool, &query.wants_footprint,
	  "estimate the bytes that each group's addr ranges over" },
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
	{ 0, "diff", "FILE", flag_runs, &earlier_runs, "compare with the earlier rows in FILE" },
	{ 0, "absolute", NULL, flag_bool, &query.is_absolute,
	  "compare weights, not shares; --diff may be repeated" },
	{ 0, "fail-above", "N", flag_growth, &fail_above,
	  "fail if anything has grown by more than N percent" },
	{ 0, "batch", NULL, flag_bool, &wants_batch, "no live view: leave the terminal alone" },
	{ 0 },
};

static struct {
	struct cli *cli;
	struct summary *summary; /* of all the rows, unless they go to windows */
	struct live *live;
	uint64_t rows;
	bool has_table, has_begun, has_written;
	bool has_wrong_unit;
	bool awaits_unit; /* the header waits for the first row, whose event may call for bytes */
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
	query.is_comparison = earlier_runs.len;
	query.wants_total |= query.is_absolute;
}

static void columns(struct columns *offered)
{
	settle_view();
	if (query.has_windows)
		columns_add(offered, "time", "");
	results_offer_own(offered, &query);
	columns_add(offered, NULL, "bytes");
}

/*
 * Refuses an operand that is a file. The input may have a column of any name, so one that could be
 * such a name is refused only if the input @has_failed to show it.
 */
static void refuse_files(bool has_failed)
{
	vec_foreach(operand, &top.cli->operands) {
		struct stat info;
		bool is_file = !stat(*operand, &info) && !S_ISDIR(info.st_mode);
		struct str name = { *operand, strlen(*operand) };
		bool is_path = str_starts(name, "/") || str_starts(name, ".") ||
			       str_ends(name, ".tsv") || (is_file && strpbrk(*operand, "./"));

		if ((is_file && is_path) ||
		    (has_failed && (is_file || is_path) && !column_lookup(name) &&
		     !parse_uint(name, &(uint64_t){ 0 })))
			cli_usage_error(
				"'%s' is a file, not a column; rows come on stdin: pi-top COLUMN... <%s%s",
				*operand, *operand,
				query.is_comparison ? ", and each earlier run takes a --diff" : "");
	}
}

static void settle_query(struct cli *cli)
{
	settle_view();
	refuse_files(isatty(STDIN_FILENO));
	query_add_keys(&query, &cli->operands);
	for (enum measure_kind kind = 0; kind < MEASURE_KINDS; kind++)
		query_add_measures(&query, kind, &measure_lists[kind]);
	query_take_tests(&query, &cli->rows->where);
	if (query.measures.len && query.view != &view_groups)
		cli_usage_error("--sum, --avg, --min, --max and --distinct are for plain groups");
	if (query.is_absolute && !query.is_comparison)
		cli_usage_error("--absolute takes --diff");
	if (query.wants_total && wants_sharing)
		cli_usage_error("--total does not go with --sharing");
	if (query.is_comparison && (wants_tree || wants_sharing))
		cli_usage_error("--diff does not go with %s", wants_tree ? "--tree" : "--sharing");
	if (query.wants_footprint && (query.view != &view_groups || query.is_comparison))
		cli_usage_error("--footprint is for plain groups, without --diff");
	if (fail_above >= 0 && !query.is_comparison)
		cli_usage_error("--fail-above takes --diff");
	if (fail_above > 100 * DECIMAL_ONE && !query.is_absolute)
		cli_usage_error(
			"--fail-above: a share grows by at most 100; --absolute compares weights");
	if (query.within && !wants_sharing)
		cli_usage_error("--within takes --sharing");
	if (!query.within)
		query.within = 50 * NS_PER_MS;
}

static bool lacks_a_key(const struct input *input)
{
	vec_foreach(key, &query.keys)
		if (input_find(input, str_from(*key)) < 0)
			return true;
	return false;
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
			if (!top.has_table && lacks_a_key(input))
				refuse_files(true);
			top.has_table = true;
			is_usable = query_bind(&query, input) && (!begin || begin(input));
			if (!is_usable)
				cli_reject_table();
		} else if (result == READ_ROW && is_usable && query_selects(&query, input)) {
			add(input);
		}
	}
}

static void add_before(const struct input *input)
{
	summary_add(top.summary, input);
}

static bool read_run(struct reader *reader, void *unused)
{
	unsigned long errors = diag_counts().errors;

	(void)unused;
	top.summary = summary_new(&query);
	vec_push(&results.baseline.runs, top.summary);
	weigher_begin_run(&query.weigher);
	read_rows(reader, NULL, add_before);
	if (!summary_weight(top.summary) && diag_counts().errors == errors)
		diag_error("there is nothing to compare with");
	if (summary_weight(top.summary) < 0 && query.is_absolute) {
		diag_error("the sum is below 0, and so nothing can be a percentage of it");
		return false;
	}
	return summary_weight(top.summary);
}

static bool read_earlier_runs(void)
{
	if (!query.is_absolute)
		saved_keep_last_run(&earlier_runs);
	vec_foreach(path, &earlier_runs) {
		struct reader_options options = query_reader_options(&query);

		options.is_baseline = true;
		if (!saved_read(*path, options, read_run, NULL))
			return false;
	}
	/* The two sides are never added up, so each has a weigher of its own. */
	results.baseline.weigher = query.weigher;
	query.weigher = (struct weigher){ 0 };
	return true;
}

/* Whether the rows so far can be compared with the earlier ones. It reports why not, once. */
static bool has_right_unit(void)
{
	if (query.is_absolute && !top.has_wrong_unit && query.weigher.unit.len)
		top.has_wrong_unit =
			!contrast_check_units(&results.baseline.weigher, &query.weigher);
	return !top.has_wrong_unit;
}

static void write_table(int64_t time, struct summary *summary)
{
	struct writer *writer = top.cli->writer;

	if (!has_right_unit())
		return;
	/* People get a header for each window. */
	if (top.has_written && writer_format(writer) == FORMAT_TABLE)
		cli_begin_table(&results.columns, true);
	top.has_written = true;
	results_write(&results, summary, &(struct results_table){ .writer = writer, .time = time });
	writer_end_batch(writer);
	if (fail_above >= 0) {
		writer_flush(writer);
		comparison_check_growth(&(struct comparison){ &query, &results.baseline, summary },
					fail_above);
	}
}

static bool tick(bool input_is_idle)
{
	if (!has_right_unit())
		return false;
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
	top.awaits_unit = results_may_have_bytes(&query);
	cli_begin_table(&results.columns, !top.awaits_unit);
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

static void settle_unit(bool is_bytes)
{
	query.weighs_bytes = is_bytes;
	results.columns.at[columns_find_id(&results.columns, COL_BYTES)].shown = is_bytes;
	cli_begin_table(&results.columns, true);
	top.awaits_unit = false;
}

static void add_row(const struct input *input)
{
	if (top.awaits_unit)
		settle_unit(event_is_memory(query_field(&query, input, COL_EVENT)));
	else if (query.weighs_bytes)
		query.weighs_bytes = event_is_memory(query_field(&query, input, COL_EVENT));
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
	struct reader *reader = cli_open_input(query_reader_options(&query), false);

	top.summary = summary_new(&query);
	read_rows(reader, begin_table, add_row);
	reader_free(reader);
	live_close(top.live);
	refuse_files(!top.has_table);
	if (top.awaits_unit)
		settle_unit(false);
	/* A check must not pass because the profiler failed. */
	if (query.is_comparison && (query.has_windows ? !top.rows : !summary_weight(top.summary)))
		diag_error("the input has nothing to compare");
	else if (query.has_windows)
		windows_close_all(&windows, write_table);
	else
		write_table(0, top.summary);
	if (!top.rows && query.tests.len)
		cli_note_no_match();
	explain_emptiness();
	query_report_unchecked(&query);
	summary_free(top.summary);
}

static void run(struct cli *cli)
{
	top.cli = cli;
	settle_query(cli);
	if (read_earlier_runs())
		summarize_input();
	results_free(&results);
	query_free(&query);
}

const struct applet top_applet = {
	.name = "top",
	.summary = "group rows by some of their columns, and rank the groups",
	.synopsis = "[COLUMN...]",
	.examples =
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym sym   hot data and its users\n"
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym --footprint   and its size\n"
		"  pi-ibs --sharing -p 4242 | pi-sym --fields | pi-top --sharing   false sharing\n"
		"  pi-prof -- ./program | pi-sym | pi-top --tree --min-percent 1\n"
		"  pi-prof -p 4242 | pi-sym | pi-top -i 60 -n 20 sym    each minute's functions\n"
		"  pi-top sym --diff old.tsv --absolute --fail-above 5 <new.tsv   is it slower\n"
		"  pi-ps | pi-top user --sum rss --total                memory by user\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
