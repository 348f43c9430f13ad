/* Choosing an arch. */
#include <fnmatch.h>

#include <pi/arch/arm64/arm64.h>
#include <pi/arch/x86/x86.h>

static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

const struct arch *arch_native(void)
{
#ifdef __x86_64__
	return &arch_x86_64;
#elif defined(__AARCH64EL__)
	return &arch_arm64;
#else
#error "there is no struct arch for this processor"
#endif
}

const struct arch *arch_of_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i]->elf_machine == machine)
			return arches[i];
	return NULL;
}

const struct arch *arch_of_file(const struct elf_file *file)
{
	return arch_of_machine(file->machine);
}

const struct arch *arch_of_uname(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (!fnmatch(arches[i]->uname_pattern, name, 0))
			return arches[i];
	return NULL;
}

const char *arch_syscall_name(const struct arch *arch, uint64_t number)
{
	return number < arch->syscall_count ? arch->syscall_names[number] : NULL;
}
