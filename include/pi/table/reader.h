/*
 * The one reader of rows. It takes what procinspect(7) lists under "Rows in", reports bad lines
 * by number, and gives fields that are escaped, never empty and safe to print.
 */
#pragma once

#include <pi/table/column.h>

/* Lines longer than this are bad lines. */
#define READER_LINE_MAX (16 << 20)

enum input_form {
	FORM_AUTO,
	FORM_HEADER,	  /* rows below one header, whatever its names */
	FORM_NO_HEADER,	  /* rows, each and every line */
	FORM_FOLDED,	  /* "main;work 12", as a table of the columns stack and count */
	FORM_FOLDED_DIFF, /* "main;work 12 15" */
	FORM_PERF_SCRIPT,
};

struct reader_options {
	enum input_form form;
	/* Names that mark a header though the registry may not know them. Ends with NULL. */
	const char *const *names;
	/* sort and shuf move the header, so rows may be held back until it comes. */
	enum { AWAIT_NO_HEADER, AWAIT_HEADER_BRIEFLY, AWAIT_HEADER } patience;
	/*
	 * Set if the input's writer may be waiting for our answer. The reader then never waits long
	 * to look ahead.
	 */
	bool prompt;
	/* With no header, each word of a line that has no tabs is a row. */
	bool words_are_rows;
	/* The applet goes by no column's name, so any text is a row to it. */
	bool takes_texts;
	bool goes_by_number;
	/* The forms that FORM_AUTO looks for, beside rows. */
	bool takes_folded, takes_perf_script;
	/* Of folded stacks with two counts, take the first. */
	bool is_baseline;
	/* Called before each read that may block. Returns false to end the input. */
	bool (*wait)(int fd);
};

enum read_result {
	READ_END,
	READ_TABLE, /* the columns have changed, and with them the meaning of an index */
	READ_ROW,
	READ_BAD, /* a bad line, which has been reported */
};

/* What the reader last saw. It belongs to the reader, and changes with each reader_next(). */
struct input {
	/* With no header they are named 1, 2 and so on. Column i has the id COL_DYNAMIC + i. */
	struct columns columns;
	bool has_header;
	const struct str
		*fields; /* one for each column; at READ_TABLE with no header, the first row */
	struct str line;
	uint64_t line_number;
	uint64_t batch; /* changes with each read, since when the world may have changed */
};

struct reader;

/* Reads rows from @fd, which stays the caller's to close. */
struct reader *reader_new(int fd, const struct reader_options *options);
/* Reads each of @words as a line. */
struct reader *reader_of_words(const struct words *words, const struct reader_options *options);
void reader_free(struct reader *reader);
const struct input *reader_input(const struct reader *reader);
enum read_result reader_next(struct reader *reader);
/* The text that has come in after the current line. It may end in part of a line. */
struct str reader_ahead(const struct reader *reader);

/* Whether @text, the start of an input, is rows with a pid or a list of pids, or may yet be. */
bool text_has_pids(struct str text);
/* Finds the pid in a line of one of ps's usual formats, such as grep leaves of "ps aux". */
bool line_of_ps_has_pid(struct str line, struct str *pid);

/* Reports the current line as bad, for a field that is not @expected, such as "a pid". */
void input_complain(const struct input *input, size_t column, const char *expected);
/*
 * Returns the index of the column with that name or, counting from 1, that number. Returns -1 if
 * there is none.
 */
int input_find(const struct input *input, struct str name);
/* A field_fn for the ids of the input's own columns. */
bool input_field(struct buf *out, int column_id, void *input);
