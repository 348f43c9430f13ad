/* Call frame information: from one frame's registers to its caller's. */
#pragma once

#include <pi/arch/step.h>

/* Whether @address, an ELF address of @file, is in the code that signal handlers return to. */
bool cfi_is_signal_frame(struct elf_file *file, const struct arch *arch, uint64_t address);
/* Finds the register and offset whose sum is the canonical frame address at ELF @address. */
bool cfi_frame_address(struct elf_file *file, const struct arch *arch, uint64_t address,
		       uint8_t *reg, int32_t *offset);
/*
 * Turns @registers, those of a frame at ELF address @address of @file, into its caller's. They are
 * left alone unless it returns STEP_TO_CALLER or STEP_TO_INTERRUPTED.
 */
enum step_result cfi_step(struct elf_file *file, uint64_t address, const struct stack_copy *stack,
			  struct registers *registers);
/*
 * Works out the frame pointer of a frame at ELF @address from its stack pointer, and sets it in
 * @registers. @has_called: the address is the last byte of a call. Returns false unless the
 * function's code gives the frame one size there.
 */
bool cfi_derive_frame_pointer(struct elf_file *file, uint64_t address, bool has_called,
			      struct registers *registers);

/* A rule that needs only the stack and frame pointers. Its slots are in words from the CFA. */
struct simple_rule {
	bool is_root, is_based_on_fp;
	int32_t cfa_offset;
	int32_t return_at, fp_at; /* fp_at is 0 if the frame pointer is not saved */
};

/* Finds the rule at ELF address @address of @file. Returns false if that is not a simple one. */
bool cfi_simple_rule(struct elf_file *file, const struct arch *arch, uint64_t address,
		     struct simple_rule *simple);
