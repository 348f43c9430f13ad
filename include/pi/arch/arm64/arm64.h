/* AArch64, little-endian and with 64-bit pointers. */
#pragma once

#include <pi/arch/arch.h>

extern const struct arch arch_arm64;

/* DWARF numbers. Those of x0 to x30 are 0 to 30. */
enum { ARM64_FP = 29, ARM64_LR, ARM64_SP, ARM64_PC };

/* The addresses of a loop, of the load that it waits for, and of the instruction after that. */
struct slow_loads {
	struct address_range loop;
	uint64_t load, next;
};

enum { SLOW_LOADS_SIZE = 256 << 10 };

/*
 * Misses every cache for about a tenth of a millisecond, in @memory of SLOW_LOADS_SIZE bytes.
 * Returns where it did so. On another processor it does nothing, and returns zeros.
 */
struct slow_loads arm64_run_slow_loads(char *memory);
