/* Choosing a source, and taking its records through the tracker to samples. */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/diag.h>
#include <pi/keep.h>
#include <pi/number.h>

#include "source.h"

const char *const source_names[] = { "auto", "ibs", "pebs", "timer", "faults", NULL };

static const struct source *const sources[] = {
	[SOURCE_IBS] = &ibs_source,
	[SOURCE_PEBS] = &pebs_source,
	[SOURCE_TIMER] = &timer_source,
	[SOURCE_FAULTS] = &faults_source,
};

struct sampler {
	const struct scope *scope;
	const struct sampler_options *options;
	struct capture *capture;
	struct tracker *tracker;
	enum source_id source;
	struct rate rate;
	struct event_plan plan;
	struct pace pace;
	struct {
		uint64_t all, with_address, without_address, untold;
	} counts;
};

static void set_rate(struct event_plan *plan, struct rate rate)
{
	for (size_t i = 0; i < plan->count; i++) {
		struct perf_event_attr *attr = &plan->events[i].attr;

		/* One that asks for no fields only leads a group. */
		if (!(attr->sample_type & PERF_SAMPLE_IP))
			continue;
		attr->freq = rate.frequency != 0;
		attr->sample_period = rate.frequency ? rate.frequency : rate.period;
	}
}

int opening_try(struct opening *opening)
{
	set_rate(&opening->plan, opening->rate);
	return capture_sample(opening->capture, &opening->plan, NULL);
}

static bool kernel_gives(uint64_t field)
{
	struct perf_event_attr probe = perf_dummy_attr();

	probe.sample_type = field;
	return perf_accepts(&probe);
}

uint64_t opening_memory_fields(const struct opening *opening)
{
	return PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC |
	       (kernel_gives(PERF_SAMPLE_WEIGHT_STRUCT) ? PERF_SAMPLE_WEIGHT_STRUCT
							: PERF_SAMPLE_WEIGHT) |
	       (opening->options->wants_phys && kernel_gives(PERF_SAMPLE_PHYS_ADDR)
			? PERF_SAMPLE_PHYS_ADDR
			: 0);
}

static struct rate choose_rate(const struct source *source, struct rate asked)
{
	struct rate rate = asked.frequency || asked.period ? asked : source->default_rate;

	rate.frequency = MIN(rate.frequency, (uint64_t)perf_setting("max_sample_rate", INT32_MAX));
	return source->valid_rate ? source->valid_rate(rate) : rate;
}

static void report_choices(const struct sampler *sampler, const char *skipped)
{
	const struct sampler_options *options = sampler->options;
	int64_t max_rate = perf_setting("max_sample_rate", INT32_MAX);
	const char *name = source_names[sampler->source];

	if (options->rate.frequency > (uint64_t)max_rate)
		diag_note("sampling at %" PRId64 " Hz, which is kernel.perf_event_max_sample_rate",
			  max_rate);
	if (options->rate.period && options->rate.period != sampler->rate.period)
		diag_hint("the nearest period that %s has is %" PRIu64, name, sampler->rate.period);
	if (sampler->source < SOURCE_TIMER) {
		if (options->wants_phys && !kernel_gives(PERF_SAMPLE_PHYS_ADDR))
			diag_note("phys is unknown: kernel.perf_event_paranoid is %" PRId64
				  ", and it takes 1 or less, or CAP_PERFMON",
				  perf_setting("paranoid", 2));
	} else if (options->hardware_column) {
		diag_note("the %s source cannot give %s%s", name, options->hardware_column,
			  skipped);
	} else if (*skipped) {
		diag_hint(
			"no IBS or PEBS to be had, so sampling by timer; --source ibs or pebs says why");
	}
}

static bool open_source(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	bool needs_hardware = options->min_latency || options->l3_miss_only;
	enum source_id first = options->source ? options->source : SOURCE_IBS;
	enum source_id last = options->source  ? options->source
			      : needs_hardware ? SOURCE_PEBS
					       : SOURCE_TIMER;
	struct buf failures = { 0 };

	for (enum source_id id = first; id <= last && !sampler->source; id++) {
		struct opening opening = { .capture = sampler->capture,
					   .options = options,
					   .rate = choose_rate(sources[id], options->rate),
					   .plan.is_cpu_wide = sampler->scope->is_machine };

		if (sources[id]->open(&opening)) {
			sampler->source = id;
			sampler->rate = opening.rate;
			sampler->plan = opening.plan;
		} else {
			buf_printf(&failures, "; cannot use %s: %s", source_names[id],
				   buf_text(&opening.why));
		}
		buf_free(&opening.why);
	}
	if (sampler->source)
		report_choices(sampler, buf_text(&failures));
	else
		diag_error("%s", buf_text(&failures) + strlen("; "));
	buf_free(&failures);
	return sampler->source;
}

