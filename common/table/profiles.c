/* Profiles in the forms of other tools, as tables: folded stacks and the text of perf script. */
#include <inttypes.h>

#include <pi/base/diag.h>

#include "folded.h"
#include "reading.h"

static enum read_result begin_table(struct reader *reader, const char *names)
{
	char line[2 * SPLIT_PADDING] = "";

	str_copy(line, SPLIT_PADDING, str_from(names));
	header_take(&reader->header, str_from(line));
	return begin_named_table(reader, str_from(line));
}

enum read_result begin_folded(struct reader *reader, enum input_form form)
{
	reader->form = form;
	return begin_table(reader, "stack\tcount");
}

static bool cut(const struct reader *reader, struct str line, struct folded_line *folded)
{
	if (reader->form == FORM_FOLDED_DIFF)
		return folded_cut_two(line, reader->options.is_baseline, folded);
	return folded_cut(line, folded);
}

/* Whether the line is the header of rows that have stacks, and not a stray one. */
static bool begins_rows(struct reader *reader)
{
	struct folded_line folded;
	struct str next;

	if (reader->options.form != FORM_AUTO || !is_header(reader, reader->input.line) ||
	    !header_has(&reader->header, "stack") || !str_has(reader->input.line, '\t'))
		return false;
	if (peek_below(reader, &next) && cut(reader, next, &folded) && !folded.has_tab)
		return false;
	return is_header(reader, reader->input.line);
}

enum read_result take_folded(struct reader *reader)
{
	struct input *input = &reader->input;
	struct folded_line folded;

	if (!input->columns.len) {
		lines_unget(&reader->lines);
		return begin_folded(reader, reader->form);
	}
	if (cut(reader, input->line, &folded)) {
		split_as_pair(&reader->fields, folded.stack, folded.count, folded.has_tab);
		input->fields = reader->fields.at;
		return READ_ROW;
	}
	if (begins_rows(reader)) {
		reader->form = FORM_AUTO;
		return begin_named_table(reader, input->line);
	}
	diag_error("line %" PRIu64 ": a folded stack ends in %s", input->line_number,
		   reader->form == FORM_FOLDED ? "a blank and a number" : "two numbers here");
	return READ_BAD;
}

enum read_result take_perf_script(struct reader *reader)
{
	struct script_sample *sample = &reader->sample;
	struct input *input = &reader->input;
	bool had_period = sample->has_period;
	struct script_head head;
	struct str next;

	if (!script_head_parse(input->line, &head) ||
	    (!head.time.len && !head.is_evident &&
	     !(peek_below(reader, &next) && script_line_is_frame(next) &&
	       script_head_parse(input->line, &head)))) {
		diag_error("line %" PRIu64 ": not a sample of perf script, nor a frame of one",
			   input->line_number);
		return READ_BAD;
	}
	if (script_head_is_record(&head)) {
		reader->other_records++;
		return READ_END;
	}
	script_sample_read(sample, &head, &reader->lines);
	buf_reserve(&sample->row, SPLIT_PADDING);
	input->line = buf_str(&sample->row);
	split_at_tabs(&reader->fields, input->line);
	input->fields = reader->fields.at;
	if (input->columns.len && sample->has_period == had_period)
		return READ_ROW;
	reader->owes_row = true;
	return begin_table(reader, sample->has_period ? SCRIPT_COLUMNS "\tperiod" : SCRIPT_COLUMNS);
}
