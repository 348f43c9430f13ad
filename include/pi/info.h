/* Facts about a process, as keys and values. */
#pragma once

#include <pi/proc.h>

enum info_section {
	INFO_ENV,
	INFO_AUXV,
	INFO_SIGNALS,
	INFO_LIMITS,
	INFO_NS,
	INFO_CAPS,
	INFO_SECTIONS
};
/* In that order, and then NULL. */
extern const char *const info_section_names[];

struct info_sink {
	/* Neither text is escaped. @value is empty where it is unknown. */
	void (*take)(struct str key, struct str value, void *context);
	void *context;
	bool reveals; /* values that look like secrets */
};

/* Returns 0 or a negative errno. Of a thread, the signals section has only what is its own. */
int info_read(struct process *task, enum info_section section, const struct info_sink *sink);
