/*
 * A plug-in that uses every callback, field and function of the released header beside it.
 * Its first argument is what to do: print "facts", emit "types", "filter", "drop-event",
 * "drop-record", "fail" or "error".
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "procinspect-plugin.h"

enum { PERF_REG_IP = 8, PERF_SAMPLE_RECORD = 9 };

struct state {
	const char *mode;
	int samples;
};

static int in_mode(const struct state *state, const char *mode)
{
	return !strcmp(state->mode, mode);
}

static const char *or_dash(const char *text)
{
	return text ? text : "-";
}

static int begin(const struct pi_host *host, void **state, int argc, const char *const *argv)
{
	static const int types[] = { PI_TEXT,	 PI_COUNT, PI_REAL,	PI_BYTES, PI_ADDRESS,
				     PI_SECONDS, PI_TIME,  PI_LOCATION, PI_STACK };
	static struct state ours;

	if (argc != 1 || host->abi != PI_PLUGIN_ABI || !PI_HAS(host, source))
		return PI_FAIL;
	ours.mode = argv[0];
	*state = &ours;
	if (in_mode(&ours, "filter")) {
		host->show_samples(host);
		host->column(host, "number", PI_COUNT);
	}
	for (size_t i = 0; in_mode(&ours, "types") && i < sizeof(types) / sizeof(*types); i++)
		host->column(host, (char[]){ 'c', (char)('0' + i), '\0' }, types[i]);
	return PI_CONTINUE;
}

static int header(const struct pi_host *host, void *state, const struct pi_header *header)
{
	if (in_mode(state, "error"))
		host->error(host, "as asked");
	if (in_mode(state, "facts"))
		printf("header\t%d\t%u\t%s\t%s\t%s\t%s\t%s\t%s\t%u\t%u\n",
		       PI_HAS(header, has_wall_clock), header->cpus, or_dash(header->host),
		       or_dash(header->kernel), or_dash(header->arch), or_dash(header->cpu),
		       or_dash(header->cpuid), or_dash(header->perf_version), header->event_count,
		       header->has_wall_clock);
	return PI_CONTINUE;
}

static int event(const struct pi_host *host, void *state, const struct pi_event *event)
{
	(void)host;
	if (in_mode(state, "facts"))
		printf("event\t%d\t%u\t%s\t%s\t%" PRIu64 "\t%#" PRIx64 "\t%u\t%u\t%u\n",
		       PI_HAS(event, attr), event->index, event->name, or_dash(event->pmu),
		       event->config, event->sample_type, event->type, event->attr_size,
		       *(const uint32_t *)event->attr);
	return in_mode(state, "drop-event") ? PI_DROP : PI_CONTINUE;
}

static int record(const struct pi_host *host, void *state, const struct pi_record *record)
{
	(void)host;
	if (in_mode(state, "facts") && record->type == PERF_SAMPLE_RECORD)
		printf("record\t%d\t%#x\t%u\t%u\t%s\t%" PRIu64 "\t%d\t%d\n", PI_HAS(record, tid),
		       record->misc, record->length, *(const uint32_t *)record->bytes,
		       record->event->name, record->mono, record->pid, record->tid);
	return in_mode(state, "drop-record") ? PI_DROP : PI_CONTINUE;
}

static void print_sample(const struct pi_host *host, const struct pi_sample *sample)
{
	uint64_t ip = 0;
	uint32_t line = 0;
	const char *file = or_dash(host->source(host, NULL, &line));
	int has_ip = host->user_register(host, PERF_REG_IP, &ip);

	printf("sample\t%d\t%#x\t%s\t%s\t%" PRId64 "\t%" PRIu64 "\t%d\t%d\t%u\n",
	       PI_HAS(sample, raw), sample->misc, sample->event->name, sample->comm, sample->time,
	       sample->mono, sample->pid, sample->tid, sample->cpu);
	printf("access\t%#" PRIx64 "\t%" PRIu64 "\t%#" PRIx64 "\t%" PRIu64 "\t%" PRIu64
	       "\t%#" PRIx64 "\t%d\t%#" PRIx64 "\n",
	       sample->ip, sample->period, sample->addr, sample->phys, sample->weight,
	       sample->data_source, has_ip, ip);
	printf("chain\t%u\t%#" PRIx64 "\t%u\t%u\n", sample->chain_length, sample->chain[1],
	       sample->branch_count, sample->raw_size);
	printf("code\t%s\t%s:%u\t%s\n", or_dash(host->symbol(host, NULL)), file, line,
	       or_dash(host->stack(host, 1)));
	printf("data\t%s\n", or_dash(host->symbol(host, host->field(host, "data"))));
}

static void emit_every_type(const struct pi_host *host)
{
	host->set_text(host, 0, "a\ttext");
	host->set_int(host, 1, -7);
	host->set_real(host, 2, 0.25);
	host->set_uint(host, 3, 4096);
	host->set_uint(host, 4, 4096);
	host->set_int(host, 5, 1500000000);
	host->set_int(host, 6, 1500000000);
	host->set_text(host, 7, host->location(host));
	host->set_text(host, 8, host->stack(host, 0));
	host->emit(host);
}

static int sample(const struct pi_host *host, void *state, const struct pi_sample *sample)
{
	struct state *ours = state;

	ours->samples++;
	if (in_mode(ours, "filter")) {
		host->set_int(host, 0, ours->samples);
		return ours->samples == 2 ? PI_CONTINUE : PI_DROP;
	}
	if (in_mode(ours, "facts"))
		print_sample(host, sample);
	if (in_mode(ours, "types"))
		emit_every_type(host);
	if (in_mode(ours, "fail"))
		return PI_FAIL;
	return in_mode(ours, "error") ? PI_CONTINUE : PI_STOP;
}

static int end(const struct pi_host *host, void *state)
{
	const struct state *ours = state;

	(void)host;
	if (!in_mode(ours, "filter") && !in_mode(ours, "types"))
		printf("end\t%d\n", ours->samples);
	return PI_CONTINUE;
}

const struct pi_plugin procinspect_plugin = {
	sizeof(struct pi_plugin), PI_PLUGIN_ABI, begin, header, event, record, sample, end,
};
