/* Where a table starts: its header, a title above that, and rows that only look like either. */
#include <ctype.h>
#include <inttypes.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/location.h>

#include "reading.h"

enum { TITLE_LINES = 8 }; /* how far below a title its header may be */

/* sort writes all at once, and a stream that has no header must not be held up for long. */
#define BRIEF_WAIT_NS (80 * NS_PER_MS)

/* Nearly every row starts with a digit or a slash, and so is known at once to be no header. */
bool is_header(struct reader *reader, struct str line)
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

/* The word for --input that would make the line a row. */
static const char *form_with_row(const struct reader *reader)
{
	if (reader->form == FORM_FOLDED_DIFF)
		return "folded-diff";
	if (reader->form == FORM_FOLDED ||
	    (reader->options.takes_folded && !reader->input.columns.len))
		return "folded";
	return reader->input.has_header ? "header" : "no-header";
}

void note_doubt(struct reader *reader, const char *what)
{
	if (!reader->doubts++)
		diag_note("line %" PRIu64 " is taken for %s; if it is a row, give --input %s",
			  reader->input.line_number, what, form_with_row(reader));
}

bool peek_below(struct reader *reader, struct str *line)
{
	bool is_found = false;

	lines_unget(&reader->lines);
	for (size_t ahead = 1; !is_found && ahead <= TITLE_LINES; ahead++) {
		if (!lines_peek(&reader->lines, ahead, false, line))
			break;
		is_found = str_trim(*line).len && line->ptr[0] != '#';
	}
	return lines_next(&reader->lines, &reader->input.line) == LINE_OK && is_found;
}

/* Whether @line has as many fields as the current table, and not as many as the header. */
static bool continues_table(struct reader *reader, struct str line)
{
	size_t width = reader->input.columns.len;

	split_at_tabs(&reader->fields, line);
	return width > 1 && reader->fields.len == width && reader->header.names.len != width;
}

static enum evidence ask_next_line(struct reader *reader)
{
	struct str next;
	bool has_next = peek_below(reader, &next);

	/* To look ahead may have moved the line that the names point into. */
	if (!header_take(&reader->header, reader->input.line) || !has_next)
		return EVIDENCE_NONE;
	if (continues_table(reader, next))
		return EVIDENCE_AGAINST;
	return header_evidence(&reader->header, next, &reader->fields);
}

static enum line_role judge_first_header(struct reader *reader)
{
	const struct header *header = &reader->header;
	enum evidence evidence;

	if (!reader->options.takes_texts || !header_is_doubtful(header))
		return ROLE_NEW_HEADER;
	evidence = ask_next_line(reader);
	if (evidence == EVIDENCE_AGAINST)
		return ROLE_ROW;
	if (evidence == EVIDENCE_NONE && reader->options.goes_by_number)
		note_doubt(reader, "a header");
	return ROLE_NEW_HEADER;
}

enum line_role judge_header(struct reader *reader)
{
	const struct header *header = &reader->header;
	const struct input *input = &reader->input;
	bool could_be_row;
	enum evidence evidence;

	if (!input->columns.len)
		return judge_first_header(reader);
	could_be_row = header_is_doubtful(header) && !columns_have_number(&input->columns) &&
		       (header->names.len == input->columns.len || header->is_blank_separated);
	if (input->has_header && header_is_same(header, &input->columns)) {
		if (could_be_row && input->line_number != reader->late_header_line)
			note_doubt(reader, "the header again");
		return ROLE_REPEATED_HEADER;
	}
	if (!header_interrupts(header, input))
		return ROLE_ROW;
	if (header_is_rearranged(header, &input->columns))
		return ROLE_NEW_HEADER;
	/* One bad row below a real header must not cost the whole table. */
	if (!could_be_row && header->names.len > 1 && header_has(header, "pid"))
		return ROLE_NEW_HEADER;
	evidence = ask_next_line(reader);
	if (evidence == EVIDENCE_AGAINST)
		return ROLE_ROW;
	if (evidence == EVIDENCE_NONE && could_be_row)
		note_doubt(reader, "the header of a new table");
	return ROLE_NEW_HEADER;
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

/* Whether the @count lines above reader->header are rather its rows, as sort leaves them. */
static bool are_rows(struct reader *reader, size_t count, bool *is_doubtful)
{
	const struct header *header = &reader->header;
	bool has_gap = false, has_phrase = false;
	struct str line;

	for (size_t i = 0; i < count && lines_peek(&reader->lines, i, false, &line); i++) {
		if (header->is_blank_separated &&
		    header_evidence(header, line, &reader->fields) == EVIDENCE_FOR)
			return true;
		has_gap |= !str_trim(line).len;
		has_phrase |= !i && (str_has(line, ' ') || isupper((uint8_t)line.ptr[0]));
	}
	/* Any line can be a row of a table of one text. */
	if (header->names.len > 1 ||
	    type_is_numeric(column_by_id(column_lookup(header->names.at[0])).type) ||
	    reader->options.patience != AWAIT_HEADER)
		return false;
	*is_doubtful = true;
	return !has_gap && (!has_phrase || count > 2);
}

bool skip_title(struct reader *reader)
{
	struct lines *lines = &reader->lines;
	bool is_doubtful = false;
	struct str line;

	if (may_be_row(reader->input.line))
		return false;
	lines_unget(lines);
	for (size_t count = 1; count <= TITLE_LINES; count++) {
		if (!lines_peek(lines, count, !reader->options.prompt, &line))
			break;
		if (is_header(reader, line) &&
		    (reader->header.has_key || reader->header.names.len > 1)) {
			if (are_rows(reader, count, &is_doubtful) ||
			    (reader->options.takes_texts && header_is_doubtful(&reader->header) &&
			     reader->header.is_blank_separated && has_lower_case(line)))
				break;
			(is_doubtful ? diag_note : diag_hint)("what comes before line %" PRIu64
							      " is taken for a title",
							      lines->number + count + 1);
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

bool find_late_header(struct reader *reader, const char *name)
{
	struct lines *lines = &reader->lines;
	int64_t deadline = clock_ns(CLOCK_MONOTONIC_COARSE) + BRIEF_WAIT_NS;
	bool is_brief = reader->options.patience == AWAIT_HEADER_BRIEFLY, found = false;
	struct str line;

	lines_unget(lines);
	if (!lines_hold(lines))
		return false;
	while (!found &&
	       (!is_brief || str_has(lines_untaken(lines), '\n') ||
		(clock_ns(CLOCK_MONOTONIC_COARSE) < deadline &&
		 lines_peek(lines, 0, false, &line))) &&
	       lines_next(lines, &line) != LINE_END)
		found = is_header(reader, line) &&
			(name ? header_has(&reader->header, name) : reader->header.has_key);
	if (found) {
		reader->late_header_line = lines->number;
		begin_named_table(reader, line);
	}
	lines_replay(lines);
	return found;
}
