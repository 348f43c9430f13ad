/*
 * Writes the rows of many input tables as those of one. Columns are matched by name, a new one goes
 * at the end, and a field is unknown where its row's table lacks the column.
 */
#pragma once

#include <pi/base/hash.h>
#include <pi/table/reader.h>
#include <pi/table/writer.h>

/* Zeroed, and then given to merger_init(). */
struct merger {
	struct writer *writer;
	struct words named;    /* by -o, -w and -s; it ends with NULL */
	size_t selected_count; /* how many of the first are those of -o */
	bool goes_by_name;
	struct dict names;
	struct columns
		columns;   /* one that is not shown has been named, but is in no table so far */
	VEC(int) at;	   /* for each column, its place in the current table or -1 */
	VEC(int) compared; /* the columns of numbers that -w or -s names */
	const struct input *input;
	struct buf host;
};

void merger_init(struct merger *merger, struct writer *writer, const struct row_options *options);
/* How to find the headers of the merger's input. */
struct reader_options merger_reader_options(const struct merger *merger);
/* Turns to the new table of @input. Returns false after reporting an option that does not fit. */
bool merger_begin_table(struct merger *merger, const struct input *input);
/* Offers the input's current row to the writer, or reports it as bad. */
void merger_add_row(struct merger *merger);
/*
 * After the last table: reports a column that was named and that no table had, and returns false.
 */
bool merger_check_names(const struct merger *merger);
void merger_free(struct merger *merger);
