/*
 * Whether the JVM has freed anything since a sample. We read its memory some milliseconds later,
 * and by then another method may lie at the same address. The JVM counts the events that can do
 * that, in the counters that jstat shows. So we look at them once for each batch of samples.
 */
#include <pi/base/number.h>

#include "internal.h"

/* A sweeper takes two passes over every stack before it frees code that has run. */
#define SWEEP_NS (500 * NS_PER_MS)

enum { COUNTERS_SIZE_MAX = 2 << 20, LAST_VERSION_WITH_SWEEPER = 19 };

/* Collector 0 is that of the young generation, which frees no code. */
static void note_counter(struct jvm *jvm, struct str name, uint64_t address)
{
	if (str_is(name, "java.cls.unloadedClasses"))
		jvm->counters.unloads = address;
	else if (str_is(name, "sun.gc.collector.1.invocations"))
		jvm->counters.collections[0] = address;
	else if (str_is(name, "sun.gc.collector.2.invocations"))
		jvm->counters.collections[1] = address;
}

static void find_counters(struct jvm *jvm)
{
	uint64_t start = read_member(jvm, 0, COUNTERS), size;
	uint64_t count = read_member(jvm, start, COUNTERS_COUNT);
	struct buf copy = { 0 };

	if (count == jvm->counters.count)
		return;
	jvm->counters.count = count;
	size = read_member(jvm, start, COUNTERS_SIZE);
	if (size <= COUNTERS_SIZE_MAX)
		remote_append(jvm->remote, start, size, &copy);
	for (uint64_t at = read_member(jvm, start, COUNTERS_FIRST); size && at < copy.len;
	     at += size) {
		struct str entry = str_skip(buf_str(&copy), at);
		struct cursor name = cursor_at(entry, member_in(jvm, entry, COUNTER_NAME));

		note_counter(jvm, take_padded_name(&name),
			     start + at + member_in(jvm, entry, COUNTER_VALUE));
		size = (uint32_t)member_in(jvm, entry, COUNTER_SIZE);
	}
	buf_free(&copy);
}

struct era era_now(struct jvm *jvm)
{
	struct era era = { 0 };

	/* Under -XX:-UsePerfData, any collection has to count as one that frees. */
	if (!jvm->counters.unloads) {
		era.unloads = era.collections =
			read_member(jvm, read_member(jvm, 0, OBJECT_HEAP), OBJECT_HEAP_COLLECTIONS);
	} else {
		era.unloads = remote_number(jvm->remote, jvm->counters.unloads, WORD);
		for (size_t i = 0; i < ARRAY_SIZE(jvm->counters.collections); i++)
			era.collections +=
				remote_number(jvm->remote, jvm->counters.collections[i], WORD);
	}
	/* What cannot be read is 0. */
	return era.unloads < jvm->after.era.unloads || era.collections < jvm->after.era.collections
		       ? jvm->after.era
		       : era;
}

static bool is_late(const struct jvm *jvm)
{
	return record_clock_now(&jvm->clock) - jvm->time > SWEEP_NS;
}

static bool has_gone(const struct jvm *jvm)
{
	return !read_member(jvm, 0, VERSION);
}

bool jvm_begin_sample(struct jvm *jvm, uint64_t time)
{
	uint64_t now;

	jvm->time = time;
	if (time && time <= jvm->after.time)
		return true;
	now = record_clock_now(&jvm->clock);
	jvm->time = time ? time : now;
	/* It cannot tell what it freed after our last look, so it must be one that frees little. */
	if (has_gone(jvm))
		return !jvm->after.era.unloads && jvm->time - jvm->after.time <= SWEEP_NS;
	find_counters(jvm);
	jvm->before = jvm->after;
	jvm->after = (struct look){ now, era_now(jvm), jvm->newest_id };
	/* The first samples have no look before them, so a prompt one after them has to do. */
	if (!time || (!jvm->before.time && !is_late(jvm)))
		jvm->before = jvm->after;
	return true;
}

bool may_have_swept(const struct jvm *jvm, bool was_just_running)
{
	return jvm->version <= LAST_VERSION_WITH_SWEEPER && (was_just_running || is_late(jvm));
}

/* One collection frees the thing itself. A successor is either still there, or took another. */
bool may_have_had_successor(struct jvm *jvm, uint64_t collections)
{
	uint64_t since = era_now(jvm).collections - collections;

	return has_gone(jvm) ? since > 0 : since > 1 || may_have_swept(jvm, false);
}
