#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/source/session/session.h>
#include <pi/space/keep.h>

/* The kernel sets its timer no shorter, whatever period it then reports. */
#define CLOCK_PERIOD_MIN (10 * NS_PER_US)

enum {
	SHORTFALL_MIN = 20, /* periods; fewer can go missing by chance */
	SAMPLES_IN_RING = 256,
	RING_SIZE_MIN = 512 << 10,
	RINGS_GROW_TO = 128 << 20, /* all together */
};

static uint64_t max_frequency(void)
{
	return perf_setting("max_sample_rate", INT32_MAX);
}

struct rate rate_choose(struct rate asked, struct rate fallback)
{
	struct rate rate = asked.frequency || asked.period ? asked : fallback;

	rate.frequency = MIN(rate.frequency, max_frequency());
	return rate;
}

void rate_report(struct rate asked)
{
	if (asked.frequency > max_frequency())
		diag_note("sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
			  max_frequency());
}

struct rate rate_of_clock(struct rate rate)
{
	uint64_t period = rate.period ? rate.period : NS_PER_SECOND / rate.frequency;

	return (struct rate){ .period = MAX(period, CLOCK_PERIOD_MIN) };
}

/* With every CPU busy we may have to wait a quarter of a second for ours. */
size_t ring_size_for_stacks(size_t stack_size, struct rate rate)
{
	size_t size = stack_size * SAMPLES_IN_RING;
	size_t room = RINGS_GROW_TO / sysconf(_SC_NPROCESSORS_ONLN);

	for (size_t samples = SAMPLES_IN_RING; samples < rate.frequency / 4 && 2 * size <= room;
	     samples *= 2)
		size *= 2;
	return size > RING_SIZE_MIN ? size : 0;
}

bool session_open(struct session *session)
{
	session->capture = capture_open(
		session->scope, &(struct capture_options){ .with_mappings = true,
							   .is_urgent = session->is_urgent,
							   .ring_size = session->ring_size });
	if (!session->capture || (session->keep_in && !keep_begin(session->keep_in)))
		return false;
	session->tracker = tracker_new(session->capture);
	vec_foreach(pid, capture_processes(session->capture))
		tracker_seed(session->tracker, *pid, true);
	return true;
}

static int sample_at(struct session *session, struct event_plan plan, struct rate rate,
		     const struct pids *pids)
{
	int err;

	for (size_t i = 0; i < plan.count; i++) {
		struct perf_event_attr *attr = &plan.events[i].attr;

		if (!(attr->sample_type & PERF_SAMPLE_IP) || attr->sample_period)
			continue;
		attr->freq = rate.frequency != 0;
		attr->sample_period = rate.frequency ? rate.frequency : rate.period;
		/* Asked for the period, a software event ignores a fixed one and samples
		 * everything. */
		if (rate.frequency)
			attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
	plan.bpf_program = session->bpf_program;
	err = capture_sample(session->capture, &plan, pids);
	if (!err)
		session->plan.bpf_program = plan.bpf_program;
	return err;
}

int session_try(struct session *session, const struct event_plan *plan, struct rate rate,
		const struct pids *pids)
{
	session->plan = *plan;
	session->plan.is_cpu_wide |= session->scope->is_machine;
	session->rate = rate;
	return sample_at(session, session->plan, rate, pids);
}

static struct tracked *subject_of(struct session *session, const struct record *record)
{
	struct tracked *process = tracker_find(session->tracker, record->pid);

	if (record->pid <= 0)
		return NULL;
	/* Events on whole CPUs see processes that are not ours to report. */
	if (session->plan.is_cpu_wide && !session->scope->is_machine)
		return process && !process->has_ended ? process : NULL;
	return process ? process : tracker_seed(session->tracker, record->pid, false);
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static void take_record(const struct record *record, void *context)
{
	struct session *session = context;
	struct tracked *process;

	if (session->preview)
		session->preview(record, session->context);
	tracker_apply(session->tracker, record, &process);
	session->ended_threads += record->type == PERF_RECORD_EXIT;
	if (record->type == PERF_RECORD_SAMPLE && is_clock(record->attr))
		session->sampled_ns += session->rate.period;
	if (record->type != PERF_RECORD_SAMPLE)
		return;
	process = subject_of(session, record);
	if (process)
		session->take(record, process, session->context);
}

/* If new events cannot be had, the old ones go on, and rows go on carrying their period. */
static void keep_pace(struct session *session)
{
	unsigned int slowdown = session->keeps_rate
					? session->slowdown
					: pace_advise(&session->pace, capture_now(session->capture),
						      capture_lost(session->capture));
	struct rate rate = session->rate;
	bool has_program = session->plan.bpf_program == session->bpf_program;
	struct pids pids = { 0 };
	int err;

	if ((slowdown == session->pace.slowdown && has_program) ||
	    rate.period > (uint64_t)INT64_MAX >> slowdown || !proc_is_ours())
		return;
	rate.period <<= slowdown;
	if (rate.frequency)
		rate.frequency = MAX(rate.frequency >> slowdown, 1);
	tracker_list(session->tracker, &pids);
	err = sample_at(session, session->plan, rate, &pids);
	if (!err)
		session->pace.slowdown = slowdown;
	else if (err != -EBUSY)
		session->bpf_program = session->plan.bpf_program;
	vec_free(&pids);
}

void session_run_at_samples(struct session *session, int program)
{
	session->bpf_program = program;
}

bool session_step(struct session *session, bool is_last)
{
	bool goes_on = capture_step(session->capture, is_last, take_record, session);

	if (goes_on && !is_last && session->plan.count)
		keep_pace(session);
	return goes_on;
}

/* Each thread's clock starts afresh, so what it has used of a period as it ends gives no sample. */
static void report_short_threads(const struct session *session, size_t clock)
{
	uint64_t used = capture_count(session->capture, clock), period = session->rate.period;
	uint64_t missing = used - MIN(used, session->sampled_ns);

	if (missing > used / 2 && missing / period >= SHORTFALL_MIN &&
	    session->ended_threads >= missing / period / 2)
		diag_note(
			"the samples stand for %.3f s of the %.3f s that were used: %" PRIu64
			" threads ended, and one that runs for less than a period gives none; raise -F",
			(double)session->sampled_ns / NS_PER_SECOND, (double)used / NS_PER_SECOND,
			session->ended_threads);
}

void session_close(struct session *session)
{
	/* A loss has a message of its own, and changes the period. */
	for (size_t i = 0; i < session->plan.count; i++)
		if (is_clock(&session->plan.events[i].attr) && session->rate.period &&
		    !session->plan.is_cpu_wide && !capture_lost(session->capture))
			report_short_threads(session, i);
	tracker_free(session->tracker);
	capture_close(session->capture);
	keep_end();
}
