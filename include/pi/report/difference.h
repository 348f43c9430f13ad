/* How a weight has changed from earlier runs to a later one, and how much of that may be chance. */
#pragma once

#include <pi/report/tally.h>

/* All the rows of both sides. Their weighers must have wanted squares. */
struct contrast {
	const struct weigher *earlier_weigher, *later_weigher;
	struct tally earlier, later; /* the first is the sum over its runs */
	size_t runs;		     /* how many earlier ones there are */
};

/* What the earlier runs have of one group. It is empty when zeroed. */
struct history {
	struct tally sum;
	double squares; /* of its weight in each run, or 0 to take no account of their spread */
};

struct difference {
	decimal before; /* the mean of the earlier runs */
	decimal delta;
	decimal margin; /* a delta that is no greater than this may be chance */
};

/* Reports it, and returns false, if the weights of the two sides are in different units. */
bool contrast_check_units(const struct weigher *earlier, const struct weigher *later);
/*
 * Returns how many standard errors a margin takes, so that chance carries any of @groups beyond
 * theirs in only one comparison of 2000.
 */
double margin_width(size_t groups);
/* Adds one run's part of a group. */
void history_add(struct history *history, struct tally run);
/* Compares one group, whose margin is to be @width standard errors. */
struct difference difference_of(const struct contrast *contrast, const struct history *earlier,
				struct tally later, double width);

static inline bool difference_is_real(const struct difference *difference)
{
	return difference->delta > difference->margin || -difference->delta > difference->margin;
}
