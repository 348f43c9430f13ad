#include <pi/escape.h>
#include <pi/tally.h>

struct weighing weighing_find(const struct input *input)
{
	int count = input->has_header ? columns_find_id(&input->columns, COL_COUNT) : -1;
	int period = input->has_header ? columns_find_id(&input->columns, COL_PERIOD) : -1;

	/* In pi-top's output the keys come before the count, and the sums after it. */
	return (struct weighing){ count, period, .period_is_total = count >= 0 && period > count };
}

/* Leaves @number alone where the field is unknown or there is no such column. */
static inline bool read_factor(const struct input *input, int at, decimal *number)
{
	if (at < 0 || field_is_unknown(input->fields[at]) ||
	    parse_decimal(input->fields[at], number) ||
	    parse_decimal(str_trim(input->fields[at]), number))
		return true;
	input_complain(input, at, "a number");
	return false;
}

/* Kept to the range of a single field, so that no sum of weights can overflow. */
static bool multiply(const struct input *input, int period, struct tally *tally)
{
	const long double most = (long double)UINT64_MAX * NS_PER_SECOND;
	long double weight = (long double)tally->weight * (long double)tally->count / NS_PER_SECOND;

	if (weight > most || weight < -most) {
		input_complain(input, period, "small enough to multiply by the count");
		return false;
	}
	if (tally->count % DECIMAL_ONE)
		tally->weight = (decimal)weight;
	else
		tally->weight *= tally->count / DECIMAL_ONE;
	return true;
}

bool weigh_row(const struct weighing *weighing, const struct input *input, struct tally *tally)
{
	*tally = (struct tally){ .count = DECIMAL_ONE };
	if (!read_factor(input, weighing->count, &tally->count) ||
	    !read_factor(input, weighing->period, &tally->weight))
		return false;
	if (weighing->period < 0)
		tally->weight = tally->count;
	else if (weighing->count >= 0 && !weighing->period_is_total)
		return multiply(input, weighing->period, tally);
	return true;
}
