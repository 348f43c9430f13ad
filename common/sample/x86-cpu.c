/* Which processor this is. */
#include <cpuid.h>

#include "arch.h"

struct amd_cpu arch_amd_cpu(void)
{
	static struct amd_cpu cpu;
	unsigned int signature = 0, unused;

	/* Only once: a hypervisor traps it. */
	if (!cpu.family && __get_cpuid(1, &signature, &unused, &unused, &unused)) {
		cpu.family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
		cpu.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
	}
	return cpu;
}
