/* pi-stat: a row for each reading of a counter. */
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/source/count/counters.h>

#define DEFAULT_EVENTS \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static struct counter_options options;
static struct words event_lists;
static bool per_process, per_cpu, wants_list;

static const struct flag flags[] = {
	{ 'e', "event", "EVENT,...", flag_words, &event_lists, "what to count" },
	{ 'i', "interval", "SECONDS", flag_duration, &options.interval,
	  "a reading for each interval" },
	{ 0, "cumulative", NULL, flag_bool, &options.is_cumulative, "with -i, totals so far" },
	{ 0, "per-process", NULL, flag_bool, &per_process,
	  "readings for each process, as it exits" },
	{ 0, "per-cpu", NULL, flag_bool, &per_cpu, "readings for each CPU" },
	{ 0, "list", NULL, flag_bool, &wants_list,
	  "list the events, and whether each can be counted" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	if (wants_list) {
		columns_add(offered, "event kind available why", "");
		return;
	}
	columns_add(offered, "pid time event value running", "");
	columns_add(offered, per_process ? "comm" : per_cpu ? "cpu" : "", "");
}

static void put_why(struct buf *out, const struct counted_event *counted)
{
	if (counted->err) {
		const struct refusal why = event_refusal(&counted->event, counted->err);

		put_refusal(out, &why);
	}
}

static bool field(struct buf *out, int column, void *row)
{
	const struct counter_reading *reading = row;
	const struct counted_event *counted = reading->event;
	uint64_t value;
	double share;

	switch (column) {
	case COL_PID:
		if (reading->pid)
			put_int(out, reading->pid);
		break;
	case COL_CPU:
		put_int(out, reading->cpu);
		break;
	case COL_COMM:
		put_name(out, reading->comm);
		break;
	case COL_TIME:
		put_seconds(out, reading->time);
		break;
	case COL_EVENT:
		put_name(out, counted->name);
		break;
	case COL_VALUE:
		if (reading_value(reading, &value) && counted->event.is_clock)
			put_seconds(out, (int64_t)value);
		else if (reading_value(reading, &value))
			put_uint(out, value);
		break;
	case COL_RUNNING:
		if (reading_share(reading, &share))
			put_decimal(out, (int64_t)(share * NS_PER_SECOND), 3);
		break;
	case COL_KIND:
		buf_add_text(out, event_kind_name(counted->event.kind));
		break;
	case COL_AVAILABLE:
		put_uint(out, !counted->err);
		break;
	case COL_WHY:
		put_why(out, counted);
		break;
	}
	return true;
}

static void emit(const struct counter_reading *reading, void *writer)
{
	writer_row(writer, field, (void *)reading);
}

static void list_event(const char *name, void *writer)
{
	struct counted_event counted = { .name = (char *)name };

	/* A few events in sysfs have a term that the user must fill in. */
	if (event_parse(str_from(name), &counted.event))
		return;
	counted.err = event_fit(&counted.event);
	emit(&(struct counter_reading){ .event = &counted }, writer);
}

/* Commas separate events, except between the slashes of "PMU/term=1,term=2/". */
static struct str take_event_name(struct str *list)
{
	struct str name = { list->ptr, 0 };

	for (bool in_terms = false; name.len < list->len && (in_terms || name.ptr[name.len] != ',');
	     name.len++)
		in_terms ^= name.ptr[name.len] == '/';
	*list = str_skip(*list, name.len + (name.len < list->len));
	return name;
}

/* Returns how many of them can be counted. */
static size_t add_events(struct str list, bool were_asked_for)
{
	struct buf why = { 0 };
	size_t working = 0;

	while (list.len) {
		struct counted_event counted = { .name = str_dup(take_event_name(&list)) };
		const char *problem = event_parse(str_from(counted.name), &counted.event);

		vec_push(&options.events, counted);
		if (problem)
			cli_usage_error("-e '%s': %s", counted.name, problem);
		counted.err = event_fit_to_count(&counted.event);
		counted.parts = event_split(&counted.event);
		options.events.at[options.events.len - 1] = counted;
		working += !counted.err;
		why.len = 0;
		put_why(&why, &counted);
		if (counted.err && were_asked_for)
			diag_skip("cannot count %s: %s", counted.name, buf_text(&why));
	}
	buf_free(&why);
	return working;
}

static bool settle_options(struct writer *writer)
{
	size_t working = event_lists.len ? 0 : add_events(STR(DEFAULT_EVENTS), false);
	struct buf why = { 0 };

	if (per_process && (per_cpu || options.interval))
		cli_usage_error("--per-process goes with neither --per-cpu nor -i");
	if (options.is_cumulative && !options.interval)
		cli_usage_error("--cumulative takes -i");
	vec_foreach(list, &event_lists)
		working += add_events(str_from(*list), true);
	if (!options.events.len)
		cli_usage_error("-e: expected an event");
	if (!working && !event_lists.len) {
		put_why(&why, &options.events.at[0]);
		diag_error("cannot count: %s", buf_text(&why));
		buf_free(&why);
		return false;
	}
	options.split = per_process ? SPLIT_BY_PROCESS : per_cpu ? SPLIT_BY_CPU : SPLIT_BY_TARGET;
	options.emit = emit;
	options.context = writer;
	return true;
}

static void run(struct cli *cli)
{
	const struct scope *scope;

	if (wants_list) {
		event_each_name(list_event, cli->writer);
		return;
	}
	scope = settle_options(cli->writer) ? cli_scope() : NULL;
	if (scope && scope->is_machine && per_process)
		cli_usage_error("--per-process takes processes or a command, not -a");
	if (scope)
		cli_observe(counters_open(scope, &options));
}

const struct applet stat_applet = {
	.name = "stat",
	.summary = "count perf events",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples = "  pi-stat -- ./program                            totals\n"
		    "  pi-stat -p 4242 -i 1 -e page-faults             each second\n"
		    "  pi-stat --per-process -e task-clock -- make | pi-top comm --sum value\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.each_event = event_each_name,
	.columns = columns,
	.run = run,
};
