/*
 * The ways in which threads have lately touched one cache line. Those that differ only in their
 * thread or function form a cohort, so that a sample is compared with a few cohorts and not with
 * every thread.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "contended.h"
#include "presence.h"

struct moment {
	int64_t time;
	struct tally tally;
};

/* The allocated block that an access was in. */
struct holder {
	uint64_t start;	  /* or 0 if it is not known */
	const char *site; /* or NULL */
};

/*
 * On the heap a member's name comes from the instruction, so some samples of the same bytes may
 * lack it. It is therefore kept beside the key.
 */
struct habit {
	struct contact access;
	const char *field; /* or NULL */
	bool writes;
	const struct presence *thread;
	struct holder block;	    /* of its last sample */
	uint64_t cpu;		    /* of its last sample */
	VEC(struct moment) moments; /* its recent samples, of which there is at least one */
	size_t judged[OVERLAPS];    /* how many of those can count no further */

	struct cohort *cohort;
	RB_ENTRY(habit) by_access;
	TAILQ_ENTRY(habit) by_age;
	LIST_ENTRY(habit) unjudged[OVERLAPS];
};

struct cohort {
	uint64_t bytes;
	bool writes, has_block;
	/* From the block to the line. It is the same in all processes that have the block. */
	uint64_t into_block;

	size_t size;
	TAILQ_HEAD(, habit) by_age;	       /* the longest unsampled first */
	LIST_HEAD(, habit) unjudged[OVERLAPS]; /* those with moments that may yet count */
	struct cohort *next;
};

/* Empty when zeroed. It may be moved. */
struct habits {
	RB_HEAD(habit_tree, habit) by_access;
	struct cohort *cohorts;
};

/*
 * Forgets what is more than @within nanoseconds from @moment, and adds that to the habit of
 * @access. Returns the habit, which is in no cohort until habits_put_back().
 */
struct habit *habits_take(struct habits *habits, const struct contact *access, struct moment moment,
			  int64_t within);
void habits_put_back(struct habits *habits, struct habit *habit);
void habits_clear(struct habits *habits);

static inline int64_t habit_last_time(const struct habit *habit)
{
	return habit->moments.at[habit->moments.len - 1].time;
}

static inline bool habit_is_judged(const struct habit *habit, enum overlap overlap)
{
	return habit->judged[overlap] == habit->moments.len;
}
