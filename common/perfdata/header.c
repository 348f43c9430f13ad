/* The header of a perf.data and its events: from tables in a file, and from records in a pipe. */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/cursor.h>

#include "internal.h"

enum { HEADER_SIZE_MAX = 64 << 20, EVENTS_MAX = 4096, FEATURE_BITS = 256 };
enum { UPDATE_NAME = 2 };

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_entry_size;
	struct section attrs, data, event_types;
	uint64_t features[FEATURE_BITS / 64];
};

/* For the records of perf's own types, which have no trailer. */
static const struct perf_event_attr no_event;

static bool has_room(struct perf_header *header, uint64_t size)
{
	if (size > HEADER_SIZE_MAX - header->size)
		return false;
	header->size += size;
	return true;
}

/* An attr says its own size, whatever that of the room for it. */
static const char *add_event(struct perf_header *header, struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	uint32_t size = (uint32_t)(take64(&ahead) >> 32);
	struct str whole = take_array(cursor, size ? size : PERF_ATTR_SIZE_VER0, 1);
	struct recorded_event *event;

	if (whole.len < PERF_ATTR_SIZE_VER0)
		return "an event's attributes have an impossible size";
	if (header->events.len == EVENTS_MAX)
		return "there are more than 4096 events";
	event = mem_zalloc(sizeof(*event));
	memcpy(&event->attr, whole.ptr, MIN(whole.len, sizeof(event->attr)));
	event->whole_attr = (struct str){ mem_dup(whole.ptr, whole.len), whole.len };
	event->index = header->events.len;
	vec_push(&header->events, event);
	feature_describe_event(header, event);
	return NULL;
}

static void add_ids_of_last_event(struct perf_header *header, struct str ids)
{
	for (struct cursor cursor = cursor_of(ids); cursor_left(&cursor) >= sizeof(uint64_t);)
		idmap_put(&header->events_by_id, take64(&cursor),
			  header->events.at[header->events.len - 1]);
}

/* Replaces the contents of @out. Returns NULL, or why it cannot. */
static const char *read_section(struct perf_header *header, const struct byte_source *source,
				struct section section, struct buf *out)
{
	ssize_t got;

	out->len = 0;
	if (section.size &&
	    (section.offset > source->size || section.size > source->size - section.offset))
		return "truncated: part of the header lies beyond the end of the file";
	if (!has_room(header, section.size))
		return HEADER_TOO_LARGE;
	got = source_read_fully(source, buf_reserve(out, section.size), section.size,
				section.offset);
	if (got < 0)
		return strerror((int)-got);
	out->len = got;
	return out->len == section.size ? NULL : "truncated while it was being read";
}

static struct section take_section(struct cursor *cursor)
{
	uint64_t offset = take64(cursor);

	return (struct section){ offset, take64(cursor) };
}

static const char *read_events(struct perf_header *header, const struct byte_source *source,
			       const struct file_header *top)
{
	struct buf table = { 0 }, ids = { 0 };
	const char *problem = read_section(header, source, top->attrs, &table);

	if (top->attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    top->attrs.size % top->attr_entry_size)
		problem = "the table of events has an impossible size";
	for (size_t at = 0; !problem && at < table.len; at += top->attr_entry_size) {
		struct cursor after = cursor_at(buf_str(&table), at);
		struct cursor attr =
			take_part(&after, top->attr_entry_size - sizeof(struct section));

		problem = add_event(header, &attr);
		if (!problem)
			problem = read_section(header, source, take_section(&after), &ids);
		if (!problem)
			add_ids_of_last_event(header, buf_str(&ids));
	}
	buf_free(&table);
	buf_free(&ids);
	return problem;
}

/* One that is damaged costs only itself. */
static void read_features(struct perf_header *header, const struct byte_source *source,
			  const struct file_header *top, struct buf *damage)
{
	struct section entry = { top->data.offset + top->data.size, sizeof(entry) };
	struct buf bytes = { 0 };

	for (unsigned int number = 0; number < FEATURE_BITS; number++) {
		struct section section = entry;
		const char *problem;

		if (!(top->features[number / 64] >> number % 64 & 1))
			continue;
		problem = read_section(header, source, entry, &bytes);
		entry.offset += entry.size;
		if (!problem) {
			struct cursor cursor = cursor_of(buf_str(&bytes));

			section = take_section(&cursor);
		}
		/* Of one that is of no use here, the last byte shows that the file is whole. */
		if (!feature_is_wanted(number) && section.size)
			section = (struct section){ section.offset + section.size - 1, 1 };
		if (!problem)
			problem = read_section(header, source, section, &bytes);
		if (!problem && !feature_take(header, number, buf_str(&bytes)))
			problem = "part of the header is malformed";
		if (problem && !damage->len)
			buf_printf(damage, "at offset %" PRIu64 ": %s (feature %u)",
				   MIN(section.offset, source->size), problem, number);
	}
	buf_free(&bytes);
}

