/* pi-ibs: a row for each sampled memory access. */
#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/rows/rows.h>

#define BLOCK_COLUMNS "alloc_stack alloc_size alloc_offset"

static struct choice source = { source_names, SOURCE_AUTO };
static struct choice landing = { landing_names, LANDING_AUTO };
static struct choice runtime = { (const char *const[]){ "auto", "none", NULL }, RUNTIME_AUTO };
static struct sampler_options options;
static bool wants_sharing, wants_blocks;
static uint64_t stack_size = STACK_SIZE_DEFAULT;

static const struct flag flags[] = {
	{ 0, "source", "NAME", flag_choice, &source, "auto, ibs, pebs, timer or faults" },
	{ 'F', "frequency", "HZ", flag_positive, &options.rate.frequency,
	  "samples a second for each thread" },
	{ 'c', "period", "N", flag_positive, &options.rate.period,
	  "or one each N nanoseconds, cycles or events" },
	{ 0, "all-samples", NULL, flag_bool, &options.keeps_all,
	  "also print samples that show no access" },
	{ 0, "sharing", NULL, flag_bool, &wants_sharing,
	  "add the columns that pi-top --sharing can use" },
	{ 0, "landing", "PLACE", flag_choice, &landing,
	  "timer: auto, on or after the slow access" },
	{ 0, "min-latency", "N", flag_positive, &options.min_latency,
	  "ibs, pebs: only loads slower than N cycles" },
	{ 0, "l3-miss", NULL, flag_bool, &options.l3_miss_only,
	  "ibs: only accesses that missed L3" },
	{ 0, "alloc", NULL, flag_bool, &wants_blocks,
	  "add the stack that allocated each address; takes a command" },
	{ 0, "runtime", "MODE", flag_choice, &runtime,
	  "decode and name generated code: auto or none" },
	{ 0, "stack-size", "SIZE", flag_size, &stack_size,
	  "stack copied for -o +stack (32K; at most 64K)" },
	{ 0, "ring-size", "SIZE", flag_size, &options.ring_size,
	  "kernel buffer for each CPU (512K; more with stacks)" },
	{ 0, "keep", "DIR", flag_text, &options.keep_in,
	  "save the objects seen, for pi-sym --debug-dir" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	access_columns(offered);
	columns_add(offered, wants_blocks ? BLOCK_COLUMNS : NULL, "base stack " BLOCK_COLUMNS);
	vec_foreach(column, offered)
		if (column->id == COL_CPU || column->id == COL_WIDTH || column->id == COL_SHARED)
			column->shown |= wants_sharing;
}

static void emit(struct access_sample *sample, void *writer)
{
	writer_row(writer, access_field, sample);
}

static void settle_options(struct writer *writer)
{
	static const enum column_id from_hardware[] = { COL_LEVEL, COL_LATENCY, COL_TLB, COL_SNOOP,
							COL_PHYS };

	options.source = source.chosen;
	options.landing = (enum landing)landing.chosen;
	options.runtime = (enum runtime_mode)runtime.chosen;
	if (options.rate.frequency && options.rate.period)
		cli_usage_error("give -F or -c, not both");
	if (!source_has_filters(options.source) && (options.min_latency || options.l3_miss_only))
		cli_usage_error("--min-latency and --l3-miss take a hardware source");
	if (options.landing == LANDING_ON && !landing_varies())
		cli_usage_error(
			"--landing on: on this processor an interrupt lands after the access");
	if (stack_size > STACK_SIZE_MAX)
		cli_usage_error("--stack-size: the kernel copies at most 64K");
	for (size_t i = 0; i < ARRAY_SIZE(from_hardware) && !options.hardware_column; i++)
		if (writer_was_asked_for(writer, from_hardware[i]))
			options.hardware_column = column_by_id(from_hardware[i]).name;
	for (int column = COL_ALLOC_STACK; column <= COL_ALLOC_OFFSET; column++)
		if (!wants_blocks && writer_needs(writer, column))
			cli_usage_error("%s takes --alloc", column_by_id(column).name);
	options.wants_phys = writer_needs(writer, COL_PHYS);
	options.stack_size = writer_needs(writer, COL_STACK) ? stack_size : 0;
	options.emit = emit;
	options.context = writer;
}

static void run(struct cli *cli)
{
	const struct scope *scope;

	settle_options(cli->writer);
	if (wants_blocks) {
		options.heaps =
			heaps_open(cli_command(),
				   &(struct heaps_options){ .period = 1, .is_for_finding = true });
		if (!options.heaps)
			return;
	}
	scope = cli_scope();
	if (scope)
		cli_observe(sampler_open(scope, &options));
	heaps_close(options.heaps);
}

const struct applet ibs_applet = {
	.name = "ibs",
	.summary = "sample memory accesses, with or without hardware counters",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples =
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym sym   hot data and its users\n"
		"  pi-ibs -p 4242 -d 10 | pi-top region                 heap, stack or file\n"
		"  pi-ibs -o +stack -- ./program | pi-sym | pi-plot flame >waits.svg\n"
		"  pi-ibs --alloc -- ./program | pi-sym | pi-top alloc_site   whose heap data\n"
		"  pi-ibs --source faults -- ./program | pi-sym | pi-top sym   first touches\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.columns = columns,
	.run = run,
};
