/* perf events by name. */
#pragma once

#include <pi/ring/pmu.h>

enum event_kind { EVENT_SOFTWARE, EVENT_HARDWARE, EVENT_RAW, EVENT_SYSFS };

struct named_event {
	struct perf_event_attr attr;
	enum event_kind kind;
	char pmu[64];	    /* of a sysfs event */
	char bare_name[64]; /* of a sysfs event that was named without its PMU */
	bool is_clock;	    /* it counts nanoseconds */
	bool is_of_kernel; /* it happens only there, so it stays 0 for those who may not see that */
};

/* An event as one PMU counts it. */
struct event_part {
	struct perf_event_attr attr;
	const char *pmu; /* one of hybrid_pmus, or NULL where the event is for every CPU */
};

/* On a hybrid CPU, each kind of core counts its own part of a hardware event. */
struct event_parts {
	struct event_part at[HYBRID_PMUS_MAX];
	size_t len;
	bool leaves_cores_out;
};

/*
 * Parses "page-faults", "r01c2", "PMU/EVENT/", "PMU/term=1,term=2/" or the bare name of a sysfs
 * event. Any of them may end in ":u" or ":k". Returns NULL, or what is wrong with @name.
 */
const char *event_parse(struct str name, struct named_event *event);
struct event_parts event_split(const struct named_event *event);
/* Calls @visit with the name of each event that this machine might have. */
void event_each_name(void (*visit)(const char *name, void *context), void *context);
/* The name that the event has on every machine, or NULL. */
const char *event_generic_name(const struct perf_event_attr *attr);
const char *event_kind_name(enum event_kind kind);

/*
 * Tries to sample @event on ourselves, and changes it to leave out the kernel if we may not see
 * that. Returns 0 or a negative errno.
 */
int event_fit(struct named_event *event);
/*
 * Tries to count @event on ourselves, and changes it to leave out the kernel if we may not see
 * that. Returns 0 or a negative errno.
 */
int event_fit_to_count(struct named_event *event);
struct refusal event_refusal(const struct named_event *event, int err);
