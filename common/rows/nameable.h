/* Where an input table has what pi-sym is to name, and the columns that it gains. */
#pragma once

#include <pi/sym/sym.h>
#include <pi/table/reader.h>

struct nameable {
	/* Each is the index of a field, or -1. */
	int code, data, stack, alloc_stack, pid, started, time, op, addr, event;
	bool has_data_sym;
	bool is_bare_addresses; /* which are given a header */
};

/* Looks at a new table. @has_subject is whether -e or -p says what addresses are in. */
struct nameable nameable_of_table(const struct input *input, struct symbolizer *symbolizer,
				  bool has_subject);
/* With no header, each row is judged by the form of its own fields. */
void nameable_fit_row(struct nameable *nameable, const struct input *input,
		      struct symbolizer *symbolizer, bool has_subject);
/* Appends the input's columns and ours. Of the optional ones, those in @facts are shown. */
void nameable_columns(const struct nameable *nameable, const struct input *input,
		      unsigned int facts, struct columns *offered);
/* The fact that a column holds, or FACTS. */
enum fact fact_of_column(int column);
