/* The facts in a perf.data's header. */
#include <inttypes.h>

#include <pi/base/escape.h>
#include <pi/rows/rows.h>

/* The next row. Its value is built in place, as a field. */
struct header_row {
	struct writer *writer;
	const char *section;
	struct str key;
	struct buf value;
};

static bool fact_field(struct buf *out, int column, void *row)
{
	const struct header_row *facts = row;

	if (column == COL_SECTION)
		buf_add_text(out, facts->section);
	else if (column == COL_KEY)
		put_text(out, facts->key);
	else
		buf_add(out, buf_str(&facts->value));
	return true;
}

/* What the file does not say has no row. */
static void emit(struct header_row *facts, const char *key)
{
	facts->key = str_from(key);
	if (facts->value.len)
		writer_row(facts->writer, fact_field, facts);
	facts->value.len = 0;
}

static void emit_text(struct header_row *facts, const char *key, const char *text)
{
	put_name(&facts->value, text);
	emit(facts, key);
}

static void emit_count(struct header_row *facts, const char *key, uint64_t count)
{
	if (count)
		put_uint(&facts->value, count);
	emit(facts, key);
}

static void emit_time(struct header_row *facts, const char *key, uint64_t time, uint64_t to_wall)
{
	if (time)
		put_decimal(&facts->value, time + to_wall, 6);
	emit(facts, key);
}

static void emit_recording(struct header_row *facts, const struct perf_header *header)
{
	static const char *const forms[] = { "file", "pipe", "directory" };

	facts->section = "recording";
	emit_text(facts, "format", forms[header->form]);
	emit_text(facts, "perf_version", header->perf_version);
	put_arguments(&facts->value, buf_str(&header->command));
	emit(facts, "command");
	emit_count(facts, "zstd_level", header->compression_level);
	emit_text(facts, "clock", header->has_wall_clock ? "wall" : "own");
	emit_time(facts, "first_sample", header->first_sample, header->to_wall);
	emit_time(facts, "last_sample", header->last_sample, header->to_wall);
}

static void emit_machine(struct header_row *facts, const struct perf_header *header)
{
	facts->section = "machine";
	emit_text(facts, "host", header->host);
	emit_text(facts, "kernel", header->release);
	emit_text(facts, "arch", header->arch);
	emit_text(facts, "cpu", header->cpu_name);
	emit_text(facts, "cpuid", header->cpuid);
	emit_count(facts, "cpus", header->cpus_present);
	emit_count(facts, "cpus_online", header->cpus_online);
	emit_count(facts, "memory", header->memory);
}

static void put_sample_fields(struct buf *out, uint64_t sample_type)
{
	/* clang-format off */
	static const char *const names[] = {
		"ip", "tid", "time", "addr", "read", "callchain", "id", "cpu", "period", "stream_id",
		"raw", "branch_stack", "regs_user", "stack_user", "weight", "data_src", "identifier",
		"transaction", "regs_intr", "phys_addr", "aux", "cgroup", "data_page_size",
		"code_page_size", "weight_struct",
	};
	/* clang-format on */

	for (const char *before = " fields="; sample_type; sample_type &= sample_type - 1) {
		buf_add_text(out, before);
		put_name_or_number(out, names, ARRAY_SIZE(names), __builtin_ctzll(sample_type));
		before = ",";
	}
}

static void emit_event(struct header_row *facts, const struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct buf *out = &facts->value;

	buf_printf(out, "type=%u config=0x%" PRIx64, attr->type, (uint64_t)attr->config);
	if (attr->config1)
		buf_printf(out, " config1=0x%" PRIx64, (uint64_t)attr->config1);
	if (attr->config2)
		buf_printf(out, " config2=0x%" PRIx64, (uint64_t)attr->config2);
	buf_printf(out, " %s=%" PRIu64, attr->freq ? "frequency" : "period",
		   (uint64_t)attr->sample_period);
	if (attr->precise_ip)
		buf_printf(out, " precise=%u", (unsigned int)attr->precise_ip);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		buf_printf(out, " stack_size=%u", attr->sample_stack_user);
	buf_printf(out, " attr_size=%zu", event->whole_attr.len);
	put_sample_fields(out, attr->sample_type);
	emit(facts, event->name);
}

static void emit_group(struct header_row *facts, const struct perf_header *header,
		       const struct recorded_group *group)
{
	for (size_t i = group->leader; i < header->events.len && i - group->leader < group->members;
	     i++) {
		buf_fill(&facts->value, ',', i > group->leader);
		put_escaped(&facts->value, str_from(header->events.at[i]->name));
	}
	emit(facts, group->name);
}

void view_header(struct writer *writer, const struct perf_header *header)
{
	struct header_row facts = { .writer = writer };
	struct buf key = { 0 };

	emit_recording(&facts, header);
	emit_machine(&facts, header);
	facts.section = "event";
	vec_foreach(event, &header->events)
		emit_event(&facts, *event);
	facts.section = "group";
	vec_foreach(group, &header->groups)
		emit_group(&facts, header, group);
	facts.section = "pmu";
	vec_foreach(pmu, &header->pmus) {
		put_uint(&facts.value, pmu->type);
		emit(&facts, pmu->name);
	}
	facts.section = "capability";
	vec_foreach(capability, &header->capabilities) {
		key.len = 0;
		buf_printf(&key, "%s/%s", str_from(capability->pmu).ptr, capability->name);
		emit_text(&facts, key.data, capability->value);
	}
	facts.section = "build_id";
	vec_foreach(entry, &header->build_ids.entries) {
		const struct build_id *id = (const void *)(*entry)->value;

		put_hex_bytes(&facts.value, id->bytes, id->len);
		emit(&facts, (*entry)->key.ptr);
	}
	buf_free(&key);
	buf_free(&facts.value);
}
