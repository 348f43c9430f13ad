#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include <pi/diag.h>

#include "profiler-internal.h"

enum {
	DEFAULT_FREQUENCY = 999,
	SAMPLES_IN_RING = 256,
	RING_SIZE_MIN = 512 << 10,
	RINGS_GROW_TO = 128 << 20, /* all together */
};

/* A thread that is off the CPU, and where it left. */
struct blocked {
	pid_t pid, tid;
	uint32_t cpu;
	uint64_t since;
	struct backtrace frames;
};

/* During an exec the registers are of a program that has gone, and so nothing is missing. */
static bool lacks_frames(const struct profiler *profiler, const struct backtrace *frames)
{
	bool is_all_kernel = frames->len && frames->len == frames->in_kernel;

	return frames->is_truncated && (!is_all_kernel || frames->len == profiler->options->depth);
}

static void emit(struct profiler *profiler, struct profile_sample sample, struct tracked *process,
		 uint64_t time)
{
	struct tracker *tracker = profiler->recording.tracker;

	sample.time = capture_wall_time(profiler->recording.capture, time);
	sample.comm = tracker_comm(tracker, process, sample.tid);
	sample.subject = (struct unwind_subject){ tracker, process };
	profiler->samples++;
	profiler->truncated += lacks_frames(profiler, sample.frames);
	profiler->options->emit(&sample, profiler->options->context);
}

static void free_blocked(void *value)
{
	if (value)
		vec_free(&((struct blocked *)value)->frames);
	free(value);
}

static void end_wait(struct profiler *profiler, const struct blocked *blocked, uint64_t now)
{
	struct tracked *process = tracker_find(profiler->recording.tracker, blocked->pid);

	if (process && now > blocked->since)
		emit(profiler,
		     (struct profile_sample){ .tid = blocked->tid,
					      .cpu = blocked->cpu,
					      .event = "off-cpu",
					      .period = now - blocked->since,
					      .frames = &blocked->frames },
		     process, now);
}

