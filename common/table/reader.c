#include <inttypes.h>
#include <sys/param.h>

#include <pi/clock.h>
#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/location.h>

#include "header.h"
#include "lines.h"

enum {
	TITLE_LINES = 8, /* how far below a title its header may be */
	QUOTED_MAX = 60, /* how much of a bad field a message repeats */
};

/* sort writes all at once, and a stream that has no header must not be held up for long. */
#define BRIEF_WAIT_NS (80 * NS_PER_MS)

struct reader {
	struct reader_options options;
	struct lines lines;
	struct input input;
	struct dict names;
	struct header header;
	struct fields fields;
	bool is_blank_separated, is_folded;
	struct spans spans;
	bool owes_row; /* the line that began a table without a header */
	bool has_looked_for_header;
	bool gave_up;
	struct str list; /* what remains of a line that lists many rows */
};

struct reader *reader_new(int fd, const struct reader_options *options)
{
	struct reader *reader = mem_zalloc(sizeof(*reader));

	reader->options = *options;
	reader->lines.fd = fd;
	reader->lines.wait = options->wait;
	return reader;
}

struct reader *reader_of_words(const struct words *words, const struct reader_options *options)
{
	struct reader *reader = reader_new(-1, options);

	vec_foreach(word, words)
		buf_printf(&reader->lines.text, "%s\n", *word);
	buf_reserve(&reader->lines.text, SPLIT_PADDING);
	reader->lines.at_end = true;
	return reader;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	lines_free(&reader->lines);
	vec_free(&reader->input.columns);
	dict_clear(&reader->names, NULL);
	fields_free(&reader->header.names);
	fields_free(&reader->fields);
	vec_free(&reader->spans);
	free(reader);
}

const struct input *reader_input(const struct reader *reader)
{
	return &reader->input;
}

/* Nearly every row starts with a digit or a slash, and so is known at once to be no header. */
static bool is_header(struct reader *reader, struct str line)
{
	const struct columns *columns = &reader->input.columns;

	if (!line.len || is_digit(line.ptr[0]) || line.ptr[0] == '/')
		return false;
	/* In a table of one text, a line with no tab is a row unless it repeats the header. */
	if (columns->len == 1 && columns->at[0].type == TYPE_TEXT && !str_has(line, '\t') &&
	    !str_is_nocase(line, columns->at[0].name))
		return false;
	return header_parse(&reader->header, line, reader->options.names);
}

static enum read_result begin_named_table(struct reader *reader, struct str line)
{
	columns_from_header(&reader->input.columns, &reader->names, &reader->header);
	reader->input.has_header = true;
	reader->is_folded = false;
	reader->is_blank_separated = reader->header.is_blank_separated;
	reader->spans.len = 0;
	if (reader->is_blank_separated)
		header_find_spans(&reader->spans, line, &reader->input.columns);
	return READ_TABLE;
}

static bool is_comment(struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;

	if (line.ptr[0] != '#')
		return !is_digit(line.ptr[0]) && !str_trim(line).len;
	/* In a table that starts with a text, that text may start with "#". */
	if (!input->has_header || input->columns.at[0].type != TYPE_TEXT || str_starts(line, "# "))
		return true;
	split_at_tabs(&reader->fields, line);
	return reader->fields.len != input->columns.len;
}

/* Whether @line, which comes before any table, could be a row that we would have a use for. */
static bool may_be_row(struct str line)
{
	struct location location;
	uint64_t number;

	line = str_trim(line);
	if (str_has(line, '\t') || location_parse(line, &location) || stack_has_form(line))
		return true;
	line = str_word(&line);
	return parse_hex(str_cut(&line, ','), &number);
}

/* Steps over the line just taken, and those after it, if they are a title above a header. */
static bool skip_title(struct reader *reader)
{
	struct lines *lines = &reader->lines;
	struct str line;
	size_t count;

	lines_unget(lines);
	for (count = 1; count <= TITLE_LINES; count++) {
		if (!lines_peek(lines, count, !reader->options.prompt, &line))
			break;
		if (is_header(reader, line) &&
		    (reader->header.has_key || reader->header.names.len > 1)) {
			while (count--)
				lines_next(lines, &line);
			return true;
		}
		if (!str_starts(line, "#") && may_be_row(line))
			break;
	}
	lines_next(lines, &reader->input.line);
	return false;
}

/* A bare list, as pgrep prints, means the same with a header or without. */
static bool may_await_header(const struct reader *reader)
{
	return !reader->has_looked_for_header &&
	       (reader->options.patience == AWAIT_HEADER ||
		(reader->options.patience == AWAIT_HEADER_BRIEFLY &&
		 str_has(reader->input.line, '\t')));
}

