/*
 * The one writer of rows. It pulls from each row only the fields that it needs, those of -w
 * first, and does the rest of -o, -w, -s, -n, -H and --format. It writes only whole rows.
 */
#pragma once

#include <pi/column.h>

enum row_format { FORMAT_AUTO, FORMAT_TSV, FORMAT_TABLE, FORMAT_JSON };

struct row_options {
	struct words select, where, sort;
	uint64_t limit; /* UINT64_MAX for none */
	enum row_format format;
	bool no_header;
	bool redacts;	/* secrets in the args column */
	bool is_prose;	/* so that a table wraps its texts */
	bool is_stream; /* the rows come over time */
};

struct writer;

/*
 * @fd and @options stay the caller's and must outlive the writer. With @replace, what the file
 * holds goes at the first write and no sooner, so that a refused run leaves it alone.
 */
struct writer *writer_new(int fd, bool replace, const struct row_options *options);
/* One that appends to @text instead, fitted to a screen of @width. */
struct writer *writer_to_text(struct buf *text, size_t width, const struct row_options *options);
void writer_free(struct writer *writer);
enum row_format writer_format(const struct writer *writer);

/*
 * Ends any table before, and starts one that offers @columns and "machine". Reports an option
 * that does not fit them and returns false; rows are then ignored until the next table.
 */
bool writer_begin(struct writer *writer, const struct columns *columns, bool with_header);
/* Whether the column is shown, filtered or sorted by. */
bool writer_needs(const struct writer *writer, int column_id);
/* Whether -o, -w or -s named the column. */
bool writer_was_asked_for(const struct writer *writer, int column_id);
/* Whether -w could keep a row with @field in that column. */
bool writer_admits(struct writer *writer, int column_id, struct str field);

void writer_row(struct writer *writer, field_fn *field, void *row);
/* Writes bytes that are no rows, and so have no header. */
void writer_bytes(struct writer *writer, struct str bytes);
/* Writes what can be written: everything but rows that wait to be sorted. */
void writer_flush(struct writer *writer);
/* Sorts those too, so that the rows which follow are sorted apart from them. */
void writer_release_sorted(struct writer *writer);
/* The same, and -n counts afresh. */
void writer_end_batch(struct writer *writer);
/* Writes everything. */
void writer_finish(struct writer *writer);

/* Whether more rows would be wasted: -n is reached, the reader has left or a write failed. */
bool writer_is_done(const struct writer *writer);
void writer_note_reader_left(struct writer *writer);
bool writer_reader_left(const struct writer *writer);
/* How many rows have passed -w. */
uint64_t writer_matches(const struct writer *writer);
