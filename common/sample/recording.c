#include <inttypes.h>
#include <sys/param.h>

#include <pi/diag.h>
#include <pi/keep.h>
#include <pi/number.h>
#include <pi/recording.h>

/* The kernel sets its timer no shorter, whatever period it then reports. */
#define CLOCK_PERIOD_MIN (10 * NS_PER_US)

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

bool recording_open(struct recording *recording)
{
	recording->capture = capture_open(
		recording->scope, &(struct capture_options){ .with_mappings = true,
							     .ring_size = recording->ring_size });
	if (!recording->capture || (recording->keep_in && !keep_begin(recording->keep_in)))
		return false;
	recording->tracker = tracker_new(recording->capture);
	vec_foreach(pid, capture_processes(recording->capture))
		tracker_seed(recording->tracker, *pid, true);
	return true;
}

static int sample_at(struct recording *recording, struct event_plan plan, struct rate rate,
		     const struct pids *pids)
{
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
	return capture_sample(recording->capture, &plan, pids);
}

int recording_try(struct recording *recording, const struct event_plan *plan, struct rate rate,
		  const struct pids *pids)
{
	recording->plan = *plan;
	recording->plan.is_cpu_wide |= recording->scope->is_machine;
	recording->rate = rate;
	return sample_at(recording, recording->plan, rate, pids);
}

static struct tracked *subject_of(struct recording *recording, const struct record *record)
{
	struct tracked *process = tracker_find(recording->tracker, record->pid);

	if (record->pid <= 0)
		return NULL;
	/* Events on whole CPUs see processes that are not ours to report. */
	if (recording->plan.is_cpu_wide && !recording->scope->is_machine)
		return process && !process->has_ended ? process : NULL;
	return process ? process : tracker_seed(recording->tracker, record->pid, false);
}

static void take_record(const struct record *record, void *context)
{
	struct recording *recording = context;
	struct tracked *process;

	tracker_apply(recording->tracker, record, &process);
	if (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_SWITCH &&
	    record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return;
	process = subject_of(recording, record);
	if (process)
		recording->take(record, process, recording->context);
}

/* If new events cannot be had, the old ones go on, and rows go on carrying their period. */
static void keep_pace(struct recording *recording)
{
	unsigned int slowdown = pace_advise(&recording->pace, capture_now(recording->capture),
					    capture_lost(recording->capture));
	struct rate rate = recording->rate;
	struct pids pids = { 0 };

	if (slowdown == recording->pace.slowdown || rate.period > (uint64_t)INT64_MAX >> slowdown ||
	    !proc_is_ours())
		return;
	rate.period <<= slowdown;
	if (rate.frequency)
		rate.frequency = MAX(rate.frequency >> slowdown, 1);
	tracker_list(recording->tracker, &pids);
	if (!sample_at(recording, recording->plan, rate, &pids))
		recording->pace.slowdown = slowdown;
	vec_free(&pids);
}

bool recording_step(void *context, bool is_last)
{
	struct recording *recording = context;
	bool goes_on = capture_step(recording->capture, is_last, take_record, recording);

	if (goes_on && !is_last && !recording->keeps_rate && recording->plan.count)
		keep_pace(recording);
	return goes_on;
}

void recording_close(struct recording *recording)
{
	tracker_free(recording->tracker);
	capture_close(recording->capture);
	keep_end();
}