/* The sample of a switch comes before the record that says whether the thread blocked. */
static void take_switch(struct profiler *profiler, const struct record *record)
{
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct blocked *blocked;

	if (is_out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
		return;
	blocked = idmap_remove(&profiler->blocked, record->tid);
	if (blocked && !is_out)
		end_wait(profiler, blocked, record->time);
	free_blocked(blocked);
}

static bool is_wanted(struct profiler *profiler, const struct record *record,
		      struct tracked *process)
{
	const struct profiler_options *options = profiler->options;
	const struct scope *scope = profiler->recording.scope;
	bool is_target = !options->leaves_out_children || scope->is_machine;

	vec_foreach(pid, &scope->pids)
		is_target |= *pid == record->pid;
	return is_target && (!options->watchpoint.type || watchpoint_applies(profiler, process));
}

static void take(const struct record *record, struct tracked *process, void *context)
{
	struct profiler *profiler = context;
	const struct profiler_options *options = profiler->options;
	const struct unwind_subject subject = { profiler->recording.tracker, process };
	struct backtrace *frames = &profiler->frames;

	if (record->type != PERF_RECORD_SAMPLE) {
		take_switch(profiler, record);
		return;
	}
	if (!is_wanted(profiler, record, process))
		return;
	if (record->attr->context_switch) {
		struct blocked *blocked = mem_dup(
			&(struct blocked){
				record->pid, record->tid, record->cpu, record->time, { 0 } },
			sizeof(*blocked));
		free_blocked(idmap_put(&profiler->blocked, record->tid, blocked));
		frames = &blocked->frames;
	}
	unwind_sample(frames, &subject, record, options->method, options->depth);
	/* A watchpoint traps after the access, so that its address is like a return address. */
	if (options->watchpoint.type && frames->len)
		frames->at[0]--;
	if (frames == &profiler->frames)
		emit(profiler,
		     (struct profile_sample){ .tid = record->tid,
					      .cpu = record->cpu,
					      .event = profiler->event_name,
					      .period = record->sample.period,
					      .frames = frames },
		     process, record->time);
}

void profiler_ask_for_stack(const struct profiler *profiler, struct perf_event_attr *attr)
{
	const struct profiler_options *options = profiler->options;

	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = unwind_register_mask();
	if (options->method == UNWIND_NONE)
		return;
	attr->sample_type |=
		PERF_SAMPLE_STACK_USER | (attr->exclude_kernel ? 0 : PERF_SAMPLE_CALLCHAIN);
	attr->sample_stack_user = (uint32_t)options->stack_size & ~7u;
	attr->exclude_callchain_user = 1;
}

static void report_refusal(const char *what, const struct named_event *event, int err)
{
	struct buf why = { 0 };

	event_explain(&why, event, err);
	diag_error("cannot sample %s: %s", what, buf_text(&why));
	buf_free(&why);
}

/* Waits are in nanoseconds, so time on the CPU must be too if the two are to add up. */
static bool choose_event(struct profiler *profiler, struct named_event *event)
{
	const struct profiler_options *options = profiler->options;
	int err;

	*event = options->event;
	profiler->event_name = options->event_name;
	if (!profiler->event_name) {
		profiler->event_name = "cycles";
		event_parse(STR("cycles"), event);
		/* One PMU's cycles would leave the other kind of core unsampled. */
		if (options->off_cpu || pmu_has("cpu_atom", "type") || event_fit(event)) {
			profiler->event_name = "cpu-clock";
			event_parse(STR("cpu-clock"), event);
		}
	}
	err = event_fit(event);
	if (err)
		report_refusal(profiler->event_name, event, err);
	else if (event->attr.exclude_kernel && !options->event.attr.exclude_kernel)
		diag_hint("sampling user code only: kernel.perf_event_paranoid is %" PRId64
			  ", and the kernel's takes 1 or less, or CAP_PERFMON",
			  perf_setting("paranoid", 2));
	return !err;
}

static bool open_events(struct profiler *profiler)
{
	const struct profiler_options *options = profiler->options;
	struct event_plan plan = { .cpus = &options->cpus };
	struct named_event event = { 0 }, switches;
	struct rate rate =
		rate_choose(options->rate, (struct rate){ .frequency = DEFAULT_FREQUENCY });
	int err;

	if (options->off_cpu) {
		event_parse(STR("context-switches"), &switches);
		err = event_fit(&switches);
		if (err) {
			report_refusal("time off the CPU", &switches, err);
			return false;
		}
		switches.attr.sample_period = switches.attr.context_switch = 1;
		plan.events[plan.count++].attr = switches.attr;
	}
	if (options->on_cpu) {
		if (!choose_event(profiler, &event))
			return false;
		rate = event.is_clock ? rate_of_clock(rate) : rate;
		plan.events[plan.count++].attr = event.attr;
		plan.events[plan.count - 1].pmu = event.pmu[0] ? options->event.pmu : NULL;
	}
	for (size_t i = 0; i < plan.count; i++)
		profiler_ask_for_stack(profiler, &plan.events[i].attr);
	rate_report(options->rate);
	err = recording_try(&profiler->recording, &plan, rate, NULL);
	if (err)
		report_refusal(options->on_cpu ? profiler->event_name : "time off the CPU", &event,
			       err);
	return !err;
}

/* With every CPU busy we may have to wait a quarter of a second for ours. 0 means the default. */
static size_t ring_size_for(const struct profiler_options *options)
{
	size_t size = options->method == UNWIND_NONE ? 0 : options->stack_size * SAMPLES_IN_RING;
	size_t room = RINGS_GROW_TO / sysconf(_SC_NPROCESSORS_ONLN);

	for (size_t samples = SAMPLES_IN_RING;
	     samples < options->rate.frequency / 4 && 2 * size <= room; samples *= 2)
		size *= 2;
	return size > RING_SIZE_MIN ? size : 0;
}

struct profiler *profiler_open(const struct scope *scope, const struct profiler_options *options)
{
	struct profiler *profiler = mem_zalloc(sizeof(*profiler));

	profiler->options = options;
	profiler->event_name = options->event_name;
	profiler->recording = (struct recording){
		.scope = scope,
		.ring_size = options->ring_size ? options->ring_size : ring_size_for(options),
		.keep_in = options->keep_in,
		.keeps_rate = options->off_cpu,
		.take = take,
		.context = profiler,
	};
	if (recording_open(&profiler->recording) &&
	    (options->watchpoint.type ? watchpoint_open(profiler) : open_events(profiler)))
		return profiler;
	profiler_close(profiler);
	return NULL;
}

const struct capture *profiler_capture(const struct profiler *profiler)
{
	return profiler->recording.capture;
}

bool profiler_begin(void *context)
{
	struct profiler *profiler = context;

	while (profiler->watched.awaits_exec)
		if (!watchpoint_step(profiler))
			return false;
	return true;
}

bool profiler_step(void *context, bool is_last)
{
	struct profiler *profiler = context;
	bool goes_on = recording_step(&profiler->recording, is_last);

	if (is_last)
		idmap_foreach(slot, &profiler->blocked)
			end_wait(profiler, slot->value, capture_now(profiler->recording.capture));
	return goes_on;
}

void profiler_close(struct profiler *profiler)
{
	if (!profiler)
		return;
	if (profiler->truncated && profiler->options->method != UNWIND_NONE)
		diag_loss(
			"%" PRIu64 " of %" PRIu64
			" stacks are truncated: beyond --stack-size or --depth, or in code with no way to unwind it",
			profiler->truncated, profiler->samples);
	recording_close(&profiler->recording);
	idmap_clear(&profiler->blocked, free_blocked);
	vec_free(&profiler->frames);
	buf_free(&profiler->watched.location);
	buf_free(&profiler->scratch);
	free(profiler);
}