bool header_read(struct perf_header *header, struct stream *stream, struct buf *damage)
{
	const struct byte_source *source = &stream->source;
	struct file_header top;
	const char *problem;

	if (source_read_fully(source, &top, sizeof(top), 0) != sizeof(top)) {
		buf_printf(damage, "at offset %" PRIu64 ": truncated: the file ends in its header",
			   source->size);
		return false;
	}
	problem = read_events(header, source, &top);
	if (problem) {
		buf_printf(damage, "at offset %" PRIu64 ": %s", MIN(top.attrs.offset, source->size),
			   problem);
		return false;
	}
	if (top.data.offset < sizeof(top) || top.data.offset > INT64_MAX ||
	    top.data.size > INT64_MAX) {
		buf_printf(damage, "at offset %zu: the records have an impossible offset or size",
			   offsetof(struct file_header, data));
		return false;
	}
	stream->offset = top.data.offset;
	stream->end = top.data.size ? top.data.offset + top.data.size : UINT64_MAX;
	if (!top.data.size)
		buf_printf(damage,
			   "at offset %" PRIu64 ": unfinished: perf was killed or is still "
			   "recording, so build ids and the rest of the header are missing",
			   source->size);
	else if (stream->end > source->size)
		buf_printf(damage,
			   "at offset %" PRIu64 ": truncated: build ids and the rest of the header "
			   "lie beyond the end of the file",
			   source->size);
	else
		read_features(header, source, &top, damage);
	return true;
}

static void name_tracepoints(struct perf_header *header, struct cursor *cursor)
{
	uint64_t config = take64(cursor);

	vec_foreach(event, &header->events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT && (*event)->attr.config == config)
			feature_name_event(header, *event, cursor_rest(cursor));
}

static void update_event(struct perf_header *header, struct cursor *cursor)
{
	uint64_t kind = take64(cursor);
	struct recorded_event *event = idmap_get(&header->events_by_id, take64(cursor));

	if (event && kind == UPDATE_NAME)
		feature_name_event(header, event, cursor_rest(cursor));
}

const char *header_take_record(struct perf_header *header, struct str record)
{
	struct cursor cursor = cursor_of(record);
	uint32_t type = (uint32_t)take64(&cursor);
	const char *problem = NULL;
	uint64_t number;

	switch (type) {
	case RECORD_ATTR:
		problem = add_event(header, &cursor);
		if (!problem)
			add_ids_of_last_event(header, cursor_rest(&cursor));
		break;
	case RECORD_EVENT_TYPE:
		name_tracepoints(header, &cursor);
		break;
	case RECORD_EVENT_UPDATE:
		update_event(header, &cursor);
		break;
	case RECORD_BUILD_ID:
		if (!feature_take_build_id(header, record))
			problem = "a malformed build id";
		break;
	case RECORD_FEATURE:
		number = take64(&cursor);
		if (!feature_take(header, number, cursor_rest(&cursor)))
			problem = "part of the header is malformed";
		break;
	default:
		return NULL;
	}
	header->size += record.len;
	return problem;
}

bool header_is_too_large(const struct perf_header *header)
{
	return header->size > HEADER_SIZE_MAX;
}

const struct perf_event_attr *header_attr_of(const struct perf_header *header, struct str record)
{
	uint32_t type = record_header(record.ptr).type;
	const struct recorded_event *first, *event;
	uint64_t id;

	if (type >= RECORD_ATTR)
		return &no_event;
	if (!header->events.len)
		return NULL;
	first = header->events.at[0];
	if (header->events.len == 1 || (type != PERF_RECORD_SAMPLE && !first->attr.sample_id_all))
		return &first->attr;
	/* Every event has its id in the same place. What perf makes up has 0. */
	if (!record_event_id(first->attr.sample_type, record, &id))
		return type == PERF_RECORD_SAMPLE ? NULL : &first->attr;
	event = idmap_get(&header->events_by_id, id);
	if (event)
		return &event->attr;
	return id && type == PERF_RECORD_SAMPLE ? NULL : &first->attr;
}

const struct recorded_event *recorded_event_of(const struct record *record)
{
	return record->attr == &no_event ? NULL : (const struct recorded_event *)record->attr;
}

void header_free(struct perf_header *header)
{
	vec_foreach(event, &header->events) {
		free((void *)(*event)->whole_attr.ptr);
		free(*event);
	}
	vec_free(&header->events);
	vec_free(&header->pmus);
	vec_free(&header->capabilities);
	vec_free(&header->groups);
	vec_free(&header->event_names);
	buf_free(&header->command);
	dict_clear(&header->build_ids, NULL);
	dict_clear(&header->texts, NULL);
	idmap_clear(&header->events_by_id, NULL);
	idmap_clear(&header->pmu_names, NULL);
}
