/* What form an input has. Many lines decide that, once, so that no stray one can. */
#pragma once

#include <pi/table/reader.h>

#include "lines.h"

struct survey {
	enum input_form form; /* folded stacks or perf script, or else FORM_AUTO for rows */
	/* Folded stacks with tabs are also what sort leaves above the header of a table. */
	bool yields_to_header;
};

/* Looks at the coming lines without taking any. */
struct survey form_survey(struct lines *lines, bool takes_folded);
/* Whether at least half of the lines that are at hand start with a whole number. Takes none. */
bool form_has_numbers_first(struct lines *lines);
/* Reports the input, and returns true, if its first @line shows that it is no text for us. */
bool form_is_foreign(struct str line, uint64_t number);
/* Whether @text starts with UTF-16's byte order mark. */
bool form_is_utf16(struct str text);
