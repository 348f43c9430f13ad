/* Sampling stacks: on the CPU, off it, or at each access to one address. */
#pragma once

#include <pi/ring/event-names.h>
#include <pi/source/session/feed.h>
#include <pi/source/session/session.h>
#include <pi/unwind/unwind.h>

/* The system call that a thread waited in. It is zeroed if there was none, or it is not known. */
struct blocked_call {
	const struct arch *arch; /* whose @number it is */
	uint64_t number;
	uint64_t futex; /* the address that it waited on, or 0 */
};

/* One sample. It is valid only during the call that it is passed to. */
struct profile_sample {
	pid_t tid;
	uint32_t cpu;
	int64_t time; /* Unix nanoseconds */
	uint64_t period;
	const char *event, *comm;
	struct unwind_subject subject;
	const struct backtrace *frames;
	struct blocked_call call;
};

struct watchpoint {
	uint32_t type;	   /* an HW_BREAKPOINT_ type, or 0 for none */
	struct str target; /* an address or a name */
	uint64_t length;   /* or 0 */
};

/* Parses "write:TARGET[/LENGTH]" or "access:TARGET[/LENGTH]". Returns false for other names. */
bool watchpoint_parse(struct str name, struct watchpoint *watchpoint);

struct profiler_options {
	const char *event_name; /* or NULL for the best that there is */
	struct named_event event;
	struct watchpoint watchpoint;
	/* Gives the address and the size of a watchpoint's target, or reports why not. */
	bool (*resolve)(struct str target, pid_t pid, uint64_t *address, uint64_t *size);
	struct rate rate;
	bool on_cpu, off_cpu, leaves_out_children;
	bool wants_calls; /* the system calls of waits */
	struct cpus cpus; /* empty for all */
	enum unwind_method method;
	enum runtime_mode runtime;
	char *const *command; /* that is launched, or NULL */
	uint64_t stack_size, depth, ring_size;
	const char *keep_in;
	void (*emit)(const struct profile_sample *sample, void *context);
	void *context;
};

/*
 * Starts to sample stacks. Returns NULL, having reported why, if it cannot.
 * @scope and @options must outlive the feed.
 */
struct feed *profiler_open(const struct scope *scope, const struct profiler_options *options);
