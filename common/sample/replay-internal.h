/* Whether a recording is of the machine that we run on. Only then may what is here speak for it. */
#pragma once

#include <pi/replay.h>

/* As far as the header can tell. */
bool recorded_in_this_boot(const struct perf_header *header);
/* Whether the running kernel has @id, unless that is empty, and @symbol at @address. */
bool running_kernel_is(struct str id, struct str symbol, uint64_t address);
/* When process @pid began, in ticks, if it is running and began by @time or that is 0. Else 0. */
uint64_t start_ticks_if_older(pid_t pid, int64_t time);
