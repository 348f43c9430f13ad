/* The clock by which perf and BPF stamp records: the host's monotonic one, in any time namespace.
 */
#pragma once

#include <stdint.h>

struct record_clock {
	int64_t namespace_offset, to_wall;
};

struct record_clock record_clock_new(void);
uint64_t record_clock_now(const struct record_clock *clock);
/* Unix nanoseconds. */
int64_t record_clock_to_wall(const struct record_clock *clock, uint64_t time);
/* Follows a step of the wall clock, but not the jitter of reading it: times would cross. */
void record_clock_follow_wall(struct record_clock *clock);