/* Looks on for a header, then goes back to the line just taken. */
static bool find_late_header(struct reader *reader)
{
	struct lines *lines = &reader->lines;
	int64_t deadline = clock_ns(CLOCK_MONOTONIC_COARSE) + BRIEF_WAIT_NS;
	bool is_brief = reader->options.patience == AWAIT_HEADER_BRIEFLY, found = false;
	struct str line;

	lines_unget(lines);
	if (!lines_hold(lines))
		return false;
	while (!found &&
	       (!is_brief || (clock_ns(CLOCK_MONOTONIC_COARSE) < deadline &&
			      lines_peek(lines, 0, false, &line))) &&
	       lines_next(lines, &line) != LINE_END)
		found = is_header(reader, line) && reader->header.has_key;
	if (found)
		begin_named_table(reader, line);
	lines_replay(lines);
	return found;
}

static bool is_list(const struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;
	bool has_separator = false;

	if (input->has_header && (input->columns.len > 1 || input->columns.at[0].type != TYPE_ID))
		return false;
	if (reader->options.words_are_rows && !input->has_header)
		return !str_has(line, '\t') && !str_has(line, '+');
	for (size_t i = 0; i < line.len; i++) {
		if (line.ptr[i] == ' ' || line.ptr[i] == ',')
			has_separator = true;
		else if (!is_digit(line.ptr[i]))
			return false;
	}
	return has_separator;
}

static bool take_from_list(struct reader *reader)
{
	struct str *list = &reader->list, word = STR("");

	while (list->len && !word.len) {
		for (word = (struct str){ list->ptr, 0 }; word.len < list->len; word.len++)
			if (word.ptr[word.len] == ' ' || word.ptr[word.len] == ',')
				break;
		*list = str_skip(*list, MIN(word.len + 1, list->len));
	}
	split_at_tabs(&reader->fields, word);
	return word.len;
}

/* A pid and then a text, as "pgrep -l" and "ps -o pid=,comm=" print. */
static bool is_pid_and_text(struct str line)
{
	struct str pid = str_word(&line);
	uint64_t number;

	return line.len && parse_uint(pid, &number) && !str_has(line, '\t');
}

static void split_row(struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;

	if (reader->spans.len && !str_has(line, '\t'))
		split_at_spans(&reader->fields, line, reader->spans.at, reader->spans.len);
	else if (reader->is_blank_separated && !str_has(line, '\t'))
		split_at_blanks(&reader->fields, line, input->columns.len);
	else if (!input->has_header && is_pid_and_text(line))
		split_at_blanks(&reader->fields, line, 2);
	else
		split_at_tabs(&reader->fields, line);
}

static enum read_result offer_row(struct reader *reader)
{
	struct input *input = &reader->input;
	struct fields *fields = &reader->fields;
	size_t width = input->columns.len;

	if (input->has_header) {
		/* Spreadsheets pad rows with tabs, and ps prints nothing for an empty last field.
		 */
		while (fields->len > width && str_ends(input->line, "\t") &&
		       field_is_unknown(fields->at[fields->len - 1]))
			fields->len--;
		if (reader->is_blank_separated && fields->len + 1 == width)
			vec_push(fields, STR("-"));
	}
	input->fields = fields->at;
	if (fields->len == width)
		return READ_ROW;
	if (!fields->len) {
		diag_error("line %" PRIu64 ": its numbers are not below their names",
			   input->line_number);
		return READ_BAD;
	}
	if (input->has_header) {
		diag_error("line %" PRIu64 ": %zu field%s, but the header has %zu",
			   input->line_number, fields->len, plural(fields->len), width);
		return READ_BAD;
	}
	columns_by_number(&input->columns, &reader->names, fields->len);
	reader->owes_row = true;
	return READ_TABLE;
}

/* The count is the last word, since a name may have blanks. Returns false if there is none. */
static bool cut_folded(struct str line, struct str *stack, struct str *count)
{
	const char *blank;

	line = str_trim(line);
	blank = memrchr(line.ptr, ' ', line.len);
	if (!blank || str_has(line, '\t'))
		return false;
	*stack = str_trim(str_between(line.ptr, blank));
	*count = str_between(blank + 1, str_end(line));
	return parse_decimal(*count, &(decimal){ 0 });
}

static bool begins_folded(const struct reader *reader, struct str line)
{
	struct str stack, count;

	return reader->options.takes_folded && cut_folded(line, &stack, &count) &&
	       !str_has(line, '\0') && !str_has(line, '\r');
}

static enum read_result begin_folded(struct reader *reader)
{
	static const char header[SPLIT_PADDING * 2] = "stack\tcount";

