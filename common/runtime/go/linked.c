/*
 * Go's frames on a processor with a link register. A function with a frame saves that register at
 * its stack pointer, and the frame pointer a word below.
 */
#include <pi/runtime/go.h>

/* What a signal handler pushes under a call that it injects: the link register, and padding. */
enum { INJECTED_SIZE = 16 };

enum step_result go_step_linked(struct go_frame frame, const struct stack_copy *stack,
				struct registers *registers)
{
	const struct arch *arch = registers->arch;
	uint64_t sp = register_get(registers, arch->sp), record = sp - arch->word_size;
	uint64_t caller = register_get(registers, arch->return_column);

	if (frame.kind != GO_FRAME_CALLED && frame.kind != GO_FRAME_INJECTED)
		return STEP_NEEDS_STACK;
	if (!sp || (!frame.size && !caller))
		return STEP_NEEDS_REGISTER;
	if (frame.size && !stack_read_word(stack, arch, sp, &caller))
		return STEP_NEEDS_STACK;
	/* A frame pointer that is not at the record has yet to be saved, or has been restored. */
	if (frame.size &&
	    (!register_is_known(registers, arch->fp) || registers->value[arch->fp] == record))
		register_load(registers, arch->fp, stack, record);
	registers->known &= REGISTER_BIT(arch->fp) | REGISTER_BIT(arch->calls->goroutine);
	sp += (uint64_t)frame.size;
	register_set(registers, arch->ip, caller);
	register_set(registers, arch->sp, sp);
	if (frame.kind == GO_FRAME_CALLED)
		return STEP_TO_CALLER;
	register_load(registers, arch->return_column, stack, sp);
	register_set(registers, arch->sp, sp + INJECTED_SIZE);
	return STEP_TO_INTERRUPTED;
}
