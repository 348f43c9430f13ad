#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>

#include "folded.h"
#include "form.h"
#include "reading.h"

enum { QUOTED_MAX = 60 }; /* how much of a bad field a message repeats */

struct reader *reader_new(int fd, const struct reader_options *options)
{
	struct reader *reader = mem_zalloc(sizeof(*reader));

	reader->options = *options;
	reader->form = options->form;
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
	vec_free(&reader->headings);
	script_sample_free(&reader->sample);
	free(reader);
}

const struct input *reader_input(const struct reader *reader)
{
	return &reader->input;
}

struct str reader_ahead(const struct reader *reader)
{
	return lines_untaken(&reader->lines);
}

enum read_result begin_named_table(struct reader *reader, struct str line)
{
	columns_from_header(&reader->input.columns, &reader->names, &reader->header);
	reader->input.has_header = true;
	reader->has_whole_lines = false;
	reader->is_blank_separated = reader->header.is_blank_separated;
	reader->has_plain_rows = (reader->form == FORM_AUTO || reader->form == FORM_HEADER) &&
				 !reader->is_blank_separated && reader->input.columns.len > 1;
	reader->headings.len = 0;
	if (reader->is_blank_separated)
		header_find_headings(&reader->headings, line, &reader->input.columns);
	return READ_TABLE;
}

static bool is_folded(const struct reader *reader)
{
	return reader->form == FORM_FOLDED || reader->form == FORM_FOLDED_DIFF;
}

/* Whether @line, which starts with "#" and no blank, has the looks of the rows around it. */
static bool could_be_row(const struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;

	if (is_folded(reader) || (!input->columns.len && reader->options.takes_folded))
		return str_has(line, ';') && folded_cut(line, &(struct folded_line){ 0 });
	return reader->options.takes_texts && input->columns.len && !input->has_header;
}

static bool is_comment(struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;

	if (line.ptr[0] != '#')
		return !is_digit(line.ptr[0]) && !str_trim(line).len;
	if (reader->form == FORM_NO_HEADER)
		return false;
	if (str_starts(line, "# ") || line.len == 1)
		return true;
	if (could_be_row(reader, line)) {
		if (is_folded(reader) && reader->options.form != FORM_AUTO)
			return false;
		note_doubt(reader, "a comment");
	}
	/* In a table that starts with a text, that text may start with "#". */
	if (!input->has_header || input->columns.at[0].type != TYPE_TEXT)
		return true;
	split_at_tabs(&reader->fields, line);
	return reader->fields.len != input->columns.len;
}

/* A bare list, as pgrep prints, means the same with a header or without. */
static bool may_await_header(const struct reader *reader)
{
	return !reader->has_looked_for_header &&
	       (reader->options.patience == AWAIT_HEADER ||
		(reader->options.patience == AWAIT_HEADER_BRIEFLY &&
		 str_has(reader->input.line, '\t')));
}

