/* The one decoder of perf records. It trusts no size, and needs no alignment. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <pi/location.h>

/* Newer than some kernel headers. In a call chain, the marker is followed by a cookie. */
enum { RECORD_DEFERRED_CHAIN = 22 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A field that the event did not ask for is 0. */
struct record_sample {
	uint64_t ip, addr, period, weight, data_source, phys;
	struct str callchain, raw, branches, stack;
	uint64_t regs_abi;
	struct str regs; /* one for each bit of the event's sample_regs_user */
};

struct record_mmap {
	uint64_t start, length, offset;
	bool is_code;
	/* The file is known by a build id or else by its inode. */
	struct str build_id;
	dev_t device;
	uint64_t inode, generation;
	struct str name;
};

/* Its texts point into the bytes that it was decoded from. */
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
		uint64_t lost;
		struct {
			uint64_t cookie;
			struct str frames;
		} deferred;
	};
};

/* The id of the event that wrote @bytes, if @sample_type has one. */
bool record_event_id(uint64_t sample_type, struct str bytes, uint64_t *id);
/* Returns false if @bytes is too short for what @attr promises. */
bool record_decode(const struct perf_event_attr *attr, struct str bytes, struct record *record);
/* @reg is a PERF_REG_ number. */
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

/* An interrupt can come late, so that the mode is not the IP's. A 64-bit address tells itself. */
static inline bool sample_is_in_kernel(const struct record *record)
{
	if (record->sample.ip > UINT32_MAX && record_mode(record) < PERF_RECORD_MISC_HYPERVISOR)
		return (int64_t)record->sample.ip < 0;
	return record_mode(record) == PERF_RECORD_MISC_KERNEL;
}

/* Whether perf wrote it, to describe what was there before the recording. */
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
