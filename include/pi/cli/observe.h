/* Observing over time: the scope, the launched command and the loop. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/source/session/feed.h>

/*
 * Settles what to observe, and holds any command before its exec. Returns NULL if there is nothing
 * to observe.
 */
const struct scope *cli_scope(void);
/*
 * Lets any command run, steps @feed until the observation is over, and closes it. Does nothing with
 * NULL, which is what a source that could not be opened gives.
 */
void cli_observe(struct feed *feed);
/* The words of the command to launch, or NULL if there is none. */
char *const *cli_command(void);
bool cli_rows_go_to_stdout(void);
/*
 * If @pid is the launched command, waits for it, sets @status and returns true. The command must
 * already be exiting.
 */
bool cli_command_status(pid_t pid, int *status);
/*
 * Has the held command call @function, and returns its result, or -ESRCH if the command has gone.
 * The command is a copy of us from when it was launched.
 */
int cli_command_call(int (*function)(unsigned int argument), unsigned int argument);
