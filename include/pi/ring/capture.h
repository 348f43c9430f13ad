/*
 * A live capture: perf events on every thread of a scope, one ring for each CPU, and their records
 * in order of time. Task records always come, and mapping records if asked for.
 */
#pragma once

#include <poll.h>

#include <pi/proc/proc.h>
#include <pi/ring/pmu.h>
#include <pi/ring/ring.h>

struct capture_options {
	bool with_mappings;
	bool is_urgent;	  /* wake for each record, for one who must look at /proc in time */
	size_t ring_size; /* 0 for the default; less is used if locked memory is short */
};

/* One event to open. The capture adds the fields that tie a record to its thread, CPU and time. */
struct event_spec {
	struct perf_event_attr attr;
	const char *pmu;     /* to keep it to that PMU's CPUs, or NULL */
	bool joins_previous; /* as a member of its group */
};

#define PLAN_EVENTS_MAX 9

struct event_plan {
	struct event_spec events[PLAN_EVENTS_MAX];
	size_t count;
	const struct cpus *cpus; /* NULL or empty for all */
	bool is_cpu_wide;	 /* the events see every process, whatever the scope */
	int bpf_program;	 /* to run at each sample, or 0 */
};

struct capture;

/* Attaches to @scope, which must outlive the capture. Reports why and returns NULL on failure. */
struct capture *capture_open(const struct scope *scope, const struct capture_options *options);
/* Frees @capture, and reports the records that were lost. */
void capture_close(struct capture *capture);
/* The processes that @capture attached to, which include the scope's descendants. */
const struct pids *capture_processes(const struct capture *capture);

/*
 * Opens the events of @plan on the processes in @pids, or on the scope if that is NULL. They
 * replace those of any earlier plan at one instant. Returns 0, or a negative errno with nothing
 * changed.
 */
int capture_sample(struct capture *capture, const struct event_plan *plan, const struct pids *pids);

/* The descriptors to poll between steps. They wake only at a watermark, so use a timeout too. */
const struct pollfd *capture_fds(const struct capture *capture, size_t *count);

/*
 * Delivers the records that no earlier one can now follow, or with @is_last all. A record of type
 * PERF_RECORD_LOST says that task or mapping records are missing from its time on. Returns false
 * once every thread has ended.
 */
bool capture_step(struct capture *capture, bool is_last,
		  void (*deliver)(const struct record *record, void *context), void *context);
/* Has each step call @supply, which is to add all the records that it has from elsewhere. */
void capture_set_supplier(struct capture *capture, void (*supply)(void *context), void *context);
/* Adds a record, to be delivered in order of time and then freed. */
void capture_add(struct capture *capture, struct queued *item);
/* Every record written so far and not yet delivered. May be called during a delivery. */
const struct queue *capture_look_ahead(struct capture *capture);

/* What event @index of the present plan has counted so far, in all its threads. */
uint64_t capture_count(const struct capture *capture, size_t index);
/* How many records the kernel has said that it dropped. */
uint64_t capture_lost(const struct capture *capture);
/* Reports the records lost since the last report, for a capture that may never be closed. */
void capture_report_lost(struct capture *capture);
/* The present time, by the clock that stamps the records. */
uint64_t capture_now(const struct capture *capture);
/* The time up to which the last step delivered every record. */
uint64_t capture_horizon(const struct capture *capture);
/* Turns the @time of a record into a reading of our own CLOCK_MONOTONIC. */
uint64_t capture_monotonic_time(const struct capture *capture, uint64_t time);
/* Turns the @time of a record into Unix nanoseconds. */
int64_t capture_wall_time(const struct capture *capture, uint64_t time);
