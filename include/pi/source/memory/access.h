/* A sampled memory access, and how each kind of sample tells of one. */
#pragma once

#include <pi/ring/record.h>

/* An instruction that both reads and writes is a store, where the source can tell. */
enum access_op { ACCESS_NONE, ACCESS_LOAD, ACCESS_STORE, ACCESS_PREFETCH, ACCESS_FETCH };
enum access_lock { LOCK_UNKNOWN, LOCK_NOT_HELD, LOCK_HELD };

/* An access to memory. A member that is not known is 0 or NULL. */
struct access {
	enum access_op op;
	uint64_t ip, addr, phys;
	uint64_t base; /* where @addr is lost with an index: the address of the array */
	uint32_t width, latency;
	const char *level, *tlb, *snoop;
	enum access_lock lock;
};

const char *access_op_name(enum access_op op);
/* Fills in what a perf_mem_data_src word says. */
void access_from_data_source(struct access *access, uint64_t word);
/* Fills in what a sample's address, weight and data source say, as PEBS gives them. */
void access_from_sample(struct access *access, const struct record *record);
