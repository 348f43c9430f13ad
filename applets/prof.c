/* pi-prof: a row for each sample, with its stack. */
#include <pi/cli.h>
#include <pi/observe.h>
#include <pi/operand.h>
#include <pi/rows.h>

/* A record's size is 16 bits. */
enum { STACK_SIZE_MAX = 64 << 10, STACK_SIZE_IN_RECORD = 65528 };

static struct profiler_options options = { .stack_size = 32 << 10, .depth = 1024 };
static struct choice method = { (const char *const[]){ "auto", "fp", "none", NULL }, UNWIND_AUTO };
static bool wants_off_cpu, wants_wall;

static const char *parse_cpus(const char *argument, void *to)
{
	struct cpus online = { 0 }, *cpus = to;
	bool is_good = cpus_parse(str_from(argument), cpus) && cpus->len && !cpus_online(&online);

	vec_foreach(cpu, cpus)
		is_good = is_good && cpus_has(&online, *cpu);
	vec_free(&online);
	return is_good ? NULL : "a list of online CPUs, such as 0-3,8";
}

static const char *parse_event(const char *argument, void *to)
{
	return *(const char **)to ? "only one -e; run pi-prof once for each event"
				  : flag_text(argument, to);
}

static void each_event(void (*visit)(const char *name, void *context), void *context)
{
	event_each_name(visit, context);
	visit("write:", context);
	visit("access:", context);
}

static const struct flag flags[] = {
	{ 'e', "event", "EVENT", parse_event, &options.event_name,
	  "what to sample, or write:SYMBOL to watch a variable" },
	{ 'F', "frequency", "HZ", flag_positive, &options.rate.frequency,
	  "samples a second for each thread (999)" },
	{ 'c', "period", "N", flag_positive, &options.rate.period, "or one each N events" },
	{ 0, "off-cpu", NULL, flag_bool, &wants_off_cpu, "where threads block, and for how long" },
	{ 0, "wall", NULL, flag_bool, &wants_wall, "time both on and off the CPU" },
	{ 'C', "cpus", "LIST", parse_cpus, &options.cpus, "only on these CPUs, such as 0-3,8" },
	{ 0, "no-children", NULL, flag_bool, &options.leaves_out_children,
	  "only the targets' own threads" },
	{ 0, "unwind", "METHOD", flag_choice, &method, "auto, fp or none" },
	{ 0, "stack-size", "SIZE", flag_size, &options.stack_size,
	  "stack copied for each sample (32K; at most 64K)" },
	{ 0, "depth", "N", flag_positive, &options.depth, "at most N frames (1024)" },
	{ 0, "ring-size", "SIZE", flag_size, &options.ring_size,
	  "kernel buffer for each CPU (256 stacks or more)" },
	{ 0, "keep", "DIR", flag_text, &options.keep_in,
	  "save the objects seen, for pi-sym --debug-dir" },
	{ 0 },
};

static void emit(const struct profile_sample *sample, void *writer)
{
	writer_row(writer, profile_field, (void *)sample);
}

static void settle_options(struct writer *writer)
{
	struct str name = str_from(options.event_name);
	const char *problem;

	if (options.rate.frequency && options.rate.period)
		cli_usage_error("give -F or -c, not both");
	if (options.event_name && (wants_off_cpu || wants_wall))
		cli_usage_error("--off-cpu and --wall measure time, and take no -e");
	if (options.stack_size > STACK_SIZE_MAX)
		cli_usage_error("--stack-size: the kernel copies at most 64K");
	if (options.event_name && !watchpoint_parse(name, &options.watchpoint) &&
	    (problem = event_parse(name, &options.event)))
		cli_usage_error("-e '%s': %s", options.event_name, problem);
	if (options.stack_size > STACK_SIZE_IN_RECORD)
		options.stack_size = STACK_SIZE_IN_RECORD;
	options.on_cpu = wants_wall || !wants_off_cpu;
	options.off_cpu = wants_wall || wants_off_cpu;
	options.method =
		writer_needs(writer, COL_STACK) ? (enum unwind_method)method.chosen : UNWIND_NONE;
	options.resolve = operand_resolve;
	options.emit = emit;
	options.context = writer;
}

static void run(struct cli *cli)
{
	struct feed feed = { .begin = profiler_begin, .step = profiler_step };
	struct profiler *profiler;
	const struct scope *scope;

	settle_options(cli->writer);
	scope = cli_scope();
	profiler = scope ? profiler_open(scope, &options) : NULL;
	if (!profiler)
		return;
	feed.context = profiler;
	feed.fds = capture_fds(profiler_capture(profiler), &feed.fd_count);
	cli_observe(&feed);
	profiler_close(profiler);
}

const struct applet prof_applet = {
	.name = "prof",
	.summary = "sample call stacks, on the CPU or off it",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples =
		"  pi-prof -- ./program | pi-sym | pi-top sym             the hot functions\n"
		"  pi-prof -p 4242 -d 10 --off-cpu | pi-sym | pi-top stack   where it waits\n"
		"  pi-prof -p 4242 -e write:config | pi-sym -l            who changes a variable\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.each_event = each_event,
	.columns = profile_columns,
	.run = run,
};
