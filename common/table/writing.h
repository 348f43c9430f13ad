/* The state of a writer, which its files share. */
#pragma once

#include <pi/base/hash.h>
#include <pi/table/where.h>
#include <pi/table/writer.h>

#include "formats.h"
#include "sorter.h"

struct writer {
	const struct row_options *options;
	enum row_format format;
	int fd;
	struct buf *text; /* in place of fd */
	bool must_truncate, feeds_pipe, reader_left, failed;
	uint64_t matches, written;
	struct buf out, line, scratch, machine;
	joined_field_fn *joined_field;
	void *join;

	/* The current table. There is none while nothing is shown. */
	struct columns shown;
	struct dict names;
	VEC(int) asked_for;
	struct where where;
	struct sorter sorter;
	struct grid grid;
	bool owes_header;
	bool has_grown; /* by writer_add_column() */
	/* The ids of columns that get special treatment, or COL_NONE. */
	int redacted, depth, indented;
	bool is_joined[COL_DYNAMIC];
};

/* Frees what belongs to the current table, and leaves the writer with none. */
void writer_forget_table(struct writer *writer);
