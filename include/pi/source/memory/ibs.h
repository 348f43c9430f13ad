/* AMD Instruction-Based Sampling: its raw registers. Pure decoding, for any machine. */
#pragma once

#include <pi/arch/x86/x86.h>
#include <pi/source/memory/access.h>

struct ibs_op {
	uint64_t period, count;
	bool counts_ops, l3_miss_only, is_microcode;
	uint32_t completion_to_retire, tag_to_retire; /* cycles */
	uint32_t outstanding_requests;
	uint64_t page_size;
	uint64_t data_source; /* what Linux 6.6 and later would have made of it */
	struct access access;
};

struct ibs_fetch {
	uint64_t period, count, addr, phys, page_size;
	uint32_t latency;
	bool is_complete, is_randomised, l3_miss_only;
	bool missed_op_cache, missed_l1, missed_l2, missed_l3, missed_l1_tlb, missed_l2_tlb;
};

/* Decodes the PERF_SAMPLE_RAW of ibs_op. Returns false if it is too short or not marked valid. */
bool ibs_decode_op(struct str raw, struct amd_cpu cpu, struct ibs_op *op);
/*
 * Decodes the PERF_SAMPLE_RAW of ibs_fetch. Returns false if it is too short or not marked valid.
 */
bool ibs_decode_fetch(struct str raw, struct amd_cpu cpu, struct ibs_fetch *fetch);
/*
 * Fills in @access from what the kernel decoded of an ibs_op sample, and from the raw registers for
 * the rest.
 */
void access_from_ibs(struct access *access, const struct record *record, struct amd_cpu cpu);
/* Fills in @access from an ibs_fetch sample, as an access to the fetched instruction. */
void access_from_ibs_fetch(struct access *access, const struct record *record, struct amd_cpu cpu);
/* The nearest period that every kernel accepts and applies as it is. */
uint64_t ibs_valid_period(uint64_t period);
