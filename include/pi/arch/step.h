/* One step of a stack's walk: what it reads, and how it can end. */
#pragma once

#include <pi/arch/registers.h>

/* A copy of a thread's stack, from its stack pointer up. */
struct stack_copy {
	uint64_t start;
	struct str bytes;
	/* If set, reads what lies outside the copy: a handler may be on a stack of its own. */
	bool (*read_beyond)(uint64_t address, void *to, size_t size, void *context);
	void *context;
	/* The return addresses that the kernel found at the same instant, starting at @chain_fp. */
	struct str chain;
	uint64_t chain_fp;
	/* The frame pointer cannot be had from the thread, so it is worth working out from the
	 * code. */
	bool lacks_fp;
};

enum step_result {
	STEP_TO_CALLER,
	STEP_TO_INTERRUPTED, /* out of a signal frame, so the address is no return address */
	STEP_AT_ROOT,
	STEP_NO_RULE,
	STEP_SWITCHED_STACK, /* the frame pointer leads on, once the frame has made a call */
	STEP_NEEDS_REGISTER,
	STEP_NEEDS_STACK,
};

/* Reads the word of @arch that is at @address. Returns false if the copy does not have it. */
static inline bool stack_read_word(const struct stack_copy *stack, const struct arch *arch,
				   uint64_t address, uint64_t *word)
{
	uint64_t at = address - stack->start;

	*word = 0;
	if (at >= stack->bytes.len || stack->bytes.len - at < arch->word_size)
		return stack->read_beyond &&
		       stack->read_beyond(address, word, arch->word_size, stack->context);
	/* A copy of a constant size is a single instruction. */
	if (arch->word_size == sizeof(uint64_t))
		memcpy(word, stack->bytes.ptr + at, sizeof(uint64_t));
	else
		memcpy(word, stack->bytes.ptr + at, sizeof(uint32_t));
	return true;
}

/* Sets register @number to the word at @address, or makes it unknown if the copy lacks that. */
static inline void register_load(struct registers *registers, unsigned int number,
				 const struct stack_copy *stack, uint64_t address)
{
	uint64_t word;

	if (stack_read_word(stack, registers->arch, address, &word))
		register_set(registers, number, word);
	else
		register_forget(registers, number);
}
