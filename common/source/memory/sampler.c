/* Choosing a source, and taking its records through the tracker to samples. */
#include <inttypes.h>

#include <pi/base/diag.h>
#include <pi/source/memory/source.h>

#include "copies.h"

const char *const source_names[] = { "auto", "ibs", "pebs", "timer", "faults", NULL };

/* Where the user names none, they are tried in this order. */
static const struct source *const sources[] = {
	[SOURCE_IBS] = &ibs_source,
	[SOURCE_PEBS] = &pebs_source,
	[SOURCE_TIMER] = &timer_source,
	[SOURCE_FAULTS] = &faults_source,
};

struct sampler {
	struct feed feed;
	const struct sampler_options *options;
	struct session session;
	enum source_id source;
	enum landing landing;
	struct backtrace frames;
	struct code_copies copies;
	struct buf function; /* the present sample's */
	struct {
		uint64_t stacks, truncated;
		uint64_t all, with_address, without_address, untold, in_no_file, too_late;
	} counts;
};

bool source_has_filters(enum source_id source)
{
	return source == SOURCE_AUTO || sources[source]->has_filters;
}

int opening_try(struct opening *opening)
{
	struct event_plan plan = opening->plan;
	size_t stack_size = opening->options->stack_size;

	for (size_t i = 0; stack_size && i < plan.count; i++)
		if (plan.events[i].attr.sample_type & PERF_SAMPLE_IP)
			unwind_ask_for_stack(&plan.events[i].attr, stack_size);
	return session_try(opening->session, &plan, opening->rate, NULL);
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
	if (options->rate.period && options->rate.period != sampler->session.rate.period)
		diag_hint("the nearest period that %s has is %" PRIu64, name,
			  sampler->session.rate.period);
	if (sources[sampler->source]->sees_hardware) {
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

static bool is_candidate(enum source_id id, const struct sampler_options *options)
{
	bool needs_filters = options->min_latency || options->l3_miss_only;

	if (options->source)
		return id == options->source;
	return sources[id] && sources[id]->is_automatic &&
	       (sources[id]->has_filters || !needs_filters);
}

static bool open_source(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	struct buf failures = { 0 };

	for (enum source_id id = 0; id < ARRAY_SIZE(sources) && !sampler->source; id++) {
		struct opening opening;

		if (!is_candidate(id, options))
			continue;
		opening =
			(struct opening){ .session = &sampler->session,
					  .options = options,
					  .rate = choose_rate(sources[id], options->rate),
					  .plan.is_cpu_wide = sampler->session.scope->is_machine };
		if (sources[id]->open(&opening)) {
			sampler->source = id;
		} else if (options->source) {
			diag_refusal(&opening.why, "cannot use %s", source_names[id]);
		} else {
			buf_printf(&failures, "; cannot use %s: ", source_names[id]);
			put_refusal(&failures, &opening.why);
		}
	}
	if (sampler->source)
		report_choices(sampler, buf_text(&failures));
	else if (failures.len)
		diag_error("%s", buf_text(&failures) + strlen("; "));
	buf_free(&failures);
	return sampler->source;
}

static bool is_in_file(const struct access_sample *sample, uint64_t address)
{
	struct place place;

	tracker_locate(sample->tracker, sample->process, address, &place);
	return place.object && !place.is_file_offset;
}

/* @sampled has no thread under --runtime none. */
static bool find_generated(const struct access_sample *sample, struct sampled_function *sampled,
			   uint64_t address)
{
	return sampled->thread && !is_in_file(sample, address) &&
	       sampled_function_find(sampled, address);
}

/* Returns whether the extent of the function is known, even if its code could not be had. */
static bool add_copy(struct sampler *sampler, struct access_sample *sample,
		     struct sampled_function *sampled)
{
	const struct record *record = sample->record;
	struct registers registers;

	if (!find_generated(sample, sampled, record->sample.ip))
		return false;
	if (registers_from_sample(&registers, sample->process, record))
		sample->generated = code_copy_of(&sampler->copies, sampled, record->pid,
						 registers.arch, record->sample.ip);
	return true;
}

/* Returns whether the access and the interrupt were in one generated function. */
static bool add_function(struct sampler *sampler, struct access_sample *sample,
			 struct sampled_function *sampled)
{
	const struct generated_function *function = &sampled->function;
	uint64_t ip = sample->record->sample.ip;

	if (!find_generated(sample, sampled, sample->access.ip))
		return false;
	sampler->function.len = 0;
	buf_add(&sampler->function, function->label);
	sample->function = buf_str(&sampler->function);
	sample->line = function->line;
	return ip >= function->extent.start && ip < function->extent.end;
}

/*
 * The registers are from the moment of the interrupt, and the access may have moved the stack
 * pointer. So unwinding starts where the thread was interrupted, and not at the access.
 */
static void add_stack(struct sampler *sampler, struct access_sample *sample,
		      const struct runtime_thread *thread, bool is_in_one_function)
{
	const struct unwind_subject subject = { sample->tracker, sample->process, thread };
	struct backtrace *frames = &sampler->frames;

	unwind_sample(frames, &subject, sample->record, UNWIND_AUTO, STACK_DEPTH_DEFAULT);
	if (is_in_one_function && frames->len)
		frames->at[0].address = sample->access.ip;
	else
		backtrace_end_at(frames, &subject, sample->access.ip);
	sample->frames = frames;
	sampler->counts.stacks++;
	sampler->counts.truncated += frames->is_truncated;
}

static bool is_in_our_library(const struct heaps *heaps, const struct access_sample *sample)
{
	struct place place;

	tracker_locate(sample->tracker, sample->process, sample->record->sample.ip, &place);
	return heaps_is_library(heaps, place.mapped);
}

static void add_block(const struct sampler *sampler, struct access_sample *sample)
{
	const struct record *record = sample->record;
	struct heaps *heaps = sampler->options->heaps;
	uint64_t address = sample->access.addr ? sample->access.addr : sample->access.base;

	sample->alloc_stacks = heaps_stacks(heaps);
	if (address)
		sample->block = heaps_find(
			heaps, record->pid,
			capture_monotonic_time(sampler->session.capture, record->time), address);
}

static void take_sample(const struct record *record, struct tracked *process, void *context)
{
	struct sampler *sampler = context;
	struct access_sample sample = { .record = record,
					.time = capture_wall_time(sampler->session.capture,
								  record->time),
					.source = sampler->source,
					.landing = sampler->landing,
					.tracker = sampler->session.tracker,
					.process = process };
	const struct access *access = &sample.access;
	const struct runtime_thread thread = { .tid = record->tid, .time = record->time };
	struct sampled_function sampled = {
		.space = &process->space,
		.thread = sampler->options->runtime == RUNTIME_NONE ? NULL : &thread,
	};
	bool is_told, is_in_one_function, is_described = false;

	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return;
	if (sampler->options->heaps && is_in_our_library(sampler->options->heaps, &sample))
		return;
	if (sources[sampler->source]->reads_code)
		is_described = add_copy(sampler, &sample, &sampled);
	is_told = sources[sampler->source]->decode(&sample);
	/* Hardware can report a kernel address for an op in user mode. */
	if ((int64_t)access->addr < 0)
		return;
	sampler->counts.all++;
	sampler->counts.untold += !is_told;
	sampler->counts.in_no_file +=
		!is_told && !is_described && !is_in_file(&sample, record->sample.ip);
	sampler->counts.too_late += !is_told && is_described && !sample.generated;
	sampler->counts.with_address += access->addr != 0;
	sampler->counts.without_address += !access->addr && access->op != ACCESS_NONE;
	if (!access->addr && access->op == ACCESS_NONE) {
		if (!sampler->options->keeps_all)
			return;
		sample.access.ip = record->sample.ip;
	}
	is_in_one_function = access->ip && add_function(sampler, &sample, &sampled);
	if (sampler->options->stack_size && access->ip)
		add_stack(sampler, &sample, sampled.thread, is_in_one_function);
	if (sampler->options->heaps)
		add_block(sampler, &sample);
	sample.comm = tracker_comm(sample.tracker, process, record->tid);
	sampler->options->emit(&sample, sampler->options->context);
}

static bool sampler_step(struct feed *feed, bool is_last)
{
	struct sampler *sampler = CONTAINER_OF(feed, struct sampler, feed);
	const struct capture *capture = sampler->session.capture;
	bool goes_on = session_step(&sampler->session, is_last);

	/* The heaps must not get ahead of the samples that are still to be delivered. */
	if (sampler->options->heaps)
		heaps_step(sampler->options->heaps,
			   capture_monotonic_time(capture, capture_horizon(capture)));
	return goes_on;
}

static int64_t sampler_due(const struct feed *feed)
{
	return heaps_due(CONTAINER_OF(feed, struct sampler, feed)->options->heaps);
}

static void report_yield(const struct sampler *sampler)
{
	uint64_t all = sampler->counts.all;

	/* The rows would otherwise pass for a picture of the whole program. */
	if (sampler->counts.in_no_file * 4 > all && !sampler->options->keeps_all)
		diag_skip(
			"%" PRIu64 " of %" PRIu64
			" samples have no rows: they are in generated code that no runtime, jitdump or perf map describes; --all-samples shows them",
			sampler->counts.in_no_file, all);
	if (sampler->counts.too_late * 4 > all && !sampler->options->keeps_all)
		diag_skip(
			"%" PRIu64 " of %" PRIu64
			" samples have no rows: their generated code had changed, or its process had ended, before it was read; --all-samples shows them",
			sampler->counts.too_late, all);
	if (sampler->counts.truncated)
		diag_loss(
			"%" PRIu64 " of %" PRIu64
			" stacks are truncated: beyond --stack-size, or in code with no way to unwind it",
			sampler->counts.truncated, sampler->counts.stacks);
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

static void sampler_close(struct feed *feed)
{
	struct sampler *sampler = CONTAINER_OF(feed, struct sampler, feed);

	if (sampler->source)
		report_yield(sampler);
	session_close(&sampler->session);
	backtrace_free(&sampler->frames);
	code_copies_free(&sampler->copies);
	buf_free(&sampler->function);
	free(sampler);
}

struct feed *sampler_open(const struct scope *scope, const struct sampler_options *options)
{
	struct sampler *sampler = mem_zalloc(sizeof(*sampler));

	sampler->options = options;
	/* A trial must come before the rings, which may take all the memory that we can lock. */
	if (is_candidate(SOURCE_TIMER, options))
		sampler->landing = landing_choose(options->landing);
	sampler->session = (struct session){
		.scope = scope,
		.ring_size = options->ring_size
				     ? options->ring_size
				     : ring_size_for_stacks(options->stack_size, options->rate),
		.keep_in = options->keep_in,
		.take = take_sample,
		.context = sampler,
	};
	if (!session_open(&sampler->session) || !open_source(sampler)) {
		sampler_close(&sampler->feed);
		return NULL;
	}
	sampler->feed = (struct feed){ .step = sampler_step,
				       .due = options->heaps ? sampler_due : NULL,
				       .close = sampler_close };
	sampler->feed.fds = capture_fds(sampler->session.capture, &sampler->feed.fd_count);
	return &sampler->feed;
}
