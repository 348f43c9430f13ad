/* The events of one plan, opened on every thread and CPU, all writing to the CPUs' rings. */
#pragma once

#include <pi/base/hash.h>
#include <pi/ring/capture.h>

#include "rings.h"

struct event {
	int fd;
	struct event_set *set;
	size_t index; /* in the set's plan */
};

struct event_set {
	struct event_plan plan;
	uint64_t since, until; /* its records count between these times */
	struct idmap by_id;
	VEC(struct event *) events;
	size_t hung_up; /* how many at the start of @events are known to have no thread left */
	struct pids processes;
	bool counts_losses, may_overlap;
	struct idmap chosen; /* where it may overlap: the event that speaks for a thread on a CPU */
};

enum attach_mode {
	ATTACH_AT_EXEC,	  /* to a held command, and enabled by its exec */
	ATTACH_REPORTING, /* to the processes that allow it, reporting the others */
	ATTACH_QUIETLY,	  /* to the processes that allow it, skipping the others */
};

/* Opens @plan on @pids and their descendants. Returns NULL and sets @err if it cannot. */
struct event_set *event_set_open(const struct event_plan *plan, const struct rings *rings,
				 const struct pids *pids, enum attach_mode mode, int *err);
/* Closes the events, but keeps what their records need. */
void event_set_close(struct event_set *set);
void event_set_free(struct event_set *set);

/* Whether to use @record from @event: it must be within the set's times, and no second copy. */
bool event_set_admits(struct event *event, const struct record *record);
void event_set_forget_thread(struct event_set *set, const struct rings *rings, pid_t tid);
bool event_set_has_threads(struct event_set *set);
uint64_t event_set_count(const struct event_set *set, size_t index);
/* Counts the set's records that found no room. Returns false before Linux 6.0, which cannot say. */
bool event_set_lost(const struct event_set *set, uint64_t *lost);
