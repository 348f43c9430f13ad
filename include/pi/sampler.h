/* Sampling a scope's memory accesses, from the best source that the machine has. */
#pragma once

#include <pi/access.h>
#include <pi/recording.h>

enum source_id { SOURCE_AUTO, SOURCE_IBS, SOURCE_PEBS, SOURCE_TIMER, SOURCE_FAULTS };
/* In that order, and then NULL. */
extern const char *const source_names[];

/* Good during the call that it is passed to. */
struct sample {
	const struct record *record;
	int64_t time; /* Unix nanoseconds */
	enum source_id source;
	struct access access;
	const char *comm;
	struct tracker *tracker;
	struct tracked *process;
};

struct sampler_options {
	enum source_id source;
	struct rate rate;
	uint64_t min_latency, ring_size; /* or 0 */
	bool l3_miss_only, wants_phys;
	bool keeps_all;		     /* samples that show no access too */
	const char *hardware_column; /* one that was asked for and only hardware gives, or NULL */
	const char *keep_in;	     /* the directory to save objects in, or NULL */
	void (*emit)(struct sample *sample, void *context);
	void *context;
};

struct sampler;

/* Reports why, and returns NULL, if it cannot. Both arguments must outlive it. */
struct sampler *sampler_open(const struct scope *scope, const struct sampler_options *options);
const struct capture *sampler_capture(const struct sampler *sampler);
/* The step of a feed. */
bool sampler_step(void *sampler, bool is_last);
/* Reports what was lost. */
void sampler_close(struct sampler *sampler);
