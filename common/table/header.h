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

/* These replace @columns. The names are kept in @names. */
void columns_from_header(struct columns *columns, struct dict *names, const struct header *header);
void columns_by_number(struct columns *columns, struct dict *names, size_t count);