	lines_unget(&reader->lines);
	header_parse(&reader->header, str_from(header), NULL);
	begin_named_table(reader, str_from(header));
	reader->is_folded = true;
	return READ_TABLE;
}

static enum read_result offer_folded(struct reader *reader)
{
	struct str stack, count;

	if (cut_folded(reader->input.line, &stack, &count)) {
		split_as_pair(&reader->fields, stack, count);
		return offer_row(reader);
	}
	diag_error("line %" PRIu64 ": a folded stack ends in a blank and a number",
		   reader->input.line_number);
	return READ_BAD;
}

/* Input that is no table of ours at all gets one message, not one for each line. */
static bool is_foreign(struct reader *reader, struct str line)
{
	static const char separators[] = ",;|";
	const char *what = NULL;

	if (str_starts(line, "\xff\xfe") || str_starts(line, "\xfe\xff"))
		what = "UTF-16; convert it with 'iconv -f UTF-16'";
	else if (str_starts(line, "\x1f\x8b") || str_starts(line, "\x28\xb5\x2f\xfd"))
		what = "compressed; unpack it first";
	else if (str_has(line, '\0'))
		what = "binary";
	else if (str_starts(line, "{\""))
		what = "JSON; leave --json to the last applet of a pipeline";
	else if (str_has(line, '\r'))
		what = "split by bare carriage returns; convert it with tr '\\r' '\\n'";
	for (const char *separator = separators; *separator && !what; separator++) {
		struct str rest = line, first = str_trim(str_cut(&rest, *separator));

		if (str_strip_prefix(&first, "\"") &&
		    column_lookup(str_cut(&first, '"')) != COL_NONE)
			what = "quoted as CSV; fields take tabs between them, and no quotes";
		else if (rest.len && column_lookup(first) != COL_NONE)
			what = "not separated by tabs";
	}
	if (what)
		diag_error("line %" PRIu64 ": the input is %s", reader->lines.number, what);
	return what;
}

enum read_result reader_next(struct reader *reader)
{
	struct input *input = &reader->input;

	if (reader->owes_row) {
		reader->owes_row = false;
		return READ_ROW;
	}
	while (!reader->gave_up) {
		enum line_result result;

		if (reader->list.len && take_from_list(reader))
			return offer_row(reader);
		result = lines_next(&reader->lines, &input->line);
		input->line_number = reader->lines.number;
		input->batch = reader->lines.reads;
		if (result == LINE_END)
			break;
		if (result == LINE_TOO_LONG) {
			diag_error("line %" PRIu64 ": longer than %d MiB", input->line_number,
				   READER_LINE_MAX >> 20);
			return READ_BAD;
		}
		if (!input->line.len || is_comment(reader, input->line))
			continue;
		if (reader->is_folded && !str_has(input->line, '\t'))
			return offer_folded(reader);
		if (is_header(reader, input->line)) {
			if (reader->is_folded)
				return begin_named_table(reader, input->line);
			if (input->has_header && header_is_same(&reader->header, &input->columns))
				continue;
			if (!input->columns.len || header_interrupts(&reader->header, input))
				return begin_named_table(reader, input->line);
		}
		if (!input->columns.len && begins_folded(reader, input->line)) {
			if (skip_title(reader))
				continue;
			return begin_folded(reader);
		}
		if (!input->columns.len) {
			reader->gave_up = is_foreign(reader, input->line);
			if (reader->gave_up || (!may_be_row(input->line) && skip_title(reader)))
				continue;
			if (may_await_header(reader)) {
				reader->has_looked_for_header = true;
				if (find_late_header(reader))
					return READ_TABLE;
				continue;
			}
		}
		if (is_list(reader, input->line)) {
			reader->list = input->line;
			continue;
		}
		split_row(reader, input->line);
		return offer_row(reader);
	}
	return READ_END;
}

void input_complain(const struct input *input, size_t column, const char *expected)
{
	struct str field = input->fields[column];

	diag_error("line %" PRIu64 ": '%.*s%s' is not %s", input->line_number,
		   (int)MIN(field.len, QUOTED_MAX), field.ptr, field.len > QUOTED_MAX ? "..." : "",
		   expected);
}

int input_find(const struct input *input, struct str name)
{
	uint64_t number;

	if (parse_uint(name, &number))
		return number && number <= input->columns.len ? (int)number - 1 : -1;
	return columns_find(&input->columns, name);
}

bool input_field(struct buf *out, int column_id, void *input)
{
	buf_add(out, ((const struct input *)input)->fields[column_id - COL_DYNAMIC]);
	return true;
}
