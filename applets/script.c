/* pi-script: runs a native plug-in over a perf.data file. */
#include <pi/base/diag.h>
#include <pi/cli/stream.h>
#include <pi/plugin/plugin.h>

static struct choice language = { starter_languages, -1 };
static struct words arguments;
static struct sym_options naming;

static const struct flag flags[] = {
	{ 0, "arg", "TEXT", flag_words, &arguments, "pass TEXT to the plug-in; may be repeated" },
	{ 0, "new", "LANGUAGE", flag_choice, &language,
	  "write a starter in c or rust; the operand is its directory" },
	{ 0, "root", "DIR", flag_text, &naming.root, "look for the recorded paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &naming.debug_dirs,
	  "look for objects and debug files in DIR too" },
	{ 0 },
};

/* They are the plug-in's. */
static void columns(struct columns *offered)
{
	(void)offered;
}

static void write_starter(const struct words *operands)
{
	if (operands->len != 1)
		cli_usage_error("--new takes a language and a directory");
	if (starter_write(starter_languages[language.chosen], operands->at[0]))
		diag_hint("next: make -C %s && pi-script %s/plugin.so perf.data", operands->at[0],
			  operands->at[0]);
}

static void run_plugin(struct cli *cli)
{
	const struct words *operands = &cli->operands;
	const char *path = operands->len > 1 ? operands->at[1] : "perf.data";
	const struct perf_data_options reading = { .wait = cli_await_stream,
						   .progress = cli_show_stream_progress };
	struct plugin_setting setting = { .arguments = arguments,
					  .writer = cli->writer,
					  .begin_table = cli_begin_table,
					  .should_stop = cli_should_stop };
	struct pi_plugin plugin;
	struct perf_data *data;

	if (!operands->len || operands->len > 2)
		cli_usage_error("expected a plug-in and at most one recording");
	setting.name = operands->at[0];
	cli_expect_stream(path);
	if (!plugin_load(setting.name, &plugin))
		return;
	setting.symbolizer = symbolizer_new(&naming);
	data = setting.symbolizer ? perf_data_open(path, &reading) : NULL;
	if (data) {
		setting.replay = replay_new(data, symbolizer_find_file, setting.symbolizer);
		plugin_run(&plugin, &setting);
	}
	replay_close(setting.replay);
	symbolizer_free(setting.symbolizer);
}

static void run(struct cli *cli)
{
	if (language.chosen >= 0)
		write_starter(&cli->operands);
	else
		run_plugin(cli);
}

const struct applet script_applet = {
	.name = "script",
	.summary = "run a C or Rust plug-in over a perf.data file",
	.synopsis = "PLUGIN.so [FILE | DIR | -]",
	.examples = "  pi-script --new rust hot && make -C hot       a working plug-in\n"
		    "  pi-script hot/plugin.so -s -count -n 10       its rows, from perf.data\n"
		    "  pi-script hot/plugin.so old.data --arg cycles --json\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
