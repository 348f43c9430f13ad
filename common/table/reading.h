/* What the files of the reader share. */
#pragma once

#include "header.h"
#include "lines.h"
#include "perf-script.h"

struct reader {
	struct reader_options options;
	enum input_form form; /* of the current table */
	struct lines lines;
	struct input input;
	struct dict names;
	struct header header;
	struct fields fields;
	struct headings headings;
	struct script_sample sample;
	struct str list; /* what remains of a line that lists many rows */
	bool is_blank_separated;
	bool has_plain_rows;  /* the table has a header and several columns, with tabs between */
	bool has_whole_lines; /* the table has no header, and a number that starts a line is text */
	bool owes_row;	      /* the line that began the table */
	bool has_surveyed, has_looked_for_header, gave_up;
	uint64_t late_header_line; /* where a header that came after rows stands, or 0 */
	uint64_t doubts, other_records;
};

/* reader.c */

/* Begins a table with the names in reader->header, which came from @line. */
enum read_result begin_named_table(struct reader *reader, struct str line);

/* table-start.c: each function is about the line just taken. */

/* Whether @line, taken alone, reads as a header. If so, it is in reader->header. */
bool is_header(struct reader *reader, struct str line);

enum line_role { ROLE_ROW, ROLE_NEW_HEADER, ROLE_REPEATED_HEADER };

/* Decides what a line that reads as a header is, by its table and by the line after it. */
enum line_role judge_header(struct reader *reader);
/* Steps over the line, and those after it, if they are a title above a header. */
bool skip_title(struct reader *reader);
/* Looks on for a header that has the column @name, or any key, and then goes back to the line. */
bool find_late_header(struct reader *reader, const char *name);
/* Gives the next line that is not blank, without taking it, unless it is slow to come. */
bool peek_below(struct reader *reader, struct str *line);
/* Notes that the line is taken for @what, though it could be a row. */
void note_doubt(struct reader *reader, const char *what);

/* profiles.c */

/* Begins the table of folded stacks. */
enum read_result begin_folded(struct reader *reader, enum input_form form);
enum read_result take_folded(struct reader *reader);
/* Returns READ_END for a line that gives nothing. */
enum read_result take_perf_script(struct reader *reader);
