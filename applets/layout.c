/* pi-layout: the structs that rows of accesses touch, member by member. */
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/short-names.h>
#include <pi/cli/cli.h>
#include <pi/cli/screen.h>
#include <pi/report/missing.h>
#include <pi/report/summary/summary.h>
#include <pi/rows/layout.h>

static struct sym_options options = { .finds_types = true };
static decimal min_percent = 2 * DECIMAL_ONE;
static bool suggests;

static const struct flag flags[] = {
	{ 0, "suggest", NULL, flag_bool, &suggests, "print a better order of the members" },
	{ 0, "min-percent", "N", flag_percent, &min_percent,
	  "with no TYPE, leave out lighter types (2)" },
	{ 0, "root", "DIR", flag_text, &options.root, "look for paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &options.debug_dirs,
	  "look for objects and debug files in DIR too" },
	{ 0, "debuginfod", NULL, flag_bool, &options.uses_debuginfod,
	  "fetch what is missing from $DEBUGINFOD_URLS" },
	{ 0 },
};

static struct layouts layouts;
static struct dict reasons; /* for having no type: how many rows have each */

static void columns(struct columns *offered)
{
	layout_columns(offered, suggests, false);
}

/* Called once the input is known to be usable, so that a wrong input or flag is a usage error. */
static void begin_output(const struct cli *cli)
{
	static bool has_begun;
	struct columns offered = { 0 };

	layout_columns(&offered, suggests,
		       cli->rows->format == FORMAT_AUTO &&
			       writer_format(cli->writer) == FORMAT_TABLE);
	if (!has_begun)
		cli_begin_table(&offered, true);
	has_begun = true;
	vec_free(&offered);
}

static void read_rows(const struct cli *cli, struct symbolizer *symbolizer, struct reader *reader)
{
	static const struct naming_subject none;
	const struct input *input = reader_input(reader);
	struct naming *naming = naming_new(symbolizer, input, &none);
	struct layout_input from = { 0 };
	struct layout_sample sample;
	enum read_result result;
	bool is_usable = false;

	while ((result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE) {
			from = layout_input_of(input);
			is_usable = naming_begin_table(naming);
			if (!is_usable) {
				input_complain_of_missing(input, STR("loc"));
				cli_reject_table();
			}
			begin_output(cli);
		}
		if (result != READ_ROW || !is_usable)
			continue;
		naming_begin_row(naming, false, STR(""));
		if (!layout_read_sample(&from, naming, &sample))
			continue;
		layouts_add(&layouts, &sample);
		if (sample.touch.why)
			++*(uint64_t *)dict_enter(&reasons, str_from(sample.touch.why),
						  sizeof(uint64_t))
				   ->value;
	}
	free(naming);
}

static void report_gain(const struct layout *layout, const struct arrangement *before,
			const struct arrangement *after)
{
	struct buf name = { 0 };

	put_name(&name, layout->name);
	shorten_names(&name, 0);
	if (!after)
		diag_note("%s: nothing is to be gained from another order", buf_text(&name));
	else
		diag_note(
			"%s: cache lines touched: %ju before, %ju after; in one function: %.1f, %.1f; bytes: %ju, %ju%s",
			buf_text(&name), (uintmax_t)before->hot_lines, (uintmax_t)after->hot_lines,
			before->lines_per_function, after->lines_per_function,
			(uintmax_t)before->size, (uintmax_t)after->size,
			after->keeps_threads_apart ? "; different threads no longer share a line"
						   : "");
	buf_free(&name);
}

static void write_layout(const struct layout_table *table, const struct layout *layout)
{
	struct arrangement declared = { 0 }, better = { 0 };
	bool is_better;

	arrange_as_declared(layout, &declared);
	is_better = suggests && arrange_better(layout, &declared, &better);
	if (suggests)
		report_gain(layout, &declared, is_better ? &better : NULL);
	if (is_better || !suggests)
		layout_write(table, layout, &declared, is_better ? &better : &declared);
	vec_free(&declared.parts);
	vec_free(&better.parts);
}

static void write_named(const struct layout_table *table, struct symbolizer *symbolizer,
			struct str name)
{
	bool is_found = false;
	struct type *cold;

	vec_foreach(layout, &layouts.all) {
		if (!layout_has_name(*layout, name))
			continue;
		write_layout(table, *layout);
		is_found = true;
	}
	if (is_found)
		return;
	cold = symbolizer_find_type(symbolizer, name);
	if (cold && type_is_aggregate(cold)) {
		write_layout(table, layouts_enter(&layouts, cold, NULL));
		return;
	}
	diag_note("no sample touches a struct named '%.*s'", STR_ARG(name));
	cli_note_no_match();
}

static int most_rows_first(const struct dict_entry *a, const struct dict_entry *b)
{
	return COMPARE(*(const uint64_t *)b->value, *(const uint64_t *)a->value);
}

static void write_hottest(const struct layout_table *table)
{
	bool has_any = false;

	vec_foreach(layout, &layouts.all) {
		if ((*layout)->is_incidental || !(*layout)->heat.count ||
		    percent_of((*layout)->heat.weight, layouts.total.weight) < min_percent)
			continue;
		write_layout(table, *layout);
		has_any = true;
	}
	if (has_any || !layouts.total.count)
		return;
	dict_sort(&reasons, most_rows_first);
	if (layouts.in_structs.count * 2 < layouts.total.count && reasons.entries.len)
		diag_note("no struct is hot; the commonest reason for no type is: %s",
			  reasons.entries.at[0]->key.ptr);
	else
		diag_note(
			"no struct of the program's own is hot; 'pi-sym --fields | pi-top field' shows what is");
}

static void run(struct cli *cli)
{
	static const char *const names[] = { "loc", "data", NULL };
	struct reader *reader = cli_open_input(
		(struct reader_options){ .names = names, .patience = AWAIT_HEADER_BRIEFLY }, false);
	struct symbolizer *symbolizer = symbolizer_new(&options);
	struct layout_table table = { cli->writer, &layouts, screen_has_unicode() };

	if (symbolizer) {
		read_rows(cli, symbolizer, reader);
		begin_output(cli);
		layouts_sort(&layouts);
		vec_foreach(name, &cli->operands)
			write_named(&table, symbolizer, str_from(*name));
		if (!cli->operands.len)
			write_hottest(&table);
	}
	dict_clear(&reasons, NULL);
	layouts_free(&layouts);
	symbolizer_free(symbolizer);
	reader_free(reader);
}

const struct applet layout_applet = {
	.name = "layout",
	.summary = "show hot structs member by member, and a better order",
	.synopsis = "[TYPE...]",
	.examples =
		"  pi-ibs -- ./program | pi-layout             the hottest structs\n"
		"  pi-layout Order <rows                       one struct, with its holes\n"
		"  pi-layout --suggest Order <rows             an order that touches fewer lines\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
