/* What the periods of samples are counted in, by the name of their event or source in a row. */
#pragma once

#include <pi/base/str.h>

/* The events of the time that a thread is blocked, and that it is runnable but has no CPU. */
#define BLOCKED_EVENT "off-cpu"
#define RUNQUEUE_EVENT "runqueue"

#define TIME_UNIT "nanoseconds"
#define BYTES_UNIT "bytes"

/* The mean bytes between samples of allocations, unless the user gives another. */
#define DEFAULT_BYTES_PERIOD (512 << 10)

/* Returns a plural, such as "cycles". It may point into @event. */
struct str event_unit(struct str event);
/* Whether the periods of @event are time. */
bool event_is_clock(struct str event);
/* Whether the periods of @event are bytes of memory. */
bool event_is_memory(struct str event);
/* Whether the rows of @event at each time are all that there is then, and so do not add up. */
bool event_is_snapshot(struct str event);
/* Whether @source counts loads and stores by different measures. */
bool source_splits_ops(struct str source);
/* Whether the periods of @event are time that a thread spent off the CPU. */
bool event_is_wait(struct str event);
