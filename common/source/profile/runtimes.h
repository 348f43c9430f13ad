/* Unwinding samples with the frames of language runtimes, by whatever means the user has. */
#pragma once

#include <pi/source/profile/profiler.h>

/* It may be closed when zeroed. */
struct sampled_runtimes {
	const struct profiler_options *options;
	struct session *session;

	struct frame_probe *probe; /* or NULL */
	struct refusal why_no_probe;
	bool wants_probe, has_tried_probe, has_found_python;
	uint64_t last_seen; /* when a process with a runtime was last sampled */
	uint64_t python_samples, missed_samples, missed_calls_to_c;
	bool has_reported_refusal;
	struct idmap held; /* what the stops of this step have found, by thread */
};

/*
 * Prepares for the runtimes that the targets are known to have. Call it before any event is open.
 */
void sampled_runtimes_open(struct sampled_runtimes *runtimes, struct session *session,
			   const struct profiler_options *options);
/* Replaces the contents of @frames with the stack of @sample, which is of @process. */
void sampled_runtimes_unwind(struct sampled_runtimes *runtimes, struct backtrace *frames,
			     const struct record *sample, struct tracked *process);
/* Prepares for the runtimes that have turned up. Call it after each step of the session. */
void sampled_runtimes_step(struct sampled_runtimes *runtimes);
/* The time by which the next step is wanted, by CLOCK_MONOTONIC, or INT64_MAX. */
int64_t sampled_runtimes_due(const struct sampled_runtimes *runtimes);
/* Reports the frames that were missed, and frees all that @runtimes holds. */
void sampled_runtimes_close(struct sampled_runtimes *runtimes);

/* hold.c */

/*
 * Asks the scheduler to run us promptly, so that on a busy machine too a stop is early and short.
 */
void prepare_to_hold(void);
/*
 * Stops the thread of @sample for a moment, and replaces @frames with its stack then. Leaves them
 * alone if the thread has blocked or ended since, or may not be stopped, and then returns false.
 */
bool unwind_held(struct sampled_runtimes *runtimes, struct backtrace *frames,
		 const struct record *sample, struct tracked *process);
/* Makes the next sample of each thread stop it again. */
void forget_held(struct sampled_runtimes *runtimes);
