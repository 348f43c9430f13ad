/* An ELF file's unwind rules, and the analysis of its code. The file is its own stack. */
#include <pi/cfi.h>

#include "../../common/sample/x86.h"
#include "fuzz.h"

enum { STACK_START = 0x7000, CODE_TRIED = 1024, STRIDE = 13 };

static void step_from(struct elf_file *file, uint64_t address, const struct stack_copy *stack)
{
	struct registers registers = { .is_32bit = !file->is_64bit };

	for (unsigned int number = 0; number < REGISTERS_MAX; number++)
		if (number != address % 32)
			register_set(&registers, number, STACK_START + 8 * number);
	cfi_is_signal_frame(file, address);
	cfi_step(file, address, stack, &registers);
}

static void fuzz(struct str input)
{
	const struct stack_copy stack = { .start = STACK_START, .bytes = input };
	struct elf_file *file = elf_file_open(file_of(input));
	struct instruction instruction;
	struct operand operands[2];
	struct flow flow = { 0 };
	uint64_t before;

	if (!file)
		return;
	for (size_t i = 0; i < MIN(file->segments.len, 4); i++) {
		const struct elf_segment *segment = &file->segments.at[i];

		for (uint64_t at = 0; segment->is_code && at < CODE_TRIED; at += STRIDE) {
			step_from(file, segment->address + at, &stack);
			if (flow_predecessor(&flow, file, segment->address + at, &before) &&
			    x86_decode(file, before, &instruction))
				x86_operands(&instruction, AFTER_IT, operands);
		}
	}
	flow_free(&flow);
	elf_file_give_back(file);
}
