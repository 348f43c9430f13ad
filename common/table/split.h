/* Cuts a line into fields that are never empty and safe to print. */
#pragma once

#include <pi/str.h>

enum { SPLIT_PADDING = 64 };

/* The fields point into the line, or into the clean copy of a line that needed one. */
struct fields {
	struct str *at;
	size_t len, cap;
	struct buf clean;
};

/* SPLIT_PADDING bytes after @line must be there to be read. */
void split_at_tabs(struct fields *fields, struct str line);
/* As ps prints them: with no escapes, and the last of at most @limit fields taking the rest. */
void split_at_blanks(struct fields *fields, struct str line, size_t limit);
/* Where one of ps's names stands in its header. */
struct span {
	size_t start, end;
	bool takes_gap;	 /* its text is set flush left and may have blanks */
	bool ends_flush; /* a number, which ends where its name does */
};

/* For ps's tables where blanks are no guide. Leaves no fields if a number is out of its place. */
void split_at_spans(struct fields *fields, struct str line, const struct span *spans, size_t count);
/* Makes the two fields. */
void split_as_pair(struct fields *fields, struct str text, struct str number);
void fields_free(struct fields *fields);
