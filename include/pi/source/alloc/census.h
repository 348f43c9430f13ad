/* A census of a command's memory: what it holds, held at its peak, or ever allocated, by stack. */
#pragma once

#include <pi/source/alloc/heaps.h>
#include <pi/source/session/feed.h>

enum census_event { CENSUS_LIVE, CENSUS_PEAK, CENSUS_ALLOC };
/* The name of each event by its number, followed by NULL. */
extern const char *const census_event_names[];

/*
 * One block, or all those of one thread and stack. It is valid only during the call that gets it.
 */
struct census_sample {
	const struct program *program;
	enum census_event event;
	int64_t time; /* Unix nanoseconds */
	const struct block *block;
	double bytes, blocks; /* what the sample stands for */
	int64_t lifetime;
};

struct census_options {
	enum census_event event;
	uint64_t period, ring_size;
	int64_t interval;      /* or 0 */
	bool wants_each_block; /* and not their sums */
	bool wants_lifetimes;
	const char *keep_in;
	void (*emit)(const struct census_sample *sample, void *context);
	/* Is called after the samples of each interval. */
	void (*end_batch)(void *context);
	void *context;
};

/*
 * Prepares to observe @command, as heaps_open() does. Returns NULL, having reported why, if it
 * cannot. @options must outlive the feed.
 */
struct feed *census_open(char *const *command, const struct census_options *options);
