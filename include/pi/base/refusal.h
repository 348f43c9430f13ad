/* Why this machine or this user cannot do something, and what would let them. */
#pragma once

#include <pi/base/str.h>

#define REFUSAL_PART_SIZE 512

/* A plain value, with nothing to free. A zeroed one refuses nothing. */
struct refusal {
	char cause[REFUSAL_PART_SIZE];
	char remedy[REFUSAL_PART_SIZE];	     /* may be empty */
	char alternative[REFUSAL_PART_SIZE]; /* a sentence on what to use instead; may be empty */
};

/* Formats one part of a refusal, in place of what it held. */
PRINTF_LIKE(2, 3) void refusal_write(char part[static REFUSAL_PART_SIZE], const char *format, ...);
/* Makes a refusal from two fixed texts. @remedy may be NULL. */
struct refusal refusal_of(const char *cause, const char *remedy);
/* Appends the refusal as prose: "cause; remedy. Alternative". */
void put_refusal(struct buf *out, const struct refusal *refusal);

static inline bool is_refused(const struct refusal *refusal)
{
	return refusal->cause[0];
}
