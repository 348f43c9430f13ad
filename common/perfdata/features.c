/* The optional parts of a perf.data's header, which perf calls features. */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/cursor.h>
#include <pi/ring/event-names.h>

#include "internal.h"

enum { BUILD_ID_ROOM = 20, MISC_BUILD_ID_HAS_SIZE = 1 << 15 };

/* Each loop over a count ends once the cursor has overrun, so no count can make it long. */
typedef void feature_reader(struct perf_header *header, struct cursor *cursor);

/* NULL if it is empty. */
static const char *keep_text(struct perf_header *header, struct str text)
{
	text = str_cut(&text, '\0');
	return text.len ? dict_intern(&header->texts, text) : NULL;
}

static struct str take_string(struct cursor *cursor)
{
	struct str padded = take_array(cursor, take32(cursor), 1);

	return str_cut(&padded, '\0');
}

static const char *take_text(struct perf_header *header, struct cursor *cursor)
{
	return keep_text(header, take_string(cursor));
}

static const char *make_up_name(struct perf_header *header, const struct recorded_event *event)
{
	const char *name = event_generic_name(&event->attr);
	uint64_t config = event->attr.config;
	struct buf text = { 0 };

	if (name)
		return name;
	if (event->attr.type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY)
		return "dummy";
	if (event->attr.type == PERF_TYPE_RAW)
		buf_printf(&text, "r%" PRIx64, config);
	else if (event->pmu)
		buf_printf(&text, "%s/config=0x%" PRIx64 "/", event->pmu, config);
	else
		buf_printf(&text, "type=%u,config=0x%" PRIx64, event->attr.type, config);
	name = keep_text(header, buf_str(&text));
	buf_free(&text);
	return name;
}

void feature_describe_event(struct perf_header *header, struct recorded_event *event)
{
	const struct words *names = &header->event_names;

	event->pmu = idmap_get(&header->pmu_names, event->attr.type);
	event->name = event->index < names->len ? names->at[event->index] : NULL;
	if (!event->name)
		event->name = make_up_name(header, event);
}

static void describe_events(struct perf_header *header)
{
	vec_foreach(event, &header->events)
		feature_describe_event(header, *event);
}

void feature_name_event(struct perf_header *header, struct recorded_event *event, struct str name)
{
	while (header->event_names.len <= event->index)
		vec_push(&header->event_names, NULL);
	header->event_names.at[event->index] = keep_text(header, name);
	feature_describe_event(header, event);
}

