/* What the files about layouts share. */
#pragma once

#include <pi/types/layout.h>

/* The most accesses of one block that are looked through. */
enum { BLOCK_LENGTH_MAX = 256 };

/* A block of code that touches a struct. A timer seldom lands on all of the accesses in one. */
struct visit {
	uint64_t function;
	decimal weight;
	VEC(uint32_t) parts;
};

/* How often one thread stored to a part while another used a second part of the same object. */
struct clash {
	uint64_t count;
	uint64_t in_one_line;
};

static inline uint64_t clash_key(uint32_t a, uint32_t b)
{
	return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

/* parts.c */

/* Fills in the name-independent facts and the parts of @layout, which must be zeroed. */
void layout_describe(struct layout *layout, struct type *type);
/* The index of the part that an access at @offset is to, or the number of parts. */
uint32_t layout_part_at(const struct layout *layout, uint64_t offset, uint32_t width);

/* threads.c */

/* Notes a use of @part of the object that starts @offset bytes before the sample's address. */
void note_thread(struct layouts *layouts, struct layout *layout, uint32_t part, uint64_t offset,
		 const struct layout_sample *sample);
