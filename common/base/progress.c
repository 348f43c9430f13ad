#include <inttypes.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/base/progress.h>

#define FIRST_AFTER_NS (500 * NS_PER_MS)
#define REDRAW_NS (200 * NS_PER_MS)

void progress_update(const char *what, uint64_t done, uint64_t total)
{
	static int64_t due;
	int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (!due)
		due = now + FIRST_AFTER_NS;
	if (now < due)
		return;
	due = now + REDRAW_NS;
	if (total)
		diag_status("%s: %.0f%%", what,
			    done < total ? 100.0 * (double)done / (double)total : 100);
	else
		diag_status("%s: %" PRIu64 " MiB", what, done >> 20);
}
