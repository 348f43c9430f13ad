/* Whether a recording is of this machine. Only then may its /proc and kernel fill in gaps. */
#pragma once

#include <pi/source/replay/replay.h>

/* Whether the recording was made here since the last boot, as far as its header can tell. */
bool recorded_in_this_boot(const struct perf_header *header);
/* Whether the running kernel has @id, unless that is empty, and @symbol at @address. */
bool running_kernel_is(struct str id, struct str symbol, uint64_t address);
/*
 * Returns when process @pid started, in ticks. Returns 0 if it is not running, or if it started
 * after @time. A @time of 0 sets no limit.
 */
uint64_t start_ticks_if_older(pid_t pid, int64_t time);
