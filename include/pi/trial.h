/* Finding out whether an applet works here, by running it on a process of our own. */
#pragma once

#include <pi/str.h>

/*
 * @command is an applet's name and its words. Among those, COMMAND stands for one that ends at
 * once, OURS for a process that holds a pair of Unix sockets, and ADDRESS for readable memory in
 * it. If the applet fails, appends to @refusal what it said.
 */
void trial_run(const char *command, struct buf *refusal);
