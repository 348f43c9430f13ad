/* Call frame information: from one frame's registers to its caller's. */
#pragma once

#include <pi/elf.h>

/* By their DWARF numbers. The instruction pointer has that of the return address. */
#define REGISTERS_MAX 17

struct registers {
	uint64_t value[REGISTERS_MAX];
	uint32_t known; /* a bit for each */
	bool is_32bit;
};

/* The numbers of the registers that unwinding follows. */
struct register_roles {
	uint8_t sp, fp, ip;
	uint8_t spare; /* the loader's trampolines find their frames by it */
	uint8_t word_size;
};

const struct register_roles *register_roles(bool is_32bit);
const char *register_name(unsigned int number, bool is_32bit);

static inline bool register_is_known(const struct registers *registers, unsigned int number)
{
	return number < REGISTERS_MAX && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned int number, uint64_t value)
{
	registers->value[number] = registers->is_32bit ? (uint32_t)value : value;
	registers->known |= 1u << number;
}

/* A copy of a thread's stack, from its stack pointer up. */
struct stack_copy {
	uint64_t start;
	struct str bytes;
	/* If set, reads what lies outside the copy: a handler may be on a stack of its own. */
	bool (*read_beyond)(uint64_t address, void *to, size_t size, void *context);
	void *context;
};

bool stack_read_word(const struct stack_copy *stack, bool is_32bit, uint64_t address,
		     uint64_t *word);

enum step_result {
	STEP_TO_CALLER,
	STEP_TO_INTERRUPTED, /* out of a signal frame, so the address is no return address */
	STEP_AT_ROOT,
	STEP_NO_RULE,
	STEP_NEEDS_REGISTER,
	STEP_NEEDS_STACK,
};

bool cfi_is_signal_frame(struct elf_file *file, uint64_t address);
/* Changes @registers only if it returns one of the first two. @address is an ELF address. */
enum step_result cfi_step(struct elf_file *file, uint64_t address, const struct stack_copy *stack,
			  struct registers *registers);
