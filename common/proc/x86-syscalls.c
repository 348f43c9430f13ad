/* The lists are made at build time from the kernel's headers. */
#include <pi/proc.h>

static const char *const names_64[] = {
#include "syscalls-64.inc"
};

static const char *const names_32[] = {
#include "syscalls-32.inc"
};

const char *syscall_name(uint64_t number, bool is_32bit)
{
	if (is_32bit)
		return number < ARRAY_SIZE(names_32) ? names_32[number] : NULL;
	return number < ARRAY_SIZE(names_64) ? names_64[number] : NULL;
}
