/* pi-sym: each input row again, with names for its locations and addresses. */
#include <errno.h>

#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/maps.h>
#include <pi/sym.h>

static const char *file_path;
static pid_t only_pid;

static const struct flag flags[] = {
	{ 'e', "exe", "FILE", flag_text, &file_path, "name addresses in this ELF file" },
	{ 'p', "pid", "PID", flag_pid, &only_pid, "name addresses in this live process" },
	{ 0 },
};

/* Where a table has what is to be named. Each is the index of a field, or -1. */
struct layout {
	int code, data, stack, pid, time;
	int old_sym, old_data_sym; /* from an earlier pi-sym */
	bool has_data_sym;
};

struct naming {
	struct symbolizer *symbolizer;
	struct spot in_file; /* of -e */
	const struct input *input;
	struct layout layout;
	bool is_bad;
};

static void columns(struct columns *offered)
{
	columns_add(offered, "sym data_sym stack_loc", "");
}

static int first_of(const struct input *input, enum column_id first, enum column_id second)
{
	int at = columns_find_id(&input->columns, first);

	return at >= 0 ? at : columns_find_id(&input->columns, second);
}

static struct layout layout_by_name(const struct input *input)
{
	const struct columns *columns = &input->columns;
	struct layout layout = {
		.code = columns_find_id(columns, COL_LOC),
		.data = columns_find_id(columns, COL_DATA),
		.stack = first_of(input, COL_STACK_LOC, COL_STACK),
		.pid = columns_find_id(columns, COL_PID),
		.time = first_of(input, COL_STARTED, COL_TIME),
		.old_sym = columns_find_id(columns, COL_SYM),
		.old_data_sym = columns_find_id(columns, COL_DATA_SYM),
	};
	int addr = columns_find_id(columns, COL_ADDR);

	/* Addresses mean something only in a file or a process. */
	if (layout.pid >= 0 || file_path || only_pid) {
		if (layout.code < 0)
			layout.code = columns_find_id(columns, COL_IP);
		if (layout.data < 0)
			*(layout.code < 0 ? &layout.code : &layout.data) = addr;
	}
	layout.has_data_sym = layout.data >= 0;
	return layout;
}

/* With no header, by the form of one row's fields. */
static struct layout layout_by_form(struct naming *naming)
{
	const struct input *input = naming->input;
	struct layout layout = { -1, -1, -1, -1, -1, -1, -1, naming->layout.has_data_sym };
	struct location location;

	for (int at = 0; at < (int)input->columns.len; at++) {
		struct spot spot;

		if (stack_has_form(input->fields[at]))
			layout.stack = at;
		if (!location_parse(input->fields[at], &location))
			continue;
		spot = spot_of_location(naming->symbolizer, &location);
		if (!layout.has_data_sym || spot_is_code(&spot))
			layout.code = layout.code < 0 ? at : layout.code;
		else if (spot.file)
			layout.data = at;
	}
	if (layout.code >= 0 || layout.stack >= 0 || input->columns.len > 2)
		return layout;
	layout.code = file_path || only_pid ? 0 : (int)input->columns.len - 1;
	layout.pid = layout.code ? 0 : -1;
	return layout;
}

/* Whether a table with no header may have both code and data, judging by its first row. */
static bool may_have_two_locations(const struct input *input)
{
	struct location location;
	size_t count = 0;

	for (size_t at = 0; at < input->columns.len; at++)
		count += field_is_unknown(input->fields[at]) ||
			 location_parse(input->fields[at], &location);
	return count > 1;
}

/* An input column of the same name gives up its place to ours. */
static void add_or_replace(struct columns *offered, enum column_id id)
{
	const char *name = column_by_id(id).name;

	vec_foreach(column, offered) {
		if (!strcmp(column->name, name)) {
			column->id = (int)id;
			return;
		}
	}
	columns_add(offered, name, "");
}

static void begin_table(struct naming *naming)
{
	const struct input *input = naming->input;
	struct layout *layout = &naming->layout;
	struct columns offered = { 0 };
	bool is_bare_addresses =
		!input->has_header && input->columns.len == 1 && (file_path || only_pid);

	if (input->has_header) {
		*layout = layout_by_name(input);
		if (layout->code < 0 && layout->data < 0 && layout->stack < 0) {
			diag_error(
				"nothing to name: the input needs loc, data or stack, or pid with addr or ip");
			cli_reject_table();
		}
	} else {
		layout->has_data_sym = may_have_two_locations(input);
		*layout = layout_by_form(naming);
	}
	if (is_bare_addresses)
		columns_add(&offered, "addr", "");
	for (int at = 0; at < (int)input->columns.len && !is_bare_addresses; at++) {
		vec_push(&offered, input->columns.at[at]);
		if (!input->has_header && at == layout->stack)
			offered.at[at].id = COL_STACK;
	}
	if (layout->code >= 0 || (!input->has_header && layout->stack < 0))
		add_or_replace(&offered, COL_SYM);
	if (layout->has_data_sym)
		add_or_replace(&offered, COL_DATA_SYM);
	if (layout->stack >= 0 && input->has_header)
		add_or_replace(&offered, COL_STACK);
	if (layout->stack >= 0)
		add_or_replace(&offered, COL_STACK_LOC);
	cli_begin_table(&offered, input->has_header || is_bare_addresses);
	vec_free(&offered);
}

static struct spot spot_of_address(struct naming *naming, uint64_t address)
{
	const struct input *input = naming->input;
	const struct layout *layout = &naming->layout;
	struct value seen = { 0 };
	pid_t pid = only_pid;

