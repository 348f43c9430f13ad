#include <errno.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include <pi/base/own-name.h>
#include <pi/base/str.h>

/* The kernel lays out the arguments, the environment and the program's path, in that order. */
void take_own_name(const char *name)
{
	uintptr_t start = (uintptr_t)program_invocation_name, end = getauxval(AT_EXECFN);

	prctl(PR_SET_NAME, name);
	if (end <= start)
		return;
	memset(program_invocation_name, 0, end - start);
	str_copy(program_invocation_name, end - start, str_from(name));
}
