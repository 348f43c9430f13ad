/* pi-sym: each input row again, with names for its locations and addresses. */
#include <pi/cli.h>
#include <pi/config.h>
#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/maps.h>

#include "sym-layout.h"

static const char *file_path;
static pid_t only_pid;
static struct words lookups;
static struct sym_options options;
static bool wants_lines, wants_fields, wants_asm;

static const struct flag flags[] = {
	{ 'e', "exe", "FILE", flag_text, &file_path, "name addresses in this ELF file" },
	{ 'p', "pid", "PID", flag_pid, &only_pid, "name addresses in this live process" },
	{ 0, "lookup", "NAME", flag_words, &lookups, "with -e or -p: find the address of a name" },
	{ 'l', "lines", NULL, flag_bool, &wants_lines, "add file and line" },
	{ 'i', "inlines", NULL, flag_bool, &options.expands_inlines,
	  "add inlined, and inlined frames to stacks" },
	{ 0, "fields", NULL, flag_bool, &wants_fields, "add field, such as stats.hits" },
	{ 0, "asm", NULL, flag_bool, &wants_asm, "add insn, the instruction" },
	{ 0, "no-demangle", NULL, flag_bool, &options.keeps_mangled,
	  "leave names as the linker has them" },
	{ 0, "root", "DIR", flag_text, &options.root, "look for paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &options.debug_dirs,
	  "look for objects and debug files in DIR too" },
	{ 0, "debuginfod", NULL, flag_bool, &options.uses_debuginfod,
	  "fetch what is missing from $DEBUGINFOD_URLS" },
	{ 0 },
};

struct naming {
	struct symbolizer *symbolizer;
	const struct input *input;
	struct layout layout;
	unsigned int facts;	  /* those that the writer needs */
	int earlier[COL_DYNAMIC]; /* where the input has a column of ours, or -1 */

	/* Of the row. */
	bool is_bad, has_bare_address;
	uint64_t bare_address;
	struct origin origin;
	struct spot spot;
	int spot_field;	     /* the one that the spot is of, or -1 */
	int complaint_field; /* the last that was reported, or -1 */
};

static void columns(struct columns *offered)
{
	columns_add(offered, "sym data_sym stack_loc",
		    "sym_offset object file line inlined field insn why");
}

static bool has_subject(void)
{
	return file_path || only_pid;
}

static void begin_table(struct naming *naming, const struct writer *writer)
{
	const struct input *input = naming->input;
	struct layout *layout = &naming->layout;
	struct columns offered = { 0 };

	*layout = layout_of_table(input, naming->symbolizer, has_subject());
	if (input->has_header && layout->code < 0 && layout->data < 0 && layout->stack < 0) {
		diag_error(
			"nothing to name: the input needs loc, data or stack, or pid with addr or ip");
		cli_reject_table();
	}
	layout_columns(layout, input,
		       (wants_lines ? FACT_BIT(FACT_FILE) | FACT_BIT(FACT_LINE) : 0) |
			       (options.expands_inlines ? FACT_BIT(FACT_INLINED) : 0) |
			       (wants_fields ? FACT_BIT(FACT_FIELD) : 0) |
			       (wants_asm ? FACT_BIT(FACT_INSTRUCTION) : 0),
		       &offered);
	cli_begin_table(&offered, input->has_header || layout->is_bare_addresses);
	naming->facts = 0;
	vec_foreach(column, &offered) {
		if (column->id >= COL_DYNAMIC)
			continue;
		naming->earlier[column->id] = columns_find_id(&input->columns, column->id);
		if (column->shown || writer_needs(writer, column->id))
			naming->facts |= FACT_BIT(fact_of_column(column->id));
	}
	vec_free(&offered);
}

static int64_t time_in(const struct input *input, int at)
{
	decimal time;

	return at >= 0 && parse_decimal(input->fields[at], &time) && time > 0 && time <= INT64_MAX
		       ? (int64_t)time
		       : 0;
}

static void begin_row(struct naming *naming)
{
	const struct input *input = naming->input;
	struct layout *layout = &naming->layout;

	layout_fit_row(layout, input, naming->symbolizer, has_subject());
	naming->spot_field = naming->complaint_field = -1;
	naming->has_bare_address = layout->is_bare_addresses &&
				   parse_hex(str_trim(input->fields[0]), &naming->bare_address);
	naming->origin = (struct origin){ only_pid, time_in(input, layout->started),
					  time_in(input, layout->time) };
	if (!only_pid && layout->pid >= 0 &&
	    !parse_pid(input->fields[layout->pid], &naming->origin.pid))
		naming->origin.pid = 0;
}

static struct spot refuse_field(struct naming *naming, int at, const char *expected)
{
	if (field_is_unknown(str_trim(naming->input->fields[at])))
		return (struct spot){ 0 };
	if (naming->complaint_field != at)
		input_complain(naming->input, at, expected);
	naming->complaint_field = at;
	return (struct spot){ .obstacle = "bad input" };
}

static struct spot spot_of_address(struct naming *naming, uint64_t address)
{
	if (file_path)
		return spot_in_file(naming->symbolizer, file_path, address);
	if (!naming->origin.pid)
		return refuse_field(naming, naming->layout.pid, "a pid");
	return spot_in_process(naming->symbolizer, &naming->origin, address);
}

static struct spot find_spot(struct naming *naming, int at)
{
	struct location location;
	uint64_t address;
	struct str text;

