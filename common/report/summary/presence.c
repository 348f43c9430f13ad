#include "presence.h"

enum {
	/* Not every sample gives a row, so a thread may run for a few periods without one. */
	SILENT_PERIODS_MAX = 4,
	/* So few samples can all come before another thread's by chance. */
	FEW_SAMPLES = 3,
};

void presence_add(struct presence *presence, struct glimpse glimpse, int64_t longest_gap)
{
	int64_t gap = glimpse.time - presence->until;

	if (glimpse.period && glimpse.has_cpu)
		longest_gap = glimpse.period * SILENT_PERIODS_MAX + glimpse.period / 2;
	presence->is_vague = !glimpse.has_source;
	/*
	 * A new thread may inherit a timer that is about to fire, so it need not have run for long.
	 */
	if (!presence->samples++ || gap < 0 || (gap > longest_gap && !presence->is_vague))
		presence->since = glimpse.time;
	presence->until = glimpse.time;
}

bool ran_together(const struct presence *current, const struct presence *other)
{
	return other->until >= current->since ||
	       (current->is_vague && current->samples == 1 && other->samples <= FEW_SAMPLES);
}
