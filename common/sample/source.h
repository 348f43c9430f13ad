/* What a source of samples provides. */
#pragma once

#include <pi/sampler.h>

/* An attempt to start sampling. */
struct opening {
	struct recording *recording;
	const struct sampler_options *options;
	struct rate rate;
	struct event_plan plan; /* the last one tried */
	struct buf why;		/* why the source does not work, in words */
};

struct source {
	struct rate default_rate;
	/* Builds plans and passes them to opening_try() until one works. */
	bool (*open)(struct opening *opening);
	/* Turns @rate into one that the events apply exactly. May be NULL. */
	struct rate (*valid_rate)(struct rate rate);
	/* Fills in the access. Returns false if that cannot be told, as distinct from there being
	 * none. */
	bool (*decode)(struct sample *sample);
};

extern const struct source ibs_source, pebs_source, timer_source, faults_source;

/* Opens the plan at the rate. Returns 0 or a negative errno. */
int opening_try(struct opening *opening);
/* The fields of a hardware sample, as far as the kernel has them and lets us see them. */
uint64_t opening_memory_fields(const struct opening *opening);
