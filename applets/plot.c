/* pi-plot: draws rows as one self-contained SVG. */
#include <pi/cli/documents.h>
#include <pi/cli/saved.h>

enum { WIDTH_MIN = 600, WIDTH_DEFAULT = 1200, WIDTH_MAX = 20000 };

static struct document_options options = { .width = WIDTH_DEFAULT };
static struct words earlier_runs;

static const struct flag flags[] = {
	{ 0, "title", "TEXT", flag_text, &options.title, "the picture's title" },
	{ 0, "width", "PIXELS", flag_positive, &options.width, "its width; the default is 1200" },
	{ 'w', "where", "TEST", flag_words, &options.where,
	  "draw rows where COLUMN = != < <= > >= ~ !~ VALUE" },
	{ 0, "by", "COLUMN,...", flag_names, &options.by, "what parts the frames, bands or lines" },
	{ 'n', "limit", "N", flag_positive, &options.limit, "at most N bands, bars or lines" },
	{ 0, "leaf", "COLUMN,...", flag_names, &options.leaf,
	  "flame: end stacks in these (field, if there is one)" },
	{ 0, "reverse", NULL, flag_bool, &options.reverses,
	  "flame: merge from the innermost frame" },
	{ 0, "diff", "BEFORE", flag_runs, &earlier_runs,
	  "flame: colour by the change from this file" },
	{ 0, "absolute", NULL, flag_bool, &options.is_absolute,
	  "flame: compare weights, not shares" },
	{ 0, "min-percent", "PERCENT", flag_percent, &options.least_percent,
	  "flame: leave out thinner boxes" },
	{ 0, "redact", NULL, flag_bool, &options.redacts, "mask what looks like a secret in args" },
	{ 0 },
};

static void run(struct cli *cli)
{
	static const struct document_kind *const kinds[] = { &flame_plot, &heat_plot,
							     &timeline_plot, &chart_plot, NULL };
	const struct document_kind *kind;

	options.compares = earlier_runs.len;
	kind = choose_document(kinds, cli, &options);
	if (options.is_absolute && !options.compares)
		cli_usage_error("--absolute takes --diff");
	if (!options.is_absolute)
		saved_keep_last_run(&earlier_runs);
	if (options.width < WIDTH_MIN || options.width > WIDTH_MAX)
		cli_usage_error("--width: expected from %d to %d", WIDTH_MIN, WIDTH_MAX);
	if (kind->takes & TAKES_COLUMN)
		options.column = cli->operands.at[1];
	make_document(kind, cli, &options, &earlier_runs);
}

const struct applet plot_applet = {
	.name = "plot",
	.summary = "draw rows as a flame graph, a heat map, a timeline or a chart",
	.synopsis = "flame | heat | timeline | chart COLUMN",
	.examples = "  pi-prof -- ./program | pi-sym | pi-plot flame >cpu.svg\n"
		    "  pi-ibs -- ./program | pi-sym | pi-plot heat >memory.svg\n"
		    "  pi-watch -- make | pi-plot timeline >build.svg\n"
		    "  pi-ps -i 1 --count 60 | pi-plot chart rss >rss.svg\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.run = run,
};
