/* The values of a thread's registers, whether perf, ptrace or unwinding gave them. */
#pragma once

#include <pi/arch/arch.h>

#define REGISTERS_MAX (REGISTER_FLAGS + 1)

struct registers {
	const struct arch *arch;
	uint64_t word_mask;	       /* the bits that one of that arch's registers has */
	uint64_t known;		       /* a bit for each register */
	uint64_t value[REGISTERS_MAX]; /* by DWARF number; undefined unless known */
};

/* Makes @registers those of @arch, with none of them known. */
static inline void registers_init(struct registers *registers, const struct arch *arch)
{
	registers->arch = arch;
	registers->word_mask = UINT64_MAX >> (64 - 8 * arch->word_size);
	registers->known = 0;
}

/* @number must be below REGISTERS_MAX. */
static inline bool register_is_known(const struct registers *registers, unsigned int number)
{
	return registers->known >> number & 1;
}

/* The value of register @number, or 0 if it is not known. */
static inline uint64_t register_get(const struct registers *registers, unsigned int number)
{
	return register_is_known(registers, number) ? registers->value[number] : 0;
}

static inline void register_set(struct registers *registers, unsigned int number, uint64_t value)
{
	registers->value[number] = value & registers->word_mask;
	registers->known |= 1ULL << number;
}

static inline void register_forget(struct registers *registers, unsigned int number)
{
	registers->known &= ~(1ULL << number);
}

/* The value for sample_regs_user that asks perf for every register of @arch that we use. */
uint64_t registers_perf_mask(const struct arch *arch);
/*
 * Reads a sample's registers. @mask is its event's sample_regs_user. @words is empty, or has 64
 * bits for each bit of @mask.
 */
void registers_from_perf(struct registers *registers, const struct arch *arch, uint64_t mask,
			 struct str words);
/* Reads the registers in @regset, which has every word of the ptrace_order of @arch. */
void registers_from_regset(struct registers *registers, const struct arch *arch, struct str regset);
/* The number of the system call that @regset shows in progress, or a number below 0. */
int64_t regset_syscall(const struct arch *arch, struct str regset);
/* Reads the registers of a thread that we trace and that is stopped. Returns false on failure. */
bool registers_from_tracee(struct registers *registers, pid_t tid);
