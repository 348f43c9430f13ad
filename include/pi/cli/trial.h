/* Finding out whether an applet works here, by running it on a process of our own. */
#pragma once

#include <pi/base/refusal.h>

/* The first argument of a run that is a trial. It is for our own use, and so in no help. */
#define TRIAL_FLAG "--trial"

/*
 * Runs @command, which is an applet's name and its words, and returns why it failed or a zeroed
 * refusal. Three words are replaced: COMMAND by a command that ends at once, OURS by a process that
 * holds a pair of Unix sockets, and ADDRESS by readable memory in that process.
 */
struct refusal trial_run(const char *command);
/* In the process that is on trial: sends its messages to trial_run(), as values. */
void trial_begin(void);
