#include <inttypes.h>

#include <pi/base/diag.h>

#include "folded.h"
#include "form.h"
#include "header.h"
#include "perf-script.h"

enum {
	SURVEYED_MAX = 200,
	AWAITED_MAX = 8, /* how many lines a slow input is waited for, once one has told its form */
};

/* How many of the lines so far have each form. */
struct votes {
	size_t lines, rows, script;
	size_t folded, with_tab, with_callers;
	size_t two_counts, against_two_counts;
	bool is_below_head; /* the last line may have begun a sample */
	bool is_below_frame;
};

/* A frame that --by adds, such as "tid 7", has a number that is no count. */
static bool ends_in_name_of_id(struct str stack)
{
	const char *semicolon = memrchr(stack.ptr, ';', stack.len);
	enum column_id id =
		semicolon ? column_lookup(str_between(semicolon + 1, str_end(stack))) : COL_NONE;

	return id != COL_NONE && column_by_id(id).type == TYPE_ID;
}

static bool vote_for_folded(struct votes *votes, struct str line)
{
	struct folded_line folded;
	bool has_two = folded_cut_two(line, false, &folded) && !ends_in_name_of_id(folded.stack);

	if (!(has_two || folded_cut(line, &folded)))
		return false;
	votes->folded++;
	votes->with_tab += folded.has_tab;
	votes->with_callers += str_has(line, ';');
	votes->two_counts += has_two;
	/*
	 * A name may end in a number, so one real stack with one count outweighs several with two.
	 */
	if (!has_two)
		votes->against_two_counts += str_has(line, ';') ? 8 : 2;
	return true;
}

static bool vote_for_script(struct votes *votes, struct str line)
{
	struct script_head head;
	bool is_frame = script_line_is_frame(line), was_below_head = votes->is_below_head;
	bool is_head = !is_frame && script_head_parse(line, &head);
	/* As -F +srcline prints. */
	bool is_source_line = votes->is_below_frame && !is_head && str_starts(line, "  ");

	votes->is_below_frame = is_frame && was_below_head;
	votes->is_below_head = is_head || votes->is_below_frame || is_source_line;
	if (is_head ? !head.is_evident : !votes->is_below_head)
		return false;
	votes->script++;
	return true;
}

static bool is_header_of_stacks(struct header *header, struct str line)
{
	return header_parse(header, line, NULL) && header_has(header, "stack");
}

static struct survey count_votes(const struct votes *votes)
{
	struct survey survey = { .yields_to_header = votes->with_tab * 2 > votes->folded };

	/* The first line of a sample can end in a number. */
	if (votes->script && votes->script >= votes->folded && votes->script > votes->rows)
		return (struct survey){ .form = FORM_PERF_SCRIPT };
	if (votes->folded && votes->folded >= votes->rows &&
	    (votes->with_callers || !(votes->rows || survey.yields_to_header) ||
	     votes->folded - votes->with_tab > votes->rows))
		survey.form = votes->with_callers && votes->two_counts > votes->against_two_counts
				      ? FORM_FOLDED_DIFF
				      : FORM_FOLDED;
	return survey;
}

struct survey form_survey(struct lines *lines, bool takes_folded)
{
	struct header header = { 0 };
	struct votes votes = { 0 };
	bool has_other_header = false;
	struct str line;

	for (size_t ahead = 0; votes.lines < SURVEYED_MAX && ahead < 4 * SURVEYED_MAX; ahead++) {
		bool has_votes = votes.folded || votes.script;

		if (!lines_peek(lines, ahead, votes.lines < AWAITED_MAX || !has_votes, &line))
			break;
		if (!str_trim(line).len || line.ptr[0] == '#')
			continue;
		if (is_header_of_stacks(&header, line)) {
			/* Above a header, a line or two such as "Run number 3" are a title. */
			if (!votes.with_callers && votes.folded <= 2)
				votes.folded = 0;
			/* Sort has moved the header of a lone column, where some names end in a
			 * number. */
			if (header.names.len == 1 && votes.folded * 2 <= votes.lines)
				votes.folded = votes.with_callers = 0;
			if (!votes.lines || header.names.len > 1 || !votes.with_callers)
				break;
		} else if (!votes.lines && header_parse(&header, line, NULL)) {
			has_other_header = true;
		}
		votes.lines++;
		if (str_has(line, '\0') || str_has(line, '\r'))
			continue;
		if (!vote_for_script(&votes, line) &&
		    !(takes_folded && vote_for_folded(&votes, line)))
			votes.rows += str_has(line, '\t');
		if (votes.rows > votes.folded + votes.script + 2)
			break;
	}
	/* Such as ps's, whose rows can end in a number too. */
	if (has_other_header && !votes.with_callers)
		votes.folded = 0;
	fields_free(&header.names);
	return count_votes(&votes);
}

bool form_has_numbers_first(struct lines *lines)
{
	size_t numbers = 0, texts = 0;
	struct str line;

	for (size_t ahead = 0; ahead < SURVEYED_MAX && lines_peek(lines, ahead, false, &line);
	     ahead++) {
		struct str word = str_word(&line);

		if (str_has(line, '\t'))
			break;
		if (!word.len || word.ptr[0] == '#')
			continue;
		if (parse_uint(str_cut(&word, ','), &(uint64_t){ 0 }))
			numbers++;
		else
			texts++;
	}
	return numbers >= texts;
}

bool form_is_utf16(struct str text)
{
	return str_starts(text, "\xff\xfe") || str_starts(text, "\xfe\xff");
}

bool form_is_foreign(struct str line, uint64_t number)
{
	static const char separators[] = ",;|";
	const char *what = NULL;

	if (form_is_utf16(line))
		what = "UTF-16; convert it with 'iconv -f UTF-16'";
	else if (str_starts(line, "\x1f\x8b") || str_starts(line, "\x28\xb5\x2f\xfd"))
		what = "compressed; unpack it first";
	else if (str_starts(line, "PERFILE2"))
		what = "a perf.data; pi-read makes rows of it";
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
		diag_error("line %" PRIu64 ": the input is %s", number, what);
	return what;
}
