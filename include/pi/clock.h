/* Clocks, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t clock_ns(clockid_t clock);
/* What to add to a reading of @clock to make it Unix time. */
int64_t clock_to_wall(clockid_t clock);

/* A perf.data may have only the time since boot. No machine has been up since 2001. */
static inline bool time_is_of_wall_clock(int64_t nanoseconds)
{
	return nanoseconds >= 1000000000LL * 1000000000LL;
}
