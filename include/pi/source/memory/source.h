/* What a source of memory accesses provides to the sampler. */
#pragma once

#include <pi/source/memory/sampler.h>

/* An attempt to start sampling. */
struct opening {
	struct session *session;
	const struct sampler_options *options;
	struct rate rate;
	struct event_plan plan; /* the last one tried */
	struct refusal why;	/* why the source does not work */
};

struct source {
	bool is_automatic;  /* it may be chosen when the user names no source */
	bool has_filters;   /* it can apply min_latency or l3_miss_only, or say why not */
	bool sees_hardware; /* it can give level, latency, tlb, snoop and phys */
	bool reads_code;    /* it decodes the instruction that a sample stopped at */
	struct rate default_rate;
	/* Builds plans and passes them to opening_try() until one works. */
	bool (*open)(struct opening *opening);
	/* Turns @rate into one that the events apply exactly. May be NULL. */
	struct rate (*valid_rate)(struct rate rate);
	/* Fills in any access that the sample shows. Returns false if there is no telling. */
	bool (*decode)(struct access_sample *sample);
};

extern const struct source ibs_source, pebs_source, timer_source, faults_source;

/* Opens the events of opening->plan at opening->rate. Returns 0 or a negative errno. */
int opening_try(struct opening *opening);
/* The sample_type for a hardware source, without what this kernel lacks or hides from us. */
uint64_t opening_memory_fields(const struct opening *opening);
