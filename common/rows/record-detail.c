/* A record's type and contents in words, for one who is looking into a file. */
#include <sys/sysmacros.h>

#include <pi/base/escape.h>

#include "internal.h"

void put_record_type(struct buf *out, uint32_t type)
{
	/* clang-format off */
	static const char *const names[] = {
		[PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK",
		"READ", "SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
		"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
		"AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
		[RECORD_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND",
		"ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
		"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE",
		"COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU",
		"SCHEDSTAT_DOMAIN",
	};
	/* clang-format on */

	put_name_or_number(out, names, ARRAY_SIZE(names), type);
}

/* Each word is followed by a space, the last of which is then taken back. */
static void put_word(struct buf *out, const char *key, void (*put)(struct buf *, uint64_t),
		     uint64_t value)
{
	buf_add_text(out, key);
	buf_add_char(out, '=');
	put(out, value);
	buf_add_char(out, ' ');
}

static void put_unless_0(struct buf *out, const char *key, void (*put)(struct buf *, uint64_t),
			 uint64_t value)
{
	if (value)
		put_word(out, key, put, value);
}

/* It may hold spaces, and so comes last. */
static void put_last_word(struct buf *out, const char *key, struct str text)
{
	buf_printf(out, "%s=", key);
	put_escaped(out, text);
	buf_add_char(out, ' ');
}

static void put_ibs_op(struct buf *out, const struct ibs_op *op)
{
	put_word(out, "ibs_period", put_uint, op->period);
	put_word(out, "ibs_count", put_uint, op->count);
	put_word(out, "completion_to_retire", put_uint, op->completion_to_retire);
	put_word(out, "tag_to_retire", put_uint, op->tag_to_retire);
	put_unless_0(out, "counts_ops", put_uint, op->counts_ops);
	put_unless_0(out, "l3_miss_only", put_uint, op->l3_miss_only);
	put_unless_0(out, "microcode", put_uint, op->is_microcode);
	put_unless_0(out, "page_size", put_uint, op->page_size);
	put_unless_0(out, "requests", put_uint, op->outstanding_requests);
	put_unless_0(out, "ibs_data_source", put_hex, op->data_source);
}

static void put_ibs_fetch(struct buf *out, const struct ibs_fetch *fetch)
{
	put_word(out, "ibs_period", put_uint, fetch->period);
	put_word(out, "ibs_count", put_uint, fetch->count);
	put_word(out, "complete", put_uint, fetch->is_complete);
	put_unless_0(out, "randomised", put_uint, fetch->is_randomised);
	put_unless_0(out, "l3_miss_only", put_uint, fetch->l3_miss_only);
	put_unless_0(out, "page_size", put_uint, fetch->page_size);
	put_unless_0(out, "op_cache_miss", put_uint, fetch->missed_op_cache);
}

static void put_sample(struct buf *out, const struct replay *replay)
{
	const struct record_sample *sample = &replay->record->sample;
	enum ibs_kind ibs = replay_ibs_kind(replay);
	struct ibs_fetch fetch;
	struct ibs_op op;

	put_unless_0(out, "ip", put_hex, sample->ip);
	put_unless_0(out, "period", put_uint, sample->period);
	put_unless_0(out, "addr", put_hex, sample->addr);
	put_unless_0(out, "chain", put_uint, sample->callchain.len / sizeof(uint64_t));
	put_unless_0(out, "raw", put_uint, sample->raw.len);
	put_unless_0(out, "branches", put_uint,
		     sample->branches.len / sizeof(struct perf_branch_entry));
	put_unless_0(out, "stack", put_uint, sample->stack.len);
	put_unless_0(out, "weight", put_hex, sample->weight);
	put_unless_0(out, "data_source", put_hex, sample->data_source);
	put_unless_0(out, "phys", put_hex, sample->phys);
	if (ibs == IBS_OP && ibs_decode_op(sample->raw, replay->amd, &op))
		put_ibs_op(out, &op);
	if (ibs == IBS_FETCH && ibs_decode_fetch(sample->raw, replay->amd, &fetch))
		put_ibs_fetch(out, &fetch);
}

static void put_mapping(struct buf *out, const struct record_mmap *mmap)
{
	put_word(out, "start", put_hex, mmap->start);
	put_word(out, "size", put_hex, mmap->length);
	put_word(out, "offset", put_hex, mmap->offset);
	put_word(out, "code", put_uint, mmap->is_code);
	if (mmap->inode)
		buf_printf(out, "device=%u:%u ", major(mmap->device), minor(mmap->device));
	put_unless_0(out, "inode", put_uint, mmap->inode);
	if (mmap->build_id.len) {
		buf_add_text(out, "build_id=");
		put_hex_bytes(out, (const uint8_t *)mmap->build_id.ptr, mmap->build_id.len);
		buf_add_char(out, ' ');
	}
	put_last_word(out, "path", mmap->name);
}

void put_record_detail(struct buf *out, const struct replay *replay)
{
	const struct record *record = replay->record;
	size_t start = out->len;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		put_sample(out, replay);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		put_mapping(out, &record->mmap);
		break;
	case PERF_RECORD_COMM:
		put_word(out, "exec", put_uint, record_is_exec(record));
		put_last_word(out, "comm", record->comm);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		buf_printf(out, "ppid=%d ptid=%d ", record->parent.pid, record->parent.tid);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		put_word(out, "lost", put_uint, record->lost);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		put_word(out, "out", put_uint, !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT));
		put_unless_0(out, "preempted", put_uint,
			     !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT));
		break;
	case RECORD_DEFERRED_CHAIN:
		put_word(out, "cookie", put_hex, record->deferred.cookie);
		put_word(out, "chain", put_uint, record->deferred.frames.len / sizeof(uint64_t));
		break;
	}
	out->len -= out->len > start;
}
