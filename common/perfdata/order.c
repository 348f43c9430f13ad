/*
 * Putting the records of a perf.data in order of time.
 *
 * perf drains one CPU's ring after another, so a record must wait until none that is earlier can
 * still come: until each file's horizon has passed it. The horizon moves at perf's round markers.
 * A file that has none is surveyed first. Where neither is possible, it is the limit on memory that
 * lets records go.
 */
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"

enum { SURVEY_BLOCK_SIZE = 64 << 10, SPARE_MAX = 8 << 20 };
enum { HELD_MAX = 256 << 20, HELD_BLINDLY_MAX = 64 << 20 };

static uint64_t time_of(const struct record *record)
{
	return record->time == UINT64_MAX ? 0 : record->time;
}

static void survey(struct part *part, const struct perf_header *header)
{
	struct stream stream = { .source = part->stream.source,
				 .offset = part->first_offset,
				 .end = part->stream.end };
	uint64_t bytes_read = 0;
	struct record record;
	struct str bytes;

	while (!part->has_rounds && stream_next(&stream, &bytes)) {
		const struct perf_event_attr *attr = header_attr_of(header, bytes);

		if (bytes_read / SURVEY_BLOCK_SIZE == part->floors.len)
			vec_push(&part->floors, UINT64_MAX);
		bytes_read += bytes.len;
		if (!attr || !record_decode(attr, bytes, &record))
			continue;
		part->has_rounds = record.type == RECORD_FINISHED_ROUND;
		if (time_of(&record) && record.time < part->floors.at[part->floors.len - 1])
			part->floors.at[part->floors.len - 1] = record.time;
	}
	if (part->has_rounds)
		vec_free(&part->floors);
	for (size_t i = part->floors.len; i > 1; i--)
		part->floors.at[i - 2] = MIN(part->floors.at[i - 2], part->floors.at[i - 1]);
	stream_free(&stream);
}

static void find_laggard(struct order *order)
{
	order->laggard = NULL;
	vec_foreach(part, &order->parts)
		if (!part->stream.has_ended &&
		    (!order->laggard || part->horizon < order->laggard->horizon))
			order->laggard = part;
}

static void move_horizon(struct order *order, struct part *part, uint64_t horizon)
{
	if (!order->sorts || horizon <= part->horizon)
		return;
	part->horizon = horizon;
	find_laggard(order);
}

/* Records come and go by the thousand, and malloc() keeps only seven of each size at hand. */
static struct queued *new_item(struct order *order, size_t size)
{
	size_t steps = howmany(size, SPARE_STEP);
	struct queued *item = steps < SPARE_SIZES ? order->spares[steps] : NULL;

	if (!item)
		return mem_resize(NULL, sizeof(*item) + steps * SPARE_STEP, 1);
	order->spares[steps] = item->next;
	queued_prefetch(item->next);
	order->spare_bytes -= queued_footprint(item);
	return item;
}

void order_give_back(struct order *order, struct queued *item)
{
	size_t steps = howmany(queued_bytes(item).len, SPARE_STEP);

	if (steps >= SPARE_SIZES || order->spare_bytes > SPARE_MAX) {
		free(item);
		return;
	}
	item->next = order->spares[steps];
	order->spares[steps] = item;
	order->spare_bytes += queued_footprint(item);
}

static void skip_record(struct part *part, const char *why)
{
	if (part->skipped++)
		return;
	part->first_skipped = part->stream.record_offset;
	part->why_skipped = why;
}

static void take_own_record(struct order *order, struct part *part, struct perf_header *header,
			    struct str bytes)
{
	const char *problem = header_take_record(header, bytes);

	if (problem)
		skip_record(part, problem);
	if (header_is_too_large(header))
		stream_fail(&part->stream, HEADER_TOO_LARGE);
	if (record_header(bytes.ptr).type != RECORD_FINISHED_ROUND)
		return;
	/* A ring that was drained early in this round may since have got records of its time. */
	move_horizon(order, part, part->latest_at_round);
	part->latest_at_round = part->latest;
	part->has_rounds = true;
}

/* Returns the record, if there was one and it has joined the queue. */
static const struct record *read_record(struct order *order, struct perf_header *header)
{
	struct part *part = order->laggard;
	const struct perf_event_attr *attr;
	struct queued *item;
	struct str bytes;

	if (!stream_next(&part->stream, &bytes)) {
		find_laggard(order);
		return NULL;
	}
	part->bytes_read += bytes.len;
	if (part->bytes_read / SURVEY_BLOCK_SIZE < part->floors.len)
		move_horizon(order, part, part->floors.at[part->bytes_read / SURVEY_BLOCK_SIZE]);
	attr = header_attr_of(header, bytes);
	item = new_item(order, bytes.len);
	if (!attr || !queued_fill(item, attr, bytes)) {
		free(item);
		skip_record(part, attr ? "a record is too short for its fields"
				       : "a record is of an event that the header lacks");
		return NULL;
	}
	if (item->record.type >= RECORD_ATTR)
		take_own_record(order, part, header, bytes);
	item->record.time = time_of(&item->record);
	item->origin = (struct record_origin){ part->name, part->stream.record_offset };
	part->latest = MAX(part->latest, item->record.time);
	order->held += queued_footprint(item);
	queue_add_to_run(&order->queue, item);
	return &item->record;
}

/* Unless mappings have times too, only the file's order tells which samples they precede. */
static bool has_times(const struct perf_header *header)
{
	vec_foreach(event, &header->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (!attr->sample_id_all || (attr->mmap && !(attr->sample_type & PERF_SAMPLE_TIME)))
			return false;
	}
	return true;
}

void order_begin(struct order *order, struct perf_header *header, bool sorts)
{
	vec_foreach(part, &order->parts)
		part->first_offset = part->stream.offset;
	find_laggard(order);
	while (order->laggard && order->held < HELD_BLINDLY_MAX) {
		const struct record *record = read_record(order, header);

		if (record && (record->time || record->type == PERF_RECORD_SAMPLE))
			break;
	}
	order->sorts = sorts && has_times(header);
	vec_foreach(part, &order->parts)
		if (order->sorts && part->stream.source.can_seek && !part->has_rounds)
			survey(part, header);
}

static uint64_t horizon_of(struct order *order)
{
	const struct part *part = order->laggard;

	if (!part || !order->sorts)
		return UINT64_MAX;
	if (order->held <= (part->has_rounds || part->floors.len ? HELD_MAX : HELD_BLINDLY_MAX))
		return part->horizon;
	order->overflowed = true;
	return UINT64_MAX;
}

struct queued *order_next(struct order *order, struct perf_header *header)
{
	struct queued *item;

	while (!(item = queue_take(&order->queue, horizon_of(order))) && order->laggard)
		read_record(order, header);
	if (!item)
		return NULL;
	order->held -= queued_footprint(item);
	item->next = NULL;
	if (item->record.time >= order->last_time)
		order->last_time = item->record.time;
	else if (item->record.time)
		order->late++;
	return item;
}

void order_free(struct order *order)
{
	vec_foreach(part, &order->parts) {
		if (part->owns_fd)
			close(part->stream.source.fd);
		stream_free(&part->stream);
		vec_free(&part->floors);
		free(part->name);
	}
	for (size_t steps = 0; steps < SPARE_SIZES; steps++)
		while (order->spares[steps])
			free(new_item(order, steps * SPARE_STEP));
	vec_free(&order->parts);
	queue_free(&order->queue);
}
