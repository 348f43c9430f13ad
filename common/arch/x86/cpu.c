/* Which processor this is. */
#include <pi/arch/x86/x86.h>

#ifdef __x86_64__
#include <cpuid.h>

struct amd_cpu x86_own_cpu(void)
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
#else
struct amd_cpu x86_own_cpu(void)
{
	return (struct amd_cpu){ 0 };
}
#endif
