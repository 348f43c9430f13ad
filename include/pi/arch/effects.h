/*
 * What an instruction does to the general registers and to memory, in terms that are the same for
 * every processor. It is as much as it takes to follow a pointer through a function.
 */
#pragma once

#include <pi/arch/arch.h>

/* base + index * scale + displacement. Either register may be REGISTER_NONE. */
struct sum {
	uint8_t base, index;
	bool is_address; /* the displacement is an ELF address, worked out from the instruction's */
	int32_t scale;
	int64_t displacement;
};

enum effect_kind {
	EFFECT_SUM,	/* reg = sum */
	EFFECT_EITHER,	/* reg = sum, or it keeps its value */
	EFFECT_PRODUCT, /* reg = base * index */
	EFFECT_AND,	/* reg = base & displacement */
	EFFECT_OR,	/* reg = base | displacement */
	EFFECT_NUMBER,	/* reg = some number that is no address */
	EFFECT_FLAG,	/* reg = 0 or 1 */
	EFFECT_LOAD,	/* reg = what is at sum */
	EFFECT_STORE,	/* what is at sum = reg, or anything at all for REGISTER_NONE */
};

/* The instruction pointer's number stands for a temporary, which lasts for one instruction. */
struct effect {
	uint8_t kind; /* an effect_kind */
	uint8_t reg;
	uint16_t width; /* the bytes that are loaded, stored or computed */
	struct sum sum;
};

enum control {
	CONTROL_NEXT,
	CONTROL_PADDING, /* goes on too, but may be there only to fill a gap */
	CONTROL_CALL,	 /* what it calls is in the temporary, after the effects */
	CONTROL_BRANCH,	 /* to the target, or on */
	CONTROL_JUMP,
	CONTROL_COMPUTED_JUMP,
	CONTROL_END, /* a return or a trap */
};

enum operand_form {
	OPERAND_NONE,
	OPERAND_PLAIN,
	OPERAND_SWEEP,	      /* it moves on from its address by its width, any number of times */
	OPERAND_THREAD_LOCAL, /* relative to the thread's own block */
	OPERAND_UNTOLD,	      /* there are several, or no sum gives the address */
};

/* The access that a sample of the instruction stands for. Its sum is of the registers before. */
struct memory_operand {
	uint8_t form; /* an operand_form */
	bool loads, stores;
	uint16_t width;
	struct sum sum;
};

#define EFFECTS_MAX 3

struct operation {
	uint64_t address;
	uint64_t target; /* of a branch or a jump */
	uint64_t erased; /* a bit for each register that it writes in some way that has no effect */
	struct memory_operand memory;
	uint8_t length;
	uint8_t control; /* an enum control */
	uint8_t effect_count;
	struct effect effects[EFFECTS_MAX]; /* in the order in which they happen */
};
