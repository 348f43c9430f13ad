/* perf and BPF stamp records by the host's monotonic clock, even in a time namespace. */
#pragma once

#include <stdint.h>

struct record_clock {
	int64_t namespace_offset, to_wall;
};

struct record_clock record_clock_new(void);
uint64_t record_clock_now(const struct record_clock *clock);
/* Turns the @time of a record into Unix nanoseconds. */
int64_t record_clock_to_wall(const struct record_clock *clock, uint64_t time);
/*
 * Catches up with any step of the wall clock. Small differences are ignored: they come from reading
 * two clocks, and would put records out of order.
 */
void record_clock_follow_wall(struct record_clock *clock);
