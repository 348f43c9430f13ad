/* IBS registers, as AMD's manuals lay them out. Each sample says which layout it has. */
#include <sys/param.h>

#include <pi/source/memory/ibs.h>

#include "data-source.h"

enum op_register {
	OP_CTL,
	OP_RIP,
	OP_DATA,
	OP_DATA2,
	OP_DATA3,
	OP_LINEAR,
	OP_PHYSICAL,
	OP_REGISTERS
};
enum fetch_register { FETCH_CTL, FETCH_LINEAR, FETCH_PHYSICAL, FETCH_REGISTERS };

/* Bit numbers. */
enum capability { CAP_RIP_INVALID = 7, CAP_ZEN4 = 11, CAP_PAGE_SIZE = 19 };
enum op_ctl { CTL_L3_MISS_ONLY = 16, CTL_ENABLED, CTL_VALID, CTL_COUNTS_OPS };
enum op_data { DATA_RIP_INVALID = 38, DATA_MICROCODE = 40 };
enum op_data2 { DATA2_REMOTE_NODE = 4, DATA2_OWNED };
enum op_data3 {
	IS_LOAD = 0,
	IS_STORE,
	L1_TLB_MISS,
	L2_TLB_MISS,
	L1_TLB_2M,
	L1_TLB_1G,
	L2_TLB_2M,
	L1_MISS,
	IS_UNCACHED = 14,
	IS_LOCKED,
	NO_MISS_BUFFER,
	LINEAR_VALID,
	PHYSICAL_VALID,
	L2_TLB_1G,
	L2_MISS,
	IS_PREFETCH,
};
enum fetch_ctl {
	FETCH_ENABLED = 48,
	FETCH_VALID,
	FETCH_COMPLETE,
	FETCH_L1_MISS,
	FETCH_PHYSICAL_VALID,
	FETCH_L1_TLB_MISS = 55,
	FETCH_L2_TLB_MISS,
	FETCH_RANDOMISED,
	FETCH_L2_MISS,
	FETCH_L3_MISS_ONLY,
	FETCH_OP_CACHE_MISS,
	FETCH_L3_MISS,
};

/* Where a load that missed L2 was served. Zen 4 gave 2 a narrower meaning, and replaced 4. */
enum origin {
	FROM_OWN_COMPLEX = 1,
	FROM_NEAR_CACHE,
	FROM_DRAM,
	FROM_FAR_CACHE_BEFORE_ZEN4,
	FROM_FAR_CACHE,
	FROM_SLOW_DIMM,
	FROM_IO,
	FROM_EXTENSION,
};

enum { PERIOD_STEP = 16, PERIOD_MIN = 144 };

static bool bit(uint64_t word, unsigned int number)
{
	return word >> number & 1;
}

static uint32_t bits(uint64_t word, unsigned int first, unsigned int last)
{
	return (uint32_t)(word >> first & ((2ULL << (last - first)) - 1));
}

static bool is_early_zen3(struct amd_cpu cpu)
{
	return cpu.family == 0x19 && cpu.model <= 0x0f;
}

static bool is_zen3(struct amd_cpu cpu)
{
	return is_early_zen3(cpu) || (cpu.family == 0x19 && cpu.model >= 0x20 && cpu.model <= 0x5f);
}

static bool read_registers(struct str raw, uint32_t *caps, uint64_t *registers, size_t count)
{
	if (raw.len < sizeof(*caps) + count * sizeof(*registers))
		return false;
	memcpy(caps, raw.ptr, sizeof(*caps));
	memcpy(registers, raw.ptr + sizeof(*caps), count * sizeof(*registers));
	return true;
}

static uint64_t hit(uint64_t level, enum level_number number, enum hops hops)
{
	union perf_mem_data_src source = { .val = level ? (level | PERF_MEM_LVL_HIT)
								  << PERF_MEM_LVL_SHIFT
							: 0 };

	source.mem_lvl_num = number & 15;
	source.mem_remote = hops != HOPS_NONE;
	return source.val | (uint64_t)hops << PERF_MEM_HOPS_SHIFT;
}

