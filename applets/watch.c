/* pi-watch: a row for each exec and exit, and on request for each fork, signal or open. */
#include <unistd.h>

#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/rows/rows.h>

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
			return "some of exec, exit, fork, rename, signal, open and exec-error, with commas";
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
	  "exec,exit by default; fork, rename, signal, open, exec-error" },
	{ 0, "source", "SOURCE", flag_choice, &source, "auto, bpf, perf or ptrace" },
	{ 0, "own-pipeline", NULL, flag_bool, &shows_own_pipeline,
	  "also show the processes that read these rows" },
	{ 0, "ring-size", "SIZE", flag_size, &ring_size, "the kernel's buffer for events" },
	{ 0 },
};

static unsigned int chosen_actions(void)
{
	return actions ? actions : 1u << WATCH_EXEC | 1u << WATCH_EXIT;
}

static void columns(struct columns *offered)
{
	watch_columns(offered, chosen_actions());
}

static unsigned int facts_of(const struct writer *writer,
			     bool (*is_chosen)(const struct writer *writer, int column_id))
{
	static const enum watch_fact needs[COL_DYNAMIC] = {
		[COL_ARGS] = WATCH_FACT_ARGUMENTS,    [COL_ARGS_CUT] = WATCH_FACT_ARGUMENTS,
		[COL_STATUS] = WATCH_FACT_STATUS,     [COL_CODE] = WATCH_FACT_STATUS,
		[COL_SIGNAL] = WATCH_FACT_STATUS,     [COL_CORE] = WATCH_FACT_STATUS,
		[COL_CPU_TIME] = WATCH_FACT_CPU_TIME, [COL_PEAK_RSS] = WATCH_FACT_PEAK_RSS,
		[COL_HOST] = WATCH_FACT_HOST,	      [COL_EXE] = WATCH_FACT_EXE,
		[COL_CWD] = WATCH_FACT_CWD,	      [COL_CGROUP] = WATCH_FACT_CGROUP,
		[COL_CONTAINER] = WATCH_FACT_CGROUP,  [COL_UNIT] = WATCH_FACT_CGROUP,
		[COL_NSPID] = WATCH_FACT_NSPID,	      [COL_PARENT_COMM] = WATCH_FACT_PARENT_COMM,
		[COL_PPID] = WATCH_FACT_PPID,	      [COL_DEPTH] = WATCH_FACT_PPID,
		[COL_DIR] = WATCH_FACT_DIR,	      [COL_UID] = WATCH_FACT_UID,
		[COL_USER] = WATCH_FACT_UID,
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
		.actions = chosen_actions(),
		.wants_good_opens = actions & 1u << WATCH_OPEN &&
				    writer_admits(cli->writer, COL_ERROR, STR("-")),
		.wanted = facts_of(cli->writer, writer_needs),
		.asked_for = facts_of(cli->writer, writer_was_asked_for),
		.ring_size = ring_size,
		.consumer_pipe =
			cli_rows_go_to_stdout() && !shows_own_pipeline ? STDOUT_FILENO : -1,
		.command_status = cli_command_status,
		.command_call = cli_command_call,
		.emit = emit,
		.context = cli->writer,
	};
	const char *problem = task_filter_problem(cli->writer, options.actions);
	const struct scope *scope;

	/* A mistyped alarm would stay silent for ever. */
	if (problem)
		cli_usage_error("-w: %s", problem);
	scope = cli_scope();
	if (scope)
		cli_observe(watch_open(scope, &options));
}

const struct applet watch_applet = {
	.name = "watch",
	.summary = "report the programs that start and the processes that end",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples =
		"  pi-watch -- ./nightly.sh                      everything that a job runs\n"
		"  pi-watch -e exit -w 'status!=0' -- make       what failed in a build\n"
		"  pi-watch -e open -w 'error!=-' -- ./app       what it could not open\n"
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
