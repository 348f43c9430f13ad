#include <inttypes.h>
#include <sys/param.h>

#include "habits.h"

static int compare_habits(const struct habit *a, const struct habit *b)
{
	if (a->access.tid != b->access.tid)
		return COMPARE(a->access.tid, b->access.tid);
	return memcmp(&a->access, &b->access, sizeof(a->access));
}

RB_GENERATE_INTERNAL(habit_tree, habit, by_access, compare_habits, __attribute__((unused)) static)

static void leave_cohort(struct habit *habit)
{
	TAILQ_REMOVE(&habit->cohort->by_age, habit, by_age);
	habit->cohort->size--;
	for (enum overlap overlap = 0; overlap < OVERLAPS; overlap++)
		if (!habit_is_judged(habit, overlap))
			LIST_REMOVE(habit, unjudged[overlap]);
}

static void forget_habit(struct habits *habits, struct habit *habit)
{
	leave_cohort(habit);
	RB_REMOVE(habit_tree, &habits->by_access, habit);
	vec_free(&habit->moments);
	free(habit);
}

static bool is_stale(const struct habit *habit, int64_t now, int64_t within)
{
	return imaxabs(now - habit_last_time(habit)) > within;
}

/* Where rows are out of order, a stale habit may stay a while behind a fresh one. */
static void forget_stale(struct habits *habits, int64_t now, int64_t within)
{
	for (struct cohort **link = &habits->cohorts, *cohort; (cohort = *link);) {
		struct habit *habit = TAILQ_FIRST(&cohort->by_age), *next;

		for (; habit && is_stale(habit, now, within); habit = next) {
			next = TAILQ_NEXT(habit, by_age);
			forget_habit(habits, habit);
		}
		if (cohort->size) {
			link = &cohort->next;
		} else {
			*link = cohort->next;
			free(cohort);
		}
	}
}

/*
 * Drops old moments, but only once they are half of all, so that each is moved but once or twice.
 * They last twice as long as they are near, since only a later sample may show an overlap.
 */
static void forget_moments(struct habit *habit, int64_t now, int64_t within)
{
	size_t half = habit->moments.len / 2;

	if (!half || imaxabs(now - habit->moments.at[half - 1].time) / 2 <= within)
		return;
	habit->moments.len -= half;
	memmove(habit->moments.at, habit->moments.at + half,
		habit->moments.len * sizeof(*habit->moments.at));
	for (enum overlap overlap = 0; overlap < OVERLAPS; overlap++)
		habit->judged[overlap] -= MIN(habit->judged[overlap], half);
}

struct habit *habits_take(struct habits *habits, const struct contact *access, struct moment moment,
			  int64_t within)
{
	struct habit key = { .access = *access }, *habit;

	forget_stale(habits, moment.time, within);
	habit = RB_FIND(habit_tree, &habits->by_access, &key);
	if (habit && !is_stale(habit, moment.time, within)) {
		leave_cohort(habit);
	} else {
		if (habit)
			forget_habit(habits, habit);
		habit = mem_dup(&key, sizeof(key));
		RB_INSERT(habit_tree, &habits->by_access, habit);
	}
	forget_moments(habit, moment.time, within);
	vec_push(&habit->moments, moment);
	return habit;
}

static struct cohort *cohort_for(struct habits *habits, const struct habit *habit)
{
	bool has_block = habit->block.start;
	uint64_t into_block = has_block ? habit->access.line - habit->block.start : 0;
	struct cohort *cohort;

	for (cohort = habits->cohorts; cohort; cohort = cohort->next)
		if (cohort->bytes == habit->access.bytes && cohort->writes == habit->writes &&
		    cohort->has_block == has_block && cohort->into_block == into_block)
			return cohort;
	cohort = mem_zalloc(sizeof(*cohort));
	*cohort = (struct cohort){ .bytes = habit->access.bytes,
				   .writes = habit->writes,
				   .has_block = has_block,
				   .into_block = into_block,
				   .next = habits->cohorts };
	TAILQ_INIT(&cohort->by_age);
	return habits->cohorts = cohort;
}

void habits_put_back(struct habits *habits, struct habit *habit)
{
	struct cohort *cohort = cohort_for(habits, habit);

	habit->cohort = cohort;
	cohort->size++;
	TAILQ_INSERT_TAIL(&cohort->by_age, habit, by_age);
	for (enum overlap overlap = 0; overlap < OVERLAPS; overlap++)
		if (!habit_is_judged(habit, overlap))
			LIST_INSERT_HEAD(&cohort->unjudged[overlap], habit, unjudged[overlap]);
}

/* No habit is within a negative time of any moment. */
void habits_clear(struct habits *habits)
{
	forget_stale(habits, 0, -1);
}
