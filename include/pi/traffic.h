/* What processes read and write, summed in the kernel by process, direction and file. */
#pragma once

#include <poll.h>

#include <pi/proc.h>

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

struct meter;

/* Reports why, and returns NULL, if it cannot. Both arguments must outlive it. */
struct meter *meter_open(const struct scope *scope, const struct meter_options *options);
/* These three make a feed. */
const struct pollfd *meter_fds(const struct meter *meter, size_t *count);
int64_t meter_due(const void *meter);
bool meter_step(void *meter, bool is_last);
void meter_close(struct meter *meter);
