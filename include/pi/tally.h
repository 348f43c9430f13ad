/* What a row stands for: its count, or 1, and its weight, which is by period where it has one. */
#pragma once

#include <pi/reader.h>

struct tally {
	decimal count, weight;
};

/* Where the current input table has what its rows are weighed by. */
struct weighing {
	int count, period;    /* or -1 */
	bool period_is_total; /* as after pi-top --sum period, rather than that of one row */
};

struct weighing weighing_find(const struct input *input);
/* Weighs the input's current row, or reports a field that is no number and returns false. */
bool weigh_row(const struct weighing *weighing, const struct input *input, struct tally *tally);

static inline void tally_add(struct tally *sum, struct tally more)
{
	sum->count += more.count;
	sum->weight += more.weight;
}
