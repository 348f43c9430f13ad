/* What the profiler's files share. */
#pragma once

#include "runtimes.h"

/* The watched memory. Its location identifies it in a child too, if that runs the same program. */
struct watched {
	uint64_t address;
	struct buf location;
	bool awaits_exec;
	bool is_given_up; /* since it keeps a thread from going on */
};

struct profiler {
	struct feed feed;
	const struct profiler_options *options;
	struct session session;
	struct sampled_runtimes runtimes;
	const char *event_name;
	struct backtrace frames;
	struct ledger *ledger; /* or NULL, unless time off the CPU is wanted */
	struct watched watched;
	struct buf scratch;
	uint64_t samples, truncated;
};

/* Whether the user wants the rows of process @pid, which is in the scope. */
bool profiler_wants(const struct profiler *profiler, pid_t pid);
/* Completes @sample, which is of @process at @time by the records' clock, and passes it on. */
void profiler_emit(struct profiler *profiler, struct profile_sample sample, struct tracked *process,
		   uint64_t time);
/* Adds to @attr the fields that it takes to unwind its samples. */
void profiler_ask_for_stack(const struct profiler *profiler, struct perf_event_attr *attr);

/*
 * Sets the watchpoint. For a launched command it only prepares, since the address is not known
 * before the exec.
 */
bool watchpoint_open(struct profiler *profiler);
/*
 * Waits a little for the launched command's exec, and sets the watchpoint once that has come.
 * Returns false on failure.
 */
bool watchpoint_step(struct profiler *profiler);
/*
 * Whether a trap at @ip in @process is an access to the thing that was named. Gives the watchpoint
 * up, with an error, if the instruction there cannot succeed under it.
 */
bool watchpoint_admits(struct profiler *profiler, struct tracked *process, uint64_t ip);

/*
 * Chooses a source of waits, and adds its events to @plan. Above @rate waits a second on a CPU,
 * they are sampled. With a @rate of 0 they are sampled only when they cannot be kept.
 */
struct ledger *ledger_open(struct profiler *profiler, struct event_plan *plan, uint64_t rate);
/* Opens an account for each thread that exists. Call it once the events are open. */
void ledger_begin(struct ledger *ledger);
/* Takes any record, before the tracker has. */
void ledger_preview(struct ledger *ledger, const struct record *record);
/* Takes a sample of the clock, or of a thread that leaves the CPU. */
void ledger_take_sample(struct ledger *ledger, const struct record *record,
			struct tracked *process);
/* Steps the session as session_step() does. The last step closes every account. */
bool ledger_step(struct ledger *ledger, bool is_last);
/* The time by which the next step is wanted, by CLOCK_MONOTONIC, or INT64_MAX. */
int64_t ledger_due(const struct ledger *ledger);
/* The descriptors to poll between steps, those of the capture among them. */
const struct pollfd *ledger_fds(const struct ledger *ledger, size_t *count);
/* Reports what could not be known, and frees @ledger, which may be NULL. */
void ledger_close(struct ledger *ledger);
