/* Rows of accesses in, and the rows of a struct's layout out. */
#pragma once

#include <pi/report/tally.h>
#include <pi/rows/naming.h>
#include <pi/types/layout.h>

/* Where the current input table has what a layout's sample takes. Each is an index, or -1. */
struct layout_input {
	const struct input *input;
	struct weighing weighing;
	int machine, pid, tid, time, op, addr;
};

struct layout_input layout_input_of(const struct input *input);
/*
 * Fills in @sample from the current row. Reports a row that cannot be weighed, and returns false.
 */
bool layout_read_sample(const struct layout_input *from, struct naming *naming,
			struct layout_sample *sample);

/* How to write the rows of layouts. */
struct layout_table {
	struct writer *writer;
	const struct layouts *layouts;
	bool has_blocks; /* bars may use Unicode */
};

/* Appends the columns. With @suggests they include the lines touched, and with @has_bars a bar. */
void layout_columns(struct columns *offered, bool suggests, bool has_bars);
/* Writes a row for each member, gap and cache line of @shown, which is an order of @layout. */
void layout_write(const struct layout_table *table, const struct layout *layout,
		  const struct arrangement *declared, const struct arrangement *shown);
