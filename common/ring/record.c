/* Decoding the bytes of a perf record. */
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include <pi/base/cursor.h>
#include <pi/ring/record.h>

static uint64_t take64_if(struct cursor *cursor, uint64_t is_present)
{
	return is_present ? take64(cursor) : 0;
}

static void take_ids(struct cursor *cursor, struct record *record)
{
	record->pid = (pid_t)take32(cursor);
	record->tid = (pid_t)take32(cursor);
}

static void skip_read_values(struct cursor *cursor, uint64_t format)
{
	enum { FORMAT_LOST = 1 << 4 };
	uint64_t members = format & PERF_FORMAT_GROUP ? take64(cursor) : 1;
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	size_t words_each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));

	take_array(cursor, __builtin_popcountll(format & times), sizeof(uint64_t));
	take_array(cursor, members, words_each * sizeof(uint64_t));
}

static struct str take_branches(struct cursor *cursor, uint64_t branch_type)
{
	enum { WITH_COUNTERS = 1 << 19 };
	uint64_t count = take64(cursor);
	struct str branches;

	take64_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	branches = take_array(cursor, count, sizeof(struct perf_branch_entry));
	take_array(cursor, branch_type & WITH_COUNTERS ? count : 0, sizeof(uint64_t));
	return branches;
}

static struct str take_registers(struct cursor *cursor, uint64_t mask, uint64_t *abi)
{
	*abi = take64(cursor);
	return take_array(cursor, *abi ? __builtin_popcountll(mask) : 0, sizeof(uint64_t));
}

static struct str take_stack(struct cursor *cursor)
{
	struct str stack = take_array(cursor, take64(cursor), 1);
	uint64_t used = take64_if(cursor, stack.len);

	if (used < stack.len)
		stack.len = used;
	return stack;
}

