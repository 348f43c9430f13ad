#include <pi/base/number.h>
#include <pi/source/session/session.h>

/* Losses from before a change are still reported for a while after it. */
#define SETTLE_NS (250 * NS_PER_MS)
#define CALM_NS (2 * NS_PER_SECOND)
enum { SLOWDOWN_MAX = 10 };

unsigned int pace_advise(struct pace *pace, uint64_t now, uint64_t lost)
{
	bool is_losing = lost != pace->lost;
	unsigned int slowdown = pace->slowdown;

	pace->lost = lost;
	if (is_losing && slowdown < SLOWDOWN_MAX && now - pace->changed_at >= SETTLE_NS)
		slowdown++;
	else if (!is_losing && slowdown && now - pace->calm_since >= CALM_NS)
		slowdown--;
	if (slowdown != pace->slowdown)
		pace->changed_at = now;
	if (is_losing || slowdown != pace->slowdown)
		pace->calm_since = now;
	return slowdown;
}
