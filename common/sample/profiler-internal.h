/* What the profiler's files share. */
#pragma once

#include <pi/profiler.h>

/* The watched memory by its location, which holds in a child too if that runs the same program. */
struct watched {
	uint64_t address;
	struct buf location;
	bool awaits_exec;
};

struct profiler {
	const struct profiler_options *options;
	struct recording recording;
	const char *event_name;
	struct backtrace frames;
	struct idmap blocked; /* by thread */
	struct watched watched;
	struct buf scratch;
	uint64_t samples, truncated;
};

/* Adds what it takes to unwind the event's samples. */
void profiler_ask_for_stack(const struct profiler *profiler, struct perf_event_attr *attr);

/* For a launched command this only prepares, and watchpoint_step() does the rest. */
bool watchpoint_open(struct profiler *profiler);
bool watchpoint_step(struct profiler *profiler);
/* Whether in @process the watched address is still of the thing that was named. */
bool watchpoint_applies(struct profiler *profiler, struct tracked *process);