/* The order is the wire's, which is not that of the bits. */
static void take_sample(struct cursor *cursor, struct record *record)
{
	const struct perf_event_attr *attr = record->attr;
	struct record_sample *sample = &record->sample;
	uint64_t has = attr->sample_type, abi;

	take64_if(cursor, has & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take64_if(cursor, has & PERF_SAMPLE_IP);
	if (has & PERF_SAMPLE_TID)
		take_ids(cursor, record);
	record->writer_tid = record->tid;
	record->time = take64_if(cursor, has & PERF_SAMPLE_TIME);
	sample->addr = take64_if(cursor, has & PERF_SAMPLE_ADDR);
	take64_if(cursor, has & PERF_SAMPLE_ID);
	take64_if(cursor, has & PERF_SAMPLE_STREAM_ID);
	record->cpu = (uint32_t)take64_if(cursor, has & PERF_SAMPLE_CPU);
	if (has & PERF_SAMPLE_PERIOD)
		sample->period = take64(cursor);
	else if (!attr->freq)
		sample->period = attr->sample_period;
	if (has & PERF_SAMPLE_READ)
		skip_read_values(cursor, attr->read_format);
	if (has & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_array(cursor, take64(cursor), sizeof(uint64_t));
	if (has & PERF_SAMPLE_RAW)
		sample->raw = take_array(cursor, take32(cursor), 1);
	if (has & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(cursor, attr->branch_sample_type);
	if (has & PERF_SAMPLE_REGS_USER)
		sample->regs = take_registers(cursor, attr->sample_regs_user, &sample->regs_abi);
	if (has & PERF_SAMPLE_STACK_USER)
		sample->stack = take_stack(cursor);
	sample->weight = take64_if(cursor, has & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	sample->data_source = take64_if(cursor, has & PERF_SAMPLE_DATA_SRC);
	take64_if(cursor, has & PERF_SAMPLE_TRANSACTION);
	if (has & PERF_SAMPLE_REGS_INTR)
		take_registers(cursor, attr->sample_regs_intr, &abi);
	sample->phys = take64_if(cursor, has & PERF_SAMPLE_PHYS_ADDR);
}

/* Takes from the end of the record the fields that sample_id_all adds. */
static void take_trailer(struct cursor *body, struct record *record)
{
	uint64_t has = record->attr->sample_type &
		       (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	size_t size = __builtin_popcountll(has) * sizeof(uint64_t);
	struct cursor trailer = *body;

	if (size > cursor_left(body)) {
		cursor_fail(body);
		return;
	}
	*body = take_part(&trailer, cursor_left(body) - size);
	if (has & PERF_SAMPLE_TID)
		take_ids(&trailer, record);
	record->writer_tid = record->tid;
	record->time = take64_if(&trailer, has & PERF_SAMPLE_TIME);
	take64_if(&trailer, has & PERF_SAMPLE_ID);
	take64_if(&trailer, has & PERF_SAMPLE_STREAM_ID);
	record->cpu = (uint32_t)take64_if(&trailer, has & PERF_SAMPLE_CPU);
}

static void take_file_identity(struct cursor *cursor, struct record *record)
{
	enum { BUILD_ID_ROOM = 20 };
	struct record_mmap *mmap = &record->mmap;
	uint32_t len_or_major = take32(cursor);

	/*
	 * The kernel leaks this flag from an event that asked for it to those that did not. perf
	 * sets it unasked too, and rightly; no disk has the usual length as its major number.
	 */
	if ((record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	    ((attr_flags(record->attr) & ATTR_BUILD_ID) || record_is_made_up(record) ||
	     len_or_major == BUILD_ID_ROOM)) {
		mmap->build_id = take_array(cursor, BUILD_ID_ROOM, 1);
		mmap->build_id.len = MIN(mmap->build_id.len, len_or_major & 0xff);
		return;
	}
	mmap->device = makedev(len_or_major, take32(cursor));
	mmap->inode = take64(cursor);
	mmap->generation = take64(cursor);
}

static void take_mmap(struct cursor *cursor, struct record *record)
{
	struct record_mmap *mmap = &record->mmap;

	take_ids(cursor, record);
	mmap->start = take64(cursor);
	mmap->length = take64(cursor);
	mmap->offset = take64(cursor);
	mmap->is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2) {
		take_file_identity(cursor, record);
		take32(cursor); /* the protection */
		mmap->is_shared = take32(cursor) & MAP_SHARED;
	}
	mmap->name = take_padded_name(cursor);
}

static void take_task(struct cursor *cursor, struct record *record)
{
	uint64_t time;

	record->pid = (pid_t)take32(cursor);
	record->parent.pid = (pid_t)take32(cursor);
	record->tid = (pid_t)take32(cursor);
	record->parent.tid = (pid_t)take32(cursor);
	time = take64(cursor);
	if (!record->time)
		record->time = time;
}

bool record_decode(const struct perf_event_attr *attr, struct str bytes, struct record *record)
{
	struct cursor cursor = cursor_of(bytes);

	/* gcc would make memset() a "rep stos", which takes as long as all the rest. */
	explicit_bzero(record, sizeof(*record));
	record->attr = attr;
	record->type = take32(&cursor);
	record->misc = (uint16_t)take32(&cursor);
	if (record->type != PERF_RECORD_SAMPLE && attr->sample_id_all)
		take_trailer(&cursor, record);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(&cursor, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mmap(&cursor, record);
		break;
	case PERF_RECORD_COMM:
		take_ids(&cursor, record);
		record->comm = take_padded_name(&cursor);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(&cursor, record);
		break;
	case PERF_RECORD_LOST:
		take64(&cursor); /* the event's id */
		record->lost = take64(&cursor);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = take64(&cursor);
		break;
	case RECORD_DEFERRED_CHAIN:
		record->deferred.cookie = take64(&cursor);
		record->deferred.frames = take_array(&cursor, take64(&cursor), sizeof(uint64_t));
		break;
	}
	return !cursor.has_failed;
}

bool record_event_id(uint64_t sample_type, struct str bytes, uint64_t *id)
{
	const uint64_t ahead_in_sample =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t behind_in_trailer = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	struct cursor cursor = cursor_of(bytes);
	bool is_sample = (uint32_t)take64(&cursor) == PERF_RECORD_SAMPLE;
	size_t distance = 0;

	if (!(sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return false;
	if (!(sample_type & PERF_SAMPLE_IDENTIFIER))
		distance = sizeof(*id) *
			   __builtin_popcountll(sample_type &
						(is_sample ? ahead_in_sample : behind_in_trailer));
	if (cursor_left(&cursor) < distance + sizeof(*id))
		return false;
	memcpy(id,
	       is_sample ? cursor_rest(&cursor).ptr + distance
			 : str_end(bytes) - distance - sizeof(*id),
	       sizeof(*id));
	return true;
}

bool record_user_register(const struct record *record, unsigned int reg, uint64_t *value)
{
	uint64_t mask = record->attr->sample_regs_user;
	size_t index = __builtin_popcountll(mask & ((1ULL << reg) - 1));

	if (!(mask >> reg & 1) || !record->sample.regs.len)
		return false;
	memcpy(value, record->sample.regs.ptr + index * sizeof(*value), sizeof(*value));
	return true;
}