struct sampler *sampler_open(const struct scope *scope, const struct sampler_options *options)
{
	struct sampler *sampler = mem_zalloc(sizeof(*sampler));

	sampler->scope = scope;
	sampler->options = options;
	sampler->capture =
		capture_open(scope, &(struct capture_options){ .with_mappings = true,
							       .ring_size = options->ring_size });
	if (!sampler->capture || !open_source(sampler) ||
	    (options->keep_in && !keep_begin(options->keep_in))) {
		sampler_close(sampler);
		return NULL;
	}
	sampler->tracker = tracker_new(sampler->capture);
	vec_foreach(pid, capture_processes(sampler->capture))
		tracker_seed(sampler->tracker, *pid, true);
	return sampler;
}

const struct capture *sampler_capture(const struct sampler *sampler)
{
	return sampler->capture;
}

static struct tracked *sampled_process(struct sampler *sampler, const struct record *record)
{
	struct tracked *process = tracker_find(sampler->tracker, record->pid);

	if (record->pid <= 0 ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return NULL;
	/* Events on whole CPUs see processes that are not ours to report. */
	if (sampler->plan.is_cpu_wide && !sampler->scope->is_machine)
		return process && !process->has_ended ? process : NULL;
	return process ? process : tracker_seed(sampler->tracker, record->pid, false);
}

static void take_sample(struct sampler *sampler, const struct record *record)
{
	struct sample sample = { .record = record,
				 .time = capture_wall_time(sampler->capture, record->time),
				 .source = sampler->source,
				 .tracker = sampler->tracker,
				 .process = sampled_process(sampler, record) };
	const struct access *access = &sample.access;
	bool is_told;

	if (!sample.process)
		return;
	is_told = sources[sampler->source]->decode(&sample);
	/* Hardware can report a kernel address for an op in user mode. */
	if ((int64_t)access->addr < 0)
		return;
	sampler->counts.all++;
	sampler->counts.untold += !is_told;
	sampler->counts.with_address += access->addr != 0;
	sampler->counts.without_address += !access->addr && access->op != ACCESS_NONE;
	if (!access->addr && access->op == ACCESS_NONE) {
		if (!sampler->options->keeps_all)
			return;
		sample.access.ip = record->sample.ip;
	}
	sampler->options->emit(&sample, sampler->options->context);
}

static void take_record(const struct record *record, void *context)
{
	struct sampler *sampler = context;
	struct tracked *changed;

	tracker_apply(sampler->tracker, record, &changed);
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(sampler, record);
}

/* If new events cannot be had, the old ones go on, and rows go on carrying their period. */
static void keep_pace(struct sampler *sampler)
{
	unsigned int slowdown = pace_advise(&sampler->pace, capture_now(sampler->capture),
					    capture_lost(sampler->capture));
	struct rate rate = sampler->rate;
	struct event_plan plan = sampler->plan;
	struct pids pids = { 0 };

	if (slowdown == sampler->pace.slowdown || rate.period > (uint64_t)INT64_MAX >> slowdown ||
	    !proc_is_ours())
		return;
	rate.period <<= slowdown;
	if (rate.frequency)
		rate.frequency = MAX(rate.frequency >> slowdown, 1);
	set_rate(&plan, rate);
	tracker_list(sampler->tracker, &pids);
	if (!capture_sample(sampler->capture, &plan, &pids))
		sampler->pace.slowdown = slowdown;
	vec_free(&pids);
}

bool sampler_step(void *context, bool is_last)
{
	struct sampler *sampler = context;
	bool goes_on = capture_step(sampler->capture, is_last, take_record, sampler);

	if (goes_on && !is_last)
		keep_pace(sampler);
	return goes_on;
}

static void report_yield(const struct sampler *sampler)
{
	uint64_t all = sampler->counts.all;

	if (!all)
		diag_hint("no samples: the target spent too little time in user mode");
	else if (sampler->counts.with_address != all)
		diag_hint("%" PRIu64 " sample%s: %" PRIu64 " with an address, %" PRIu64
			  " accesses without one, %" PRIu64 " of no access, %" PRIu64
			  " untraceable",
			  all, plural(all), sampler->counts.with_address,
			  sampler->counts.without_address,
			  all - sampler->counts.with_address - sampler->counts.without_address -
				  sampler->counts.untold,
			  sampler->counts.untold);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->tracker)
		report_yield(sampler);
	tracker_free(sampler->tracker);
	capture_close(sampler->capture);
	keep_end();
	free(sampler);
}
