/* Values in a perf_mem_data_src that older kernel headers lack. */
#pragma once

enum level_number {
	LEVEL_L1 = 1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_L2_BUFFER,
	LEVEL_MEMORY_CACHE,
	LEVEL_UNCACHED = 8,
	LEVEL_CXL,
	LEVEL_IO,
	LEVEL_ANY_CACHE,
	LEVEL_LFB,
	LEVEL_RAM,
	LEVEL_PMEM,
	LEVEL_UNKNOWN,
};

enum hops { HOPS_NONE, HOPS_CORE, HOPS_NODE };
