/* Filtering, sorting and writing the rows of the current table. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/file.h>
#include <pi/base/secrets.h>

#include "writing.h"

enum {
	WRITE_SIZE = 64 << 10,
	GRID_SIZE = 16 << 20, /* how much text is aligned as one */
};

/* A row as the applet gave it, to which we add the machine column. */
struct offered_row {
	struct writer *writer;
	field_fn *field;
	void *row;
};

struct writer *writer_new(int fd, bool replace, const struct row_options *options)
{
	struct writer *writer = mem_zalloc(sizeof(*writer));
	struct utsname system;
	struct winsize screen;
	bool is_terminal = !ioctl(fd, TIOCGWINSZ, &screen);

	writer->options = options;
	writer->fd = fd;
	writer->must_truncate = replace;
	/* Small writes cost little at a stream's pace, and a signal is how a stream ends. */
	writer->feeds_pipe = options->is_stream && fcntl(fd, F_GETPIPE_SZ) > 0;
	writer->format = options->format;
	writer->grid.shortens = writer->format == FORMAT_AUTO;
	if (writer->format == FORMAT_AUTO)
		writer->format = is_terminal ? FORMAT_TABLE : FORMAT_TSV;
	writer->grid.screen_width = is_terminal ? screen.ws_col : 0;
	writer->grid.wraps = options->is_prose;
	writer->grid.is_stream = options->is_stream && !options->sort.len;
	if (!uname(&system))
		put_name(&writer->machine, system.nodename);
	return writer;
}

struct writer *writer_to_text(struct buf *text, size_t width, const struct row_options *options)
{
	struct writer *writer = writer_new(-1, false, options);

	writer->text = text;
	writer->format = FORMAT_TABLE;
	writer->grid.screen_width = width;
	writer->grid.shortens = options->format == FORMAT_AUTO;
	return writer;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	writer_forget_table(writer);
	buf_free(&writer->out);
	buf_free(&writer->line);
	buf_free(&writer->scratch);
	buf_free(&writer->machine);
	free(writer);
}

enum row_format writer_format(const struct writer *writer)
{
	return writer->format;
}

static void write_out(struct writer *writer)
{
	int err = 0;

	if (writer->out.len && writer->format == FORMAT_TABLE)
		diag_clear_status();
	if (writer->text) {
		buf_add(writer->text, buf_str(&writer->out));
	} else if (!writer->reader_left && !writer->failed) {
		if (writer->must_truncate && ftruncate(writer->fd, 0))
			err = -errno;
		writer->must_truncate = false;
		if (!err)
			err = file_write_lines(writer->fd, buf_str(&writer->out),
					       writer->feeds_pipe);
	}
	writer->out.len = 0;
	if (err == -EPIPE) {
		writer->reader_left = true;
	} else if (err) {
		diag_error("cannot write the rows: %s", strerror(-err));
		writer->failed = true;
	}
}

static void put_header(struct writer *writer)
{
	if (!writer->owes_header)
		return;
	writer->owes_header = false;
	if (writer->format == FORMAT_TABLE)
		grid_add_header(&writer->grid, &writer->shown);
	if (writer->format != FORMAT_TSV)
		return;
	vec_foreach(column, &writer->shown) {
		buf_add_text(&writer->out, column->name);
		buf_add_char(&writer->out, '\t');
	}
	writer->out.data[writer->out.len - 1] = '\n';
}

/* Whether a reader would pass over it, as a comment or a blank line. */
static bool looks_like_no_row(const struct writer *writer, struct str row)
{
	if (row.ptr[0] == '#')
		return writer->options->no_header || writer->shown.at[0].type != TYPE_TEXT ||
		       str_starts(row, "# ");
	return row.ptr[0] == ' ' && !str_trim(row).len;
}

static void put_row(struct writer *writer, struct str row)
{
	put_header(writer);
	if (writer->format == FORMAT_TSV) {
		if (looks_like_no_row(writer, row)) {
			buf_add_text(&writer->out, row.ptr[0] == '#' ? "\\x23" : "\\x20");
			row = str_skip(row, 1);
		}
		buf_add(&writer->out, row);
		buf_add_char(&writer->out, '\n');
	} else if (writer->format == FORMAT_JSON) {
		json_put_row(&writer->out, &writer->shown, row, &writer->scratch);
	} else {
		grid_add_row(&writer->grid, &writer->shown, row);
	}
	writer->written++;
	if (writer->out.len >= WRITE_SIZE || writer->grid.cells.len >= GRID_SIZE)
		writer_flush(writer);
}

static bool offered_field(struct buf *out, int column_id, void *context)
{
	const struct offered_row *offered = context;
	size_t start = out->len;

	if (column_id == COL_MACHINE)
		buf_add(out, buf_str(&offered->writer->machine));
	else if (column_id < COL_DYNAMIC && offered->writer->is_joined[column_id])
		offered->writer->joined_field(out, column_id, offered->field, offered->row,
					      offered->writer->join);
	else if (!offered->field(out, column_id, offered->row))
		return false;
	if (column_id == offered->writer->redacted)
		redact_arguments_field(out, start);
	return true;
}

