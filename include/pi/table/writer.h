/*
 * The one writer of rows. It pulls from each row only the fields that it needs, those of -w
 * first, and does the rest of -o, -w, -s, -n, -H and --format. It writes only whole rows.
 */
#pragma once

#include <pi/table/column.h>

enum row_format { FORMAT_AUTO, FORMAT_TSV, FORMAT_TABLE, FORMAT_JSON };

struct row_options {
	struct words select, where, sort;
	uint64_t limit; /* UINT64_MAX for none */
	enum row_format format;
	bool no_header;
	bool redacts;		/* secrets in the args column */
	bool is_prose;		/* so that a table wraps its texts */
	bool is_stream;		/* the rows come over time */
	bool omits_lone_header; /* a table with no rows prints nothing */
};

struct writer;

/*
 * Makes a writer to @fd. @fd and @options stay the caller's and must outlive it. With @replace, the
 * file is emptied at the first write and no sooner, so that a refused run leaves it alone.
 */
struct writer *writer_new(int fd, bool replace, const struct row_options *options);
/* Makes a writer that appends to @text, with tables fitted to a screen of @width. */
struct writer *writer_to_text(struct buf *text, size_t width, const struct row_options *options);
/* Appends @lines of a table. One that is wider than @width is cut, and ends in '+'. */
void put_cut_lines(struct buf *out, struct str lines, size_t width);
void writer_free(struct writer *writer);
enum row_format writer_format(const struct writer *writer);

/*
 * Ends any table before, and starts one that offers @columns and "machine". Reports an option
 * that does not fit them and returns false; rows are then ignored until the next table.
 */
bool writer_begin(struct writer *writer, const struct columns *columns, bool with_header);
/* Has @field make the fields of the columns that are marked as joined. */
void writer_join(struct writer *writer, joined_field_fn *field, void *context);
const struct columns *writer_shown(const struct writer *writer);
/*
 * Adds a default column at the end of the current table, unless -o has replaced those. If rows have
 * been written, the next one gets a new header. Rows that wait to be sorted have it unknown.
 */
void writer_add_column(struct writer *writer, struct column column, bool with_header);
/* Makes a table for people show the column as one of @type. Tests and sorting are not affected. */
void writer_show_as(struct writer *writer, int column_id, enum column_type type);
/* Whether the column is shown, filtered or sorted by. */
bool writer_needs(const struct writer *writer, int column_id);
/* Whether -o, -w or -s named the column. */
bool writer_was_asked_for(const struct writer *writer, int column_id);
/* Whether -w could keep a row with @field in that column. */
bool writer_admits(struct writer *writer, int column_id, struct str field);

void writer_row(struct writer *writer, field_fn *field, void *row);
/* Returns whether -w keeps the row, and counts it if so. The row is not written. */
bool writer_filter(struct writer *writer, field_fn *field, void *row);
/* Reports the processes that -w has passed over because their field could not be read. */
void writer_report_unreadable(struct writer *writer);
/* Writes a row that sums up the others. It follows them, whatever -w, -s and -n say. */
void writer_last_row(struct writer *writer, field_fn *field, void *row);
/* Writes bytes that are no rows, and so have no header. */
void writer_bytes(struct writer *writer, struct str bytes);
/* Writes what can be written: everything but rows that wait to be sorted. */
void writer_flush(struct writer *writer);
/* Sorts and releases the rows that -s is holding. Later rows are sorted apart from them. */
void writer_release_sorted(struct writer *writer);
/* Releases the rows that -s is holding, and starts the count of -n afresh. */
void writer_end_batch(struct writer *writer);
/* Writes all that is left, the rows that -s is holding too. */
void writer_finish(struct writer *writer);

/* Whether more rows would be wasted: -n is reached, the reader has left or a write failed. */
bool writer_is_done(const struct writer *writer);
void writer_note_reader_left(struct writer *writer);
bool writer_reader_left(const struct writer *writer);
/* Returns how many rows have passed -w. */
uint64_t writer_matches(const struct writer *writer);
