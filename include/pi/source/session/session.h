/*
 * A session is a live capture of samples: events on a scope, a tracker fed by their records, and a
 * pace.
 */
#pragma once

#include <pi/space/tracker.h>

/* How often to sample. At most one member is set; with neither, a default applies. */
struct rate {
	uint64_t frequency, period;
};

/* Returns @asked, or @fallback if nothing was asked, kept within the kernel's limit. */
struct rate rate_choose(struct rate asked, struct rate fallback);
/* Notes that the frequency that was @asked for is above the kernel's limit, if it is. */
void rate_report(struct rate asked);
/* Returns @rate as the fixed period that a software clock really applies. */
struct rate rate_of_clock(struct rate rate);
/* The size of ring for samples that each carry @stack_size bytes, or 0 if the default will do. */
size_t ring_size_for_stacks(size_t stack_size, struct rate rate);

/* When to sample less often because records are being lost, and when to go back. */
struct pace {
	unsigned int slowdown; /* the period is the one asked for, times two to this power */
	uint64_t lost, changed_at, calm_since;
};

/* Takes the total lost so far, and returns the slowdown that should now apply. */
unsigned int pace_advise(struct pace *pace, uint64_t now, uint64_t lost);

/* The owner fills in the first group, and zeroes the rest. */
struct session {
	const struct scope *scope;
	size_t ring_size;    /* or 0 */
	const char *keep_in; /* or NULL */
	bool keeps_rate;     /* whatever is lost */
	/* If it keeps its rate, the slowdown to apply. The owner may change it at any time. */
	unsigned int slowdown;
	bool is_urgent; /* each sample is wanted at once */
	/* Optional. Gets every record, before the tracker does. */
	void (*preview)(const struct record *record, void *context);
	/* Gets each sample of a process in the scope. */
	void (*take)(const struct record *record, struct tracked *process, void *context);
	void *context;

	struct capture *capture;
	struct tracker *tracker;
	struct event_plan plan;
	struct rate rate;
	struct pace pace;
	int bpf_program; /* that the events should run, or 0 */
	uint64_t sampled_ns, ended_threads;
};

/* Opens the rings and the tracker, or reports why it cannot. Close the session either way. */
bool session_open(struct session *session);
/*
 * Starts to sample, or returns a negative errno. Each event that asks for the IP and has no period
 * of its own gets @rate. @pids is as for capture_sample().
 */
int session_try(struct session *session, const struct event_plan *plan, struct rate rate,
		const struct pids *pids);
/*
 * Has BPF @program run at each sample. Events that are open already are replaced at the next step,
 * since their threads' children have copies that cannot be changed.
 */
void session_run_at_samples(struct session *session, int program);
/* Passes new records to take(). Returns false once every thread has ended. */
bool session_step(struct session *session, bool is_last);
/* Reports what was lost, and frees all that @session holds. */
void session_close(struct session *session);
