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

/* Where in a recording on disk a record came from. */
struct record_origin {
	const char *file;
	uint64_t offset; /* for one that was compressed, that of the chunk in which it ended */
};

/* A record with its own copy of its bytes. */
struct queued {
	struct record record;
	uint64_t arrival;
	struct queued *next;
	struct record_origin origin;
	char bytes[];
};

/* Takes NULL too. A queue soon outgrows the cache, and this covers a usual record. */
static inline void queued_prefetch(const struct queued *item)
{
	enum { LINE = 64, BYTES = 192 };

	for (size_t at = 0; item && at < sizeof(*item) + BYTES; at += LINE)
		__builtin_prefetch((const char *)item + at);
}

/* Empty when zeroed. Its items may be read, in no set order. */
struct queue {
	struct queued **at;
	size_t len, cap;
	uint64_t arrivals;
	struct queued *run_end;
};

/* NULL if @bytes cannot be decoded. The caller frees the result, or adds it to a queue. */
struct queued *queued_new(const struct perf_event_attr *attr, struct str bytes);
/* The same in memory of the caller's, which has room for @bytes. */
bool queued_fill(struct queued *item, const struct perf_event_attr *attr, struct str bytes);
struct str queued_bytes(const struct queued *item);
void queue_add(struct queue *queue, struct queued *item);
/*
 * The same, and faster where items come in sorted runs. But only the first of each run is then
 * among the items that may be read.
 */
void queue_add_to_run(struct queue *queue, struct queued *item);
/* Takes the earliest, if it is no later than @horizon. Equal times keep their order. */
struct queued *queue_take(struct queue *queue, uint64_t horizon);
void queue_free(struct queue *queue);
