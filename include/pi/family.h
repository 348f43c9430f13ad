/* Processes by descent. */
#pragma once

#include <pi/hash.h>
#include <pi/proc.h>

/* Empty when zeroed. */
struct family {
	struct pids pids; /* each before its children, and those in rising order */
	struct idmap depths;
};

/* Replaces its contents with @chosen and, if asked, all that descend from them. */
void family_arrange(struct family *family, const struct pids *chosen, bool with_descendants);
/* Of one of its pids. 0 for a process whose parent is not among them. */
size_t family_depth(const struct family *family, pid_t pid);
void family_free(struct family *family);

int compare_pids(const void *a, const void *b);
