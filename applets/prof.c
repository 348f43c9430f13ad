/* pi-prof: a row for each sample, with its stack. */
#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/rows/rows.h>
#include <pi/sym/operand.h>

/* A record's size is 16 bits. */
static struct profiler_options options = { .stack_size = STACK_SIZE_DEFAULT,
					   .depth = STACK_DEPTH_DEFAULT };
static struct choice method = { (const char *const[]){ "auto", "fp", "none", NULL }, UNWIND_AUTO };
static struct choice runtime = { runtime_mode_names, RUNTIME_AUTO };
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
	{ 0, "wall", NULL, flag_bool, &wants_wall,
	  "all of the time: on a CPU, waiting for one, blocked" },
	{ 'C', "cpus", "LIST", parse_cpus, &options.cpus, "only on these CPUs, such as 0-3,8" },
	{ 0, "no-children", NULL, flag_bool, &options.leaves_out_children,
	  "only the targets' own threads" },
	{ 0, "unwind", "METHOD", flag_choice, &method, "auto, fp or none" },
	{ 0, "runtime", "MODE", flag_choice, &runtime,
	  "frames of Python and Java: auto, none or stop" },
	{ 0, "stack-size", "SIZE", flag_size, &options.stack_size,
	  "stack copied for each sample (32K; at most 64K)" },
	{ 0, "depth", "N", flag_positive, &options.depth, "at most N frames (1024)" },
	{ 0, "ring-size", "SIZE", flag_size, &options.ring_size,
	  "kernel buffer for each CPU (256 stacks or more)" },
	{ 0, "keep", "DIR", flag_text, &options.keep_in,
	  "save the objects seen, for pi-sym --debug-dir" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	profile_columns(offered);
	columns_add(offered, NULL, "syscall waits_on futex");
}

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
	options.on_cpu = wants_wall || !wants_off_cpu;
	options.off_cpu = wants_wall || wants_off_cpu;
	options.method =
		writer_needs(writer, COL_STACK) ? (enum unwind_method)method.chosen : UNWIND_NONE;
	options.runtime = (enum runtime_mode)runtime.chosen;
	if (options.runtime == RUNTIME_STOP && options.event_name && !options.event.is_clock &&
	    !str_starts(name, "cycles"))
		cli_usage_error("--runtime stop sees a thread a little after its sample, so -e can "
				"only be a clock or cycles");
	options.command = cli_command();
	options.wants_calls = writer_needs(writer, COL_SYSCALL) ||
			      writer_needs(writer, COL_WAITS_ON) || writer_needs(writer, COL_FUTEX);
	options.resolve = operand_resolve;
	options.emit = emit;
	options.context = writer;
}

static void run(struct cli *cli)
{
	const struct scope *scope;

	settle_options(cli->writer);
	scope = cli_scope();
	if (scope)
		cli_observe(profiler_open(scope, &options));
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
	.columns = columns,
	.run = run,
};
