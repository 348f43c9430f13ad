/* What sharing.c gathers about each contended cache line. */
#pragma once

#include "view.h"

/* How much two accesses have in common. */
enum overlap { SAME_LINE, SAME_BYTES, OVERLAPS };

/* One thread's way of touching a line. It is a key: it has no padding, and @sym is interned. */
struct contact {
	uint64_t pid, tid;
	uint64_t line;	 /* the line's address in that process */
	uint64_t bytes;	 /* a bit for each */
	const char *sym; /* or NULL */
};

/* With the query's key fields after it, this is the key of a line. It has no padding. */
struct line_id {
	const char
		*memory; /* the interned identity of shared memory, or NULL for a process's own */
	uint64_t pid;	 /* 0 in shared memory */
	uint64_t start;	 /* the offset in shared memory, or else the address */
};

struct contender {
	struct contact access;
	const char *field, *site;
	bool writes;
	decimal weight;
};

struct contended_line {
	struct tally tallies[OVERLAPS];
	struct dict contenders; /* by access */
	/* How many conflicts over different bytes were within one block, and between two. */
	uint64_t within_block, between_blocks;
};

/* Lists @lines, a dict of struct contended_line, with the keys that view_sharing names. */
void contended_lines_list(const struct dict *lines, struct listing *listing);