/* 0 if the origin says nothing. */
static uint64_t level_beyond_l2(enum origin origin, bool is_zen4, bool is_remote)
{
	enum hops hops = is_remote ? HOPS_NODE : HOPS_NONE;

	if (origin == FROM_DRAM)
		return hit(is_remote ? PERF_MEM_LVL_REM_RAM1 : PERF_MEM_LVL_LOC_RAM, LEVEL_RAM,
			   hops);
	if (origin == FROM_IO)
		return hit(PERF_MEM_LVL_IO, LEVEL_IO, HOPS_NONE);
	if (origin == (is_zen4 ? FROM_FAR_CACHE : FROM_FAR_CACHE_BEFORE_ZEN4))
		return hit(PERF_MEM_LVL_REM_CCE2, LEVEL_ANY_CACHE, HOPS_NODE);
	if (!is_zen4)
		return origin != FROM_NEAR_CACHE ? 0
						 : hit(PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1,
						       LEVEL_ANY_CACHE, HOPS_CORE) &
							   ~PERF_MEM_S(REMOTE, REMOTE);
	switch (origin) {
	case FROM_OWN_COMPLEX:
		return hit(PERF_MEM_LVL_L3, LEVEL_L3, HOPS_NONE);
	case FROM_NEAR_CACHE:
		return hit(PERF_MEM_LVL_REM_CCE1, LEVEL_ANY_CACHE, HOPS_CORE);
	case FROM_SLOW_DIMM:
		return hit(0, LEVEL_PMEM, hops);
	case FROM_EXTENSION:
		return hit(0, LEVEL_CXL, hops);
	default:
		return 0;
	}
}

static uint64_t level_and_snoop(uint64_t data2, uint64_t data3, uint32_t caps, struct amd_cpu cpu)
{
	/* Erratum 1293: then DATA2 and the L2 bit are not to be believed. */
	bool is_doubtful =
		is_early_zen3(cpu) && (bit(data3, NO_MISS_BUFFER) || bit(data3, IS_PREFETCH));
	bool is_zen4 = bit(caps, CAP_ZEN4), is_from_cache;
	enum origin origin =
		is_doubtful ? 0 : bits(data2, 0, 2) | (is_zen4 ? bits(data2, 6, 7) << 3 : 0);
	const uint64_t no_snoop = PERF_MEM_S(SNOOP, NA);
	uint64_t level;

	if (bit(data3, IS_UNCACHED) && origin != FROM_IO)
		return hit(PERF_MEM_LVL_UNC, LEVEL_UNCACHED, HOPS_NONE) | no_snoop;
	if (!bit(data3, L1_MISS))
		return hit(PERF_MEM_LVL_L1, LEVEL_L1, HOPS_NONE) | no_snoop;
	if (!bit(data3, L2_MISS) && !is_doubtful)
		return hit(PERF_MEM_LVL_L2, LEVEL_L2, HOPS_NONE) | no_snoop;
	level = bit(data3, IS_LOAD)
			? level_beyond_l2(origin, is_zen4, bit(data2, DATA2_REMOTE_NODE))
			: 0;
	if (!level)
		return no_snoop |
		       (bit(data3, NO_MISS_BUFFER)
				? hit(PERF_MEM_LVL_LFB, LEVEL_LFB, HOPS_NONE)
				: PERF_MEM_S(LVL, NA) | hit(0, LEVEL_UNKNOWN, HOPS_NONE));
	is_from_cache = origin == FROM_NEAR_CACHE ||
			(is_zen4 && (origin == FROM_OWN_COMPLEX || origin == FROM_FAR_CACHE));
	return level |
	       (is_from_cache && !bit(data2, DATA2_OWNED) && !is_zen3(cpu) ? PERF_MEM_S(SNOOP, HITM)
									   : no_snoop);
}

static bool has_translation(uint64_t data3, uint32_t caps)
{
	return bit(data3, LINEAR_VALID) &&
	       (!bit(caps, CAP_PAGE_SIZE) || bit(data3, PHYSICAL_VALID));
}