static bool is_list(const struct reader *reader, struct str line)
{
	const struct input *input = &reader->input;
	bool has_separator = false;

	if (reader->has_whole_lines)
		return false;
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

	if (reader->headings.len && !str_has(line, '\t'))
		split_under_headings(&reader->fields, line, reader->headings.at,
				     reader->headings.len);
	else if (reader->is_blank_separated && !str_has(line, '\t'))
		split_at_blanks(&reader->fields, line, input->columns.len);
	else if (!input->has_header && !reader->has_whole_lines && is_pid_and_text(line))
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
		/*
		 * Spreadsheets pad rows with tabs, and ps prints nothing for an empty last field.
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

/*
 * The functions below take the line in reader->input. Those that return a result give READ_END
 * where the line has led to none, and another is to be read.
 */

static enum read_result take_row(struct reader *reader)
{
	struct input *input = &reader->input;

	if (!input->columns.len && reader->options.takes_texts && !str_has(input->line, '\t')) {
		lines_unget(&reader->lines);
		reader->has_whole_lines = !form_has_numbers_first(&reader->lines);
		if (lines_next(&reader->lines, &input->line) == LINE_END)
			return READ_END;
	}
	if (is_list(reader, input->line)) {
		reader->list = input->line;
		return READ_END;
	}
	split_row(reader, input->line);
	return offer_row(reader);
}

static enum read_result take_under_stated_header(struct reader *reader)
{
	struct input *input = &reader->input;

	if (input->has_header)
		return columns_have_number(&input->columns) && !is_digit(input->line.ptr[0]) &&
				       header_take(&reader->header, input->line) &&
				       header_is_same(&reader->header, &input->columns)
			       ? READ_END
			       : take_row(reader);
	if (header_take(&reader->header, input->line))
		return begin_named_table(reader, input->line);
	diag_error("line %" PRIu64 ": too many columns for a header", input->line_number);
	reader->gave_up = true;
	return READ_END;
}

/* Decides whether the input is a profile in another tool's form, and puts the line back. */
static enum read_result survey_input(struct reader *reader)
{
	struct survey survey;

	lines_unget(&reader->lines);
	survey = form_survey(&reader->lines, reader->options.takes_folded);
	if (survey.form == FORM_PERF_SCRIPT && reader->options.takes_perf_script)
		reader->form = survey.form;
	if (survey.form != FORM_FOLDED && survey.form != FORM_FOLDED_DIFF)
		return READ_END;
	if (survey.yields_to_header && lines_next(&reader->lines, &reader->input.line) == LINE_OK &&
	    find_late_header(reader, "stack"))
		return READ_TABLE;
	if (survey.form == FORM_FOLDED_DIFF)
		diag_note(
			"the stacks have two counts, and the %s is used; if the first is part of a name, give --input folded",
			reader->options.is_baseline ? "first" : "second");
	return begin_folded(reader, survey.form);
}

static bool needs_survey(struct reader *reader)
{
	const struct reader_options *options = &reader->options;

	if (reader->has_surveyed)
		return false;
	reader->has_surveyed = true;
	return options->takes_folded ||
	       (options->takes_perf_script && !is_header(reader, reader->input.line));
}

static enum read_result take_any_line(struct reader *reader)
{
	struct input *input = &reader->input;

	if (needs_survey(reader))
		return survey_input(reader);
	if (is_header(reader, input->line)) {
		enum line_role role = judge_header(reader);

		if (role == ROLE_NEW_HEADER)
			return begin_named_table(reader, input->line);
		if (role == ROLE_REPEATED_HEADER)
			return READ_END;
	}
	if (input->columns.len)
		return take_row(reader);
	reader->gave_up = form_is_foreign(input->line, input->line_number);
	if (reader->gave_up || skip_title(reader))
		return READ_END;
	if (!may_await_header(reader))
		return take_row(reader);
	reader->has_looked_for_header = true;
	return find_late_header(reader, NULL) ? READ_TABLE : READ_END;
}

static enum read_result take_line(struct reader *reader)
{
	switch (reader->form) {
	case FORM_AUTO:
		return take_any_line(reader);
	case FORM_HEADER:
		return take_under_stated_header(reader);
	case FORM_NO_HEADER:
		return take_row(reader);
	case FORM_PERF_SCRIPT:
		return take_perf_script(reader);
	default:
		return take_folded(reader);
	}
}

static void note_totals(struct reader *reader)
{
	if (reader->doubts > 1)
		diag_note("in all, %" PRIu64 " lines that could be rows were not taken for rows",
			  reader->doubts);
	if (reader->other_records)
		diag_note("left out %" PRIu64 " record%s other than samples", reader->other_records,
			  plural(reader->other_records));
	reader->doubts = reader->other_records = 0;
}

enum read_result reader_next(struct reader *reader)
{
	struct input *input = &reader->input;

	if (reader->owes_row) {
		reader->owes_row = false;
		return READ_ROW;
	}
	while (!reader->gave_up) {
		enum read_result result;
		enum line_result line;

		if (reader->list.len && take_from_list(reader))
			return offer_row(reader);
		line = lines_next(&reader->lines, &input->line);
		input->line_number = reader->lines.number;
		input->batch = reader->lines.reads;
		if (line == LINE_END)
			break;
		if (line == LINE_TOO_LONG) {
			lines_report_too_long(&reader->lines);
			return READ_BAD;
		}
		/*
		 * Nearly every line is a row that starts with a number, and has no other reading.
		 */
		if (reader->has_plain_rows && input->line.len && is_digit(input->line.ptr[0])) {
			split_at_tabs(&reader->fields, input->line);
			input->fields = reader->fields.at;
			return reader->fields.len == input->columns.len ? READ_ROW
									: offer_row(reader);
		}
		if (!input->line.len || is_comment(reader, input->line))
			continue;
		result = take_line(reader);
		if (result != READ_END)
			return result;
	}
	note_totals(reader);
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
