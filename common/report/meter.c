#include <pi/diag.h>

#include "document-internal.h"

#define TIME_UNIT "nanoseconds"
#define COUNT_UNIT "samples"

void meter_begin_table(struct meter *meter, const struct input *input)
{
	meter->weighing = weighing_find(input);
	meter->event_at = find_column(input, COL_EVENT);
	if (meter->event_at < 0)
		meter->event_at = find_column(input, COL_SOURCE);
	meter->event.len = 0;
}

/* What the periods of an event, or of a source of pi-ibs, are counted in. */
static struct str unit_of(struct str event)
{
	static const char *const units[][2] = {
		{ "cpu-clock", TIME_UNIT }, { "task-clock", TIME_UNIT }, { "off-cpu", TIME_UNIT },
		{ "timer", TIME_UNIT },	    { "ibs", "cycles" },	 { "cpu-cycles", "cycles" },
		{ "pebs", "accesses" },	    { "write", "accesses" },	 { "access", "accesses" },
		{ "-", "events" },
	};
	struct str name;

	/* As in cpu_core/cycles/ and cpu-clock:u. Terms, as in cycles/period=9/, are no name. */
	name = str_cut(&event, ':');
	event = name;
	name = str_cut(&event, '/');
	if (event.len && str_starts(name, "cpu_"))
		name = str_cut(&event, '/');
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (str_is(name, units[i][0]))
			return str_from(units[i][1]);
	return name.len && !str_is(name, "cpu") ? name : STR("events");
}

bool event_is_clock(struct str event)
{
	return str_is(unit_of(event), TIME_UNIT);
}

static void judge_event(struct meter *meter, struct str event)
{
	struct str unit = meter->weighing.period < 0 ? STR(COUNT_UNIT) : unit_of(event);

	meter->event.len = 0;
	buf_add(&meter->event, event);
	if (!meter->unit.len) {
		buf_add(&meter->unit, unit);
		buf_text(&meter->unit);
	} else if (!meter->is_mixed && !str_equal(unit, buf_str(&meter->unit))) {
		diag_skip("rows of %s and of %.*s are added together; -w can choose one event",
			  meter->unit.data, STR_ARG(unit));
		meter->is_mixed = true;
	}
}

bool meter_weigh(struct meter *meter, const struct input *input, struct tally *tally)
{
	struct str event = meter->event_at < 0 ? STR("-") : input->fields[meter->event_at];

	if (!weigh_row(&meter->weighing, input, tally))
		return false;
	if (tally->count < 0 || tally->weight < 0) {
		input_complain(input,
			       tally->count < 0 ? meter->weighing.count : meter->weighing.period,
			       "a number of 0 or more");
		return false;
	}
	if (!str_equal(event, buf_str(&meter->event)))
		judge_event(meter, event);
	return true;
}

const char *meter_unit(const struct meter *meter)
{
	if (meter->is_mixed)
		return "mixed events";
	return meter->unit.len && !str_is(buf_str(&meter->unit), COUNT_UNIT) ? meter->unit.data
									     : NULL;
}

bool meter_is_time(const struct meter *meter)
{
	return str_is(str_from(meter_unit(meter)), TIME_UNIT);
}

void meter_free(struct meter *meter)
{
	buf_free(&meter->event);
	buf_free(&meter->unit);
}
