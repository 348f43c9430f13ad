#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/number.h>

int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t timespec_ns(struct timespec time)
{
	return MIN(MAX(time.tv_sec, 0), INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND +
	       time.tv_nsec;
}

struct timespec timespec_of(int64_t nanoseconds)
{
	return (struct timespec){ nanoseconds / NS_PER_SECOND, nanoseconds % NS_PER_SECOND };
}

int64_t clock_to_wall(clockid_t clock)
{
	int64_t offset = 0, narrowest = INT64_MAX;

	/* We may be preempted between two readings: keep the tightest of a few tries. */
	for (int attempt = 0; attempt < 4; attempt++) {
		int64_t before = clock_ns(clock);
		int64_t wall = clock_ns(CLOCK_REALTIME);
		int64_t width = clock_ns(clock) - before;

		if (width < narrowest) {
			narrowest = width;
			offset = wall - before - width / 2;
		}
	}
	return offset;
}
