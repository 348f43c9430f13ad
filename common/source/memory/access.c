/* Reading perf_mem_data_src words. */
#include <pi/source/memory/access.h>

#include "data-source.h"

struct flag_name {
	unsigned int flags;
	const char *name;
};

/* @names ends with the name for none of them. */
static const char *first_set(unsigned int flags, const struct flag_name *names)
{
	while (names->flags && (flags & names->flags) != names->flags)
		names++;
	return names->name;
}

const char *access_op_name(enum access_op op)
{
	static const char *const names[] = {
		[ACCESS_LOAD] = "load",
		[ACCESS_STORE] = "store",
		[ACCESS_PREFETCH] = "prefetch",
		[ACCESS_FETCH] = "fetch",
	};

	return names[op];
}

static const char *level_by_number(union perf_mem_data_src source)
{
	static const char *const names[16] = {
		[LEVEL_L1] = "L1",
		[LEVEL_L2] = "L2",
		[LEVEL_L3] = "L3",
		[LEVEL_L4] = "L4",
		[LEVEL_L2_BUFFER] = "L2-buffer",
		[LEVEL_MEMORY_CACHE] = "memory-cache",
		[LEVEL_UNCACHED] = "uncached",
		[LEVEL_CXL] = "CXL",
		[LEVEL_IO] = "IO",
		[LEVEL_ANY_CACHE] = "peer-cache",
		[LEVEL_LFB] = "LFB",
		[LEVEL_RAM] = "RAM",
		[LEVEL_PMEM] = "PMEM",
	};
	/* AMD marks another core of the same node as remote too. */
	bool is_remote = source.mem_remote && (source.val >> PERF_MEM_HOPS_SHIFT & 7) != HOPS_CORE;

	switch (is_remote ? source.mem_lvl_num : 0) {
	case LEVEL_RAM:
		return "remote-RAM";
	case LEVEL_PMEM:
		return "remote-PMEM";
	case LEVEL_CXL:
		return "remote-CXL";
	case LEVEL_L3:
	case LEVEL_L4:
	case LEVEL_ANY_CACHE:
		return "remote-cache";
	default:
		return names[source.mem_lvl_num];
	}
}

/* A word says which level missed by its old flags, by its number, or by both. */
static const char *missed_level(union perf_mem_data_src source)
{
	static const struct flag_name by_flag[] = {
		{ PERF_MEM_LVL_L3, "L3-miss" },
		{ PERF_MEM_LVL_L2, "L2-miss" },
		{ PERF_MEM_LVL_L1, "L1-miss" },
		{ 0, NULL },
	};
	static const char *const by_number[16] = {
		[LEVEL_L1] = "L1-miss",
		[LEVEL_L2] = "L2-miss",
		[LEVEL_L3] = "L3-miss",
		[LEVEL_L4] = "L4-miss",
	};
	const char *name = first_set(source.mem_lvl, by_flag);

	return name ? name : by_number[source.mem_lvl_num];
}

static const char *level_name(union perf_mem_data_src source)
{
	static const struct flag_name hits[] = {
		{ PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1, "peer-cache" },
		{ PERF_MEM_LVL_L1, "L1" },
		{ PERF_MEM_LVL_LFB, "LFB" },
		{ PERF_MEM_LVL_L2, "L2" },
		{ PERF_MEM_LVL_L3, "L3" },
		{ PERF_MEM_LVL_LOC_RAM, "RAM" },
		{ PERF_MEM_LVL_REM_RAM1, "remote-RAM" },
		{ PERF_MEM_LVL_REM_RAM2, "remote-RAM" },
		{ PERF_MEM_LVL_REM_CCE1, "remote-cache" },
		{ PERF_MEM_LVL_REM_CCE2, "remote-cache" },
		{ PERF_MEM_LVL_IO, "IO" },
		{ PERF_MEM_LVL_UNC, "uncached" },
		{ 0, NULL },
	};
	const char *name = NULL;

	if ((source.mem_lvl & PERF_MEM_LVL_MISS) && !(source.mem_lvl & PERF_MEM_LVL_HIT))
		return missed_level(source);
	/* One of Intel's words for remote memory has the number of L3. */
	if (!(source.mem_lvl_num == LEVEL_L3 && (source.mem_lvl & PERF_MEM_LVL_REM_RAM1)))
		name = level_by_number(source);
	return name ? name : first_set(source.mem_lvl, hits);
}

void access_from_data_source(struct access *access, uint64_t word)
{
	static const struct flag_name tlbs[] = {
		{ PERF_MEM_TLB_MISS, "miss" },
		{ PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2, "hit" },
		{ PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1, "L1" },
		{ PERF_MEM_TLB_HIT | PERF_MEM_TLB_L2, "L2" },
		{ PERF_MEM_TLB_HIT, "hit" },
		{ 0, NULL },
	};
	static const struct flag_name snoops[] = {
		{ PERF_MEM_SNOOP_HITM, "hitm" },
		{ PERF_MEM_SNOOP_HIT, "hit" },
		{ PERF_MEM_SNOOP_MISS, "miss" },
		{ PERF_MEM_SNOOP_NONE, "none" },
		{ 0, NULL },
	};
	static const struct flag_name extra_snoops[] = { { 1, "forward" },
							 { 2, "peer" },
							 { 0, NULL } };
	union perf_mem_data_src source = { .val = word };

	access->op = source.mem_op & PERF_MEM_OP_LOAD	  ? ACCESS_LOAD
		     : source.mem_op & PERF_MEM_OP_STORE  ? ACCESS_STORE
		     : source.mem_op & PERF_MEM_OP_PFETCH ? ACCESS_PREFETCH
							  : ACCESS_NONE;
	if (access->op == ACCESS_NONE)
		return;
	access->level = level_name(source);
	access->tlb = first_set(source.mem_dtlb, tlbs);
	access->snoop = first_set(source.mem_snoopx, extra_snoops);
	if (!access->snoop)
		access->snoop = first_set(source.mem_snoop, snoops);
	access->lock = source.mem_lock & PERF_MEM_LOCK_LOCKED ? LOCK_HELD
		       : source.mem_lock & PERF_MEM_LOCK_NA   ? LOCK_UNKNOWN
							      : LOCK_NOT_HELD;
}

void access_from_sample(struct access *access, const struct record *record)
{
	const struct record_sample *sample = &record->sample;

	*access = (struct access){ .ip = sample->ip, .addr = sample->addr, .phys = sample->phys };
	access_from_data_source(access, sample->data_source);
	/*
	 * The low half of a weight is the latency, whichever form it has. A store's means nothing.
	 */
	if (access->op == ACCESS_LOAD)
		access->latency = (uint32_t)sample->weight;
}
