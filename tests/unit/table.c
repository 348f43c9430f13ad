/* Whatever the writer is given, the reader gives back. */
#include <sys/mman.h>
#include <unistd.h>

#include <pi/base/escape.h>
#include <pi/table/reader.h>
#include <pi/table/writer.h>

#include "unit.h"

enum { ROWS = 20000, TEXT_MAX = 6 };

static struct row {
	struct buf comm, path;
} rows[ROWS];

/* Half from the pieces that mean something to the reader. */
static void make_text(struct buf *text)
{
	static const char *const pieces[] = { "\\",   "\t", "\n",	    "\r",      "-",
					      "#",    " ",  "\"",	    "x2d",     "comm",
					      "path", "12", "\xef\xbb\xbf", "\xc2\x9b" };

	for (uint64_t count = random_below(TEXT_MAX); count--;) {
		if (random_below(2))
			buf_add_text(text, pieces[random_below(ARRAY_SIZE(pieces))]);
		else
			buf_add_char(text, (char)random_below(256));
	}
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;

	if (column == COL_PID)
		put_int(out, row - rows + 1);
	else
		put_text(out, buf_str(column == COL_COMM ? &row->comm : &row->path));
	return true;
}

static void assert_holds(struct str field, const struct buf *expected)
{
	static struct buf scratch;
	struct str text = field_is_unknown(field) ? STR("") : unescape(field, &scratch);

	assert_int_equal(text.len, expected->len);
	assert_memory_equal(text.ptr, buf_str(expected).ptr, text.len);
}

static void round_trip(const char *names)
{
	const struct row_options options = { .limit = UINT64_MAX };
	int fd = memfd_create("rows", 0);
	struct writer *writer = writer_new(fd, false, &options);
	struct reader *reader = reader_new(fd, &(struct reader_options){ 0 });
	const struct input *input = reader_input(reader);
	struct columns columns = { 0 };

	columns_add(&columns, names, "");
	writer_begin(writer, &columns, true);
	for (size_t i = 0; i < ROWS; i++)
		writer_row(writer, field, &rows[i]);
	writer_finish(writer);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(reader_next(reader), READ_TABLE);
	for (size_t i = 0; i < ROWS; i++) {
		assert_int_equal(reader_next(reader), READ_ROW);
		assert_holds(input->fields[input_find(input, STR("comm"))], &rows[i].comm);
		assert_holds(input->fields[input_find(input, STR("path"))], &rows[i].path);
	}
	assert_int_equal(reader_next(reader), READ_END);
	reader_free(reader);
	writer_free(writer);
	vec_free(&columns);
	close(fd);
}

TEST(after_a_pid)
{
	round_trip("pid comm path");
}

TEST(at_the_start_of_a_line)
{
	round_trip("comm path pid");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(after_a_pid),
					    cmocka_unit_test(at_the_start_of_a_line) };

	for (size_t i = 0; i < ROWS; i++) {
		make_text(&rows[i].comm);
		make_text(&rows[i].path);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
