/* pi-read: a row for each sample in a perf.data file. */
#include <pi/base/diag.h>
#include <pi/cli/stream.h>
#include <pi/rows/rows.h>
#include <pi/sym/sym.h>

static bool wants[VIEW_HEADER + 1], keeps_all;
static struct sym_options naming;

static const struct flag flags[] = {
	{ 0, "mem", NULL, flag_bool, &wants[VIEW_ACCESSES], "memory accesses, as pi-ibs has them" },
	{ 0, "all-samples", NULL, flag_bool, &keeps_all,
	  "with --mem, also samples that show no access" },
	{ 0, "tasks", NULL, flag_bool, &wants[VIEW_TASKS],
	  "forks, execs, renames and exits, as pi-watch has them" },
	{ 0, "records", NULL, flag_bool, &wants[VIEW_RECORDS],
	  "records of every type, in the file's order" },
	{ 0, "info", NULL, flag_bool, &wants[VIEW_HEADER], "the facts in the header" },
	{ 0, "root", "DIR", flag_text, &naming.root, "look for the recorded paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &naming.debug_dirs, "look for objects in DIR too" },
	{ 0 },
};

static enum replay_view chosen_view(void)
{
	enum replay_view chosen = VIEW_SAMPLES;

	for (enum replay_view view = VIEW_ACCESSES; view <= VIEW_HEADER; view++) {
		if (wants[view] && chosen != VIEW_SAMPLES)
			cli_usage_error("give one of --mem, --tasks, --records and --info");
		if (wants[view])
			chosen = view;
	}
	return chosen;
}

static void columns(struct columns *offered)
{
	view_columns(chosen_view(), offered);
}

static void show_header(struct writer *writer, struct perf_data *data)
{
	const struct perf_header *header = perf_data_header(data);

	/* That of a pipe is strewn among its records. */
	while (header->form == FORM_PIPE && perf_data_next(data))
		;
	view_header(writer, header);
	writer_finish(writer);
	perf_data_close(data);
}

static void explain_no_rows(enum replay_view view, const struct replay *replay)
{
	if (view == VIEW_ACCESSES && replay->counts.samples) {
		diag_note("no sample shows a memory access; 'perf mem record' and "
			  "'perf record -d -e page-faults' make such as do");
		cli_note_no_match();
	} else if (view <= VIEW_ACCESSES) {
		diag_hint("the recording has no samples; --records shows what it has");
	}
}

static void show_records(struct writer *writer, enum replay_view view, struct replay *replay)
{
	bool has_rows = false;

	if (!replay->header->has_wall_clock && writer_needs(writer, COL_TIME))
		diag_hint(
			"time is by the recording's own clock; 'perf record -k mono' adds the date");
	while (!cli_should_stop() && replay_next(replay))
		has_rows |= view_record(writer, view, replay, keeps_all);
	/* So that what is wrong with the file is said after the rows that were good. */
	writer_finish(writer);
	if (!has_rows && !cli_should_stop())
		explain_no_rows(view, replay);
	replay_close(replay);
}

static void run(struct cli *cli)
{
	const enum replay_view view = chosen_view();
	const struct perf_data_options reading = { .keeps_file_order = view >= VIEW_RECORDS,
						   .wait = cli_await_stream,
						   .progress = cli_show_stream_progress };
	const char *path = cli->operands.len ? cli->operands.at[0] : "perf.data";
	struct symbolizer *symbolizer;
	struct perf_data *data;

	if (cli->operands.len > 1)
		cli_usage_error("expected one recording");
	if (keeps_all && view != VIEW_ACCESSES)
		cli_usage_error("--all-samples goes with --mem");
	cli_expect_stream(path);
	symbolizer = symbolizer_new(&naming);
	data = symbolizer ? perf_data_open(path, &reading) : NULL;
	if (data && view == VIEW_HEADER)
		show_header(cli->writer, data);
	else if (data)
		show_records(cli->writer, view, replay_new(data, symbolizer_find_file, symbolizer));
	symbolizer_free(symbolizer);
}

const struct applet read_applet = {
	.name = "read",
	.summary = "print the samples in a perf.data file",
	.synopsis = "[FILE | DIR | -]",
	.examples =
		"  pi-read | pi-sym | pi-plot flame >cpu.svg           a flame graph of perf.data\n"
		"  pi-read --mem | pi-sym | pi-top data_sym level      after perf mem record\n"
		"  perf record -g -o - ./program | pi-read - | pi-sym  with no file\n"
		"  pi-read -w event=page-faults -w tid=4242 old.data   one event of one thread\n",
	.flags = flags,
	.input = INPUT_OPERANDS,
	.columns = columns,
	.run = run,
};
