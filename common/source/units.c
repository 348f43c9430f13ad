#include <pi/source/units.h>

struct str event_unit(struct str event)
{
	static const char *const units[][2] = {
		{ "cpu-clock", TIME_UNIT },   { "task-clock", TIME_UNIT },
		{ BLOCKED_EVENT, TIME_UNIT }, { RUNQUEUE_EVENT, TIME_UNIT },
		{ "timer", TIME_UNIT },	      { "ibs", "cycles" },
		{ "cpu-cycles", "cycles" },   { "pebs", "accesses" },
		{ "write", "accesses" },      { "access", "accesses" },
		{ "live", BYTES_UNIT },	      { "peak", BYTES_UNIT },
		{ "alloc", BYTES_UNIT },      { "-", "events" },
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
	return str_is(event_unit(event), TIME_UNIT);
}

bool event_is_memory(struct str event)
{
	return str_is(event_unit(event), BYTES_UNIT);
}

bool event_is_wait(struct str event)
{
	return str_is(event, BLOCKED_EVENT) || str_is(event, RUNQUEUE_EVENT);
}

bool event_is_snapshot(struct str event)
{
	return str_is(event, "live");
}

/* PEBS counts every store, but only the slow ones among a random selection of loads. */
bool source_splits_ops(struct str source)
{
	return str_is(source, "pebs");
}
