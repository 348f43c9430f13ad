/* Sampling stacks on the CPU and off it. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "internal.h"

enum { DEFAULT_FREQUENCY = 999, FREQUENCY_WITH_STOPS = 99 };

/* During an exec the registers are of a program that has gone, and so nothing is missing. */
static bool lacks_frames(const struct profiler *profiler, const struct backtrace *frames)
{
	bool is_all_kernel = frames->len && frames->len == frames->in_kernel;

	return frames->is_truncated && (!is_all_kernel || frames->len == profiler->options->depth);
}

void profiler_emit(struct profiler *profiler, struct profile_sample sample, struct tracked *process,
		   uint64_t time)
{
	struct tracker *tracker = profiler->session.tracker;

	sample.time = capture_wall_time(profiler->session.capture, time);
	sample.comm = tracker_comm(tracker, process, sample.tid);
	sample.subject = (struct unwind_subject){ tracker, process, NULL };
	profiler->samples += sample.frames->len || sample.frames->is_truncated;
	profiler->truncated += lacks_frames(profiler, sample.frames);
	profiler->options->emit(&sample, profiler->options->context);
}

bool profiler_wants(const struct profiler *profiler, pid_t pid)
{
	const struct scope *scope = profiler->session.scope;
	bool is_target = !profiler->options->leaves_out_children || scope->is_machine;

	vec_foreach(target, &scope->pids)
		is_target |= *target == pid;
	return is_target;
}

static void preview(const struct record *record, void *profiler)
{
	ledger_preview(((struct profiler *)profiler)->ledger, record);
}

