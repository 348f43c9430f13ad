/* Reading the records of one perf ring. */
#include <limits.h>
#include <sys/param.h>

#include <pi/ring/ring.h>

/* The largest record that we ask for: a mapping with the longest path. */
#define RECORD_SIZE_MAX (PATH_MAX + 256)

static struct str ring_bytes(const struct ring *ring, uint64_t position, size_t size,
			     struct buf *scratch)
{
	size_t start = position & (ring->size - 1), before_end = ring->size - start;

	if (size <= before_end)
		return (struct str){ ring->data + start, size };
	scratch->len = 0;
	buf_add(scratch, (struct str){ ring->data + start, before_end });
	buf_add(scratch, (struct str){ ring->data, size - before_end });
	return buf_str(scratch);
}

struct ring_pass ring_drain(const struct ring *ring, struct buf *scratch,
			    void (*take)(struct str bytes, void *context), void *context)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t start = ring->control->data_tail, tail = start;
	struct perf_event_header header;

	if (head == tail)
		return (struct ring_pass){ 0 };
	while (head - tail >= sizeof(header) && head - tail <= ring->size) {
		memcpy(&header, ring_bytes(ring, tail, sizeof(header), scratch).ptr,
		       sizeof(header));
		if (header.size < sizeof(header) || header.size > head - tail)
			break;
		take(ring_bytes(ring, tail, header.size, scratch), context);
		tail += header.size;
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return (struct ring_pass){
		.corrupt_bytes = head - tail,
		/*
		 * The kernel went on writing while we read, into what room there was at the start.
		 */
		.was_full = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - start +
				    MIN(RECORD_SIZE_MAX, ring->size / 4) >
			    ring->size,
	};
}
