/*
 * Work on other threads. Jobs share out a large task, and let us walk away from a read that never
 * returns: one that waits for a target's mmap lock can be ended by no signal but SIGKILL.
 * Only the main thread may call these functions.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>

/* The caller embeds this in the job's own data, and sets run(). The rest is private. */
struct job {
	void (*run)(struct job *job);

	bool is_done;
	struct worker *worker;
	STAILQ_ENTRY(job) queue;
};

/* Returns how many jobs can usefully run at once. */
unsigned int jobs_width(void);
/* Queues @job for a thread. If no thread is to be had, the job runs when it is waited for. */
void job_start(struct job *job);
/* Waits until @job is done, however long that takes. */
void job_finish(struct job *job);
/*
 * Waits for @job as long as it keeps working, and returns false once it has slept for a second. The
 * job may still wake, so it and all that it uses then belong to its thread for good.
 */
bool job_wait(struct job *job);
