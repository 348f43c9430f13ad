#include <stdbool.h>
#include <sys/param.h>

#include "series.h"

enum { POINTS_MAX = 8192 };

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static bool add_if_same_time(struct point *point, int64_t time, double value)
{
	if (point->from != time || point->to != time)
		return false;
	point->least = point->most = point->sum += value;
	return true;
}

void point_merge(struct point *point, const struct point *later)
{
	point->to = MAX(point->to, later->to);
	point->sum += later->sum;
	point->least = MIN(point->least, later->least);
	point->most = MAX(point->most, later->most);
	point->count += later->count;
}

void series_settle(struct series *series, size_t most)
{
	size_t kept = 1;
	int64_t width;

	if (!series->len)
		return;
	vec_sort(series, compare_points);
	for (const struct point *point = series->at + 1; point < series->at + series->len; point++)
		if (point->count > 1 ||
		    !add_if_same_time(&series->at[kept - 1], point->from, point->sum))
			series->at[kept++] = *point;
	series->len = kept;
	if (series->len <= most)
		return;
	/* The last stays apart, since more of its time may be still to come. */
	width = (series->at[kept - 1].from - series->at[0].from) / (int64_t)(most - 1) + 1;
	kept = 1;
	for (size_t i = 1; i < series->len; i++) {
		if (i + 1 < series->len && series->at[i].from - series->at[kept - 1].from < width)
			point_merge(&series->at[kept - 1], &series->at[i]);
		else
			series->at[kept++] = series->at[i];
	}
	series->len = kept;
}

void series_add(struct series *series, int64_t time, double value)
{
	if (series->len && add_if_same_time(&series->at[series->len - 1], time, value))
		return;
	vec_push(series, (struct point){ time, time, value, value, value, 1 });
	if (series->len == POINTS_MAX)
		series_settle(series, POINTS_MAX / 2);
}

static int compare_steps(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t series_step(const struct series *series)
{
	VEC(int64_t) steps = { 0 };
	int64_t median;

	for (size_t i = 1; i < series->len; i++)
		vec_push(&steps, MAX(series->at[i].from - series->at[i - 1].to, 1));
	vec_sort(&steps, compare_steps);
	median = steps.len ? steps.at[steps.len / 2] : 0;
	vec_free(&steps);
	return median;
}
