/* Observing over time: the scope, the launched command and the loop. */
#pragma once

#include <poll.h>

#include <pi/proc.h>

/* A source of events over time. */
struct feed {
	void *context;
	const struct pollfd *fds; /* what to wait for, though never for long */
	size_t fd_count;
	/* If set, called once a command is let go. False refuses it, which must then still be held.
	 */
	bool (*begin)(void *context);
	/* Delivers what has come, or with @is_last all. Returns false if no more can come. */
	bool (*step)(void *context, bool is_last);
	/* If set, when it must next be stepped, by CLOCK_MONOTONIC. */
	int64_t (*due)(const void *context);
};

/* Settles what to observe, holding any command before its exec. NULL if there is nothing. */
const struct scope *cli_scope(void);
/* Lets the command run, and steps @feed until the observation is over. */
void cli_observe(const struct feed *feed);
bool cli_rows_go_to_stdout(void);
/* If @pid is the command, which must be on its way out, waits for it and gives its wait status. */
bool cli_command_status(pid_t pid, int *status);
