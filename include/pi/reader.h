/*
 * The one reader of rows. It takes what procinspect(7) lists under "Rows in", reports bad lines
 * by number, and gives fields that are escaped, never empty and safe to print.
 */
#pragma once

#include <pi/column.h>

/* Lines longer than this are bad lines. */
#define READER_LINE_MAX (16 << 20)

struct reader_options {
	/* Names that mark a header though the registry may not know them. Ends with NULL. */
	const char *const *names;
	/* sort and shuf move the header, so rows may be held back until it comes. */
	enum { AWAIT_NO_HEADER, AWAIT_HEADER_BRIEFLY, AWAIT_HEADER } patience;
	/* The writer of the input may be waiting for our answer, so never wait long to look ahead.
	 */
	bool prompt;
	/* With no header, each word of a line that has no tabs is a row. */
	bool words_are_rows;
	/* Folded stacks, as in "main;work 12", are a table of the columns stack and count. */
	bool takes_folded;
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

/* @fd stays the caller's. */
struct reader *reader_new(int fd, const struct reader_options *options);
/* Reads each of @words as a line. */
struct reader *reader_of_words(const struct words *words, const struct reader_options *options);
void reader_free(struct reader *reader);
const struct input *reader_input(const struct reader *reader);
enum read_result reader_next(struct reader *reader);

/* Reports the current line as bad, for a field that is not @expected, such as "a pid". */
void input_complain(const struct input *input, size_t column, const char *expected);
/* Reports that there is no such column, and what adds it. */
void input_complain_of_missing(const struct input *input, struct str name);
/* The index of the column with that name or, counting from 1, that number. -1 if there is none. */
int input_find(const struct input *input, struct str name);
/* A field_fn for the ids of the input's own columns. */
bool input_field(struct buf *out, int column_id, void *input);
