/* Holds rows for -s. Under -n it holds only about as many as can come out. */
#pragma once

#include <pi/table/column.h>

struct sort_key {
	struct column column;
	bool descending;
};

/* Empty when zeroed. */
struct sorter {
	VEC(struct sort_key) keys;
	VEC(struct sorted_row *) rows;
	uint64_t arrivals;
};

/* @line is the fields of the keys, each followed by a tab, and then the row as it is shown. */
void sorter_add(struct sorter *sorter, struct str line, uint64_t limit);
/* Puts the rows in order, and keeps the first @limit. Equal rows stay as they came. */
void sorter_sort(struct sorter *sorter, uint64_t limit);
struct str sorter_row(const struct sorter *sorter, size_t index);
void sorter_free(struct sorter *sorter);
