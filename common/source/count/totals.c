/* Totals for each target, with all that descends from it, or for each CPU. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/proc/family.h>
#include <pi/space/tracker.h>

#include "internal.h"

/* What one row is the sum of. */
struct event_sum {
	struct counter_reading reading;
	struct counter_list counters;
	struct count latest, reported;
};

/*
 * An interval's reading is held for a moment. If the observation ends meanwhile, the last reading
 * takes its place, and no sliver of an interval follows it.
 */
enum holding { HOLDS_NONE, HOLDS_READING, HOLDS_UNTIL_NEXT_STEP };
#define HOLD_NS (40 * NS_PER_MS)

struct counters {
	struct feed feed;
	const struct scope *scope;
	const struct counter_options *options;
	struct cpus cpus;
	VEC(struct event_sum) sums;
	size_t first_of_target; /* while opening */
	/* These tell when the last descendant has ended, and of any that we cannot follow. */
	struct capture *capture;
	struct tracker *tracker;
	struct exits *exits;
	int64_t due;
	enum holding holding;
	int64_t held_until;
};

/* A task's event is "enabled" also while the task runs on a CPU that the event leaves out. */
static bool can_tell_share(const struct counter_reading *reading)
{
	return !reading->pid || (reading->cpu < 0 && !reading->event->parts.leaves_cores_out);
}

/* Software events never wait for a counter. */
static bool may_have_waited(const struct counter_reading *reading)
{
	return reading->event->event.kind != EVENT_SOFTWARE &&
	       reading->count.running < reading->count.enabled;
}

bool reading_value(const struct counter_reading *reading, uint64_t *value)
{
	const struct count *count = &reading->count;

	*value = count->value;
	if (reading->event->err || reading->is_lost)
		return false;
	if (!may_have_waited(reading) || !can_tell_share(reading))
		return true;
	if (count->running)
		*value = (uint64_t)((long double)count->value * count->enabled / count->running);
	return count->running;
}

bool reading_share(const struct counter_reading *reading, double *share)
{
	*share = may_have_waited(reading)
			 ? (double)reading->count.running / (double)reading->count.enabled
			 : 1;
	return !reading->event->err && !reading->is_lost &&
	       (!may_have_waited(reading) || can_tell_share(reading));
}

static bool runs_on(const struct event_part *part, int cpu)
{
	struct cpus cpus = { 0 };
	bool does_run;

	if (!part->pmu || cpu < 0)
		return true;
	pmu_cpus(part->pmu, &cpus);
	does_run = cpus_has(&cpus, cpu);
	vec_free(&cpus);
	return does_run;
}

int counters_add(struct counter_list *list, const struct counted_event *event,
		 const struct scope *scope, pid_t tid, int cpu, enum counter_reach reach)
{
	size_t first = list->len;

	vec_foreach(part, &event->parts) {
		struct perf_event_attr attr = part->attr;
		struct counter counter = { .repeats_time = list->len > first };

		if (!runs_on(part, cpu))
			continue;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr.inherit = reach != COUNT_ALONE;
		attr.inherit_stat = reach == COUNT_EACH_EXIT;
		attr.disabled = attr.enable_on_exec = scope->starts_at_exec;
		counter.fd = perf_open(&attr, tid, cpu, -1);
		if (counter.fd < 0)
			return counter.fd;
		vec_push(list, counter);
	}
	return 0;
}

struct count counter_read(struct counter counter)
{
	struct count count;

	if (read(counter.fd, &count, sizeof(count)) != sizeof(count))
		return (struct count){ 0 };
	if (counter.repeats_time)
		count.enabled = 0;
	return count;
}

/* All are listed before any is opened, so that none both inherits a counter and gets its own. */
int each_new_thread(const struct scope *scope, pid_t pid, struct idmap *seen,
		    int (*visit)(pid_t pid, pid_t tid, void *context), void *context)
{
	struct pids tids = { 0 }, owners = { 0 };
	struct process process = { 0 };
	struct family family = { 0 };
	int err = 0;

	if (scope->starts_at_exec)
		return visit(pid, pid, context);
	family_arrange(&family, &(struct pids){ .at = &pid, .len = 1 }, true);
	vec_foreach(member, &family.pids) {
		if (*member != getpid() && !idmap_put(seen, *member, seen) &&
		    !process_open(&process, *member))
			process_threads(&process, &tids);
		while (owners.len < tids.len)
			vec_push(&owners, *member);
	}
	for (size_t i = 0; i < tids.len && (!err || err == -ESRCH); i++)
		err = visit(owners.at[i], tids.at[i], context);
	process_free(&process);
	family_free(&family);
	vec_free(&tids);
	vec_free(&owners);
	return err == -ESRCH ? 0 : err;
}

static int open_into(struct event_sum *sum, const struct scope *scope, pid_t tid, int cpu)
{
	return counters_add(&sum->counters, sum->reading.event, scope, tid, cpu,
			    tid >= 0 ? COUNT_DESCENDANTS : COUNT_ALONE);
}

static int open_thread(pid_t pid, pid_t tid, void *context)
{
	struct counters *counters = context;
	int err = 0;

	(void)pid;
	for (size_t i = counters->first_of_target; i < counters->sums.len && !err; i++) {
		struct event_sum *sum = &counters->sums.at[i];

		if (sum->reading.event->err)
			continue;
		if (tid >= 0 || sum->reading.cpu >= 0)
			err = open_into(sum, counters->scope, tid, sum->reading.cpu);
		for (size_t cpu = 0;
		     tid < 0 && sum->reading.cpu < 0 && cpu < counters->cpus.len && !err; cpu++)
			err = open_into(sum, counters->scope, tid, counters->cpus.at[cpu]);
	}
	return err;
}