static void take(const struct record *record, struct tracked *process, void *context)
{
	struct profiler *profiler = context;
	const struct watchpoint *watchpoint = &profiler->options->watchpoint;
	struct backtrace *frames = &profiler->frames;

	if (profiler->ledger) {
		ledger_take_sample(profiler->ledger, record, process);
		return;
	}
	if ((watchpoint->type && !watchpoint_admits(profiler, process, record->sample.ip)) ||
	    !profiler_wants(profiler, record->pid))
		return;
	sampled_runtimes_unwind(&profiler->runtimes, frames, record, process);
	/* The address of a trap after the access is like a return address. */
	if (watchpoint->type && frames->len && !arch_native()->traps_before_access)
		frames->at[0].address--;
	profiler_emit(profiler,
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
	attr->sample_regs_user = registers_perf_mask(arch_native());
	if (options->method == UNWIND_NONE)
		return;
	unwind_ask_for_stack(attr, options->stack_size);
	/* Only the kernel's walk of frame pointers can follow Go from one stack to another. */
	attr->exclude_callchain_user = options->runtime == RUNTIME_NONE;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!attr->exclude_callchain_kernel || !attr->exclude_callchain_user)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

static void report_refusal(const char *what, const struct named_event *event, int err)
{
	const struct refusal why = event_refusal(event, err);

	diag_refusal(&why, "cannot sample %s", what);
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
		/* The cycles of different kinds of core are not worth the same. */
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

/* A wait has two rows, so half the clock's rate gives as many. --off-cpu alone has no limit. */
static uint64_t rate_of_waits(const struct profiler_options *options, struct rate rate)
{
	if (!options->on_cpu && !options->rate.frequency && !options->rate.period)
		return 0;
	return NS_PER_SECOND / 2 / rate_of_clock(rate).period + 1;
}

static bool open_events(struct profiler *profiler)
{
	const struct profiler_options *options = profiler->options;
	struct event_plan plan = { .cpus = options->off_cpu ? NULL : &options->cpus };
	struct named_event event = { 0 };
	struct event_parts parts;
	struct rate rate = rate_choose(options->rate,
				       (struct rate){ .frequency = options->runtime == RUNTIME_STOP
									   ? FREQUENCY_WITH_STOPS
									   : DEFAULT_FREQUENCY });
	int err;

	if (options->off_cpu) {
		profiler->ledger = ledger_open(profiler, &plan, rate_of_waits(options, rate));
		profiler->session.preview = preview;
	}
	if (options->on_cpu) {
		if (!choose_event(profiler, &event))
			return false;
		rate = event.is_clock ? rate_of_clock(rate) : rate;
		parts = event_split(&event);
		vec_foreach(part, &parts) {
			profiler_ask_for_stack(profiler, &part->attr);
			plan.events[plan.count++] =
				(struct event_spec){ .attr = part->attr,
						     .pmu = part->pmu	   ? part->pmu
							    : event.pmu[0] ? options->event.pmu
									   : NULL };
		}
	}
	rate_report(options->rate);
	err = plan.count ? session_try(&profiler->session, &plan, rate, NULL) : 0;
	if (!err && profiler->ledger)
		ledger_begin(profiler->ledger);
	if (err)
		report_refusal(options->on_cpu ? profiler->event_name : "time off the CPU", &event,
			       err);
	return !err;
}

static bool profiler_begin(struct feed *feed)
{
	struct profiler *profiler = CONTAINER_OF(feed, struct profiler, feed);

	while (profiler->watched.awaits_exec)
		if (!watchpoint_step(profiler))
			return false;
	return true;
}

static bool profiler_step(struct feed *feed, bool is_last)
{
	struct profiler *profiler = CONTAINER_OF(feed, struct profiler, feed);
	bool goes_on = profiler->ledger ? ledger_step(profiler->ledger, is_last)
					: session_step(&profiler->session, is_last);

	sampled_runtimes_step(&profiler->runtimes);
	return goes_on && !profiler->watched.is_given_up;
}

static int64_t profiler_due(const struct feed *feed)
{
	const struct profiler *profiler = CONTAINER_OF(feed, struct profiler, feed);
	int64_t due = sampled_runtimes_due(&profiler->runtimes);

	return profiler->ledger ? MIN(due, ledger_due(profiler->ledger)) : due;
}

static void profiler_close(struct feed *feed)
{
	struct profiler *profiler = CONTAINER_OF(feed, struct profiler, feed);

	if (profiler->truncated && profiler->options->method != UNWIND_NONE)
		diag_loss(
			"%" PRIu64 " of %" PRIu64
			" stacks are truncated: beyond --stack-size or --depth, or in code with no way to unwind it",
			profiler->truncated, profiler->samples);
	ledger_close(profiler->ledger);
	session_close(&profiler->session);
	sampled_runtimes_close(&profiler->runtimes);
	backtrace_free(&profiler->frames);
	buf_free(&profiler->watched.location);
	buf_free(&profiler->scratch);
	free(profiler);
}

struct feed *profiler_open(const struct scope *scope, const struct profiler_options *options)
{
	struct profiler *profiler = mem_zalloc(sizeof(*profiler));
	size_t stack_size = options->method == UNWIND_NONE ? 0 : options->stack_size;
	bool is_open;

	profiler->options = options;
	profiler->event_name = options->event_name;
	profiler->session = (struct session){
		.scope = scope,
		.ring_size = options->ring_size ? options->ring_size
						: ring_size_for_stacks(stack_size, options->rate),
		.keep_in = options->keep_in,
		.keeps_rate = options->off_cpu,
		.is_urgent = options->runtime == RUNTIME_STOP,
		.take = take,
		.context = profiler,
	};
	is_open = session_open(&profiler->session);
	if (is_open)
		sampled_runtimes_open(&profiler->runtimes, &profiler->session, options);
	if (!is_open ||
	    !(options->watchpoint.type ? watchpoint_open(profiler) : open_events(profiler))) {
		profiler_close(&profiler->feed);
		return NULL;
	}
	profiler->feed = (struct feed){ .begin = profiler_begin,
					.step = profiler_step,
					.due = profiler_due,
					.close = profiler_close };
	profiler->feed.fds =
		profiler->ledger ? ledger_fds(profiler->ledger, &profiler->feed.fd_count)
				 : capture_fds(profiler->session.capture, &profiler->feed.fd_count);
	return &profiler->feed;
}
