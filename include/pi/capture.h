/*
 * A live capture: perf events on every thread of a scope, one ring for each CPU, and their records
 * in order of time. Task records always come, and mapping records if asked for.
 */
#pragma once

#include <poll.h>

#include <pi/pmu.h>
#include <pi/proc.h>
#include <pi/ring.h>

struct capture_options {
	bool with_mappings;
	bool is_urgent;	  /* wake for each record, for one who must look at /proc in time */
	size_t ring_size; /* 0 for the default; less is used if locked memory is short */
};

/* The capture adds the fields that tie a record to its event, thread, CPU and time. */
struct event_spec {
	struct perf_event_attr attr;
	const char *pmu;     /* to keep it to that PMU's CPUs, or NULL */
	bool joins_previous; /* as a member of its group */
};

#define PLAN_EVENTS_MAX 6

struct event_plan {
	struct event_spec events[PLAN_EVENTS_MAX];
	size_t count;
	const struct cpus *cpus; /* NULL or empty for all */
	bool is_cpu_wide;	 /* the events see every process, whatever the scope */
};

struct capture;

/* Reports why, and returns NULL, if it cannot. @scope must outlive it. */
struct capture *capture_open(const struct scope *scope, const struct capture_options *options);
/* Reports what was lost. */
void capture_close(struct capture *capture);
/* The processes that it attached to, which include the scope's descendants. */
const struct pids *capture_processes(const struct capture *capture);

/*
 * Opens sampling events, or returns a negative errno and changes nothing. They take over from any
 * before at one instant, on the processes in @pids, or if that is NULL on the scope.
 */
int capture_sample(struct capture *capture, const struct event_plan *plan, const struct pids *pids);

/* What to wait for between steps. These wake only at a watermark, so use a timeout too. */
const struct pollfd *capture_fds(const struct capture *capture, size_t *count);

/*
 * Delivers the records that no earlier one can now follow, or with @is_last all. A record of type
 * PERF_RECORD_LOST says that task or mapping records are missing from its time on. Returns false
 * once every thread has ended.
 */
bool capture_step(struct capture *capture, bool is_last,
		  void (*deliver)(const struct record *record, void *context), void *context);
/* Every record written so far and not yet delivered. May be called during a delivery. */
const struct queue *capture_look_ahead(struct capture *capture);

/* How many records the kernel has said that it dropped. */
uint64_t capture_lost(const struct capture *capture);
/* Reports those lost since the last report, for a capture that may never be closed. */
void capture_report_lost(struct capture *capture);
/* The present by the records' clock, and one of their times as Unix nanoseconds. */
uint64_t capture_now(const struct capture *capture);
int64_t capture_wall_time(const struct capture *capture, uint64_t time);
