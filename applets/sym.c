/* pi-sym: each input row again, with names for its locations and addresses. */
#include <pi/arch/arch.h>
#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/cli/cli.h>
#include <pi/proc/maps.h>
#include <pi/rows/naming.h>

static struct naming_subject subject;
static struct words lookups;
static struct sym_options options;
static bool wants_lines, wants_fields, wants_asm, wants_short;

static const struct flag flags[] = {
	{ 'e', "exe", "FILE", flag_text, &subject.path, "name addresses in this ELF file" },
	{ 'p', "pid", "PID", flag_pid, &subject.pid, "name addresses in this live process" },
	{ 0, "lookup", "NAME", flag_words, &lookups, "with -e or -p: find the address of a name" },
	{ 'l', "lines", NULL, flag_bool, &wants_lines, "add file and line" },
	{ 'i', "inlines", NULL, flag_bool, &options.expands_inlines,
	  "add inlined, and inlined frames to stacks" },
	{ 0, "fields", NULL, flag_bool, &wants_fields,
	  "add field, such as Order.price or stats.hits" },
	{ 0, "asm", NULL, flag_bool, &wants_asm, "add insn, the instruction" },
	{ 0, "short", NULL, flag_bool, &wants_short,
	  "leave out parameters and template arguments" },
	{ 0, "no-kernel", NULL, flag_bool, &subject.omits_kernel,
	  "make sym and stack those of the user part" },
	{ 0, "no-demangle", NULL, flag_bool, &options.keeps_mangled,
	  "leave names as the linker has them" },
	{ 0, "root", "DIR", flag_text, &options.root, "look for paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &options.debug_dirs,
	  "look for objects and debug files in DIR too" },
	{ 0, "index", NULL, flag_bool, &options.saves_index,
	  "save an index of each object, to speed up later runs" },
	{ 0, "index-dir", "DIR", flag_text, &options.index_dir,
	  "the same, in DIR and not in your cache" },
	{ 0, "debuginfod", NULL, flag_bool, &options.uses_debuginfod,
	  "fetch what is missing from $DEBUGINFOD_URLS" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	columns_add(
		offered, "sym data_sym stack_loc",
		"sym_offset object file line inlined inlined_at sym_file sym_line field data_type field_offset insn why alloc_site alloc_stack_loc");
}

static bool has_subject(void)
{
	return subject.path || subject.pid;
}

static void begin_table(struct naming *naming, const struct input *input,
			const struct writer *writer)
{
	unsigned int shown = (wants_lines ? FACT_BIT(FACT_FILE) | FACT_BIT(FACT_LINE) : 0) |
			     (options.expands_inlines ? FACT_BIT(FACT_INLINED) : 0) |
			     (wants_fields ? FACT_BIT(FACT_FIELD) : 0) |
			     (wants_asm ? FACT_BIT(FACT_INSTRUCTION) : 0);
	struct columns offered = { 0 };

	if (!naming_begin_table(naming)) {
		diag_error(
			"nothing to name: the input needs loc, data or stack, or pid with addr or ip");
		cli_reject_table();
	}
	naming_columns(naming, shown, &offered);
	cli_begin_table(&offered, input->has_header || naming_adds_header(naming));
	naming_fit_writer(naming, &offered, writer, &options);
	vec_free(&offered);
}

static void name_rows(struct symbolizer *symbolizer, struct reader *reader, struct writer *writer)
{
	const struct input *input = reader_input(reader);
	struct naming *naming = naming_new(symbolizer, input, &subject);
	enum read_result result;

	while (!cli_should_stop() && (result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE) {
			begin_table(naming, input, writer);
		} else {
			naming_begin_row(naming, result == READ_BAD, reader_ahead(reader));
			writer_row(writer, wants_short ? naming_short_field : naming_field, naming);
		}
	}
	naming_finish(naming);
	free(naming);
}

static bool can_read_subject(struct symbolizer *symbolizer)
{
	const char *obstacle =
		subject.path ? spot_in_file(symbolizer, subject.path, 0).obstacle : NULL;
	struct process process = { 0 };
	struct maps maps = { 0 };
	int err = subject.pid ? process_open(&process, subject.pid) : 0;

	if (obstacle)
		diag_error("cannot read %s: %s", subject.path, obstacle);
	if (subject.pid && !err)
		err = maps_read(&maps, &process);
	if (err)
		cli_report_unreadable(subject.pid, "mappings", err);
	maps_free(&maps);
	process_free(&process);
	return !obstacle && !err;
}

/* The addresses are then named as if they had been given. */
static struct reader *look_up(struct symbolizer *symbolizer, const struct reader_options *reading)
{
	struct addresses found = { 0 };
	struct buf lines = { 0 };
	struct reader *reader;

	vec_foreach(name, &lookups) {
		size_t before = found.len;

		symbolizer_lookup(symbolizer, subject.path, subject.pid, str_from(*name), &found);
		if (found.len == before) {
			diag_note("nothing is named '%s'", *name);
			cli_note_no_match();
		}
	}
	buf_add_text(&lines, "addr");
	vec_foreach(address, &found) {
		buf_add_char(&lines, '\n');
		put_hex(&lines, *address);
	}
	reader = reader_of_words(&(struct words){ (const char *[]){ buf_text(&lines) }, 1, 1 },
				 reading);
	buf_free(&lines);
	vec_free(&found);
	return reader;
}

static void check_usage(struct words *operands)
{
	if (subject.path && subject.pid)
		cli_usage_error("give -e or -p, not both");
	if (lookups.len && (!has_subject() || operands->len))
		cli_usage_error("--lookup takes -e or -p, and no addresses");
	if (wants_asm && !arch_native()->decoder)
		cli_usage_error("--asm: " NO_DECODER);
	if (operands->len == 1 && !strcmp(operands->at[0], "-"))
		operands->len = 0;
	vec_foreach(operand, operands)
		if (!has_subject() && !location_parse(str_from(*operand), &(struct location){ 0 }))
			cli_usage_error(
				"'%s' is not a location; an address takes -e or -p, and rows come on stdin",
				*operand);
}

static void run(struct cli *cli)
{
	static const char *const names[] = { "loc", "data",	   "stack", "addr",
					     "ip",  "alloc_stack", NULL };
	const struct reader_options reading = { .names = names,
						.prompt = true,
						.words_are_rows = has_subject() };
	struct symbolizer *symbolizer;
	struct reader *reader = NULL;

	check_usage(&cli->operands);
	options.finds_types = wants_fields;
	options.saves_index |= options.index_dir != NULL;
	if (!lookups.len)
		reader = cli->operands.len ? reader_of_words(&cli->operands, &reading)
					   : cli_open_input(reading, has_subject());
	symbolizer = symbolizer_new(&options);
	if (symbolizer && can_read_subject(symbolizer)) {
		if (!reader)
			reader = look_up(symbolizer, &reading);
		name_rows(symbolizer, reader, cli->writer);
		if (!options.saves_index && !options.finds_types &&
		    symbolizer_lacked_index(symbolizer))
			diag_hint(
				"give --index once, and later runs on these objects start at once");
	}
	symbolizer_free(symbolizer);
	reader_free(reader);
}

const struct applet sym_applet = {
	.name = "sym",
	.summary = "add the names of functions and variables to rows",
	.synopsis = "[-e FILE | -p PID] [ADDRESS...]",
	.examples = "  pi-ibs -- ./program | pi-sym --fields   adds sym, data_sym and field\n"
		    "  pi-top loc <rows | pi-sym -l --asm      an annotated profile\n"
		    "  pi-sym -l -i -e ./program 0x1139        an address as nm prints it\n"
		    "  pi-sym -p 4242 --lookup environ         a name in a live process\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
