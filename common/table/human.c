#include <bsd/libutil.h>
#include <bsd/stdlib.h>
#include <time.h>

#include <pi/base/clock.h>
#include <pi/base/location.h>

#include "formats.h"

static void put_size(struct buf *out, int64_t bytes)
{
	char text[6];

	/* The size of the buffer decides the scale: at most three digits, after any sign. */
	humanize_number(text, sizeof(text) - (bytes >= 0), bytes, "", HN_AUTOSCALE,
			HN_B | HN_NOSPACE | HN_DECIMAL);
	buf_add_text(out, text);
}

static void put_duration(struct buf *out, int64_t nanoseconds)
{
	static const struct {
		int64_t seconds;
		char unit;
	} steps[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
	int64_t seconds = nanoseconds / NS_PER_SECOND;

	for (size_t i = 0; i + 1 < ARRAY_SIZE(steps); i++) {
		int64_t minor = seconds % steps[i].seconds / steps[i + 1].seconds;

		if (seconds < steps[i].seconds)
			continue;
		put_int(out, seconds / steps[i].seconds);
		buf_add_char(out, steps[i].unit);
		buf_fill(out, '0', minor < 10);
		put_int(out, minor);
		buf_add_char(out, steps[i + 1].unit);
		return;
	}
	if (seconds || !nanoseconds) {
		put_decimal(out, nanoseconds, seconds ? 2 : 0);
		buf_add(out, STR("s"));
	} else if (nanoseconds >= NS_PER_MS) {
		put_decimal(out, (decimal)nanoseconds * 1000, nanoseconds < 10 * NS_PER_MS);
		buf_add(out, STR("ms"));
	} else {
		put_int(out, nanoseconds / NS_PER_US);
		buf_add(out, STR("us"));
	}
}

static void put_nanoseconds(struct buf *out, int64_t nanoseconds)
{
	buf_fill(out, '-', nanoseconds < 0);
	nanoseconds = llabs(nanoseconds);
	if (nanoseconds && nanoseconds < NS_PER_US)
		buf_printf(out, "%dns", (int)nanoseconds);
	else
		put_duration(out, nanoseconds);
}

/* Today's times to the millisecond; others with their date. */
static void put_local_time(struct buf *out, int64_t nanoseconds)
{
	time_t then = nanoseconds / NS_PER_SECOND, now = time(NULL);
	int64_t milliseconds = nanoseconds % NS_PER_SECOND / NS_PER_MS;
	struct tm date, today;
	bool is_today;

	localtime_r(&then, &date);
	localtime_r(&now, &today);
	is_today = date.tm_year == today.tm_year && date.tm_yday == today.tm_yday;
	out->len += strftime(buf_reserve(out, 32), 32, is_today ? "%T." : "%F %T", &date);
	if (is_today) {
		buf_fill(out, '0', (milliseconds < 100) + (milliseconds < 10));
		put_int(out, milliseconds);
	}
}

/* Without directories and build ids. */
static void put_short_frames(struct buf *out, struct str stack)
{
	struct location frame = { 0 };

	while (stack.len) {
		struct str text;

		if (!stack_next_frame(&stack, &text, &frame)) {
			buf_add(out, text);
		} else if (location_is_source(&frame)) {
			buf_add(out, frame.function);
			buf_add_char(out, '@');
			buf_add(out, str_basename(frame.file));
			put_source_line(out, (uint32_t)frame.value);
		} else {
			buf_add(out, str_basename(frame.path));
			put_location_value(out, frame.value, frame.is_file_offset);
		}
		buf_fill(out, ';', stack.len != 0);
	}
}

void put_for_people(struct buf *out, enum column_type type, struct str field)
{
	struct value value = value_parse(type, field);
	bool is_number = value.kind == VALUE_NUMBER;
	bool is_nanoseconds = is_number && value.number >= 0 && value.number <= INT64_MAX;
	decimal whole = value.number / DECIMAL_ONE;
	bool fits = is_number && whole > INT64_MIN && whole <= INT64_MAX;

	if (type == TYPE_LOCATION || type == TYPE_STACK)
		put_short_frames(out, field);
	else if (type == TYPE_BYTES && fits)
		put_size(out, (int64_t)whole);
	else if (type == TYPE_NANOSECONDS && fits)
		put_nanoseconds(out, (int64_t)whole);
	else if (type == TYPE_SECONDS && is_nanoseconds)
		put_duration(out, (int64_t)value.number);
	else if (type == TYPE_TIME && is_nanoseconds &&
		 time_is_of_wall_clock((int64_t)value.number))
		put_local_time(out, (int64_t)value.number);
	else
		buf_add(out, field);
}
