/* When each thread was running, as far as its samples show. */
#pragma once

#include <pi/base/hash.h>

struct presence {
	int64_t since, until; /* its latest stretch of samples with no long gap between them */
	uint64_t samples;
	bool is_vague; /* its rows do not say how they were sampled */
};

/* What one sample says of its thread. */
struct glimpse {
	int64_t time;
	int64_t period; /* the nanoseconds of running that it stands for, or 0 */
	bool has_source, has_cpu;
};

/* Adds a sample. A gap of more than @longest_gap nanoseconds always starts a new stretch. */
void presence_add(struct presence *presence, struct glimpse glimpse, int64_t longest_gap);
/* Whether the thread that has just been sampled was running while @other was. */
bool ran_together(const struct presence *current, const struct presence *other);