static void put_branch(struct buf *line, struct offered_row *offered)
{
	enum { DEPTH_DRAWN_MAX = 64 };
	struct buf *text = &offered->writer->scratch;
	uint64_t depth;

	text->len = 0;
	if (!offered_field(text, offered->writer->depth, offered) ||
	    !parse_uint(buf_str(text), &depth) || !depth)
		return;
	buf_fill(line, ' ', 2 * (MIN(depth, DEPTH_DRAWN_MAX) - 1));
	buf_add(line, STR("`- "));
}

static bool put_field(struct buf *line, int column_id, struct offered_row *offered)
{
	size_t start;

	if (column_id == offered->writer->indented)
		put_branch(line, offered);
	start = line->len;
	if (!offered_field(line, column_id, offered))
		return false;
	if (line->len == start)
		buf_add_char(line, '-');
	buf_add_char(line, '\t');
	return true;
}

/* Appends the fields that are shown, with tabs between them. */
static bool put_shown_fields(struct buf *line, struct offered_row *offered)
{
	vec_foreach(column, &offered->writer->shown)
		if (!put_field(line, column->id, offered))
			return false;
	line->len--;
	return true;
}

void writer_row(struct writer *writer, field_fn *field, void *row)
{
	struct offered_row offered = { writer, field, row };
	struct buf *line = &writer->line;

	if (!writer->shown.len || writer_is_done(writer) ||
	    !where_matches(&writer->where, offered_field, &offered))
		return;
	line->len = 0;
	vec_foreach(key, &writer->sorter.keys)
		if (!put_field(line, key->column.id, &offered))
			return;
	if (!put_shown_fields(line, &offered))
		return;
	writer->matches++;
	if (writer->sorter.keys.len)
		sorter_add(&writer->sorter, buf_str(line), writer->options->limit);
	else if (writer->written < writer->options->limit)
		put_row(writer, buf_str(line));
}

bool writer_filter(struct writer *writer, field_fn *field, void *row)
{
	bool is_kept = where_matches(&writer->where, offered_field,
				     &(struct offered_row){ writer, field, row });

	writer->matches += is_kept;
	return is_kept;
}

void writer_report_unreadable(struct writer *writer)
{
	where_report_unreadable(&writer->where);
}

void writer_last_row(struct writer *writer, field_fn *field, void *row)
{
	writer_release_sorted(writer);
	writer->line.len = 0;
	if (writer->shown.len &&
	    put_shown_fields(&writer->line, &(struct offered_row){ writer, field, row }))
		put_row(writer, buf_str(&writer->line));
}

void writer_bytes(struct writer *writer, struct str bytes)
{
	writer->owes_header = false;
	buf_add(&writer->out, bytes);
	write_out(writer);
}

void writer_flush(struct writer *writer)
{
	/* A table's header waits for rows to be aligned with, unless they may be long in coming. */
	if ((writer->format != FORMAT_TABLE || writer->grid.is_stream) &&
	    !writer->options->omits_lone_header)
		put_header(writer);
	grid_draw(&writer->grid, &writer->shown, &writer->out);
	if (writer->out.len || (writer->must_truncate && writer->shown.len))
		write_out(writer);
}

/* Returns @row with an unknown field for each column that was added after it was made. */
static struct str widened(struct writer *writer, struct str row)
{
	struct buf *line = &writer->line;
	size_t fields = 1;

	if (!writer->has_grown)
		return row;
	for (size_t i = 0; i < row.len; i++)
		fields += row.ptr[i] == '\t';
	line->len = 0;
	buf_add(line, row);
	for (; fields < writer->shown.len; fields++)
		buf_add(line, STR("\t-"));
	return buf_str(line);
}

void writer_release_sorted(struct writer *writer)
{
	sorter_sort(&writer->sorter, writer->options->limit - writer->written);
	for (size_t i = 0; i < writer->sorter.rows.len; i++)
		put_row(writer, widened(writer, sorter_row(&writer->sorter, i)));
	sorter_sort(&writer->sorter, 0);
}

void writer_end_batch(struct writer *writer)
{
	writer_release_sorted(writer);
	writer->written = 0;
}

void writer_finish(struct writer *writer)
{
	writer_release_sorted(writer);
	if (!writer->options->omits_lone_header)
		put_header(writer);
	grid_draw(&writer->grid, &writer->shown, &writer->out);
	write_out(writer);
	writer_forget_table(writer);
}

bool writer_is_done(const struct writer *writer)
{
	return writer->reader_left || writer->failed ||
	       (writer->matches && writer->written >= writer->options->limit);
}

void writer_note_reader_left(struct writer *writer)
{
	writer->reader_left = true;
}

bool writer_reader_left(const struct writer *writer)
{
	return writer->reader_left;
}

uint64_t writer_matches(const struct writer *writer)
{
	return writer->matches;
}
