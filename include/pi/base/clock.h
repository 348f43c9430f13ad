/* Clocks, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t clock_ns(clockid_t clock);
/* Converts a time, such as a file's. One that is out of range becomes the nearest in range. */
int64_t timespec_ns(struct timespec time);
/* The reverse, for @nanoseconds that are not negative. */
struct timespec timespec_of(int64_t nanoseconds);
/* Returns what to add to a reading of @clock to make it Unix time. */
int64_t clock_to_wall(clockid_t clock);

/*
 * Whether a time is Unix time, rather than the time since boot that a perf.data may have. It goes
 * by size: no machine has been up since 2001.
 */
static inline bool time_is_of_wall_clock(int64_t nanoseconds)
{
	return nanoseconds >= 1000000000LL * 1000000000LL;
}
