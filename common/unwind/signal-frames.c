/* Signal frames that have no unwind rules, where the arch knows the kernel's layout instead. */
#include "internal.h"

bool is_in_signal_return(const struct elf_file *file, const struct arch *arch, uint64_t address)
{
	const struct signal_frame *layout = arch->signal_frame;
	uint32_t around[3] = { 0 };

	if (!layout || address % sizeof(*around))
		return false;
	/* Two reads, since the code may be the first of its segment. */
	elf_file_read(file, address - sizeof(*around), around, sizeof(*around));
	elf_file_read(file, address, around + 1, sizeof(layout->code));
	return !memcmp(around, layout->code, sizeof(layout->code)) ||
	       !memcmp(around + 1, layout->code, sizeof(layout->code));
}

enum step_result step_out_of_signal(const struct stack_copy *stack, struct registers *registers)
{
	const struct arch *arch = registers->arch;
	const struct signal_frame *layout = arch->signal_frame;
	uint64_t start = registers->value[arch->sp] + layout->registers_at, value;
	struct registers interrupted;

	if (!register_is_known(registers, arch->sp))
		return STEP_NEEDS_REGISTER;
	registers_init(&interrupted, arch);
	for (unsigned int number = 0; number < arch->register_count; number++) {
		if (!stack_read_word(stack, arch, start + (uint64_t)number * arch->word_size,
				     &value))
			return STEP_NEEDS_STACK;
		register_set(&interrupted, number, value);
	}
	*registers = interrupted;
	return STEP_TO_INTERRUPTED;
}

bool stack_shows_signal_frame(const struct stack_copy *stack, const struct registers *registers)
{
	const struct arch *arch = registers->arch;
	struct registers interrupted = *registers;
	uint64_t record = register_get(registers, arch->fp), fp, link;

	return arch->signal_frame &&
	       step_out_of_signal(stack, &interrupted) == STEP_TO_INTERRUPTED &&
	       record > registers->value[arch->sp] + arch->signal_frame->registers_at &&
	       stack_read_word(stack, arch, record, &fp) &&
	       stack_read_word(stack, arch, record + arch->word_size, &link) && link &&
	       fp == interrupted.value[arch->fp] && link == interrupted.value[arch->return_column];
}