bool feature_take_build_id(struct perf_header *header, struct str record)
{
	struct cursor cursor = cursor_of(record);
	uint16_t misc = (uint16_t)(take64(&cursor) >> 32);
	unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id = { .len = BUILD_ID_ROOM }, *known;
	struct str bytes, path;
	uint8_t size;

	take32(&cursor); /* a guest's pid */
	bytes = take_array(&cursor, BUILD_ID_ROOM, 1);
	size = (uint8_t)take32(&cursor);
	path = take_padded_name(&cursor);
	if (cursor.has_failed)
		return false;
	memcpy(id.bytes, bytes.ptr, bytes.len);
	/* Before it wrote their size, perf filled shorter ids with zeroes. */
	if (misc & MISC_BUILD_ID_HAS_SIZE)
		id.len = MIN(size, BUILD_ID_ROOM);
	else
		while (id.len && !memcmp(id.bytes + id.len - 4, "\0\0\0", 4))
			id.len -= 4;
	if (!id.len || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	/* perf names the kernel by its file, if it has found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && str_starts(str_basename(path), "vmlinux"))
		path = STR(RECORDED_KERNEL);
	known = dict_get(&header->build_ids, path);
	if (!known)
		memcpy(dict_enter(&header->build_ids, path, sizeof(id))->value, &id, sizeof(id));
	else if (!build_id_equal(known, &id))
		known->len = 0;
	return true;
}

const struct build_id *recorded_build_id(const struct perf_header *header, struct str path)
{
	const struct build_id *id = dict_get(&header->build_ids, path);

	return id && id->len ? id : NULL;
}

static void read_build_ids(struct perf_header *header, struct cursor *cursor)
{
	while (cursor_left(cursor) && !cursor->has_failed) {
		struct cursor ahead = *cursor;
		struct str record = take_array(cursor, take64(&ahead) >> 48, 1);

		cursor->has_failed |= !feature_take_build_id(header, record);
	}
}

static void read_host(struct perf_header *header, struct cursor *cursor)
{
	header->host = take_text(header, cursor);
}

static void read_release(struct perf_header *header, struct cursor *cursor)
{
	header->release = take_text(header, cursor);
}

static void read_perf_version(struct perf_header *header, struct cursor *cursor)
{
	header->perf_version = take_text(header, cursor);
}

static void read_arch(struct perf_header *header, struct cursor *cursor)
{
	header->arch = take_text(header, cursor);
}

static void read_cpu_counts(struct perf_header *header, struct cursor *cursor)
{
	header->cpus_present = take32(cursor);
	header->cpus_online = take32(cursor);
}

static void read_cpu_name(struct perf_header *header, struct cursor *cursor)
{
	header->cpu_name = take_text(header, cursor);
}

static void read_cpuid(struct perf_header *header, struct cursor *cursor)
{
	header->cpuid = take_text(header, cursor);
}

static void read_memory(struct perf_header *header, struct cursor *cursor)
{
	header->memory = take64(cursor) << 10;
}

static void read_command(struct perf_header *header, struct cursor *cursor)
{
	header->command.len = 0;
	for (uint32_t count = take32(cursor); count && !cursor->has_failed; count--) {
		buf_add(&header->command, take_string(cursor));
		buf_add_char(&header->command, '\0');
	}
}

static void read_event_names(struct perf_header *header, struct cursor *cursor)
{
	uint32_t count = take32(cursor), attr_size = take32(cursor), ids;

	for (header->event_names.len = 0; count && !cursor->has_failed; count--) {
		take_array(cursor, attr_size, 1);
		ids = take32(cursor);
		vec_push(&header->event_names, take_text(header, cursor));
		take_array(cursor, ids, sizeof(uint64_t));
	}
	describe_events(header);
}

static void read_pmus(struct perf_header *header, struct cursor *cursor)
{
	for (uint32_t count = take32(cursor); count && !cursor->has_failed; count--) {
		struct recorded_pmu pmu = { .type = take32(cursor) };

		pmu.name = take_text(header, cursor);
		if (!pmu.name)
			continue;
		vec_push(&header->pmus, pmu);
		idmap_put(&header->pmu_names, pmu.type, (void *)pmu.name);
	}
	describe_events(header);
}

static void read_groups(struct perf_header *header, struct cursor *cursor)
{
	for (uint32_t count = take32(cursor); count && !cursor->has_failed; count--) {
		struct recorded_group group = { .name = take_text(header, cursor) };

		group.leader = take32(cursor);
		group.members = take32(cursor);
		if (!cursor->has_failed)
			vec_push(&header->groups, group);
	}
}

static void read_sample_times(struct perf_header *header, struct cursor *cursor)
{
	header->first_sample = take64(cursor);
	header->last_sample = take64(cursor);
}

static void read_directory_version(struct perf_header *header, struct cursor *cursor)
{
	header->is_part_of_directory = take64(cursor);
}

static void read_compression(struct perf_header *header, struct cursor *cursor)
{
	take64(cursor); /* the version, and the method */
	header->compression_level = take32(cursor);
}

static void read_core_capabilities(struct perf_header *header, struct cursor *cursor)
{
	for (uint32_t count = take32(cursor); count && !cursor->has_failed; count--) {
		struct recorded_capability capability = { "cpu", take_text(header, cursor), NULL };

		capability.value = take_text(header, cursor);
		if (capability.name)
			vec_push(&header->capabilities, capability);
	}
}

/* A PMU's name comes after its capabilities. */
static void read_capabilities(struct perf_header *header, struct cursor *cursor)
{
	for (uint32_t count = take32(cursor); count && !cursor->has_failed; count--) {
		size_t first = header->capabilities.len;
		const char *pmu;

		read_core_capabilities(header, cursor);
		pmu = take_text(header, cursor);
		while (first < header->capabilities.len)
			header->capabilities.at[first++].pmu = pmu;
	}
}

static void read_clock(struct perf_header *header, struct cursor *cursor)
{
	uint32_t version = (uint32_t)take64(cursor);
	uint64_t wall = take64(cursor), clock = take64(cursor);

	header->has_wall_clock = version == 1 && !cursor->has_failed;
	header->to_wall = header->has_wall_clock ? wall - clock : 0;
}

static feature_reader *const readers[] = {
	[2] = read_build_ids,
	[3] = read_host,
	[4] = read_release,
	[5] = read_perf_version,
	[6] = read_arch,
	[7] = read_cpu_counts,
	[8] = read_cpu_name,
	[9] = read_cpuid,
	[10] = read_memory,
	[11] = read_command,
	[12] = read_event_names,
	[16] = read_pmus,
	[17] = read_groups,
	[21] = read_sample_times,
	[24] = read_directory_version,
	[27] = read_compression,
	[28] = read_core_capabilities,
	[29] = read_clock,
	[31] = read_capabilities,
};

bool feature_is_wanted(uint64_t number)
{
	return number < ARRAY_SIZE(readers) && readers[number];
}

bool feature_take(struct perf_header *header, uint64_t number, struct str bytes)
{
	struct cursor cursor = cursor_of(bytes);

	/* An empty one ends a pipe's list, and stands for what perf could not find out. */
	if (feature_is_wanted(number) && bytes.len)
		readers[number](header, &cursor);
	return !cursor.has_failed;
}
