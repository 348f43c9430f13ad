/* Following a launched command with ptrace. All calls must come from one thread. */
#pragma once

#include <signal.h>

#include "watch-source.h"

struct tracer_options {
	pid_t command;
	unsigned int actions, facts;
	struct record_clock clock;
	void (*emit)(const struct watch_event *event, void *context);
	void *context;
};

struct tracer;

/* Appends the cause and the remedy to @why, and returns NULL, if it cannot. */
struct tracer *tracer_seize(const struct tracer_options *options, struct buf *why);
/* Waits for one stop or end, or for a signal. Returns false once the command has ended. */
bool tracer_step(struct tracer *tracer);
/* Reports the command's end if that has come. The tracees go free when the thread ends. */
void tracer_finish(struct tracer *tracer);
