/* The one decoder of perf records. It trusts no size, and needs no alignment. */
#pragma once

#include <sys/types.h>

#include <pi/base/location.h>
#include <pi/ring/abi.h>

/* Some kernel headers lack these two. In a call chain, a cookie follows the marker. */
enum { RECORD_DEFERRED_CHAIN = 22 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Records that a live capture makes itself. */
enum {
	RECORD_GAP = 128,   /* a ring was full, so that any record may be missing until gap_end */
	RECORD_OF_SUPPLIER, /* see capture_set_supplier() */
};

/* A field that the event did not ask for is 0. */
struct record_sample {
	uint64_t ip, addr, period, weight, data_source, phys;
	struct str callchain, raw, branches, stack;
	uint64_t regs_abi;
	struct str regs; /* one for each bit of the event's sample_regs_user */
};

struct record_mmap {
	uint64_t start, length, offset;
	bool is_code, is_shared;
	/* The file is known by a build id or else by its inode. */
	struct str build_id;
	dev_t device;
	uint64_t inode, generation;
	struct str name;
};

/* A decoded record. Its texts point into the bytes that it was decoded from. */
struct record {
	const struct perf_event_attr *attr;
	uint32_t type;
	uint16_t misc;
	uint64_t time;
	pid_t pid, tid;	  /* the subject: for a fork, the child */
	pid_t writer_tid; /* the thread that caused the record */
	uint32_t cpu;
	union {
		struct record_sample sample;
		struct record_mmap mmap;
		struct str comm;
		struct {
			pid_t pid, tid;
		} parent;
		uint64_t lost, gap_end;
		const void *supplied;
		struct {
			uint64_t cookie;
			struct str frames;
		} deferred;
	};
};

/* Finds the id of the event that wrote @bytes. Returns false if @sample_type has none. */
bool record_event_id(uint64_t sample_type, struct str bytes, uint64_t *id);
/* Decodes the record in @bytes. Returns false if it is too short for what @attr promises. */
bool record_decode(const struct perf_event_attr *attr, struct str bytes, struct record *record);
/* Reads the user register with PERF_REG_ number @reg. Returns false if the sample lacks it. */
bool record_user_register(const struct record *record, unsigned int reg, uint64_t *value);

static inline struct perf_event_header record_header(const char *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	return header;
}

static inline unsigned int record_mode(const struct record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/*
 * Whether the sampled instruction is the kernel's. An interrupt can come late, in another mode than
 * that instruction ran in, so a 64-bit address counts for more than the record's mode.
 */
static inline bool sample_is_in_kernel(const struct record *record)
{
	if (record->sample.ip > UINT32_MAX && record_mode(record) < PERF_RECORD_MISC_HYPERVISOR)
		return (int64_t)record->sample.ip < 0;
	return record_mode(record) == PERF_RECORD_MISC_KERNEL;
}

/* Whether perf itself wrote @record, to describe what was there before the recording. */
static inline bool record_is_made_up(const struct record *record)
{
	return !record->time && record->attr->sample_id_all &&
	       (record->attr->sample_type & PERF_SAMPLE_TIME);
}

static inline bool record_is_exec(const struct record *record)
{
	return record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static inline bool record_is_new_process(const struct record *record)
{
	return record->type == PERF_RECORD_FORK && record->pid != record->parent.pid;
}

static inline bool record_is_mmap(const struct record *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}
