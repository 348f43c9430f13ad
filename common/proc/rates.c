#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/proc/rates.h>

struct gauge_values {
	uint64_t start_ticks;
	int64_t time; /* CLOCK_BOOTTIME, by which starts are told too */
	bool is_known[GAUGES];
	uint64_t value[GAUGES];
};

/* stat counts in hundredths of a second, which is coarse for a short interval. */
static uint64_t read_cpu(struct process *task, const struct proc_stat *stat)
{
	uint64_t nanoseconds;
	struct timespec used;
	clockid_t clock;

	if (task->is_thread && process_number(task, PROC_SCHEDSTAT, NULL, 0, &nanoseconds) &&
	    nanoseconds)
		return nanoseconds;
	if (!task->is_thread && proc_is_ours() && !clock_getcpuclockid(task->pid, &clock) &&
	    !clock_gettime(clock, &used))
		return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
	return ticks_to_ns(stat->cpu_ticks);
}

static bool count_descriptors(struct process *task, uint64_t *count)
{
	struct pids numbers = { 0 };
	int err = process_descriptor_numbers(task, &numbers);

	*count = numbers.len;
	vec_free(&numbers);
	return !err;
}

static bool read_gauge(struct process *task, const struct proc_stat *stat, enum gauge gauge,
		       uint64_t *value)
{
	static const char *const io_keys[GAUGES] = {
		[GAUGE_READ_BYTES] = "read_bytes",
		[GAUGE_WRITE_BYTES] = "write_bytes",
		[GAUGE_READ_CHARS] = "rchar",
		[GAUGE_WRITE_CHARS] = "wchar",
	};
	struct switches switches;
	bool is_known;

	switch (gauge) {
	case GAUGE_CPU:
		*value = read_cpu(task, stat);
		return true;
	case GAUGE_RSS:
		return process_rss(task, value);
	case GAUGE_FDS:
		return count_descriptors(task, value);
	case GAUGE_WAIT: /* which goes by threads; see add_wait() */
		return false;
	case GAUGE_FAULTS:
	case GAUGE_MAJOR_FAULTS:
		*value = stat->major_faults + (gauge == GAUGE_FAULTS ? stat->minor_faults : 0);
		return true;
	case GAUGE_SWITCHES:
		is_known = process_switches(task, &switches);
		*value = switches.voluntary + switches.involuntary;
		return is_known;
	default:
		return process_number(task, PROC_IO, io_keys[gauge], 0, value);
	}
}

/* Whether the gauge is an amount, which may fall, and which a new process inherits. */
static bool is_level(enum gauge gauge)
{
	return gauge == GAUGE_RSS || gauge == GAUGE_FDS;
}

struct wait_sum {
	struct rates *rates;
	struct change *change;
};

/* Each thread is compared with itself, so one that exits takes nothing from the others. */
static bool add_wait(struct process *thread, void *context)
{
	struct wait_sum *sum = context;
	uint64_t before = (uintptr_t)idmap_get(&sum->rates->waits_before, thread->tid), now;

	if (!thread_run_wait(thread, &now))
		return false;
	idmap_put(&sum->rates->waits_now, thread->tid, (void *)(uintptr_t)(now + 1));
	if (before && before - 1 <= now)
		now -= before - 1;
	/* The kernel counts a wait when it ends, though it may have begun intervals ago. */
	sum->change->by[GAUGE_WAIT] += MIN((int64_t)now, sum->change->nanoseconds);
	return true;
}

void rates_next_round(struct rates *rates)
{
	idmap_clear(&rates->before, free);
	rates->before = rates->now;
	rates->now = (struct idmap){ 0 };
	idmap_clear(&rates->waits_before, NULL);
	rates->waits_before = rates->waits_now;
	rates->waits_now = (struct idmap){ 0 };
	rates->last_round_began = rates->round_began;
	rates->round_began = clock_ns(CLOCK_BOOTTIME);
}

struct change rates_measure(struct rates *rates, struct process *task)
{
	const struct proc_stat *stat = process_stat(task);
	const struct gauge_values *before = idmap_get(&rates->before, task->tid);
	struct gauge_values *now, birth = { .time = rates->last_round_began };
	struct change change = { 0 };
	bool is_new;

	if (!stat)
		return change;
	now = mem_zalloc(sizeof(*now));
	now->start_ticks = stat->start_ticks;
	now->time = clock_ns(CLOCK_BOOTTIME);
	is_new = ticks_to_ns(stat->start_ticks + 1) > birth.time;
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
		task->was_denied = false;
		now->is_known[gauge] =
			rates->wanted[gauge] && read_gauge(task, stat, gauge, &now->value[gauge]);
		change.was_denied[gauge] = task->was_denied;
		birth.is_known[gauge] = is_new && !is_level(gauge);
	}
	free(idmap_put(&rates->now, task->tid, now));
	if (!before || before->start_ticks != now->start_ticks)
		before = &birth;
	change.nanoseconds = now->time - before->time;
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
		change.by[gauge] = (int64_t)(now->value[gauge] - before->value[gauge]);
		/* A thread that exits takes its switches with it. */
		change.is_known[gauge] = now->is_known[gauge] && before->is_known[gauge] &&
					 (is_level(gauge) || change.by[gauge] >= 0);
	}
	if (rates->wanted[GAUGE_WAIT])
		change.is_known[GAUGE_WAIT] =
			process_each_thread(task, add_wait, &(struct wait_sum){ rates, &change }) &&
			(before != &birth || is_new);
	return change;
}

bool change_per_second(const struct change *change, enum gauge gauge, decimal *rate)
{
	if (!change->is_known[gauge] || change->nanoseconds <= 0)
		return false;
	*rate = change->by[gauge] * DECIMAL_ONE * NS_PER_SECOND / change->nanoseconds;
	return true;
}

void rates_free(struct rates *rates)
{
	idmap_clear(&rates->now, free);
	idmap_clear(&rates->before, free);
	idmap_clear(&rates->waits_now, NULL);
	idmap_clear(&rates->waits_before, NULL);
}
