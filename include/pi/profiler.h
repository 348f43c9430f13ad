/* Sampling stacks: on the CPU, off it, or at each access to one address. */
#pragma once

#include <pi/event-names.h>
#include <pi/recording.h>
#include <pi/unwind.h>

/* Good during the call that it is passed to. */
struct profile_sample {
	pid_t tid;
	uint32_t cpu;
	int64_t time; /* Unix nanoseconds */
	uint64_t period;
	const char *event, *comm;
	struct unwind_subject subject;
	const struct backtrace *frames;
};

struct watchpoint {
	uint32_t type;	   /* an HW_BREAKPOINT_ type, or 0 for none */
	struct str target; /* an address or a name */
	uint64_t length;   /* or 0 */
};

/* Takes "write:TARGET[/LENGTH]" or "access:...". False if @name is of neither form. */
bool watchpoint_parse(struct str name, struct watchpoint *watchpoint);

struct profiler_options {
	const char *event_name; /* or NULL for the best that there is */
	struct named_event event;
	struct watchpoint watchpoint;
	/* Gives the address and the size of a watchpoint's target, or reports why not. */
	bool (*resolve)(struct str target, pid_t pid, uint64_t *address, uint64_t *size);
	struct rate rate;
	bool on_cpu, off_cpu, leaves_out_children;
	struct cpus cpus; /* empty for all */
	enum unwind_method method;
	uint64_t stack_size, depth, ring_size;
	const char *keep_in;
	void (*emit)(const struct profile_sample *sample, void *context);
	void *context;
};

struct profiler;

/* Reports why, and returns NULL, if it cannot. Both arguments must outlive it. */
struct profiler *profiler_open(const struct scope *scope, const struct profiler_options *options);
const struct capture *profiler_capture(const struct profiler *profiler);
/* The beginning and the step of a feed. */
bool profiler_begin(void *profiler);
bool profiler_step(void *profiler, bool is_last);
/* Reports what was lost or truncated. */
void profiler_close(struct profiler *profiler);
