/* Axes, and quantities as people read them. */
#include <sys/param.h>
#include <time.h>

#include "picture.h"

enum { X_TICK_SPACING = 70, Y_TICK_SPACING = 30, TICK_ROOM = 64 };

struct scale {
	double size;
	const char *name;
};

static double magnitude(double value)
{
	return value < 0 ? -value : value;
}

/* The largest unit of which @value has at least @least. */
static struct scale unit_for(enum quantity quantity, double value, double least)
{
	static const struct scale units[][8] = {
		[OF_THINGS] = { { 1, "" },
				{ 1e3, "k" },
				{ 1e6, "M" },
				{ 1e9, "G" },
				{ 1e12, "T" },
				{ 1e15, "P" } },
		[OF_BYTES] = { { 1, "B" },
			       { 0x1p10, "KiB" },
			       { 0x1p20, "MiB" },
			       { 0x1p30, "GiB" },
			       { 0x1p40, "TiB" },
			       { 0x1p50, "PiB" } },
		[OF_SECONDS] = { { 1e-9, "ns" },
				 { 1e-6, "\u00b5s" },
				 { 1e-3, "ms" },
				 { 1, "s" },
				 { 60, "min" },
				 { 3600, "h" },
				 { 86400, "d" } },
	};
	const struct scale *unit = units[quantity];

	value = value != 0 ? magnitude(value) : least;
	while (unit[1].name && value >= unit[1].size * least)
		unit++;
	return *unit;
}

void put_quantity(struct buf *out, double value, enum quantity quantity)
{
	struct scale unit = unit_for(quantity, value, 1);

	value /= unit.size;
	buf_printf(out, magnitude(value) < 999 ? "%.3g" : "%.0f", value);
	buf_fill(out, ' ', quantity != OF_THINGS);
	buf_add_text(out, unit.name);
}

void put_weight(struct buf *out, const struct weigher *weigher, double weight)
{
	if (weigher_is_time(weigher)) {
		put_quantity(out, weight / NS_PER_SECOND, OF_SECONDS);
	} else if (weigher_is_bytes(weigher)) {
		put_quantity(out, weight, OF_BYTES);
	} else {
		put_quantity(out, weight, OF_THINGS);
		buf_printf(out, " %s", weigher_unit(weigher) ? weigher_unit(weigher) : "samples");
	}
}

void put_tally(struct buf *out, struct tally tally, const struct weigher *weigher)
{
	put_decimal_exact(out, tally.count);
	buf_add_text(out, tally.count == DECIMAL_ONE ? " sample" : " samples");
	if (!weigher_unit(weigher))
		return;
	buf_add_text(out, ", ");
	put_weight(out, weigher, real_of(tally.weight));
}

void put_utc(struct buf *out, int64_t nanoseconds)
{
	time_t seconds = nanoseconds / NS_PER_SECOND;
	struct tm date;

	out->len += strftime(buf_reserve(out, 32), 32, "%F %T UTC", gmtime_r(&seconds, &date));
}

static struct scale unit_of_axis(const struct axis *axis)
{
	return unit_for(axis->quantity, MAX(magnitude(axis->low), magnitude(axis->high)), 2);
}

/* The distance between ticks: 1, 2 or 5 times a power of ten, in the axis's unit. */
static double tick_step(const struct axis *axis)
{
	double spacing = axis->to > axis->from ? X_TICK_SPACING : Y_TICK_SPACING;
	double least = (axis->high - axis->low) * spacing / magnitude(axis->to - axis->from);
	double step = unit_of_axis(axis).size;

	while (step > least)
		step /= 10;
	while (step * 10 < least)
		step *= 10;
	return step * (step >= least ? 1 : step * 2 >= least ? 2 : step * 5 >= least ? 5 : 10);
}

/* The number of the last tick that is not beyond @value, give or take rounding. */
static int64_t tick_within(double value, double step)
{
	return (int64_t)(value / step + (value < 0 ? -1e-9 : 1e-9));
}

void axis_round(struct axis *axis)
{
	if (axis->high <= axis->low)
		axis->high = axis->low + 1;
	/* A wider range may take a longer step. */
	for (int round = 0; round < 2; round++) {
		double step = tick_step(axis);

		axis->low = step * (double)(int64_t)(axis->low / step - 0.999999);
		axis->high = step * (double)(int64_t)(axis->high / step + 0.999999);
	}
}

static struct str tick_text(struct picture *picture, const struct axis *axis, double value)
{
	struct scale unit = unit_of_axis(axis);
	struct buf *text = fresh_text(picture);

	buf_printf(text, "%g%s", value / unit.size,
		   value != 0 && axis->quantity == OF_THINGS ? unit.name : "");
	return buf_str(text);
}

const char *axis_unit(const struct axis *axis)
{
	return unit_of_axis(axis).name;
}

void draw_x_axis(struct picture *picture, const struct axis *axis, double top, const char *label)
{
	double step = tick_step(axis);

	buf_add_text(&picture->body, "<g class=\"axis\">");
	for (int64_t tick = 0; tick <= tick_within(axis->high, step); tick++) {
		double value = (double)tick * step, x = axis_place(axis, value);

		buf_printf(&picture->body, "<path d=\"M%.1f %.1fV%.1f\"/>", x, top, picture->y + 4);
		draw_text(picture, x, picture->y + LINE_HEIGHT,
			  x > picture->width - 2 * MARGIN ? AT_END : AT_MIDDLE, TICK_ROOM,
			  tick_text(picture, axis, value));
	}
	picture->y += 2 * LINE_HEIGHT;
	buf_add_text(fresh_text(picture), label);
	if (axis->quantity != OF_THINGS)
		buf_printf(&picture->text, " (%s)", axis_unit(axis));
	draw_text(picture, (axis->from + axis->to) / 2, picture->y, AT_MIDDLE,
		  axis->to - axis->from, buf_str(&picture->text));
	close_group(picture);
}

void draw_y_axis(struct picture *picture, const struct axis *axis, double left, double right,
		 struct str label)
{
	double step = tick_step(axis);

	buf_add_text(&picture->body, "<g class=\"axis\">");
	for (int64_t tick = tick_within(axis->low, step); tick <= tick_within(axis->high, step);
	     tick++) {
		double value = (double)tick * step, y = axis_place(axis, value);

		buf_printf(&picture->body, "<path d=\"M%.1f %.1fH%.1f\"/>", left - 4, y, right);
		draw_text(picture, left - 7, y + 4, AT_END, TICK_ROOM,
			  tick_text(picture, axis, value));
	}
	draw_text(picture, MARGIN, axis->to - 12, AT_START, right - MARGIN, label);
	close_group(picture);
}
