/* A line of folded stacks: frames with semicolons between them, and then one count or two. */
#pragma once

#include <pi/base/str.h>

struct folded_line {
	struct str stack, count;
	bool has_tab; /* before the count, where most writers put a blank */
};

/* Takes the last word for the count, since a name may have blanks. Returns false if it is none. */
bool folded_cut(struct str line, struct folded_line *folded);
/* Reads "stack before after", and gives the @earlier count or else the later one. */
bool folded_cut_two(struct str line, bool earlier, struct folded_line *folded);
