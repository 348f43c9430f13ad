/* What the files of the AArch64 decoder share. Any ELF file that they take has AArch64 code. */
#pragma once

#include <pi/arch/decoder.h>
#include <pi/arch/flow/flow.h>

#include "transfer.h"

/* Loads and stores ignore the top byte of an address, so a program may keep a tag there. */
#define UNTAGGED_BITS 0x00ffffffffffffffLL

/* Members of arm64_decoder, which struct decoder describes */

size_t arm64_disassemble(const struct arch *arch, struct str bytes, uint64_t address,
			 struct buf *out, uint64_t *target);
bool arm64_describe(const struct arch *arch, struct str bytes, uint64_t address,
		    struct operation *operation);
void arm64_find_tables(const struct elf_file *file, struct address_range range,
		       struct jump_tables *tables);
access_finder arm64_access_before, arm64_access_at;
bool arm64_faulting_access(struct elf_file *file, uint64_t address,
			   const struct registers *registers, uint64_t touched,
			   struct decoded_access *access);

/* effects.c */

/* Describes @word. Returns false if we do not know it, and it then erases every register. */
bool arm64_translate(uint32_t word, uint64_t address, struct operation *operation);
/* The constant of a logical instruction. */
uint64_t arm64_bit_mask(uint32_t word);

/* capstone.c */

/* Appends the text of @word, which lies at @address. Returns false if Capstone has none. */
bool capstone_put(struct buf *out, uint32_t word, uint64_t address);

/* sweep.c, dispatch.c and switches.c */

extern const struct flow_rules arm64_flow_rules;

/* A switch that is known by its instructions. It jumps to @anchor + (entry << @shift). */
struct dispatch {
	size_t load, sum; /* the steps that load the entry, and that add it */
	struct transfer entry;
	uint64_t anchor; /* or 0 for the address of the table */
	uint8_t shift;
	bool is_signed;
};

/* Returns whether step @at is the sum of a switch. */
bool find_dispatch(const struct sweep *sweep, size_t at, struct dispatch *dispatch);
/* How many entries its table has, by the test of the index before it, or 0 if that is not found. */
uint64_t dispatch_limit(const struct sweep *sweep, const struct dispatch *dispatch);
bool arm64_accept_switches(struct sweep *sweep, const struct elf_file *file);
