/* The two x86 arches, and what only an x86 processor can be asked. */
#pragma once

#include <pi/arch/arch.h>

extern const struct arch arch_x86_64, arch_i386;

/* An AMD processor's family and model, which tell the errata that it has. */
struct amd_cpu {
	unsigned int family, model;
};

/* The family and model of the processor that we run on. Both are 0 if it is no x86. */
struct amd_cpu x86_own_cpu(void);
