/*
 * Linked into the sanitized program. LeakSanitizer stops a process's threads by ptrace, and finds
 * them in /proc. Where it cannot, it reports that as an error, so here it is told not to try.
 */
#include <stdio.h>
#include <unistd.h>

int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	int pid = 0, tracer = 0;
	char line[256];

	if (!status)
		return 1;
	while (fgets(line, sizeof(line), status)) {
		sscanf(line, "Pid: %d", &pid);
		sscanf(line, "TracerPid: %d", &tracer);
	}
	fclose(status);
	/* Our pid is another number in the /proc of another pid namespace. */
	return tracer || pid != getpid();
}
