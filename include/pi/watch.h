/* What processes do: their execs and exits. */
#pragma once

#include <pi/capture.h>

enum watch_action { WATCH_EXEC, WATCH_EXIT };

/* Good during the call that it is passed to. Texts are empty where they are unknown. */
struct watch_event {
	enum watch_action action;
	int64_t time;	 /* Unix nanoseconds */
	int64_t elapsed; /* at an exit, or -1 */
	pid_t pid, ppid; /* ppid is 0 where unknown */
	bool has_uid;
	uid_t uid;
	struct str comm, host, arguments;
};

struct watch_options {
	bool wants_host, wants_arguments;
	void (*emit)(const struct watch_event *event, void *context);
	void *context;
};

struct watch;

const char *watch_action_name(enum watch_action action);

/* Reports why, and returns NULL, if it cannot. Both arguments must outlive it. */
struct watch *watch_open(const struct scope *scope, const struct watch_options *options);
const struct capture *watch_capture(const struct watch *watch);
/* The step of a feed. */
bool watch_step(void *watch, bool is_last);
/* Reports what was lost. */
void watch_close(struct watch *watch);
