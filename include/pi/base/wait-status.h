/* From what waitid() gives to what waitpid() does. */
#pragma once

#include <stdbool.h>
#include <sys/wait.h>

/* Sets @status as waitpid() would. Returns false if @info tells of a stop and not of an end. */
static inline bool wait_status_of(const siginfo_t *info, int *status)
{
	if (info->si_code == CLD_EXITED)
		*status = W_EXITCODE(info->si_status, 0);
	else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
		*status = info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
	else
		return false;
	return true;
}
