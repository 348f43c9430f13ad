/* Calling a plug-in for each thing in a recording. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include <pi/base/diag.h>

#include "internal.h"

struct offered_event {
	struct pi_event event;
	bool is_dropped;
};

struct run {
	struct host host;
	const struct pi_plugin *plugin;
	void *state;
	bool has_stopped;
	VEC(struct offered_event *) events;
};

void host_refuse(struct host *host, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!host->has_failed)
		diag_error("%s: %s", host->setting->name, text);
	host->has_failed = true;
}

static void report_error(const struct pi_host *services, const char *message)
{
	diag_error("%s: %s", host_of(services)->setting->name, message ? message : "failed");
}

/* Takes what a callback returned, and says whether that was to go on with the same thing. */
static bool obey(struct run *run, const char *callback, int verdict)
{
	if (verdict == PI_FAIL && !diag_counts().errors)
		diag_error("%s: its %s callback failed", run->host.setting->name, callback);
	else if (verdict < PI_FAIL || verdict > PI_STOP)
		host_refuse(&run->host, "its %s callback returned %d, which means nothing",
			    callback, verdict);
	run->has_stopped |= verdict == PI_FAIL || verdict == PI_STOP || run->host.has_failed;
	return verdict == PI_CONTINUE && !run->has_stopped;
}

static void offer_header(struct run *run, const struct perf_header *header)
{
	const struct pi_header offered = { .size = sizeof(offered),
					   .cpus = header->cpus_present,
					   .host = header->host,
					   .kernel = header->release,
					   .arch = header->arch,
					   .cpu = header->cpu_name,
					   .cpuid = header->cpuid,
					   .perf_version = header->perf_version,
					   .event_count = (uint32_t)header->events.len,
					   .has_wall_clock = header->has_wall_clock };

	if (run->plugin->header && !run->has_stopped)
		obey(run, "header", run->plugin->header(&run->host.services, run->state, &offered));
}

/* A pipe can tell of another event at any time. */
static void offer_new_events(struct run *run, const struct perf_header *header)
{
	while (run->events.len < header->events.len && !run->has_stopped) {
		const struct recorded_event *event = header->events.at[run->events.len];
		struct offered_event *offered = mem_zalloc(sizeof(*offered));

		offered->event = (struct pi_event){ .size = sizeof(offered->event),
						    .index = (uint32_t)event->index,
						    .name = event->name,
						    .pmu = event->pmu,
						    .config = event->attr.config,
						    .sample_type = event->attr.sample_type,
						    .type = event->attr.type,
						    .attr_size = (uint32_t)event->whole_attr.len,
						    .attr = event->whole_attr.ptr };
		vec_push(&run->events, offered);
		offered->is_dropped =
			run->plugin->event &&
			!obey(run, "event",
			      run->plugin->event(&run->host.services, run->state, &offered->event));
	}
}

static bool offer_record(struct run *run, const struct replay *replay, const struct pi_event *event)
{
	const struct record *record = replay->record;
	struct str bytes = queued_bytes(replay->item);
	const struct pi_record offered = { .size = sizeof(offered),
					   .type = record->type,
					   .misc = record->misc,
					   .length = (uint32_t)bytes.len,
					   .bytes = bytes.ptr,
					   .event = event,
					   .mono = record->time,
					   .pid = record->pid,
					   .tid = record->tid };

	return obey(run, "record", run->plugin->record(&run->host.services, run->state, &offered));
}

/* Only a malformed sample has words that are not aligned. */
static uint32_t count_of(struct str array, size_t size_of_each)
{
	return (uintptr_t)array.ptr % sizeof(uint64_t) ? 0 : (uint32_t)(array.len / size_of_each);
}

static bool offer_sample(struct run *run, const struct replay *replay, const struct pi_event *event)
{
	const struct record *record = replay->record;
	const struct record_sample *sample = &record->sample;
	uint32_t chain_length = count_of(sample->callchain, sizeof(uint64_t));
	uint32_t branch_count = count_of(sample->branches, sizeof(struct pi_branch));
	const struct pi_sample offered = {
		.size = sizeof(offered),
		.misc = record->misc,
		.event = event,
		.comm = replay->sample.comm,
		.time = replay->time,
		.mono = record->time,
		.ip = sample->ip,
		.period = sample->period,
		.addr = sample->addr,
		.phys = sample->phys,
		.weight = sample->weight,
		.data_source = sample->data_source,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
		.chain_length = chain_length,
		.branch_count = branch_count,
		.raw_size = (uint32_t)sample->raw.len,
		.chain = chain_length ? (const void *)sample->callchain.ptr : NULL,
		.branches = branch_count ? (const void *)sample->branches.ptr : NULL,
		.raw = sample->raw.len ? sample->raw.ptr : NULL,
	};

	return obey(run, "sample", run->plugin->sample(&run->host.services, run->state, &offered));
}

static void take_record(struct run *run, const struct replay *replay)
{
	struct offered_event *offered = replay->event ? run->events.at[replay->event->index] : NULL;
	const struct pi_event *event = offered ? &offered->event : NULL;
	bool is_sample = offered && replay->record->type == PERF_RECORD_SAMPLE, goes_on;
	struct host *host = &run->host;

	if (is_sample && offered->is_dropped)
		return;
	if (offered)
		offered->event.name = replay->event->name;
	host->is_in_sample = is_sample;
	goes_on = !run->plugin->record || offer_record(run, replay, event);
	if (is_sample && goes_on && run->plugin->sample)
		goes_on = offer_sample(run, replay, event);
	if (is_sample && host->shows_samples) {
		if (goes_on)
			host->services.emit(&host->services);
		host_clear_row(host);
	}
	host->is_in_sample = false;
}

static void read_all(struct run *run)
{
	const struct plugin_setting *setting = run->host.setting;
	struct replay *replay = setting->replay;

	offer_header(run, replay->header);
	offer_new_events(run, replay->header);
	while (!run->has_stopped && !setting->should_stop() && replay_next(replay)) {
		if (run->events.len < replay->header->events.len)
			offer_new_events(run, replay->header);
		if (!run->has_stopped)
			take_record(run, replay);
	}
}

void plugin_run(const struct pi_plugin *plugin, const struct plugin_setting *setting)
{
	struct run run = { .host.setting = setting, .plugin = plugin };
	struct pi_host *services = &run.host.services;
	struct words arguments = { 0 };
	int verdict = PI_CONTINUE;

	*services = (struct pi_host){ sizeof(*services), PI_PLUGIN_ABI, .error = report_error };
	host_offer_rows(services);
	host_offer_facts(services);
	vec_foreach(argument, &setting->arguments)
		vec_push(&arguments, *argument);
	vec_push(&arguments, NULL);

	if (plugin->begin)
		verdict = plugin->begin(services, &run.state, (int)arguments.len - 1, arguments.at);
	obey(&run, "begin", verdict);
	if (verdict != PI_FAIL) {
		host_begin_table(&run.host);
		read_all(&run);
		if (plugin->end)
			obey(&run, "end", plugin->end(services, run.state));
		/* So that what is wrong with the file is said after the rows. */
		writer_finish(setting->writer);
	}
	/* What the plug-in has printed itself. */
	if (fflush(stdout) && errno != EPIPE)
		diag_error("cannot write: %s", strerror(errno));

	vec_foreach(event, &run.events)
		free(*event);
	vec_free(&run.events);
	vec_free(&arguments);
	host_free_rows(&run.host);
	host_free_facts(&run.host);
}
