/* What every sampler has: events on a scope, a tracker fed by their records, and a pace. */
#pragma once

#include <pi/tracker.h>

/* At most one is set. With neither, a default applies. */
struct rate {
	uint64_t frequency, period;
};

/* Keeps a frequency within the kernel's limit, and says so if one that was @asked for is not. */
struct rate rate_choose(struct rate asked, struct rate fallback);
void rate_report(struct rate asked);
/* The same rate as the fixed period that a software clock really applies. */
struct rate rate_of_clock(struct rate rate);

/* When to sample less often because records are being lost, and when to go back. */
struct pace {
	unsigned int slowdown; /* the period is the one asked for, times two to this power */
	uint64_t lost, changed_at, calm_since;
};

/* Takes the total lost so far, and returns the slowdown that should now apply. */
unsigned int pace_advise(struct pace *pace, uint64_t now, uint64_t lost);

/* The owner fills in the first group, and zeroes the rest. */
struct recording {
	const struct scope *scope;
	size_t ring_size;    /* or 0 */
	const char *keep_in; /* or NULL */
	bool keeps_rate;     /* whatever is lost */
	/* Gets each sample and context switch of a process in the scope. */
	void (*take)(const struct record *record, struct tracked *process, void *context);
	void *context;

	struct capture *capture;
	struct tracker *tracker;
	struct event_plan plan;
	struct rate rate;
	struct pace pace;
};

/* Reports why if it cannot. It must be closed either way. */
bool recording_open(struct recording *recording);
/*
 * Starts to sample, or returns a negative errno. Each event that asks for the IP and has no period
 * of its own gets @rate. @pids is as for capture_sample().
 */
int recording_try(struct recording *recording, const struct event_plan *plan, struct rate rate,
		  const struct pids *pids);
/* The step of a feed. */
bool recording_step(void *recording, bool is_last);
/* Reports what was lost. */
void recording_close(struct recording *recording);
