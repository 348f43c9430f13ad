/* Facts about a process, as keys and values. */
#pragma once

#include <pi/proc/proc.h>

enum info_section {
	INFO_ENV,
	INFO_AUXV,
	INFO_SIGNALS,
	INFO_LIMITS,
	INFO_NS,
	INFO_CAPS,
	INFO_SECTIONS
};
/* The names of the sections in the order of the enum, and then NULL. */
extern const char *const info_section_names[];

struct info_sink {
	/* Neither text is escaped. @value is empty where it is unknown. */
	void (*take)(struct str key, struct str value, void *context);
	void *context;
	bool reveals; /* values that look like secrets */
};

/*
 * Passes the facts of one section to @sink. Returns 0 or a negative errno. For a thread, the
 * signals section has only what is the thread's own.
 */
int info_read(struct process *task, enum info_section section, const struct info_sink *sink);
