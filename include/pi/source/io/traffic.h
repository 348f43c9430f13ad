/* What processes read and write, summed in the kernel by process, direction and file. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/source/session/feed.h>

/* Good during the call that it is passed to. Texts are empty where they are unknown. */
struct traffic {
	int64_t time; /* the end of the interval, in Unix nanoseconds */
	pid_t pid;
	bool is_write;
	uint64_t calls, bytes;
	struct str comm, type, name;
};

struct meter_options {
	int64_t interval;
	void (*emit)(const struct traffic *traffic, void *context);
	void *context;
};

/*
 * Starts to sum reads and writes. Returns NULL, having reported why, if it cannot.
 * @scope and @options must outlive the feed.
 */
struct feed *meter_open(const struct scope *scope, const struct meter_options *options);
