/* Finding the file behind a mapping, though it be deleted, replaced or in a container. */
#pragma once

#include <pi/proc/proc.h>

/* Where a mapped file may be found. @pid is 0 where the process is not to be asked. */
struct mapped_file {
	pid_t pid;
	uint64_t start, end;
	const char *path;
};

/*
 * Opens, one after another, the regular files that may be the mapped one, until @accept takes the
 * descriptor by returning true. Returns whether it did.
 */
bool mapped_file_find(const struct mapped_file *file, bool (*accept)(int fd, void *context),
		      void *context);
