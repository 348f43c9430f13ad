#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/report/tally.h>
#include <pi/source/units.h>

#define COUNT_UNIT "samples"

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

static inline bool weigh(const struct weighing *weighing, const struct input *input,
			 struct tally *tally)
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

bool weigh_row(const struct weighing *weighing, const struct input *input, struct tally *tally)
{
	return weigh(weighing, input, tally);
}

void weigher_begin_table(struct weigher *weigher, const struct input *input)
{
	weigher->weighing = weighing_find(input);
	weigher->event_at = columns_find_id(&input->columns, COL_EVENT);
	if (weigher->event_at < 0)
		weigher->event_at = columns_find_id(&input->columns, COL_SOURCE);
	weigher->op_at = columns_find_id(&input->columns, COL_OP);
	weigher->pid_at = columns_find_id(&input->columns, COL_PID);
	weigher->time_at = columns_find_id(&input->columns, COL_TIME);
	weigher->has_each_block = columns_find_id(&input->columns, COL_SIZE) >= 0 ||
				  columns_find_id(&input->columns, COL_ADDR) >= 0 ||
				  columns_find_id(&input->columns, COL_LIFETIME) >= 0;
	weigher->event.len = 0;
}

static void judge_event(struct weigher *weigher, struct str event)
{
	struct str unit = weigher->weighing.period < 0 ? STR(COUNT_UNIT) : event_unit(event);

	weigher->event.len = 0;
	buf_add(&weigher->event, event);
	if (!weigher->unit.len) {
		buf_add(&weigher->unit, unit);
		buf_text(&weigher->unit);
	} else if (!weigher->is_mixed && !str_equal(unit, buf_str(&weigher->unit))) {
		diag_skip("rows of %s and of %.*s are added together; -w can choose one event",
			  weigher->unit.data, STR_ARG(unit));
		weigher->is_mixed = true;
	}
}

static void judge_op(struct weigher *weigher, struct str source, struct str op)
{
	weigher->has_loads |= str_is(op, "load");
	weigher->has_stores |= str_is(op, "store");
	if (weigher->has_loads && weigher->has_stores && !weigher->is_mixed) {
		diag_skip(
			"the periods of %.*s loads and stores cannot be compared, and are added together; "
			"-w op=load or -w op=store chooses one kind",
			STR_ARG(source));
		weigher->is_mixed = true;
	}
}

static struct str event_of(const struct weigher *weigher, const struct input *input)
{
	return weigher->event_at < 0 ? STR("-") : input->fields[weigher->event_at];
}

void weigher_check_snapshot(struct weigher *weigher, const struct input *input)
{
	void *time, *earlier;

	if (weigher->keeps_times_apart || weigher->has_added_snapshots || weigher->time_at < 0 ||
	    weigher->pid_at < 0 || !event_is_snapshot(event_of(weigher, input)))
		return;
	time = (void *)(uintptr_t)(hash_bytes(input->fields[weigher->time_at]) | 1);
	earlier = idmap_put(&weigher->snapshot_times, hash_bytes(input->fields[weigher->pid_at]),
			    time);
	weigher->has_added_snapshots = earlier && earlier != time;
	if (weigher->has_added_snapshots)
		diag_skip(
			"what was held at several times is added together; -w time=... chooses one, and 'pi-top time' lists them");
}

/* A row with a count stands for that many samples of equal weight. */
void weigher_square(struct weigher *weigher, const struct input *input, struct tally *tally)
{
	double weight = real_of(tally->weight);
	double each = tally->count > DECIMAL_ONE ? weight / real_of(tally->count) : weight;
	bool is_wait = event_is_wait(event_of(weigher, input));

	/* The samples of a stack share a row, which does not say how many they are. */
	if (each > DEFAULT_BYTES_PERIOD && !weigher->has_each_block &&
	    event_is_memory(event_of(weigher, input)))
		each = DEFAULT_BYTES_PERIOD;
	if (each > 0 && (weigher->least_weight <= 0 || each < weigher->least_weight))
		weigher->least_weight = each;
	tally->squares = is_wait ? 0 : weight * each;
	tally->wait_squares = is_wait ? weight * each : 0;
}

void weigher_begin_run(struct weigher *weigher)
{
	idmap_clear(&weigher->snapshot_times, NULL);
}

bool weigher_weigh(struct weigher *weigher, const struct input *input, struct tally *tally)
{
	struct str event = event_of(weigher, input);

	if (!weigh(&weigher->weighing, input, tally))
		return false;
	if (tally->count < 0 || tally->weight < 0) {
		input_complain(input,
			       tally->count < 0 ? weigher->weighing.count
						: weigher->weighing.period,
			       "a number of 0 or more");
		return false;
	}
	if (tally->weight && !weigher->ignores_units && !str_equal(event, buf_str(&weigher->event)))
		judge_event(weigher, event);
	if (weigher->op_at >= 0 && weigher->weighing.period >= 0 && !weigher->ignores_units &&
	    source_splits_ops(event))
		judge_op(weigher, event, input->fields[weigher->op_at]);
	weigher_check_snapshot(weigher, input);
	if (weigher->wants_squares)
		weigher_square(weigher, input, tally);
	return true;
}

const char *weigher_unit(const struct weigher *weigher)
{
	if (weigher->is_mixed)
		return "mixed events";
	return weigher->unit.len && !str_is(buf_str(&weigher->unit), COUNT_UNIT)
		       ? weigher->unit.data
		       : NULL;
}

bool weigher_is_time(const struct weigher *weigher)
{
	return str_is(str_from(weigher_unit(weigher)), TIME_UNIT);
}

bool weigher_is_bytes(const struct weigher *weigher)
{
	return str_is(str_from(weigher_unit(weigher)), BYTES_UNIT);
}

void weigher_free(struct weigher *weigher)
{
	buf_free(&weigher->event);
	buf_free(&weigher->unit);
	idmap_clear(&weigher->snapshot_times, NULL);
}

bool input_may_have_total(const struct input *input)
{
	return columns_find_id(&input->columns, COL_PERCENT) >= 0 ||
	       columns_find_id(&input->columns, COL_DELTA) >= 0;
}

bool input_is_total(const struct input *input)
{
	for (size_t at = 0; at < input->columns.len; at++)
		if (str_equal(input->fields[at], STR(TOTAL_MARK)))
			return true;
	return false;
}
