/* Events from the perf ring's task records, with whatever /proc still has of each program. */
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include <pi/base/number.h>
#include <pi/source/watch/source.h>
#include <pi/space/tracker.h>

/*
 * The record of an exec is written before the new program has its arguments. Until then it may
 * have to wait for a CPU or a disk.
 */
#define ARGUMENTS_PAUSE_NS (100 * NS_PER_US)
enum { ARGUMENTS_TRIES = 50, ARGUMENTS_TRIES_IF_BUSY = 5000 };

struct perf_watch {
	struct watch *watch;
	struct capture *capture;
	struct tracker *tracker;
	struct fact_reader reader;
};

static bool awaits_arguments(struct process *process)
{
	const struct buf *arguments = process_file(process, PROC_CMDLINE);

	return arguments && !arguments->len && !process->stat.is_exiting &&
	       !process->stat.is_kernel_thread;
}

static struct process *open_when_loaded(struct perf_watch *perf, struct tracked *tracked,
					unsigned int facts)
{
	for (int tries = 0;; tries++) {
		struct process *process = tracker_open_proc(perf->tracker, tracked);
		bool is_busy;

		if (!process || !(facts & WATCH_FACT_ARGUMENTS) || !awaits_arguments(process))
			return process;
		is_busy = process->stat.state == 'R' || process->stat.state == 'D';
		if (tries >= (is_busy ? ARGUMENTS_TRIES_IF_BUSY : ARGUMENTS_TRIES))
			return process;
		nanosleep(&(struct timespec){ .tv_nsec = ARGUMENTS_PAUSE_NS }, NULL);
	}
}

/* The caller frees the result, which is @event with any facts that are certainly of its time. */
static struct watch_event *with_facts(struct perf_watch *perf, struct tracked *tracked,
				      unsigned int facts, const struct watch_event *event)
{
	struct process *process = open_when_loaded(perf, tracked, facts);
	struct watch_event fuller = *event;

	if (process)
		facts_read(&perf->reader, process, facts & ~watch_by_perf.lacks, &fuller);
	/* The cgroups of a process on its way out read as the root. */
	if (process && process->stat.is_exiting && process_memory_dir(process) == process->dir)
		fuller.texts[WATCH_CGROUPS] = STR("");
	return watch_event_dup(process && tracker_proc_was_current(perf->tracker, tracked) ? &fuller
											   : event);
}

static struct str comm_of(struct perf_watch *perf, struct tracked *process)
{
	return str_from(process ? tracker_process_comm(perf->tracker, process) : NULL);
}

static void deliver(struct perf_watch *perf, struct tracked *process, struct watch_event *event)
{
	event->ppid = process->ppid;
	event->texts[WATCH_COMM] = comm_of(perf, process);
	if (perf->watch->options->wanted & WATCH_FACT_PARENT_COMM)
		event->texts[WATCH_PARENT_COMM] =
			comm_of(perf, tracker_find(perf->tracker, process->ppid));
	watch_deliver(perf->watch, event);
}

static void deliver_start(struct perf_watch *perf, struct tracked *process, unsigned int facts,
			  const struct watch_event *event)
{
	struct watch_event *fuller = with_facts(perf, process, facts, event);

	deliver(perf, process, fuller);
	free(fuller);
}

static void take_record(const struct record *record, void *context)
{
	struct perf_watch *perf = context;
	const struct watch_options *options = perf->watch->options;
	struct watch_event event = watch_event_new(WATCH_EXEC, record->time, record->pid);
	struct tracked *process;

	switch (tracker_apply(perf->tracker, record, &process)) {
	case CHANGE_EXEC:
		deliver_start(perf, process, options->wanted, &event);
		break;
	case CHANGE_FORK:
		event.action = WATCH_FORK;
		event.creator = record->parent.pid;
		deliver_start(perf, process,
			      options->wanted & ~(WATCH_FACT_ARGUMENTS | WATCH_FACT_EXE), &event);
		break;
	case CHANGE_EXIT:
		event.action = WATCH_EXIT;
		if (process->started)
			event.elapsed =
				capture_wall_time(perf->capture, record->time) - process->started;
		if (options->wanted & WATCH_FACT_STATUS)
			options->command_status(event.pid, &event.status);
		deliver(perf, process, &event);
		break;
	case CHANGE_RENAME:
		event.action = WATCH_RENAME;
		deliver(perf, process, &event);
		break;
	case CHANGE_NONE:
		if (record->type == PERF_RECORD_LOST)
			watch_lose_track(perf->watch);
		break;
	}
}

static bool is_permitted(const struct scope *scope, struct refusal *why)
{
	struct perf_event_attr attr = perf_dummy_attr();
	int fd = scope->is_machine ? perf_open(&attr, -1, sched_getcpu(), -1)
				   : perf_open(&attr, 0, -1, -1);

	if (fd < 0)
		*why = perf_refusal(fd, scope->is_machine ? 0 : 2);
	else
		close(fd);
	return fd >= 0;
}

static void *perf_watch_open(struct watch *watch, struct refusal *why)
{
	const struct capture_options options = { .is_urgent = true,
						 .ring_size = watch->options->ring_size };
	const struct scope *scope = watch->scope;
	struct capture *capture = is_permitted(scope, why) ? capture_open(scope, &options) : NULL;
	struct pids all = { 0 };
	struct perf_watch *perf;

	if (!capture)
		return NULL;
	perf = mem_zalloc(sizeof(*perf));
	perf->watch = watch;
	perf->capture = capture;
	perf->tracker = tracker_new(capture);
	watch->feed.fds = capture_fds(capture, &watch->feed.fd_count);
	if (scope->is_machine)
		proc_list(&all);
	vec_foreach(pid, scope->is_machine	 ? &all
			 : scope->starts_at_exec ? &scope->pids
						 : capture_processes(capture))
		tracker_seed(perf->tracker, *pid, false);
	vec_free(&all);
	return perf;
}

static bool perf_watch_step(void *state, bool is_last)
{
	struct perf_watch *perf = state;

	return capture_step(perf->capture, is_last, take_record, perf);
}

static void perf_watch_resync(void *state)
{
	struct perf_watch *perf = state;
	struct pids pids = { 0 };

	tracker_list(perf->tracker, &pids);
	vec_foreach(pid, &pids) {
		struct tracked *process = tracker_find(perf->tracker, *pid);
		struct watch_event bare = watch_event_new(WATCH_EXEC, 0, *pid), *found;

		if (watch_knows_program(perf->watch, *pid))
			continue;
		found = with_facts(perf, process, perf->watch->options->wanted, &bare);
		found->ppid = process->ppid;
		/* By its exit it will be too late to ask. */
		comm_of(perf, process);
		watch_remember(perf->watch, found);
		free(found);
	}
	vec_free(&pids);
	capture_report_lost(perf->capture);
}

static void perf_watch_close(void *state)
{
	struct perf_watch *perf = state;

	tracker_free(perf->tracker);
	capture_close(perf->capture);
	fact_reader_free(&perf->reader);
	free(perf);
}

const struct watch_source watch_by_perf = {
	.name = "perf",
	.actions = ALL_ACTIONS & ~(ACTION_BIT(WATCH_SIGNAL) | WATCH_PATH_ACTIONS),
	.lacks = WATCH_FACT_STATUS | WATCH_FACT_CPU_TIME | WATCH_FACT_PEAK_RSS,
	.reads_only_at_start = true,
	.open = perf_watch_open,
	.step = perf_watch_step,
	.resync = perf_watch_resync,
	.close = perf_watch_close,
};
