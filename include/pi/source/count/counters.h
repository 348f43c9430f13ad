/* Counting perf events over a scope. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/ring/event-names.h>
#include <pi/source/session/feed.h>

struct counted_event {
	char *name;
	struct named_event event;
	struct event_parts parts;
	int err; /* why it cannot be counted here, or 0 */
};

struct counted_events {
	struct counted_event *at;
	size_t len, cap;
};

struct count {
	uint64_t value, enabled, running; /* the last two in nanoseconds */
};

/* Good during the call that it is passed to. */
struct counter_reading {
	pid_t pid;	  /* 0 for the machine */
	int cpu;	  /* or -1 */
	const char *comm; /* or NULL */
	int64_t time;	  /* Unix nanoseconds */
	const struct counted_event *event;
	struct count count;
	bool is_lost;
};

/*
 * Gives the count, scaled up for any time that the event waited for a hardware counter. Returns
 * false if it is unknown.
 */
bool reading_value(const struct counter_reading *reading, uint64_t *value);
/*
 * Gives the share of the time that the event was counted, from 0 to 1. Returns false if it is
 * unknown.
 */
bool reading_share(const struct counter_reading *reading, double *share);

enum counter_split { SPLIT_BY_TARGET, SPLIT_BY_CPU, SPLIT_BY_PROCESS };

struct counter_options {
	struct counted_events events; /* each has been through event_fit_to_count() */
	enum counter_split split;
	int64_t interval; /* or 0 */
	bool is_cumulative;
	void (*emit)(const struct counter_reading *reading, void *context);
	void *context;
};

/*
 * Starts to count. Returns NULL, having reported why, if it cannot.
 * @scope and @options must outlive the feed.
 */
struct feed *counters_open(const struct scope *scope, const struct counter_options *options);
