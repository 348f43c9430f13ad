/* Processes by descent. */
#pragma once

#include <pi/base/hash.h>
#include <pi/proc/proc.h>

/* Empty when zeroed. */
struct family {
	struct pids pids; /* each before its children, and those in rising order */
	struct idmap depths;
};

/* Replaces the contents of @family with @chosen and, if asked, all that descend from them. */
void family_arrange(struct family *family, const struct pids *chosen, bool with_descendants);
/* Returns how many ancestors @pid has in @family, counting up to the first that is not in it. */
size_t family_depth(const struct family *family, pid_t pid);
void family_free(struct family *family);

int compare_pids(const void *a, const void *b);
