/* A count of the rows that got no name or field, kept so as to say once why most did not. */
#pragma once

#include <pi/base/str.h>

enum { UNNAMED_CAUSES_MAX = 32, UNNAMED_OBJECT_MAX = 64 };

/* Empty when zeroed. */
struct unnamed {
	uint64_t rows, without_name;
	uint64_t explained; /* how many of those the causes account for */
	struct unnamed_cause {
		const char *why;
		char object[UNNAMED_OBJECT_MAX];
		uint64_t rows;
	} causes[UNNAMED_CAUSES_MAX];
};

/*
 * Counts a row. Returns whether to call unnamed_explain() for it. Finding a cause is slow, so that
 * is asked for ever fewer of the rows.
 */
static inline bool unnamed_count(struct unnamed *unnamed, bool has_name)
{
	enum { GAP_DIVISOR = 32 };

	unnamed->rows++;
	return !has_name &&
	       ++unnamed->without_name > unnamed->explained + unnamed->explained / GAP_DIVISOR;
}

/* Puts down to @why, in @object, all the rows that have been counted and not yet explained. */
void unnamed_explain(struct unnamed *unnamed, const char *why, struct str object);
/*
 * If most rows had no name, or else most accesses no field, makes a remark with the commonest cause
 * and what would help.
 */
void unnamed_report(const struct unnamed *names, const struct unnamed *fields);