static void add_sums(struct counters *counters, pid_t pid)
{
	bool by_cpu = counters->options->split == SPLIT_BY_CPU;

	counters->first_of_target = counters->sums.len;
	for (size_t i = 0; i < (by_cpu ? counters->cpus.len : 1); i++)
		vec_foreach(event, &counters->options->events)
			vec_push(&counters->sums,
				 (struct event_sum){
					 .reading = { .pid = pid,
						      .cpu = by_cpu ? counters->cpus.at[i] : -1,
						      .event = event } });
}

static int open_sums(struct counters *counters)
{
	const struct scope *scope = counters->scope;
	struct idmap seen = { 0 };
	int err = cpus_online(&counters->cpus);

	if (!err && scope->is_machine) {
		add_sums(counters, 0);
		return open_thread(0, -1, counters);
	}
	for (size_t i = 0; i < scope->pids.len && !err; i++) {
		size_t before = seen.len;

		add_sums(counters, scope->pids.at[i]);
		err = each_new_thread(scope, scope->pids.at[i], &seen, open_thread, counters);
		/* One that descends from an earlier target is counted there. */
		if (seen.len == before && !scope->starts_at_exec)
			counters->sums.len = counters->first_of_target;
	}
	idmap_clear(&seen, NULL);
	return err;
}

static bool follow_tasks(struct counters *counters)
{
	counters->capture = capture_open(counters->scope, &(struct capture_options){ 0 });
	if (!counters->capture)
		return false;
	counters->tracker = tracker_new(counters->capture);
	vec_foreach(pid, capture_processes(counters->capture))
		tracker_seed(counters->tracker, *pid, false);
	counters->feed.fds = capture_fds(counters->capture, &counters->feed.fd_count);
	return true;
}

static void take_task_record(const struct record *record, void *tracker)
{
	struct tracked *process;

	tracker_apply(tracker, record, &process);
}

static void read_sums(struct counters *counters)
{
	int64_t now = clock_ns(CLOCK_REALTIME);

	vec_foreach(sum, &counters->sums) {
		sum->latest = (struct count){ 0 };
		sum->reading.time = now;
		vec_foreach(counter, &sum->counters)
			count_add(&sum->latest, counter_read(*counter));
	}
}

static void report(struct counters *counters)
{
	const struct counter_options *options = counters->options;

	vec_foreach(sum, &counters->sums) {
		sum->reading.count = (struct count){ sum->latest.value - sum->reported.value,
						     sum->latest.enabled - sum->reported.enabled,
						     sum->latest.running - sum->reported.running };
		if (!options->is_cumulative)
			sum->reported = sum->latest;
		options->emit(&sum->reading, options->context);
	}
	counters->holding = HOLDS_NONE;
}

static void keep_intervals(struct counters *counters)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC), interval = counters->options->interval;

	/* A step that comes late may be the last but one, so the hold outlasts it. */
	if (counters->holding == HOLDS_UNTIL_NEXT_STEP ||
	    (counters->holding && now >= counters->due))
		report(counters);
	else if (counters->holding && now >= counters->held_until)
		counters->holding = HOLDS_UNTIL_NEXT_STEP;
	if (now < counters->due)
		return;
	read_sums(counters);
	counters->holding = HOLDS_READING;
	counters->held_until = now + MIN(HOLD_NS, interval / 4);
	counters->due += ((now - counters->due) / interval + 1) * interval;
}

static bool counters_step(struct feed *feed, bool is_last)
{
	struct counters *counters = CONTAINER_OF(feed, struct counters, feed);
	bool goes_on;

	if (counters->exits)
		return exits_step(counters->exits, is_last);
	goes_on = !counters->capture ||
		  capture_step(counters->capture, is_last, take_task_record, counters->tracker) ||
		  counters->scope->starts_at_exec;
	if (is_last) {
		read_sums(counters);
		report(counters);
	} else if (goes_on) {
		keep_intervals(counters);
	}
	return goes_on;
}

static int64_t counters_due(const struct feed *feed)
{
	const struct counters *counters = CONTAINER_OF(feed, const struct counters, feed);

	/* The rings of exits are too many to wait on. */
	if (counters->exits)
		return clock_ns(CLOCK_MONOTONIC) + 10 * NS_PER_MS;
	return counters->holding ? MIN(counters->held_until, counters->due) : counters->due;
}

static void counters_close(struct feed *feed)
{
	struct counters *counters = CONTAINER_OF(feed, struct counters, feed);

	vec_foreach(sum, &counters->sums) {
		vec_foreach(counter, &sum->counters)
			close(counter->fd);
		vec_free(&sum->counters);
	}
	tracker_free(counters->tracker);
	capture_close(counters->capture);
	exits_close(counters->exits);
	vec_free(&counters->sums);
	vec_free(&counters->cpus);
	free(counters);
}

struct feed *counters_open(const struct scope *scope, const struct counter_options *options)
{
	struct counters *counters = mem_zalloc(sizeof(*counters));
	bool is_open;
	int err = 0;

	counters->feed = (struct feed){ .step = counters_step,
					.due = counters_due,
					.close = counters_close };
	counters->scope = scope;
	counters->options = options;
	if (options->split == SPLIT_BY_PROCESS) {
		counters->exits = exits_open(scope, options, &err);
		is_open = counters->exits;
	} else {
		err = open_sums(counters);
		is_open = !err && (scope->is_machine || follow_tasks(counters));
	}
	counters->due =
		options->interval ? clock_ns(CLOCK_MONOTONIC) + options->interval : INT64_MAX;
	if (is_open)
		return &counters->feed;
	if (err) {
		const struct refusal why = perf_refusal(err, scope->is_machine ? 0 : 2);

		diag_refusal(&why, "cannot count");
	}
	counters_close(&counters->feed);
	return NULL;
}
