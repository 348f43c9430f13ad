/* Choosing a source, and taking its records through the tracker to samples. */
#include <inttypes.h>

#include <pi/diag.h>

#include "source.h"

const char *const source_names[] = { "auto", "ibs", "pebs", "timer", "faults", NULL };

static const struct source *const sources[] = {
	[SOURCE_IBS] = &ibs_source,
	[SOURCE_PEBS] = &pebs_source,
	[SOURCE_TIMER] = &timer_source,
	[SOURCE_FAULTS] = &faults_source,
};

struct sampler {
	const struct sampler_options *options;
	struct recording recording;
	enum source_id source;
	struct {
		uint64_t all, with_address, without_address, untold, in_no_file;
	} counts;
};

int opening_try(struct opening *opening)
{
	return recording_try(opening->recording, &opening->plan, opening->rate, NULL);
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
	struct rate rate = rate_choose(asked, source->default_rate);

	return source->valid_rate ? source->valid_rate(rate) : rate;
}

static void report_choices(const struct sampler *sampler, const char *skipped)
{
	const struct sampler_options *options = sampler->options;
	const char *name = source_names[sampler->source];

	rate_report(options->rate);
	if (options->rate.period && options->rate.period != sampler->recording.rate.period)
		diag_hint("the nearest period that %s has is %" PRIu64, name,
			  sampler->recording.rate.period);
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
		struct opening opening = { .recording = &sampler->recording,
					   .options = options,
					   .rate = choose_rate(sources[id], options->rate),
					   .plan.is_cpu_wide =
						   sampler->recording.scope->is_machine };

		if (sources[id]->open(&opening)) {
			sampler->source = id;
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

static bool is_in_file(const struct sample *sample)
{
	struct place place;

	tracker_locate(sample->tracker, sample->process, sample->record->sample.ip, &place);
	return place.object && !place.is_file_offset;
}

static void take_sample(const struct record *record, struct tracked *process, void *context)
{
	struct sampler *sampler = context;
	struct sample sample = { .record = record,
				 .time = capture_wall_time(sampler->recording.capture,
							   record->time),
				 .source = sampler->source,
				 .tracker = sampler->recording.tracker,
				 .process = process };
	const struct access *access = &sample.access;
	bool is_told;

	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return;
	is_told = sources[sampler->source]->decode(&sample);
	/* Hardware can report a kernel address for an op in user mode. */
	if ((int64_t)access->addr < 0)
		return;
	sampler->counts.all++;
	sampler->counts.untold += !is_told;
	sampler->counts.in_no_file += !is_told && !is_in_file(&sample);
	sampler->counts.with_address += access->addr != 0;
	sampler->counts.without_address += !access->addr && access->op != ACCESS_NONE;
	if (!access->addr && access->op == ACCESS_NONE) {
		if (!sampler->options->keeps_all)
			return;
		sample.access.ip = record->sample.ip;
	}
	sample.comm = tracker_comm(sample.tracker, process, record->tid);
	sampler->options->emit(&sample, sampler->options->context);
}

struct sampler *sampler_open(const struct scope *scope, const struct sampler_options *options)
{
	struct sampler *sampler = mem_zalloc(sizeof(*sampler));

	sampler->options = options;
	sampler->recording = (struct recording){ .scope = scope,
						 .ring_size = options->ring_size,
						 .keep_in = options->keep_in,
						 .take = take_sample,
						 .context = sampler };
	if (recording_open(&sampler->recording) && open_source(sampler))
		return sampler;
	sampler_close(sampler);
	return NULL;
}

const struct capture *sampler_capture(const struct sampler *sampler)
{
	return sampler->recording.capture;
}

bool sampler_step(void *sampler, bool is_last)
{
	return recording_step(&((struct sampler *)sampler)->recording, is_last);
}

static void report_yield(const struct sampler *sampler)
{
	uint64_t all = sampler->counts.all;

	/* The rows would otherwise pass for a picture of the whole program. */
	if (sampler->counts.in_no_file * 4 > all && !sampler->options->keeps_all)
		diag_skip(
			"%" PRIu64 " of %" PRIu64
			" samples have no rows: they are in code with no file to decode, such as a JIT's; --all-samples shows them",
			sampler->counts.in_no_file, all);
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
	if (sampler->source)
		report_yield(sampler);
	recording_close(&sampler->recording);
	free(sampler);
}