	naming->in_file.address = address;
	if (file_path)
		return naming->in_file;
	if (!pid && !parse_pid(input->fields[layout->pid], &pid)) {
		if (!field_is_unknown(input->fields[layout->pid]))
			input_complain(input, layout->pid, "a pid");
		return (struct spot){ 0 };
	}
	if (layout->time >= 0 && input->columns.at[layout->time].type == TYPE_TIME)
		seen = value_parse(TYPE_TIME, input->fields[layout->time]);
	return spot_in_process(naming->symbolizer, pid, (int64_t)seen.number, address);
}

static void put_name_of(struct buf *out, struct naming *naming, int at, int old_name)
{
	const struct input *input = naming->input;
	bool takes_address = naming->layout.pid >= 0 || file_path || only_pid;
	struct str text = at >= 0 ? str_trim(input->fields[at]) : STR("-");
	size_t start = out->len;
	struct spot spot = { 0 };
	struct location location;
	uint64_t address;

	if (location_parse(text, &location))
		spot = spot_of_location(naming->symbolizer, &location);
	else if (takes_address && at >= 0 && input->columns.at[at].type != TYPE_LOCATION &&
		 parse_hex(text, &address))
		spot = spot_of_address(naming, address);
	else if (!field_is_unknown(text))
		input_complain(input, at,
			       takes_address && input->columns.at[at].type != TYPE_LOCATION
				       ? "an address"
				       : "a location");
	put_spot_name(out, &spot);
	if (out->len == start && old_name >= 0)
		buf_add(out, input->fields[old_name]);
}

static bool field(struct buf *out, int column, void *context)
{
	struct naming *naming = context;
	const struct layout *layout = &naming->layout;
	const struct str *fields = naming->input->fields;
	uint64_t address;

	if (naming->is_bad)
		return true;
	switch (column) {
	case COL_SYM:
		put_name_of(out, naming, layout->code, layout->old_sym);
		break;
	case COL_DATA_SYM:
		put_name_of(out, naming, layout->data, layout->old_data_sym);
		break;
	case COL_STACK:
		if (layout->stack >= 0)
			put_stack_names(out, naming->symbolizer, fields[layout->stack]);
		break;
	case COL_STACK_LOC:
		if (layout->stack >= 0)
			buf_add(out, fields[layout->stack]);
		break;
	case COL_ADDR:
		if (parse_hex(fields[0], &address))
			put_hex(out, address);
		break;
	default:
		input_field(out, column, (void *)naming->input);
	}
	return true;
}

static void name_rows(struct naming *naming, struct reader *reader, struct writer *writer)
{
	const struct input *input = naming->input = reader_input(reader);
	enum read_result result;
	uint64_t batch = 0;

	while (!cli_should_stop() && (result = reader_next(reader)) != READ_END) {
		if (input->batch != batch)
			symbolizer_doubt(naming->symbolizer);
		batch = input->batch;
		naming->is_bad = result == READ_BAD;
		if (result == READ_TABLE) {
			begin_table(naming);
			continue;
		}
		if (!input->has_header && !naming->is_bad)
			naming->layout = layout_by_form(naming);
		writer_row(writer, field, naming);
	}
}

static bool open_subject(struct naming *naming, struct buf *object)
{
	struct process process = { 0 };
	struct maps maps = { 0 };
	int err = 0;

	if (file_path) {
		err = elf_file_open_path(file_path, &naming->in_file.file);
		put_escaped(object, str_basename(str_from(file_path)));
		naming->in_file.object = buf_str(object);
		if (err)
			diag_error("cannot read %s: %s", file_path,
				   err == -ENOEXEC  ? "not an ELF file"
				   : err == -EINVAL ? "not a regular file"
						    : strerror(-err));
	} else if (only_pid) {
		err = process_open(&process, only_pid);
		if (!err)
			err = maps_read(&maps, &process);
		if (err)
			cli_report_unreadable(only_pid, "mappings", err);
	}
	maps_free(&maps);
	process_free(&process);
	return !err;
}

static void run(struct cli *cli)
{
	static const char *const names[] = { "loc", "data", "stack", "addr", "ip", NULL };
	const struct reader_options options = { .names = names,
						.prompt = true,
						.words_are_rows = file_path || only_pid };
	struct naming naming = { 0 };
	struct buf object = { 0 };
	struct reader *reader;

	if (file_path && only_pid)
		cli_usage_error("give -e or -p, not both");
	if (cli->operands.len == 1 && !strcmp(cli->operands.at[0], "-"))
		cli->operands.len = 0;
	vec_foreach(operand, &cli->operands)
		if (!options.words_are_rows &&
		    !location_parse(str_from(*operand), &(struct location){ 0 }))
			cli_usage_error(
				"'%s' is not a location; an address takes -e or -p, and rows come on stdin",
				*operand);
	reader = cli->operands.len ? reader_of_words(&cli->operands, &options)
				   : cli_open_input(options, options.words_are_rows);
	naming.symbolizer = symbolizer_new();
	if (open_subject(&naming, &object))
		name_rows(&naming, reader, cli->writer);
	elf_file_close(naming.in_file.file);
	symbolizer_free(naming.symbolizer);
	reader_free(reader);
	buf_free(&object);
}

const struct applet sym_applet = {
	.name = "sym",
	.summary = "add the names of functions and variables to rows",
	.synopsis = "[-e FILE | -p PID] [ADDRESS...]",
	.examples = "  pi-ibs -- ./program | pi-sym          adds sym and data_sym\n"
		    "  pi-sym -e ./program 0x1139 0x4020     addresses as nm prints them\n"
		    "  pi-sym -p 4242 0x7f3c1a29a2f0         an address in a live process\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
