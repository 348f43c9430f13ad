/* perf events by name. */
#pragma once

#include <pi/pmu.h>

enum event_kind { EVENT_SOFTWARE, EVENT_HARDWARE, EVENT_RAW, EVENT_SYSFS };

struct named_event {
	struct perf_event_attr attr;
	enum event_kind kind;
	char pmu[64];	   /* of a sysfs event */
	bool is_clock;	   /* it counts nanoseconds */
	bool is_of_kernel; /* it happens only there, so it stays 0 for those who may not see that */
};

/*
 * Takes "page-faults", "r01c2", "PMU/EVENT/", "PMU/term=1,term=2/" or a sysfs event's bare name,
 * with ":u" or ":k" if liked. Returns NULL, or what is wrong with it.
 */
const char *event_parse(struct str name, struct named_event *event);
/* Calls @visit with the name of each event that this machine might have. */
void event_each_name(void (*visit)(const char *name, void *context), void *context);
/* The name that the event has on every machine, or NULL. */
const char *event_generic_name(const struct perf_event_attr *attr);
const char *event_kind_name(enum event_kind kind);

/*
 * Tries the event on ourselves, and leaves out the kernel if we may not see it. Returns 0, or a
 * negative errno, which event_explain() puts in words.
 */
int event_fit(struct named_event *event);
int event_fit_to_count(struct named_event *event);
void event_explain(struct buf *out, const struct named_event *event, int err);
