#include <pi/base/clock.h>

#include "times.h"

static decimal present(void)
{
	static int64_t now;

	if (!now)
		now = clock_ns(CLOCK_REALTIME);
	return now;
}

static struct tm local_date(decimal seconds)
{
	time_t whole = (time_t)(seconds / DECIMAL_ONE);
	struct tm date = { 0 };

	localtime_r(&whole, &date);
	return date;
}

/* The date may have been moved across a change of the clocks, so mktime() must find its offset. */
static decimal seconds_of(struct tm date)
{
	date.tm_isdst = -1;
	return mktime(&date) * DECIMAL_ONE;
}

decimal days_later(decimal seconds, int days)
{
	struct tm date = local_date(seconds);

	date.tm_mday += days;
	return seconds_of(date) + seconds % DECIMAL_ONE;
}

/* Parses one duration or several in a row, as in 1h30m. Each needs its unit. */
static bool parse_durations(struct str text, decimal *sum)
{
	*sum = 0;
	do {
		size_t digits = strspn(text.ptr, "0123456789.");
		size_t letters = strspn(text.ptr + digits, "dhmnsu");
		decimal part;

		if (!letters || !parse_quantity((struct str){ text.ptr, digits + letters },
						UNITS_SECONDS, &part))
			return false;
		*sum += part;
		text = str_skip(text, digits + letters);
	} while (text.len);
	return true;
}

/* Parses 03:00, 03:00:05 or 03:00:05.250 as a time on the day of @date. */
static bool parse_time_on(struct tm date, const char *text, decimal *seconds)
{
	const char *rest = strptime(text, "%R", &date);
	decimal past_minute = 0;

	if (!rest || (*rest && (*rest != ':' || !is_digit(rest[1]) ||
				!parse_decimal(str_from(rest + 1), &past_minute) ||
				past_minute >= 62 * DECIMAL_ONE)))
		return false;
	date.tm_sec = 0;
	*seconds = seconds_of(date) + past_minute;
	return true;
}

/* Takes a day from the start of @text into @date, which is today's. Returns the rest, or NULL. */
static const char *take_day(const char *text, struct tm *date)
{
	struct str rest = str_from(text);

	if (str_strip_prefix(&rest, "yesterday"))
		date->tm_mday--;
	else if (!str_strip_prefix(&rest, "today"))
		return strptime(text, "%F", date);
	return rest.ptr;
}

bool moment_parse(const char *text, struct moment *moment)
{
	struct tm date = local_date(present());
	const char *rest;
	decimal ago = 0;

	*moment = (struct moment){ 0 };
	if (!strcmp(text, "now") || (*text == '-' && parse_durations(str_from(text + 1), &ago))) {
		moment->seconds = present() - ago;
		return true;
	}
	if (parse_time_on(date, text, &moment->seconds)) {
		moment->is_time_of_day = true;
		if (moment->seconds > present())
			moment->seconds = days_later(moment->seconds, -1);
		return true;
	}
	rest = take_day(text, &date);
	return rest &&
	       parse_time_on(date, *rest ? rest + (*rest == 'T') : "00:00", &moment->seconds);
}
