/* Where an input table has what pi-sym is to name, and the columns that it gains. */
#pragma once

#include <pi/reader.h>
#include <pi/sym.h>

struct layout {
	/* Each is the index of a field, or -1. */
	int code, data, stack, pid, started, time;
	bool has_data_sym;
	bool is_bare_addresses; /* which are given a header */
};

/* @has_subject is whether -e or -p says what addresses are in. */
struct layout layout_of_table(const struct input *input, struct symbolizer *symbolizer,
			      bool has_subject);
/* With no header, each row is judged by the form of its own fields. */
void layout_fit_row(struct layout *layout, const struct input *input, struct symbolizer *symbolizer,
		    bool has_subject);
/* The input's columns and ours. Of the optional ones, those in @facts are shown. */
void layout_columns(const struct layout *layout, const struct input *input, unsigned int facts,
		    struct columns *offered);
/* The fact that a column holds, or FACTS. */
enum fact fact_of_column(int column);
