/* Telling a header from a row, and the columns that follow from either. */
#pragma once

#include <pi/hash.h>
#include <pi/reader.h>

#include "split.h"

struct header {
	struct fields names;
	bool is_blank_separated; /* as ps prints it */
	size_t known;		 /* how many of the names the registry or the applet knows */
	bool has_key;		 /* one of them is "pid", or one that the applet looks for */
};

/* Whether @line, taken alone, reads as a header. @keys ends with NULL, or is NULL. */
bool header_parse(struct header *header, struct str line, const char *const *keys);
bool header_is_same(const struct header *header, const struct columns *columns);
/* Whether the header is more likely that than a row of the table that @input is in. */
bool header_interrupts(const struct header *header, const struct input *input);

struct spans {
	struct span *at;
	size_t len, cap;
};

/* Leaves @spans empty unless @line is ps's, and a column before the last can have blanks in it. */
void header_find_spans(struct spans *spans, struct str line, const struct columns *columns);

/* These replace @columns. The names are kept in @names. */
void columns_from_header(struct columns *columns, struct dict *names, const struct header *header);
void columns_by_number(struct columns *columns, struct dict *names, size_t count);
