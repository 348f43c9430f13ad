/* pi-watch: a row for each exec and exit, and on request for each fork, rename and signal. */
#include <sys/wait.h>
#include <unistd.h>

#include <pi/cli.h>
#include <pi/escape.h>
#include <pi/observe.h>
#include <pi/watch.h>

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
	columns_add(offered, "pid time action ppid uid host comm status elapsed args",
		    "code signal core cpu_time peak_rss target target_comm args_cut exe cwd cgroup "
		    "container unit nspid parent_comm depth source");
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

static void put_pid(struct buf *out, pid_t pid)
{
	if (pid)
		put_int(out, pid);
}

static void put_known(struct buf *out, void (*put)(struct buf *out, int64_t value), int64_t value)
{
	if (value >= 0)
		put(out, value);
}

static void put_ending(struct buf *out, int column, int status)
{
	if (column == COL_STATUS)
		put_wait_status(out, status);
	else if (column == COL_CODE && WIFEXITED(status))
		put_int(out, WEXITSTATUS(status));
	else if (column == COL_SIGNAL && WIFSIGNALED(status))
		put_signal(out, WTERMSIG(status));
	else if (column == COL_CORE)
		put_int(out, WIFSIGNALED(status) && WCOREDUMP(status));
}

static bool field(struct buf *out, int column, void *row)
{
	const struct watch_event *event = row;
	const struct str *texts = event->texts;

	switch (column) {
	case COL_PID:
		put_pid(out, event->pid);
		break;
	case COL_PPID:
		put_pid(out, event->ppid);
		break;
	case COL_NSPID:
		put_pid(out, event->nspid);
		break;
	case COL_TARGET:
		put_pid(out, event->target);
		break;
	case COL_TIME:
		put_seconds(out, event->time);
		break;
	case COL_ACTION:
		buf_add_text(out, watch_action_names[event->action]);
		break;
	case COL_SOURCE:
		buf_add_text(out, event->source);
		break;
	case COL_UID:
		put_known(out, put_int, event->uid);
		break;
	case COL_DEPTH:
		put_known(out, put_int, event->depth);
		break;
	case COL_PEAK_RSS:
		put_known(out, put_int, event->peak_rss);
		break;
	case COL_ELAPSED:
		put_known(out, put_seconds, event->elapsed);
		break;
	case COL_CPU_TIME:
		put_known(out, put_seconds, event->cpu_time);
		break;
	case COL_STATUS:
	case COL_CODE:
	case COL_SIGNAL:
	case COL_CORE:
		if (event->status >= 0)
			put_ending(out, column, event->status);
		else if (event->signal && column == COL_SIGNAL)
			put_signal(out, event->signal);
		break;
	case COL_ARGS:
		put_arguments(out, texts[WATCH_ARGUMENTS]);
		if (event->arguments_are_cut && texts[WATCH_ARGUMENTS].len)
			buf_add_text(out, " [truncated]");
		break;
	case COL_ARGS_CUT:
		if (texts[WATCH_ARGUMENTS].len)
			put_int(out, event->arguments_are_cut);
		break;
	case COL_COMM:
		put_text(out, texts[WATCH_COMM]);
		break;
	case COL_PARENT_COMM:
		put_text(out, texts[WATCH_PARENT_COMM]);
		break;
	case COL_TARGET_COMM:
		put_text(out, texts[WATCH_TARGET_COMM]);
		break;
	case COL_HOST:
		put_text(out, texts[WATCH_HOST]);
		break;
	case COL_EXE:
		put_text(out, texts[WATCH_EXE]);
		break;
	case COL_CWD:
		put_text(out, texts[WATCH_CWD]);
		break;
	case COL_CGROUP:
		put_text(out, cgroup_parse(texts[WATCH_CGROUPS]).path);
		break;
	case COL_CONTAINER:
		put_text(out, cgroup_parse(texts[WATCH_CGROUPS]).container);
		break;
	case COL_UNIT:
		put_text(out, cgroup_parse(texts[WATCH_CGROUPS]).unit);
		break;
	}
	return true;
}

static void emit(const struct watch_event *event, void *writer)
{
	writer_row(writer, field, (void *)event);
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
	const struct scope *scope = cli_scope();
	struct watch *watch = scope ? watch_open(scope, &options) : NULL;
	struct feed feed = { .context = watch, .step = watch_step };

	if (!watch)
		return;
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
