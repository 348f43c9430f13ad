#include <string.h>

#include <pi/base/errno-name.h>
#include <pi/base/old-libc.h>

const char *errno_name(int error)
{
	/* A tracer sees these codes of the kernel's own when a signal has interrupted a call. */
	enum { FIRST_RESTART = 512 };
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND" };

	if (error >= FIRST_RESTART && error <= ERRNO_NAMED_MAX)
		return restarts[error - FIRST_RESTART];
	return strerrorname_np(error);
}
