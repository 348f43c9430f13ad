#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

/* Field numbers, as proc(5) counts them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_PPID,
	STAT_PGID,
	STAT_SESSION,
	STAT_TTY,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS,
	STAT_MAJOR_FAULTS = 12,
	STAT_UTIME = 14,
	STAT_STIME,
	STAT_PRIORITY = 18,
	STAT_NICE,
	STAT_THREADS,
	STAT_START = 22,
	STAT_LAST_CPU = 39,
	STAT_POLICY = 41,
	STAT_FIELDS,
};

enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

bool proc_stat_parse(struct str text, struct proc_stat *stat)
{
	/* The name may hold anything, ") R 1" too, but nothing after it has a parenthesis. */
	const char *open = memchr(text.ptr, '(', text.len),
		   *close = memrchr(text.ptr, ')', text.len);
	int64_t field[STAT_FIELDS];
	struct str state;

	if (!open || !close || close < open)
		return false;
	str_copy(stat->comm, sizeof(stat->comm), str_between(open + 1, close));
	text = str_between(close + 1, str_end(text));
	state = str_word(&text);
	for (int i = STAT_STATE + 1; i < STAT_FIELDS; i++) {
		struct str word = str_word(&text);

		/* Those between are of no use, and some are beyond an int64_t. */
		if ((i <= STAT_START || i >= STAT_LAST_CPU) && !parse_int(word, &field[i]))
			return false;
	}
	stat->state = state.ptr[0];
	stat->ppid = (pid_t)field[STAT_PPID];
	stat->pgid = (pid_t)field[STAT_PGID];
	stat->session = (pid_t)field[STAT_SESSION];
	stat->tty = (uint32_t)field[STAT_TTY];
	stat->policy = (uint32_t)field[STAT_POLICY];
	stat->last_cpu = (uint32_t)field[STAT_LAST_CPU];
	stat->priority = (int)field[STAT_PRIORITY];
	stat->nice = (int)field[STAT_NICE];
	stat->minor_faults = field[STAT_MINOR_FAULTS];
	stat->major_faults = field[STAT_MAJOR_FAULTS];

	stat->is_exiting = field[STAT_FLAGS] & PF_EXITING;
	stat->is_before_exec = field[STAT_FLAGS] & PF_FORKNOEXEC;
	stat->is_kernel_thread = field[STAT_FLAGS] & PF_KTHREAD;
	stat->cpu_ticks = (uint64_t)field[STAT_UTIME] + (uint64_t)field[STAT_STIME];
	stat->threads = field[STAT_THREADS];
	stat->start_ticks = field[STAT_START];
	/* One that is being reaped has no parent or threads left to tell of. */
	return stat->threads;
}

int64_t ticks_to_ns(uint64_t ticks)
{
	return (int64_t)(ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
}

/* In a time namespace the start ticks and CLOCK_BOOTTIME are shifted alike. */
int64_t proc_start_time(const struct proc_stat *stat)
{
	static _Thread_local int64_t boot_time;
	const int64_t tick = ticks_to_ns(1);

	/* To a whole tick, so that every run gives a process the same start. */
	if (!boot_time)
		boot_time = clock_to_wall(CLOCK_BOOTTIME) / tick * tick;
	return boot_time + ticks_to_ns(stat->start_ticks);
}

int64_t proc_age(const struct proc_stat *stat)
{
	return clock_ns(CLOCK_BOOTTIME) - ticks_to_ns(stat->start_ticks);
}
