/* Following a launched command with ptrace. All calls must come from one thread. */
#pragma once

#include <signal.h>

#include <pi/source/watch/source.h>

struct tracer_options {
	pid_t command;
	unsigned int actions, facts;
	bool wants_good_opens;
	bool is_keeper; /* not the command's parent, and there until the last tracee has ended */
	struct record_clock clock;
	void (*emit)(const struct watch_event *event, void *context);
	void *context;
};

struct tracer;

/* Whether ptrace can follow @scope. If not, fills in @why. */
bool tracer_can_follow(const struct scope *scope, struct refusal *why);
/* The options for a tracer that finds what @watch wants. The caller adds where events go. */
struct tracer_options tracer_options_of(const struct watch *watch);
/* Attaches to the command. On failure, fills in @why and returns NULL. */
struct tracer *tracer_seize(const struct tracer_options *options, struct refusal *why);
/* Waits for one stop or end, or for a signal. Returns false once its work is over. */
bool tracer_step(struct tracer *tracer);
/* From now on, only lets each tracee go on when it stops. */
void tracer_stop_looking(struct tracer *tracer);
/* Reports the command's end if that has come. The tracees go free when the thread ends. */
void tracer_finish(struct tracer *tracer);

/* privilege.c */

/* Whether @process has set no_new_privs, so that no program can give it privilege. */
bool has_forsworn_privilege(struct process *process);
/*
 * Warns if @process, which has just made an exec, would have gained privilege but for us.
 * @made_it_forswear is whether its no_new_privs is our doing.
 */
void warn_of_lost_privilege(struct process *process, bool made_it_forswear);
