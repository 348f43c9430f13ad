/* Values over time, in bounded memory: where there are too many to draw, neighbours are merged. */
#pragma once

#include <stdint.h>

#include <pi/base/alloc.h>

/* The readings from one time to another. It is a single reading while the times are equal. */
struct point {
	int64_t from, to;
	double sum, least, most;
	uint64_t count;
};

/* Empty when zeroed. */
struct series {
	struct point *at;
	size_t len, cap;
};

void point_merge(struct point *point, const struct point *later);
/* Values of the same time add up to one reading. */
void series_add(struct series *series, int64_t time, double value);
/* Leaves the points in order of time, and no more than @most of them. */
void series_settle(struct series *series, size_t most);
/* The usual time between the readings of a settled series, or 0 if it has only one. */
int64_t series_step(const struct series *series);
