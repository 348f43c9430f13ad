/* A core file, plain or compressed, through the walk to the rows of threads and of registers. */
#include <fcntl.h>
#include <stdio.h>

#include <pi/rows/thread.h>

#include "fuzz.h"

static unsigned int pieces_left;

/* A few bytes of zstd can stand for gigabytes. */
static bool has_patience(int fd)
{
	(void)fd;
	return pieces_left && pieces_left--;
}

static struct elf_file *find_nothing(const char *path, const struct build_id *id, void *context)
{
	(void)path;
	(void)id;
	(void)context;
	return NULL;
}

static void show(const struct snapshot *snapshot, bool of_registers)
{
	const struct row_options options = { .limit = UINT64_MAX, .format = FORMAT_TSV };
	struct columns columns = { 0 };
	struct buf text = { 0 };
	struct writer *writer = writer_to_text(&text, 80, &options);

	thread_columns(&columns, of_registers, true);
	vec_foreach(column, &columns)
		column->shown = true;
	writer_begin(writer, &columns, true);
	vec_foreach(thread, &snapshot->threads)
		thread_rows_write(writer, snapshot, thread, of_registers);
	writer_finish(writer);
	for (struct str lines = buf_str(&text); lines.len;)
		for (struct str line = str_cut(&lines, '\n'); line.len;)
			assert_printable(str_cut(&line, '\t'));
	writer_free(writer);
	vec_free(&columns);
	buf_free(&text);
}

static void fuzz(struct str input)
{
	const struct snapshot_options options = { .wants_frames = true,
						  .wants_runtimes = true,
						  .depth = 64,
						  .find = find_nothing,
						  .wait = has_patience };
	struct snapshot snapshot = { 0 };
	char path[32];

	pieces_left = 32;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file_of(input));
	if (snapshot_of_core(&snapshot, path, &options)) {
		show(&snapshot, false);
		show(&snapshot, true);
	}
	snapshot_free(&snapshot);
}
