/* What an AArch64 instruction moves to or from memory. */
#pragma once

#include "word.h"

enum addressing {
	AT_SUM,	    /* base + index + offset */
	AT_LITERAL, /* the instruction's own address + offset */
	AT_BLOCK,   /* the block that holds base, whose size only the processor knows */
	AT_UNTOLD,  /* it depends on more than the general registers, as a vector's mask does */
};

/* How much of an index register counts. The values are those of the instruction's field. */
enum extension { UXTB, UXTH, UXTW, UXTX, SXTB, SXTH, SXTW, SXTX };

/* Registers are DWARF numbers. The zero register and vector registers are REGISTER_NONE. */
struct transfer {
	bool loads, stores; /* a prefetch does neither */
	bool is_locked;	    /* an exclusive or an atomic one */
	bool is_signed;	    /* what it loads is extended by its sign */
	uint8_t addressing; /* an enum addressing */
	uint8_t base, index;
	uint8_t extension, shift; /* of the index */
	uint8_t width;		  /* of all that it moves, or 0 if unknown */
	int32_t offset;

	/* Afterwards the base is greater by @step, or else by register @stepper. */
	int32_t step;
	uint8_t stepper;

	/* The registers that it simply loads or stores. Each has an equal part of the width. */
	uint8_t count, data[2];
	uint64_t written; /* a bit for each register that it changes, but for stepping the base */
};

static inline bool transfer_steps(const struct transfer *transfer)
{
	return transfer->step || transfer->stepper != REGISTER_NONE;
}

/* Returns false if @word is no load, store or prefetch that we know. */
bool arm64_transfer(uint32_t word, struct transfer *transfer);
