/* A sampled memory access, and how each kind of sample tells of one. */
#pragma once

#include <pi/record.h>

#define CACHE_LINE_BYTES 64ULL

/* An instruction that both reads and writes is a store, where the source can tell. */
enum access_op { ACCESS_NONE, ACCESS_LOAD, ACCESS_STORE, ACCESS_PREFETCH, ACCESS_FETCH };
enum access_lock { LOCK_UNKNOWN, LOCK_NOT_HELD, LOCK_HELD };

/* 0 and NULL stand for the unknown. */
struct access {
	enum access_op op;
	uint64_t ip, addr, phys;
	uint32_t width, latency;
	const char *level, *tlb, *snoop;
	enum access_lock lock;
};

const char *access_op_name(enum access_op op);
/* Fills in what a perf_mem_data_src word says. */
void access_from_data_source(struct access *access, uint64_t word);
/* From a sample with PERF_SAMPLE_ADDR, a weight and PERF_SAMPLE_DATA_SRC, as PEBS gives. */
void access_from_sample(struct access *access, const struct record *record);
