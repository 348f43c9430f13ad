/* An ELF file's unwind rules, and the analysis of its code. The file is its own stack. */
#include <pi/arch/decoder.h>
#include <pi/unwind/rules.h>

#include "fuzz.h"

enum { STACK_START = 0x7000, CODE_TRIED = 1024, STRIDE = 13 };

static void try_address(struct elf_file *file, uint64_t address, const struct stack_copy *stack)
{
	const struct arch *arch = arch_of_file(file);
	struct decoded_access access;
	struct registers registers;

	registers_init(&registers, arch);
	for (unsigned int number = 0; number < REGISTERS_MAX; number++)
		if (number != address % 64 || number == arch->ip || number == arch->sp)
			register_set(&registers, number, STACK_START + 8 * number);
	arch->decoder->access_before(file, address, &registers, &access);
	arch->decoder->faulting_access(file, address, &registers, STACK_START, &access);
	cfi_is_signal_frame(file, arch, address);
	cfi_derive_frame_pointer(file, address, address % 2, &registers);
	cfi_step(file, address, stack, &registers);
}

static void fuzz(struct str input)
{
	const struct stack_copy stack = { .start = STACK_START, .bytes = input };
	struct elf_file *file = elf_file_open(file_of(input));

	if (!file)
		return;
	for (size_t i = 0; arch_of_file(file) && i < MIN(file->segments.len, 4); i++) {
		const struct elf_segment *segment = &file->segments.at[i];

		for (uint64_t at = 0; segment->is_code && at < CODE_TRIED; at += STRIDE)
			try_address(file, segment->address + at, &stack);
	}
	elf_file_give_back(file);
}
