/* What the x86 files share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch.h"

struct instruction {
	uint64_t address;
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* x86-flow.c */

bool x86_decode(const struct elf_file *file, uint64_t address, struct instruction *instruction);

/* The functions of one file that have been swept. Empty when zeroed. */
struct flow {
	struct idmap functions;
};

/* Finds the instruction before @address. Returns false if @address can be reached another way. */
bool flow_predecessor(struct flow *flow, struct elf_file *file, uint64_t address,
		      uint64_t *previous);
void flow_free(struct flow *flow);

/* x86-operand.c */

/* A memory operand, reduced to what it takes to find its address from sampled registers. */
struct operand {
	uint8_t op; /* an access_op */
	bool is_locked, is_computable, is_relative, is_32bit;
	int8_t base, index; /* PERF_REG_X86_ numbers, or -1 */
	uint8_t scale;
	uint8_t step; /* how far a string instruction has moved its register */
	uint16_t width;
	int64_t displacement; /* where relative, from the instruction's own address */
};

/* Whether the registers are those from before the instruction ran, or after. */
enum moment { BEFORE_IT, AFTER_IT };

/* The instruction's accesses, at most two, the explicit one first. Returns how many. */
size_t x86_operands(const struct instruction *instruction, enum moment moment,
		    struct operand *operands);
bool x86_is_repeated(const struct instruction *instruction);
/* The access of @operand in the instruction that the process has at @ip. */
struct access x86_evaluate(const struct operand *operand, uint64_t ip, const struct record *record);
