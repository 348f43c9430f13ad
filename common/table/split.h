/* Cuts a line into fields that are never empty and safe to print. */
#pragma once

#include <pi/base/str.h>

enum { SPLIT_PADDING = 64 };

/* The fields point into the line, or into the clean copy of a line that needed one. */
struct fields {
	struct str *at;
	size_t len, cap;
	struct buf clean;
};

/* Splits @line at its tabs. The SPLIT_PADDING bytes after @line must be readable. */
void split_at_tabs(struct fields *fields, struct str line);
/* Splits a line of ps, which has no escapes. The last of at most @limit fields takes the rest. */
void split_at_blanks(struct fields *fields, struct str line, size_t limit);
/* Where one of ps's names stands in its header. */
struct heading {
	size_t start, end;
	bool takes_gap;	 /* its text is set flush left and may have blanks */
	bool ends_flush; /* a number, which ends where its name does */
};

/*
 * Splits a line of ps by the positions of its @headings, for tables whose fields hold blanks.
 * Leaves no fields if a number is not under its heading.
 */
void split_under_headings(struct fields *fields, struct str line, const struct heading *headings,
			  size_t count);
/* Makes two fields: @text and @number. If @is_escaped, backslashes in @text stay as they are. */
void split_as_pair(struct fields *fields, struct str text, struct str number, bool is_escaped);
void fields_free(struct fields *fields);
