/* The one reader of perf rings, and the queue that puts their records in order of time. */
#pragma once

#include <pi/ring/record.h>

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

/* Fetches @item, which may be NULL, and a record of the usual size. Queues outgrow the cache. */
static inline void queued_prefetch(const struct queued *item)
{
	enum { LINE = 64, BYTES = 192 };

	for (size_t at = 0; item && at < sizeof(*item) + BYTES; at += LINE)
		__builtin_prefetch((const char *)item + at);
}

/* Records in order of time. Empty when zeroed. @at may be read, but is in no set order. */
struct queue {
	struct queued **at;
	size_t len, cap;
	uint64_t arrivals;
	struct queued *run_end;
};

/*
 * Copies and decodes @bytes. Returns NULL if they cannot be decoded. The caller frees the result,
 * or adds it to a queue.
 */
struct queued *queued_new(const struct perf_event_attr *attr, struct str bytes);
/* Copies @bytes into @item, which must have room for them. Returns whether they decode. */
bool queued_fill(struct queued *item, const struct perf_event_attr *attr, struct str bytes);
struct str queued_bytes(const struct queued *item);
void queue_add(struct queue *queue, struct queued *item);
/*
 * Adds @item, faster than queue_add() where items come in sorted runs. Only the first item of each
 * run then appears in queue->at.
 */
void queue_add_to_run(struct queue *queue, struct queued *item);
/*
 * Removes and returns the earliest item, or NULL if that is later than @horizon. Items with equal
 * times keep their order.
 */
struct queued *queue_take(struct queue *queue, uint64_t horizon);
void queue_free(struct queue *queue);
