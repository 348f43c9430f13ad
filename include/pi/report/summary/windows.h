/* A summary for each span of time. Spans start at multiples of their length, in Unix time. */
#pragma once

#include <pi/report/summary/summary.h>

/* Zeroed, and then given a query and a length. */
struct windows {
	struct query *query;
	int64_t length; /* in nanoseconds, as all times here are */
	struct idmap by_start;
	struct summary *current; /* that of the last row, or NULL */
	int64_t latest;		 /* the time of the latest row */
	int64_t latest_since;	 /* when that came, by CLOCK_MONOTONIC; 0 if only just */
	int64_t next_check;
};

/* Takes a window that has been closed. They come earliest first, and each summary is then freed. */
typedef void window_fn(int64_t start, struct summary *summary);

/* Adds the current row at its own time, or now if the table has no times. Reports a bad row. */
void windows_add(struct windows *windows, const struct input *input);
/*
 * Closes the windows for which a stream is unlikely to bring more rows. Call it several times a
 * second.
 */
void windows_close_past(struct windows *windows, bool input_is_idle, window_fn *take);
void windows_close_all(struct windows *windows, window_fn *take);
