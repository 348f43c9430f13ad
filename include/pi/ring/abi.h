/* The kernel's interface to perf events, with what is newer than the headers of Linux 5.10. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_MEM_HOPS_SHIFT
#define PERF_MEM_HOPS_SHIFT 43
#endif

/* No macro tells whether the headers have the bit-field build_id, so it is reached by its place. */
enum { ATTR_FLAGS_OFFSET = offsetof(struct perf_event_attr, wakeup_events) - sizeof(uint64_t) };
#define ATTR_BUILD_ID (1ULL << 34)

static inline uint64_t attr_flags(const struct perf_event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags, (const char *)attr + ATTR_FLAGS_OFFSET, sizeof(flags));
	return flags;
}

static inline struct perf_event_attr attr_with_flag(struct perf_event_attr attr, uint64_t flag)
{
	uint64_t flags = attr_flags(&attr) | flag;

	memcpy((char *)&attr + ATTR_FLAGS_OFFSET, &flags, sizeof(flags));
	return attr;
}