static uint64_t tlb(uint64_t data3, uint32_t caps)
{
	if (!has_translation(data3, caps))
		return PERF_MEM_S(TLB, NA);
	if (!bit(data3, L1_TLB_MISS))
		return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
	return PERF_MEM_S(TLB, L2) |
	       (bit(data3, L2_TLB_MISS) ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
}

static const uint64_t page_sizes[4] = { 4 << 10, 2 << 20, 1 << 30 };

static uint64_t data_page_size(uint64_t data3, uint32_t caps)
{
	if (!has_translation(data3, caps))
		return 0;
	if (bit(caps, CAP_PAGE_SIZE))
		return page_sizes[bits(data3, L1_TLB_2M, L1_TLB_1G)];
	if (bit(data3, L1_TLB_1G) || bit(data3, L2_TLB_1G))
		return page_sizes[2];
	return page_sizes[bit(data3, L1_TLB_2M) || bit(data3, L2_TLB_2M)];
}

static void decode_access(const uint64_t *registers, uint32_t caps, struct amd_cpu cpu,
			  struct ibs_op *op)
{
	uint64_t data3 = registers[OP_DATA3];
	struct access *access = &op->access;
	uint32_t width_code = bits(data3, 22, 25);

	/* Erratum 718: these stay set once they have been. */
	if (cpu.family == 0x15 && cpu.model <= 0x1f)
		data3 &= ~(1ULL << L2_TLB_MISS | 1ULL << L2_TLB_2M | 1ULL << L2_TLB_1G);
	op->data_source = (bit(data3, IS_LOAD) ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
			  level_and_snoop(registers[OP_DATA2], data3, caps, cpu) |
			  tlb(data3, caps) |
			  (bit(data3, IS_LOCKED) ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
	op->page_size = data_page_size(data3, caps);
	op->outstanding_requests = bits(data3, 26, 31);
	access_from_data_source(access, op->data_source);
	if (bit(data3, IS_PREFETCH))
		access->op = ACCESS_PREFETCH;
	else if (bit(data3, IS_STORE))
		access->op = ACCESS_STORE;
	access->addr = bit(data3, LINEAR_VALID) ? registers[OP_LINEAR] : 0;
	access->phys = bit(data3, PHYSICAL_VALID) ? registers[OP_PHYSICAL] : 0;
	access->width = width_code ? 1u << (width_code - 1) : 0;
	if (bit(data3, IS_LOAD) && bit(data3, L1_MISS) && !bit(data3, IS_UNCACHED))
		access->latency = bits(data3, 32, 47);
}

bool ibs_decode_op(struct str raw, struct amd_cpu cpu, struct ibs_op *op)
{
	uint64_t registers[OP_REGISTERS], ctl, data;
	uint32_t caps;

	if (!read_registers(raw, &caps, registers, OP_REGISTERS))
		return false;
	ctl = registers[OP_CTL];
	data = registers[OP_DATA];
	*op = (struct ibs_op){
		.period = bits(ctl, 20, 26) << 20 | bits(ctl, 0, 15) << 4,
		.count = bits(ctl, 32, 58),
		.counts_ops = bit(ctl, CTL_COUNTS_OPS),
		.l3_miss_only = bit(ctl, CTL_L3_MISS_ONLY),
		.is_microcode = bit(data, DATA_MICROCODE),
		.completion_to_retire = bits(data, 0, 15),
		.tag_to_retire = bits(data, 16, 31),
		.access.ip = bit(caps, CAP_RIP_INVALID) && bit(data, DATA_RIP_INVALID)
				     ? 0
				     : registers[OP_RIP],
	};
	if (bit(registers[OP_DATA3], IS_LOAD) || bit(registers[OP_DATA3], IS_STORE))
		decode_access(registers, caps, cpu, op);
	return bit(ctl, CTL_ENABLED) && bit(ctl, CTL_VALID);
}

bool ibs_decode_fetch(struct str raw, struct amd_cpu cpu, struct ibs_fetch *fetch)
{
	/* Erratum 1347 adds a size; by erratum 1238 the L1 bit is not to be believed. */
	static const uint64_t early_zen3_page_sizes[4] = { 4 << 10, 16 << 10, 2 << 20, 1 << 30 };
	const uint64_t *sizes = is_early_zen3(cpu) ? early_zen3_page_sizes : page_sizes;
	uint64_t registers[FETCH_REGISTERS], ctl;
	uint32_t caps;

	if (!read_registers(raw, &caps, registers, FETCH_REGISTERS))
		return false;
	ctl = registers[FETCH_CTL];
	*fetch = (struct ibs_fetch){
		.period = bits(ctl, 0, 15) << 4,
		.count = bits(ctl, 16, 31) << 4,
		.latency = bits(ctl, 32, 47),
		.addr = registers[FETCH_LINEAR],
		.phys = bit(ctl, FETCH_PHYSICAL_VALID) ? registers[FETCH_PHYSICAL] : 0,
		.page_size = bit(ctl, FETCH_PHYSICAL_VALID) ? sizes[bits(ctl, 53, 54)] : 0,
		.is_complete = bit(ctl, FETCH_COMPLETE),
		.is_randomised = bit(ctl, FETCH_RANDOMISED),
		.l3_miss_only = bit(caps, CAP_ZEN4) && bit(ctl, FETCH_L3_MISS_ONLY),
		.missed_op_cache = bit(caps, CAP_ZEN4) && bit(ctl, FETCH_OP_CACHE_MISS),
		.missed_l1 = !is_early_zen3(cpu) && bit(ctl, FETCH_L1_MISS),
		.missed_l2 = bit(ctl, FETCH_COMPLETE) && bit(ctl, FETCH_L2_MISS),
		.missed_l3 = bit(caps, CAP_ZEN4) && bit(ctl, FETCH_L3_MISS),
		.missed_l1_tlb = bit(ctl, FETCH_L1_TLB_MISS),
		.missed_l2_tlb = bit(ctl, FETCH_L2_TLB_MISS),
	};
	return bit(ctl, FETCH_ENABLED) && bit(ctl, FETCH_VALID);
}

void access_from_ibs(struct access *access, const struct record *record, struct amd_cpu cpu)
{
	union perf_mem_data_src source = { .val = record->sample.data_source };
	struct ibs_op op;

	access_from_sample(access, record);
	/*
	 * The driver means a cache of this node by that, and before Linux 6.6 gives nothing more.
	 */
	if (access->level && (source.mem_lvl & PERF_MEM_LVL_REM_CCE1))
		access->level = "peer-cache";
	/* Then the IP is the interrupt's, and not the access's. */
	if (!(record->misc & PERF_RECORD_MISC_EXACT_IP))
		access->ip = 0;
	if (ibs_decode_op(record->sample.raw, cpu, &op) && op.access.op != ACCESS_NONE) {
		/* Before Linux 6.1 the kernel decodes nothing. */
		if (access->op == ACCESS_NONE)
			*access = op.access;
		access->op = op.access.op;
		access->width = op.access.width;
		if (!access->phys)
			access->phys = op.access.phys;
	}
	/* The driver never says "not locked". */
	if (access->op != ACCESS_NONE && access->lock == LOCK_UNKNOWN)
		access->lock = LOCK_NOT_HELD;
}

static const char *fetch_level(const struct ibs_fetch *fetch, struct amd_cpu cpu)
{
	if (fetch->missed_l3)
		return "L3-miss";
	if (fetch->missed_l2)
		return "L2-miss";
	if (!fetch->is_complete || is_early_zen3(cpu))
		return fetch->missed_l1 ? "L1-miss" : NULL;
	return fetch->missed_l1 ? "L2" : "L1";
}

void access_from_ibs_fetch(struct access *access, const struct record *record, struct amd_cpu cpu)
{
	struct ibs_fetch fetch;

	*access = (struct access){ .op = ACCESS_FETCH,
				   .ip = record->sample.ip,
				   .addr = record->sample.ip,
				   .phys = record->sample.phys };
	if (!ibs_decode_fetch(record->sample.raw, cpu, &fetch))
		return;
	access->addr = fetch.addr;
	access->phys = fetch.phys;
	access->latency = fetch.latency;
	access->level = fetch_level(&fetch, cpu);
	if (fetch.missed_l2_tlb)
		access->tlb = "miss";
	else if (fetch.is_complete)
		access->tlb = fetch.missed_l1_tlb ? "L2" : "L1";
}

uint64_t ibs_valid_period(uint64_t period)
{
	return MAX(period - period % PERIOD_STEP, PERIOD_MIN);
}
