/* The times that people give to -w. */
#pragma once

#include <pi/base/number.h>

/* A moment, in Unix seconds. */
struct moment {
	decimal seconds;
	bool is_time_of_day; /* no day was given, so it is the last time that the clock read so */
};

/*
 * Parses a local date with or without a time, a time of day, or a time ago such as -1h. All calls
 * count from the same present, which is that of the first.
 */
bool moment_parse(const char *text, struct moment *moment);
/* Returns the same local time of day as @seconds has, @days later. */
decimal days_later(decimal seconds, int days);
