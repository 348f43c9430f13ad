#include <pi/clock.h>
#include <pi/rates.h>

struct reading {
	uint64_t start_ticks;
	int64_t time; /* CLOCK_BOOTTIME, by which starts are told too */
	bool is_known[METERS];
	uint64_t value[METERS];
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

static bool read_meter(struct process *task, const struct proc_stat *stat, enum meter meter,
		       uint64_t *value)
{
	static const char *const io_keys[METERS] = {
		[METER_READ_BYTES] = "read_bytes",
		[METER_WRITE_BYTES] = "write_bytes",
		[METER_READ_CHARS] = "rchar",
		[METER_WRITE_CHARS] = "wchar",
	};
	struct switches switches;
	bool is_known;

	switch (meter) {
	case METER_CPU:
		*value = read_cpu(task, stat);
		return true;
	case METER_RSS:
		return process_rss(task, value);
	case METER_FAULTS:
	case METER_MAJOR_FAULTS:
		*value = stat->major_faults + (meter == METER_FAULTS ? stat->minor_faults : 0);
		return true;
	case METER_SWITCHES:
		is_known = process_switches(task, &switches);
		*value = switches.voluntary + switches.involuntary;
		return is_known;
	default:
		return process_number(task, PROC_IO, io_keys[meter], 0, value);
	}
}

void rates_next_round(struct rates *rates)
{
	idmap_clear(&rates->before, free);
	rates->before = rates->now;
	rates->now = (struct idmap){ 0 };
	rates->last_round_began = rates->round_began;
	rates->round_began = clock_ns(CLOCK_BOOTTIME);
}

struct change rates_measure(struct rates *rates, struct process *task)
{
	const struct proc_stat *stat = process_stat(task);
	const struct reading *before = idmap_get(&rates->before, task->tid);
	struct reading *now, birth = { .time = rates->last_round_began };
	struct change change = { 0 };

	if (!stat)
		return change;
	now = mem_zalloc(sizeof(*now));
	now->start_ticks = stat->start_ticks;
	now->time = clock_ns(CLOCK_BOOTTIME);
	for (enum meter meter = 0; meter < METERS; meter++) {
		now->is_known[meter] =
			rates->wanted[meter] && read_meter(task, stat, meter, &now->value[meter]);
		/* A new process begins with its parent's memory, and all else at 0. */
		birth.is_known[meter] =
			meter != METER_RSS && ticks_to_ns(stat->start_ticks + 1) > birth.time;
	}
	free(idmap_put(&rates->now, task->tid, now));
	if (!before || before->start_ticks != now->start_ticks)
		before = &birth;
	change.nanoseconds = now->time - before->time;
	for (enum meter meter = 0; meter < METERS; meter++) {
		change.by[meter] = (int64_t)(now->value[meter] - before->value[meter]);
		/* A thread that exits takes its switches with it. */
		change.is_known[meter] = now->is_known[meter] && before->is_known[meter] &&
					 (meter == METER_RSS || change.by[meter] >= 0);
	}
	return change;
}

bool change_per_second(const struct change *change, enum meter meter, decimal *rate)
{
	if (!change->is_known[meter] || change->nanoseconds <= 0)
		return false;
	*rate = change->by[meter] * DECIMAL_ONE * NS_PER_SECOND / change->nanoseconds;
	return true;
}

void rates_free(struct rates *rates)
{
	idmap_clear(&rates->now, free);
	idmap_clear(&rates->before, free);
}
