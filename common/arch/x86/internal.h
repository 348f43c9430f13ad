/* What the x86 files share that needs Zydis. A file that is passed to them must be of x86 code. */
#pragma once

#include <Zydis/Zydis.h>

#include <pi/arch/decoder.h>
#include <pi/arch/flow/flow.h>

#include "abi.h"

/* decoder.c */

struct instruction {
	const struct arch *arch;
	uint64_t address;
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

void x86_init_decoder(ZydisDecoder *decoder, const struct arch *arch);
/* Decodes the first instruction in @bytes, which lie at @address. */
bool x86_decode_bytes(const struct arch *arch, struct str bytes, uint64_t address,
		      struct instruction *instruction);
/* Decodes the instruction at @address of @file. */
bool x86_decode(const struct elf_file *file, uint64_t address, struct instruction *instruction);
/* The DWARF number of the general register that @reg is or is part of, or REGISTER_NONE. */
uint8_t x86_register_number(const struct arch *arch, ZydisRegister reg);

/* disassemble.c and access.c: members of x86_decoder, which struct decoder describes */

size_t x86_disassemble(const struct arch *arch, struct str bytes, uint64_t address, struct buf *out,
		       uint64_t *target);
size_t x86_find_start(const struct arch *arch, struct str code, size_t wanted);
enum finding x86_access_before(struct elf_file *file, uint64_t address,
			       const struct registers *registers, struct decoded_access *access);
bool x86_faulting_access(struct elf_file *file, uint64_t address, const struct registers *registers,
			 uint64_t touched, struct decoded_access *access);

/* effects.c */

bool x86_describe(const struct arch *arch, struct str bytes, uint64_t address,
		  struct operation *operation);

/* sweep.c and switches.c */

extern const struct flow_rules x86_flow_rules;

bool x86_accept_switches(struct sweep *sweep, const struct elf_file *file);

/* operand.c */

/* A memory operand, reduced to what it takes to find its address from sampled registers. */
struct operand {
	bool is_store, is_locked, is_computable, is_relative;
	bool has_lost_index; /* a scaled index was overwritten; the rest of the sum is computable */
	bool is_partial;     /* it touches only some of its width, as under a mask */
	bool has_short_address; /* the sum is cut to 32 bits */
	uint8_t base, index;	/* DWARF numbers, or REGISTER_NONE */
	uint8_t scale;
	uint8_t step; /* how far a string instruction has moved its register */
	uint16_t width;
	int64_t displacement; /* where relative, from the instruction's own address */
};

/* Whether the registers are those from before the instruction ran, or after. */
enum moment { BEFORE_IT, AFTER_IT };

/* Lists the instruction's accesses, at most two, the explicit one first. Returns how many. */
size_t x86_operands(const struct instruction *instruction, enum moment moment,
		    struct operand *operands);
/* Whether @operand is one that the instruction really reads or writes in memory. */
bool x86_touches_memory(const struct instruction *instruction, const ZydisDecodedOperand *operand);
/* Whether the address of @operand is its base, index and displacement, and nothing else. */
bool x86_is_plain_sum(const struct instruction *instruction, const ZydisDecodedOperand *operand);
/* Whether it is a string instruction with a rep prefix. */
bool x86_is_repeated(const struct instruction *instruction);
/* The access of @operand in the instruction that the process has at @ip. */
struct decoded_access x86_evaluate(const struct operand *operand, uint64_t ip,
				   const struct registers *registers);
