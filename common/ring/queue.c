/* A binary heap of records, earliest first. */
#include <pi/ring/ring.h>

bool queued_fill(struct queued *item, const struct perf_event_attr *attr, struct str bytes)
{
	item->next = NULL;
	bytes.ptr = memcpy(item->bytes, bytes.ptr, bytes.len);
	return record_decode(attr, bytes, &item->record);
}

struct queued *queued_new(const struct perf_event_attr *attr, struct str bytes)
{
	struct queued *item = mem_resize(NULL, sizeof(*item) + bytes.len, 1);

	if (queued_fill(item, attr, bytes))
		return item;
	free(item);
	return NULL;
}

struct str queued_bytes(const struct queued *item)
{
	return (struct str){ item->bytes, record_header(item->bytes).size };
}

static bool is_earlier(const struct queued *a, const struct queued *b)
{
	if (a->record.time != b->record.time)
		return a->record.time < b->record.time;
	return a->arrival < b->arrival;
}

void queue_add(struct queue *queue, struct queued *item)
{
	size_t at = queue->len;

	item->arrival = queue->arrivals++;
	vec_push(queue, item);
	for (; at && is_earlier(item, queue->at[(at - 1) / 2]); at = (at - 1) / 2)
		queue->at[at] = queue->at[(at - 1) / 2];
	queue->at[at] = item;
}

void queue_add_to_run(struct queue *queue, struct queued *item)
{
	if (queue->run_end && queue->run_end->record.time <= item->record.time) {
		item->arrival = queue->arrivals++;
		queue->run_end->next = item;
	} else {
		queue_add(queue, item);
	}
	queue->run_end = item;
}

struct queued *queue_take(struct queue *queue, uint64_t horizon)
{
	struct queued *first, *last;
	size_t at = 0;

	if (!queue->len || queue->at[0]->record.time > horizon)
		return NULL;
	first = queue->at[0];
	last = first->next ? first->next : queue->at[--queue->len];
	queued_prefetch(last->next);
	if (first == queue->run_end)
		queue->run_end = NULL;
	for (size_t child = 1; child < queue->len; at = child, child = 2 * at + 1) {
		if (child + 1 < queue->len && is_earlier(queue->at[child + 1], queue->at[child]))
			child++;
		if (is_earlier(last, queue->at[child]))
			break;
		queue->at[at] = queue->at[child];
	}
	queue->at[at] = last;
	return first;
}

void queue_free(struct queue *queue)
{
	for (struct queued *item; (item = queue_take(queue, UINT64_MAX));)
		free(item);
	vec_free(queue);
}
