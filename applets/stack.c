/* pi-stack: a row for each thread, register or goroutine. */
#include <errno.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/cli/stream.h>
#include <pi/rows/thread.h>
#include <pi/sym/sym.h>

static bool never_stops, freezes, wants_registers, wants_kernel, wants_goroutines;
static struct choice runtime = { runtime_mode_names, RUNTIME_AUTO };
static uint64_t depth = 1024;
static struct words cores;
static struct sym_options searching;

static const struct flag flags[] = {
	{ 0, "no-stop", NULL, flag_bool, &never_stops,
	  "never stop a thread, at the price of some frames" },
	{ 0, "freeze", NULL, flag_bool, &freezes, "stop all threads, to see them at one instant" },
	{ 0, "kernel", NULL, flag_bool, &wants_kernel, "add the frames in the kernel; needs root" },
	{ 0, "regs", NULL, flag_bool, &wants_registers, "a row for each register instead" },
	{ 0, "goroutines", NULL, flag_bool, &wants_goroutines, "a row for each goroutine instead" },
	{ 0, "runtime", "MODE", flag_choice, &runtime,
	  "frames of Python and Java: auto, none or stop" },
	{ 0, "depth", "N", flag_positive, &depth, "at most N frames (1024)" },
	{ 0, "root", "DIR", flag_text, &searching.root, "look for a core's paths under DIR" },
	{ 0, "debug-dir", "DIR", flag_words, &searching.debug_dirs,
	  "look for a core's objects in DIR too" },
	{ 0 },
};

static void take_core(const char *operand)
{
	if (!strchr(operand, '/') && access(operand, F_OK))
		cli_usage_error("'%s' is not a pid, nor a core file; select by name with --name",
				operand);
	vec_push(&cores, operand);
}

static void columns(struct columns *offered)
{
	if (wants_goroutines)
		goroutine_columns(offered);
	else
		thread_columns(offered, wants_registers, cores.len);
}

struct inspection {
	struct writer *writer;
	struct snapshot_options options;
	struct snapshot snapshot;
};

static bool write_goroutine(const struct goroutine_shot *shot, void *writer)
{
	goroutine_row_write(writer, *shot);
	return !cli_should_stop();
}

static void write_rows(struct writer *writer, struct snapshot *snapshot,
		       const struct snapshot_options *options)
{
	size_t deadlocked = 0;

	if (wants_goroutines) {
		snapshot_each_goroutine(snapshot, options, write_goroutine, writer);
		return;
	}
	vec_foreach(thread, &snapshot->threads) {
		deadlocked += thread->is_deadlocked;
		thread_rows_write(writer, snapshot, thread, wants_registers);
	}
	if (deadlocked && !wants_registers && !writer_needs(writer, COL_DEADLOCK))
		diag_hint("process %d has %zu thread%s in a deadlock; -w deadlock=1 shows them",
			  snapshot->process.pid, deadlocked, plural(deadlocked));
}

static int visit(struct process *process, void *context)
{
	struct inspection *inspection = context;
	int err;

	if (process->pid == proc_self())
		return 0;
	err = snapshot_take(&inspection->snapshot, process, &inspection->options);
	if (err == -EACCES || err == -EPERM) {
		report_ptrace_refusal(process, "read the stacks of");
		return 0;
	}
	write_rows(inspection->writer, &inspection->snapshot, &inspection->options);
	return err;
}

static void show_cores(struct writer *writer, struct snapshot_options options)
{
	if (cli_has_targets())
		cli_usage_error("give core files or processes, not both");
	if (wants_kernel || never_stops || freezes)
		cli_usage_error("--kernel, --no-stop and --freeze are for live processes");
	vec_foreach(path, &cores)
		cli_expect_stream(*path);
	options.find = symbolizer_find_file;
	options.context = symbolizer_new(&searching);
	options.wait = cli_await_stream;
	for (size_t i = 0; options.context && i < cores.len && !cli_should_stop(); i++) {
		struct snapshot snapshot = { 0 };

		diag_set_subject(cores.at[i]);
		if (snapshot_of_core(&snapshot, cores.at[i], &options))
			write_rows(writer, &snapshot, &options);
		snapshot_free(&snapshot);
		diag_set_subject(NULL);
	}
	symbolizer_free(options.context);
}

static void run(struct cli *cli)
{
	struct inspection inspection = {
		.writer = cli->writer,
		.options = { .policy = never_stops ? STOP_NEVER
				       : freezes   ? STOP_ALL_AT_ONCE
						   : STOP_IF_NEEDED,
			     .wants_frames =
				     !wants_registers && (writer_needs(cli->writer, COL_STACK) ||
							  writer_needs(cli->writer, COL_LOC)),
			     .wants_registers = wants_registers,
			     .wants_wchan = writer_needs(cli->writer, COL_WCHAN),
			     .wants_runtimes = runtime.chosen != RUNTIME_NONE,
			     .wants_kernel = wants_kernel,
			     .depth = depth },
	};

	if (never_stops && freezes)
		cli_usage_error("give --no-stop or --freeze, not both");
	if (wants_kernel + wants_registers + wants_goroutines > 1)
		cli_usage_error("give only one of --kernel, --regs and --goroutines");
	if (!cores.len && (searching.root || searching.debug_dirs.len))
		cli_usage_error("--root and --debug-dir go with a core file");
	if (cores.len)
		show_cores(cli->writer, inspection.options);
	else if (cli_proc_is_usable())
		cli_each_target("stacks", visit, &inspection);
	snapshot_free(&inspection.snapshot);
}

const struct applet stack_applet = {
	.name = "stack",
	.summary = "show where each thread is now, and which lock it waits for",
	.synopsis = "[PID... | - | CORE...]",
	.examples = "  pi-stack 4242 | pi-sym | pi-top stack       200 threads as a few stacks\n"
		    "  pi-stack 4242 -w deadlock=1 | pi-sym        who waits for whom, for ever\n"
		    "  pi-stack 4242 --kernel | pi-sym             what it waits for in state D\n"
		    "  pi-stack core | pi-sym                      where it crashed\n"
		    "  pi-stack 4242 --regs | pi-sym               what the registers point at\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.take_operand = take_core,
	.columns = columns,
	.run = run,
};
