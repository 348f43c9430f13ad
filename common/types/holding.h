/* What is known of the word in a register or a stack slot, and the arithmetic of that knowledge. */
#pragma once

#include "members.h"

enum holds {
	HOLDS_ANYTHING, /* which includes a pointer to its pointees */
	HOLDS_NUMBER,	/* and so no address */
	HOLDS_STATIC,	/* an ELF address in this object */
	HOLDS_FRAME,	/* an address on the stack, as a distance from the frame address */
	HOLDS_DISTANCE, /* between two objects, so adding it leads from one to the other */
};

struct holding {
	/* The word is first + stride * k, for some k. With a stride of 0 it is known exactly. */
	int64_t first;
	int32_t stride;
	uint32_t leap; /* the longest of several strides that were merged in it, or 0 */
	/* Within one block, words with the same unknown have the same k. 0 is like no other. */
	uint32_t unknown;
	enum holds kind;
	bool is_pair;		  /* k is only 0 or 1 */
	struct pointees pointees; /* the latest to be learnt comes last */
};

static inline struct holding holding_of(enum holds kind, int64_t first, int32_t stride)
{
	return (struct holding){ .first = first, .stride = stride, .kind = kind };
}

static inline struct holding holding_anything(void)
{
	return holding_of(HOLDS_ANYTHING, 0, 1);
}

static inline bool holding_is_address(const struct holding *holding)
{
	return holding->pointees.count || holding->kind == HOLDS_STATIC ||
	       holding->kind == HOLDS_FRAME;
}

/* Whether it is exactly one word of that @kind. */
static inline bool holding_is_exact(const struct holding *holding, enum holds kind)
{
	return holding->kind == kind && !holding->stride;
}

/* No object lies so close to address 0, so such a constant is a null or a sentinel. */
static inline bool holding_is_null(const struct holding *holding)
{
	enum { NULL_RANGE = 4096 };

	return holding_is_exact(holding, HOLDS_NUMBER) && magnitude(holding->first) < NULL_RANGE;
}

/* Whether it says any more than holding_anything() does. */
static inline bool holding_is_informative(const struct holding *holding)
{
	return holding_is_address(holding) || holding->stride != 1 || holding->is_pair ||
	       holding->kind == HOLDS_DISTANCE;
}

/* Adds @term times @scale to @sum. */
void holding_add(struct holding *sum, const struct holding *term, int32_t scale);
struct holding holding_product(const struct holding *a, const struct holding *b);
/* Makes @holding the result of a bitwise and, or else an or, with @mask. */
void holding_mask(struct holding *holding, int64_t mask, bool is_and);
/* Makes @holding a number, as when only part of its word is kept. */
void holding_narrow(struct holding *holding);
/* Learns that @holding points into @pointee as well. */
void holding_learn(struct holding *holding, struct pointee pointee);
/* Prepares @holding for another block, where its unknown means nothing. */
void holding_forget_unknown(struct holding *holding);
/* Leaves in @holding only what is true of @other as well. */
void holding_join(struct holding *holding, const struct holding *other);
bool holding_equal(const struct holding *a, const struct holding *b);
