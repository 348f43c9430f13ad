/* pi-watch: a row for each exec and exit, and on request for each fork, rename and signal. */
#include <unistd.h>

#include <pi/cli.h>
#include <pi/observe.h>
#include <pi/rows.h>

static struct choice source = { (const char *const[]){ "auto", "bpf", "perf", "ptrace", NULL }, 0 };
static unsigned int actions;
static uint64_t ring_size;
static bool shows_own_pipeline;

static const char *parse_actions(const char *argument, void *to)
{
	struct str rest = str_from(argument);

	do {
		struct str name = str_cut(&rest, ',');
		int action = 0;

		while (action < WATCH_ACTIONS && !str_is(name, watch_action_names[action]))
			action++;
		if (action == WATCH_ACTIONS)
			return "some of exec, exit, fork, rename and signal, separated by commas";
		*(unsigned int *)to |= 1u << action;
	} while (rest.len);
	return NULL;
}

static void each_action(void (*visit)(const char *name, void *context), void *context)
{
	for (int action = 0; action < WATCH_ACTIONS; action++)
		visit(watch_action_names[action], context);
}

static const struct flag flags[] = {
	{ 'e', "event", "EVENT,...", parse_actions, &actions,
	  "exec, exit, fork, rename or signal; by default exec,exit" },
	{ 0, "source", "SOURCE", flag_choice, &source, "auto, bpf, perf or ptrace" },
	{ 0, "own-pipeline", NULL, flag_bool, &shows_own_pipeline,
	  "also show the processes that read these rows" },
	{ 0, "ring-size", "SIZE", flag_size, &ring_size, "the kernel's buffer for events" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	task_columns(offered);
	if (actions & 1u << WATCH_SIGNAL)
		vec_foreach(column, offered)
			column->shown |= column->id == COL_SIGNAL || column->id == COL_TARGET;
}

static unsigned int facts_of(const struct writer *writer,
			     bool (*is_chosen)(const struct writer *writer, int column_id))
{
	static const enum watch_fact needs[COL_DYNAMIC] = {
		[COL_ARGS] = FACT_ARGUMENTS,	[COL_ARGS_CUT] = FACT_ARGUMENTS,
		[COL_STATUS] = FACT_STATUS,	[COL_CODE] = FACT_STATUS,
		[COL_SIGNAL] = FACT_STATUS,	[COL_CORE] = FACT_STATUS,
		[COL_CPU_TIME] = FACT_CPU_TIME, [COL_PEAK_RSS] = FACT_PEAK_RSS,
		[COL_HOST] = FACT_HOST,		[COL_EXE] = FACT_EXE,
		[COL_CWD] = FACT_CWD,		[COL_CGROUP] = FACT_CGROUP,
		[COL_CONTAINER] = FACT_CGROUP,	[COL_UNIT] = FACT_CGROUP,
		[COL_NSPID] = FACT_NSPID,	[COL_PARENT_COMM] = FACT_PARENT_COMM,
	};
	unsigned int facts = 0;

	for (int column = 0; column < COL_DYNAMIC; column++)
		if (is_chosen(writer, column))
			facts |= needs[column];
	return facts;
}

static void emit(const struct watch_event *event, void *writer)
{
	writer_row(writer, task_field, (void *)event);
}

static void run(struct cli *cli)
{
	const struct watch_options options = {
		.source = (enum watch_source_id)source.chosen,
		.actions = actions ? actions : 1u << WATCH_EXEC | 1u << WATCH_EXIT,
		.wanted = facts_of(cli->writer, writer_needs),
		.asked_for = facts_of(cli->writer, writer_was_asked_for),
		.ring_size = ring_size,
		.consumer_pipe =
			cli_rows_go_to_stdout() && !shows_own_pipeline ? STDOUT_FILENO : -1,
		.command_status = cli_command_status,
		.emit = emit,
		.context = cli->writer,
	};
	const char *problem = task_filter_problem(cli->writer, options.actions);
	struct feed feed = { .step = watch_step };
	const struct scope *scope;
	struct watch *watch;

	/* A mistyped alarm would stay silent for ever. */
	if (problem)
		cli_usage_error("-w: %s", problem);
	scope = cli_scope();
	watch = scope ? watch_open(scope, &options) : NULL;
	if (!watch)
		return;
	feed.context = watch;
	feed.fds = watch_fds(watch, &feed.fd_count);
	cli_observe(&feed);
	watch_close(watch);
}

const struct applet watch_applet = {
	.name = "watch",
	.summary = "report the programs that start and the processes that end",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples =
		"  pi-watch -- ./nightly.sh                      everything that a job runs\n"
		"  pi-watch -e exit -w 'status!=0' -- make       what failed in a build\n"
		"  pi-watch -e exec -o pid,depth,args -- make    a build as a tree\n"
		"  pi-watch -o +container                        what this machine starts, and where\n"
		"  pi-watch -e signal -p 4242                    who signals a server\n",
	.flags = flags,
	.input = INPUT_TARGETS_OR_ALL,
	.observes = true,
	.each_event = each_action,
	.columns = columns,
	.run = run,
};
