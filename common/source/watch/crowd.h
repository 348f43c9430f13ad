/*
 * Finding which of very many tracees has stopped or ended. A wait for any of them makes the kernel
 * walk through them all, but a wait for one does not. So this asks first about the likely ones.
 */
#pragma once

#include <signal.h>
#include <sys/wait.h>

#include <pi/base/hash.h>

#define OUR_TRACEES (__WALL | __WNOTHREAD)
/* One that has ended stays in /proc until we have looked at it. */
#define PEEK (WEXITED | WNOWAIT | OUR_TRACEES)

struct crowd;

/*
 * Returns the crowd to use for so many @tracees: @crowd, a new one, or NULL if they are too few.
 * While there is one, it has the process's SIGCHLD.
 */
struct crowd *crowd_adjust(struct crowd *crowd, size_t tracees);
void crowd_free(struct crowd *crowd);
/* Says that @tid is new or has been resumed, and so may soon stop. */
void crowd_expect(struct crowd *crowd, pid_t tid);
/* Does as waitid(P_ALL, 0, @info, PEEK). The keys of @tracees are their ids. */
int crowd_wait(struct crowd *crowd, const struct idmap *tracees, siginfo_t *info);
