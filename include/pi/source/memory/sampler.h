/* Sampling a scope's memory accesses, from the best source that the machine has. */
#pragma once

#include <pi/source/alloc/heaps.h>
#include <pi/source/memory/access.h>
#include <pi/source/memory/landing.h>
#include <pi/source/session/feed.h>
#include <pi/source/session/session.h>
#include <pi/unwind/unwind.h>

enum source_id { SOURCE_AUTO, SOURCE_IBS, SOURCE_PEBS, SOURCE_TIMER, SOURCE_FAULTS };
/* The name of each source by its id, followed by NULL. */
extern const char *const source_names[];

/* Whether @source, or for SOURCE_AUTO some source, takes min_latency and l3_miss_only. */
bool source_has_filters(enum source_id source);

/* One sample. It is valid only during the call that it is passed to. */
struct access_sample {
	const struct record *record;
	int64_t time; /* Unix nanoseconds */
	enum source_id source;
	enum landing landing; /* of the timer */
	struct access access;
	const struct backtrace *frames; /* those that end in the access, or NULL */
	const struct block *block; /* the one that held the address or else the base, or NULL */
	const struct alloc_stacks *alloc_stacks;
	/* Where a runtime or a jitdump names the instruction: its function, and its line. */
	struct str function;
	uint32_t line;
	struct elf_file *generated; /* a copy of the code that it stopped in, if that has no file */
	const char *comm;
	struct tracker *tracker;
	struct tracked *process;
};

struct sampler_options {
	enum source_id source;
	enum landing landing;
	struct rate rate;
	uint64_t min_latency, ring_size; /* 0 for the default */
	uint64_t stack_size;		 /* the bytes to copy for unwinding, or 0 for no stacks */
	enum runtime_mode runtime;
	bool l3_miss_only, wants_phys;
	bool keeps_all;		     /* also emit the samples that show no access */
	const char *hardware_column; /* a wanted column that only hardware gives, or NULL */
	const char *keep_in;	     /* the directory to save objects in, or NULL */
	struct heaps *heaps;	     /* where to look up blocks, or NULL */
	void (*emit)(struct access_sample *sample, void *context);
	void *context;
};

/*
 * Starts to sample memory accesses. Returns NULL, having reported why, if it cannot.
 * @scope and @options must outlive the feed.
 */
struct feed *sampler_open(const struct scope *scope, const struct sampler_options *options);
