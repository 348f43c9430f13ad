/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

int64_t clock_ns(clockid_t clock);
/* What to add to a reading of @clock to make it Unix time. */
int64_t clock_to_wall(clockid_t clock);
