/* Turning the times of records into those of the wall clock. */
#include <fcntl.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/ring/record-clock.h>

static int64_t time_namespace_offset(void)
{
	int64_t seconds = 0, nanoseconds = 0;
	struct buf text = { 0 };
	struct str rest;

	file_read(AT_FDCWD, "/proc/self/timens_offsets", &text);
	rest = buf_str(&text);
	if (str_is(str_word(&rest), "monotonic") && parse_int(str_word(&rest), &seconds))
		parse_int(str_word(&rest), &nanoseconds);
	buf_free(&text);
	return seconds * NS_PER_SECOND + nanoseconds;
}

struct record_clock record_clock_new(void)
{
	return (struct record_clock){ time_namespace_offset(), clock_to_wall(CLOCK_MONOTONIC) };
}

uint64_t record_clock_now(const struct record_clock *clock)
{
	return clock_ns(CLOCK_MONOTONIC) - clock->namespace_offset;
}

int64_t record_clock_to_wall(const struct record_clock *clock, uint64_t time)
{
	return (int64_t)time + clock->namespace_offset + clock->to_wall;
}

void record_clock_follow_wall(struct record_clock *clock)
{
	int64_t to_wall = clock_to_wall(CLOCK_MONOTONIC);

	if (llabs(to_wall - clock->to_wall) > NS_PER_MS)
		clock->to_wall = to_wall;
}
