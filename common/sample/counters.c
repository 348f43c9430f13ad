/* Totals for each target, with all that descends from it, or for each CPU. */
#include <errno.h>
#include <unistd.h>

#include <pi/clock.h>
#include <pi/diag.h>
#include <pi/family.h>
#include <pi/number.h>

#include "counters-internal.h"

/* What one row is the sum of. */
struct tally {
	struct counter_reading reading;
	VEC(int) fds;
	struct count reported;
};

struct counters {
	const struct scope *scope;
	const struct counter_options *options;
	struct cpus cpus;
	VEC(struct tally) tallies;
	size_t first_of_target; /* while opening */
	VEC(struct process) targets;
	struct exits *exits;
	int64_t due;
};

/* On one CPU a task's event is "enabled" while the task runs on the others too. */
static bool can_tell_share(const struct counter_reading *reading)
{
	return reading->cpu < 0 || !reading->pid;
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

int counter_open(const struct counted_event *event, const struct scope *scope, pid_t tid, int cpu,
		 bool inherits)
{
	struct perf_event_attr attr = event->event.attr;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = attr.inherit_stat = inherits;
	attr.disabled = attr.enable_on_exec = scope->starts_at_exec;
	return perf_open(&attr, tid, cpu, -1);
}

struct count counter_read(int fd)
{
	struct count count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : (struct count){ 0 };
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

static int open_into(struct tally *tally, const struct scope *scope, pid_t tid, int cpu)
{
	int fd = counter_open(tally->reading.event, scope, tid, cpu, tid >= 0);

	if (fd >= 0)
		vec_push(&tally->fds, fd);
	return fd < 0 ? fd : 0;
}

static int open_thread(pid_t pid, pid_t tid, void *context)
{
	struct counters *counters = context;
	int err = 0;

	(void)pid;
	for (size_t i = counters->first_of_target; i < counters->tallies.len && !err; i++) {
		struct tally *tally = &counters->tallies.at[i];

		if (tally->reading.event->err)
			continue;
		if (tid >= 0 || tally->reading.cpu >= 0)
			err = open_into(tally, counters->scope, tid, tally->reading.cpu);
		for (size_t cpu = 0;
		     tid < 0 && tally->reading.cpu < 0 && cpu < counters->cpus.len && !err; cpu++)
			err = open_into(tally, counters->scope, tid, counters->cpus.at[cpu]);
	}
	return err;
}

static void add_tallies(struct counters *counters, pid_t pid)
{
	bool by_cpu = counters->options->split == SPLIT_BY_CPU;

	counters->first_of_target = counters->tallies.len;
	for (size_t i = 0; i < (by_cpu ? counters->cpus.len : 1); i++)
		vec_foreach(event, &counters->options->events)
			vec_push(&counters->tallies,
				 (struct tally){
					 .reading = { .pid = pid,
						      .cpu = by_cpu ? counters->cpus.at[i] : -1,
						      .event = event } });
}

static int open_tallies(struct counters *counters)
{
	const struct scope *scope = counters->scope;
	struct idmap seen = { 0 };
	int err = cpus_online(&counters->cpus);

	if (!err && scope->is_machine) {
		add_tallies(counters, 0);
		return open_thread(0, -1, counters);
	}
	for (size_t i = 0; i < scope->pids.len && !err; i++) {
		size_t before = seen.len;

		add_tallies(counters, scope->pids.at[i]);
		err = each_new_thread(scope, scope->pids.at[i], &seen, open_thread, counters);
		/* One that descends from an earlier target is counted there. */
		if (seen.len == before && !scope->starts_at_exec)
			counters->tallies.len = counters->first_of_target;
		vec_push(&counters->targets, (struct process){ 0 });
		process_open(&counters->targets.at[i], scope->pids.at[i]);
	}
	idmap_clear(&seen, NULL);
	return err;
}

struct counters *counters_open(const struct scope *scope, const struct counter_options *options)
{
	struct counters *counters = mem_zalloc(sizeof(*counters));
	struct buf why = { 0 };
	int err = 0;

	counters->scope = scope;
	counters->options = options;
	if (options->split == SPLIT_BY_PROCESS)
		counters->exits = exits_open(scope, options, &err);
	else
		err = open_tallies(counters);
	counters->due =
		options->interval ? clock_ns(CLOCK_MONOTONIC) + options->interval : INT64_MAX;
	if (!err && (counters->exits || options->split != SPLIT_BY_PROCESS))
		return counters;
	perf_explain(&why, err, scope->is_machine ? 0 : 2);
	if (err)
		diag_error("cannot count: %s", buf_text(&why));
	buf_free(&why);
	counters_close(counters);
	return NULL;
}

static void report(struct counters *counters)
{
	const struct counter_options *options = counters->options;
	int64_t now = clock_ns(CLOCK_REALTIME);

	vec_foreach(tally, &counters->tallies) {
		struct count total = { 0 },
			     before = options->is_cumulative ? total : tally->reported;

		vec_foreach(fd, &tally->fds)
			count_add(&total, counter_read(*fd));
		tally->reported = total;
		tally->reading.time = now;
		tally->reading.count =
			(struct count){ total.value - before.value, total.enabled - before.enabled,
					total.running - before.running };
		options->emit(&tally->reading, options->context);
	}
}

/* An event with no ring cannot tell that its threads have ended, so we ask /proc. */
static bool has_targets(struct counters *counters)
{
	struct proc_stat stat;

	vec_foreach(target, &counters->targets)
		if (target->is_open && process_thread_stat(target, target->pid, &stat) &&
		    (!stat.is_exiting || stat.threads > 1))
			return true;
	return counters->scope->is_machine || counters->scope->starts_at_exec;
}

bool counters_step(void *context, bool is_last)
{
	struct counters *counters = context;
	int64_t now = clock_ns(CLOCK_MONOTONIC), interval = counters->options->interval;

	if (counters->exits)
		return exits_step(counters->exits, is_last);
	if (is_last || now >= counters->due)
		report(counters);
	if (now >= counters->due)
		counters->due += ((now - counters->due) / interval + 1) * interval;
	return has_targets(counters);
}

int64_t counters_due(const void *context)
{
	const struct counters *counters = context;

	/* The rings of exits are small, and too many to wait on. */
	return counters->exits ? clock_ns(CLOCK_MONOTONIC) + 10 * NS_PER_MS : counters->due;
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	vec_foreach(tally, &counters->tallies) {
		vec_foreach(fd, &tally->fds)
			close(*fd);
		vec_free(&tally->fds);
	}
	vec_foreach(target, &counters->targets)
		process_free(target);
	exits_close(counters->exits);
	vec_free(&counters->tallies);
	vec_free(&counters->targets);
	vec_free(&counters->cpus);
	free(counters);
}
