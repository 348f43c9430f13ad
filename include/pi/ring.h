/* The one reader of perf rings, and the queue that puts their records in order of time. */
#pragma once

#include <pi/record.h>

struct ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size; /* a power of two */
};

struct ring_pass {
	uint64_t corrupt_bytes; /* skipped, since no record could be found in them */
	bool was_full;		/* so that records may have been dropped after the last one */
};

/* Hands each waiting record to @take, and then frees its room. @scratch joins one that wraps. */
struct ring_pass ring_drain(const struct ring *ring, struct buf *scratch,
			    void (*take)(struct str bytes, void *context), void *context);

/* A record with its own copy of its bytes. */
struct queued {
	struct record record;
	uint64_t arrival;
	char bytes[];
};

/* Empty when zeroed. Its items may be read, in no set order. */
struct queue {
	struct queued **at;
	size_t len, cap;
	uint64_t arrivals;
};

/* NULL if @bytes cannot be decoded. The caller frees the result, or adds it to a queue. */
struct queued *queued_new(const struct perf_event_attr *attr, struct str bytes);
void queue_add(struct queue *queue, struct queued *item);
/* Takes the earliest, if it is no later than @horizon. Equal times keep their order. */
struct queued *queue_take(struct queue *queue, uint64_t horizon);
void queue_free(struct queue *queue);