	if (naming->has_bare_address)
		return spot_of_address(naming, naming->bare_address);
	text = str_trim(naming->input->fields[at]);
	if (location_parse(text, &location))
		return spot_of_location(naming->symbolizer, &location, &naming->origin);
	if ((naming->layout.pid < 0 && !has_subject()) ||
	    naming->input->columns.at[at].type == TYPE_LOCATION)
		return refuse_field(naming, at, "a location");
	return parse_hex(text, &address) ? spot_of_address(naming, address)
					 : refuse_field(naming, at, "an address");
}

static const struct spot *spot_at(struct naming *naming, int at)
{
	if (at < 0 || at != naming->spot_field)
		naming->spot = at < 0 ? (struct spot){ 0 } : find_spot(naming, at);
	naming->spot_field = at;
	return &naming->spot;
}

/* What an earlier pi-sym knew stays where this one knows nothing. */
static void put_fact(struct buf *out, struct naming *naming, int column, int at, enum fact fact)
{
	size_t start = out->len;

	put_spot_fact(out, naming->symbolizer, spot_at(naming, at), fact);
	if (out->len == start && naming->earlier[column] >= 0)
		buf_add(out, naming->input->fields[naming->earlier[column]]);
}

static const char *why(struct naming *naming)
{
	const struct layout *layout = &naming->layout;
	const char *reason =
		spot_why(naming->symbolizer, spot_at(naming, layout->code), naming->facts);

	if (!reason)
		reason = spot_why(naming->symbolizer, spot_at(naming, layout->data), naming->facts);
	naming->spot_field = -1;
	if (!reason && layout->stack >= 0)
		reason = stack_why(naming->symbolizer, naming->input->fields[layout->stack],
				   &naming->origin);
	return reason;
}

static bool field(struct buf *out, int column, void *context)
{
	struct naming *naming = context;
	const struct layout *layout = &naming->layout;
	const struct str *fields = naming->input->fields;

	if (naming->is_bad) {
		buf_add_text(out, column == COL_WHY ? "bad input" : NULL);
		return true;
	}
	if (column >= COL_DYNAMIC)
		return input_field(out, column, (void *)naming->input);
	switch (column) {
	case COL_DATA_SYM:
		put_fact(out, naming, column, layout->data, FACT_NAME);
		break;
	case COL_FIELD:
		put_fact(out, naming, column, layout->has_data_sym ? layout->data : layout->code,
			 FACT_FIELD);
		break;
	case COL_STACK:
		naming->spot_field = -1;
		if (layout->stack >= 0)
			put_stack_names(out, naming->symbolizer, fields[layout->stack],
					&naming->origin);
		break;
	case COL_STACK_LOC:
		if (layout->stack >= 0)
			buf_add(out, fields[layout->stack]);
		break;
	case COL_ADDR:
		if (naming->has_bare_address)
			put_hex(out, naming->bare_address);
		break;
	case COL_WHY:
		buf_add_text(out, why(naming));
		break;
	default:
		put_fact(out, naming, column, layout->code, fact_of_column(column));
	}
	return true;
}

static void name_rows(struct symbolizer *symbolizer, struct reader *reader, struct writer *writer)
{
	struct naming naming = { .symbolizer = symbolizer, .input = reader_input(reader) };
	enum read_result result;
	uint64_t batch = 0;

	while (!cli_should_stop() && (result = reader_next(reader)) != READ_END) {
		if (naming.input->batch != batch)
			symbolizer_doubt(symbolizer);
		batch = naming.input->batch;
		naming.is_bad = result == READ_BAD;
		if (result == READ_ROW)
			begin_row(&naming);
		if (result == READ_TABLE)
			begin_table(&naming, writer);
		else
			writer_row(writer, field, &naming);
	}
}

static bool can_read_subject(struct symbolizer *symbolizer)
{
	const char *obstacle = file_path ? spot_in_file(symbolizer, file_path, 0).obstacle : NULL;
	struct process process = { 0 };
	struct maps maps = { 0 };
	int err = only_pid ? process_open(&process, only_pid) : 0;

	if (obstacle)
		diag_error("cannot read %s: %s", file_path, obstacle);
	if (only_pid && !err)
		err = maps_read(&maps, &process);
	if (err)
		cli_report_unreadable(only_pid, "mappings", err);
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

		symbolizer_lookup(symbolizer, file_path, only_pid, str_from(*name), &found);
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
	if (file_path && only_pid)
		cli_usage_error("give -e or -p, not both");
	if (lookups.len && (!has_subject() || operands->len))
		cli_usage_error("--lookup takes -e or -p, and no addresses");
	if (wants_asm && !HAS_DECODER)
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
	static const char *const names[] = { "loc", "data", "stack", "addr", "ip", NULL };
	const struct reader_options reading = { .names = names,
						.prompt = true,
						.words_are_rows = has_subject() };
	struct symbolizer *symbolizer;
	struct reader *reader = NULL;

	check_usage(&cli->operands);
	if (!lookups.len)
		reader = cli->operands.len ? reader_of_words(&cli->operands, &reading)
					   : cli_open_input(reading, has_subject());
	symbolizer = symbolizer_new(&options);
	if (symbolizer && can_read_subject(symbolizer)) {
		if (!reader)
			reader = look_up(symbolizer, &reading);
		name_rows(symbolizer, reader, cli->writer);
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
