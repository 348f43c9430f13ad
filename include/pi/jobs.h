/*
 * Work on other threads. It shares out a large scan, and it lets us walk away from a read that
 * never returns: one that waits for a target's mmap lock can be ended by no signal but SIGKILL.
 * Only the main thread may call these.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>

struct job {
	void (*run)(struct job *job);

	bool is_done;
	struct worker *worker;
	STAILQ_ENTRY(job) queue;
};

/* How many jobs can usefully run at once. */
unsigned int jobs_width(void);
/* If no thread is to be had, it runs when it is waited for. */
void job_start(struct job *job);
/*
 * Waits for it, however long it works. Returns false if it has been asleep for a second. It may
 * still wake, so it and all that it uses then belong to its thread for good.
 */
bool job_wait(struct job *job);
