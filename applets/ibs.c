/* pi-ibs: a row for each sampled memory access. */
#include <pi/cli.h>
#include <pi/observe.h>
#include <pi/rows.h>

static struct choice source = { source_names, SOURCE_AUTO };
static struct sampler_options options;

static const struct flag flags[] = {
	{ 0, "source", "NAME", flag_choice, &source, "auto, ibs, pebs, timer or faults" },
	{ 'F', "frequency", "HZ", flag_positive, &options.rate.frequency,
	  "samples a second for each thread" },
	{ 'c', "period", "N", flag_positive, &options.rate.period,
	  "or one each N nanoseconds, cycles or events" },
	{ 0, "all-samples", NULL, flag_bool, &options.keeps_all,
	  "also print samples that show no access" },
	{ 0, "min-latency", "N", flag_positive, &options.min_latency,
	  "ibs, pebs: only loads slower than N cycles" },
	{ 0, "l3-miss", NULL, flag_bool, &options.l3_miss_only,
	  "ibs: only accesses that missed L3" },
	{ 0, "ring-size", "SIZE", flag_size, &options.ring_size,
	  "kernel buffer for each CPU (512K)" },
	{ 0, "keep", "DIR", flag_text, &options.keep_in,
	  "save the objects seen, for pi-sym --debug-dir" },
	{ 0 },
};

static void emit(struct sample *sample, void *writer)
{
	writer_row(writer, access_field, sample);
}

static void settle_options(struct writer *writer)
{
	static const enum column_id from_hardware[] = { COL_LEVEL, COL_LATENCY, COL_TLB, COL_SNOOP,
							COL_PHYS };

	options.source = source.chosen;
	if (options.rate.frequency && options.rate.period)
		cli_usage_error("give -F or -c, not both");
	if (options.source >= SOURCE_TIMER && (options.min_latency || options.l3_miss_only))
		cli_usage_error("--min-latency and --l3-miss take a hardware source");
	for (size_t i = 0; i < ARRAY_SIZE(from_hardware) && !options.hardware_column; i++)
		if (writer_was_asked_for(writer, from_hardware[i]))
			options.hardware_column = column_by_id(from_hardware[i]).name;
	options.wants_phys = writer_needs(writer, COL_PHYS);
	options.emit = emit;
	options.context = writer;
}

static void run(struct cli *cli)
{
	struct feed feed = { .step = sampler_step };
	const struct scope *scope;
	struct sampler *sampler;

	settle_options(cli->writer);
	scope = cli_scope();
	sampler = scope ? sampler_open(scope, &options) : NULL;
	if (!sampler)
		return;
	feed.context = sampler;
	feed.fds = capture_fds(sampler_capture(sampler), &feed.fd_count);
	cli_observe(&feed);
	sampler_close(sampler);
}

const struct applet ibs_applet = {
	.name = "ibs",
	.summary = "sample memory accesses, with or without hardware counters",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples =
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym sym   hot data and its users\n"
		"  pi-ibs -p 4242 -d 10 | pi-top region                 heap, stack or file\n"
		"  pi-ibs --source faults -- ./program | pi-sym | pi-top sym   first touches\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.columns = access_columns,
	.run = run,
};
