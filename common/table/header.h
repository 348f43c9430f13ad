/* Telling a header from a row, and the columns that follow from either. */
#pragma once

#include <pi/base/hash.h>
#include <pi/table/reader.h>

#include "split.h"

/* ps prints its names in capitals, which tells them from most rows. */
bool has_lower_case(struct str text);

struct header {
	struct fields names;
	bool is_blank_separated; /* as ps prints it */
	size_t known;		 /* how many of the names the registry or the applet knows */
	bool has_key;		 /* one of them is "pid", or one that the applet looks for */
};

/* Whether @line, taken alone, reads as a header. @keys ends with NULL, or is NULL. */
bool header_parse(struct header *header, struct str line, const char *const *keys);
/* Takes @line for a header, whatever its names. Returns false if they are too many. */
bool header_take(struct header *header, struct str line);
bool header_has(const struct header *header, const char *name);

/* What another line says of a header, if it is taken for one of its rows. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_FOR,	  /* it has a number below the name of a number */
	EVIDENCE_AGAINST, /* it has only words below such names */
};

/* Weighs @line as a row of @header. It is split into @scratch. */
enum evidence header_evidence(const struct header *header, struct str line, struct fields *scratch);
/* Whether @header could as well be a row: it has few names, and none of a pid or a location. */
bool header_is_doubtful(const struct header *header);
/* Whether @header has the names of @columns, in any order. */
bool header_is_rearranged(const struct header *header, const struct columns *columns);
bool header_is_same(const struct header *header, const struct columns *columns);
/* Whether one of @columns holds numbers, so that a line of names cannot be one of their rows. */
bool columns_have_number(const struct columns *columns);
/* Whether a line that reads as @header is more likely a new header than a row of @input's table. */
bool header_interrupts(const struct header *header, const struct input *input);

struct headings {
	struct heading *at;
	size_t len, cap;
};

/*
 * Finds where the names stand in @line, if that is a header of ps and a column before its last can
 * hold blanks. Otherwise leaves @headings empty.
 */
void header_find_headings(struct headings *headings, struct str line,
			  const struct columns *columns);

/* Replaces @columns with those of @header. Their names are kept in @names. */
void columns_from_header(struct columns *columns, struct dict *names, const struct header *header);
/* Replaces @columns with @count columns named 1, 2 and so on. Their names are kept in @names. */
void columns_by_number(struct columns *columns, struct dict *names, size_t count);
