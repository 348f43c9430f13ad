/* pi-ps: a row for each process. */
#include <pi/cli.h>
#include <pi/escape.h>

static void columns(struct columns *offered)
{
	columns_add(offered, "pid ppid user state threads rss cpu_time started comm args",
		    "uid elapsed");
}

static void put_stat_field(struct buf *out, int column, const struct proc_stat *stat)
{
	switch (column) {
	case COL_PPID:
		put_int(out, stat->ppid);
		break;
	case COL_THREADS:
		put_uint(out, stat->threads);
		break;
	case COL_CPU_TIME:
		put_seconds(out, ticks_to_ns(stat->cpu_ticks));
		break;
	case COL_STARTED:
		put_seconds(out, proc_start_time(stat));
		break;
	case COL_ELAPSED:
		put_seconds(out, proc_age(stat));
		break;
	case COL_COMM:
		put_name(out, stat->comm);
		break;
	}
}

static bool field(struct buf *out, int column, void *row)
{
	struct process *process = row;
	struct str arguments;
	uint64_t bytes;
	uid_t uid;

	switch (column) {
	case COL_PID:
		put_int(out, process->pid);
		break;
	case COL_UID:
		if (process_uid(process, &uid))
			put_uint(out, uid);
		break;
	case COL_USER:
		if (process_uid(process, &uid))
			put_name(out, user_name(uid));
		break;
	case COL_STATE:
		buf_fill(out, process_state(process), process_state(process) != 0);
		break;
	case COL_RSS:
		if (process_rss(process, &bytes))
			put_uint(out, bytes);
		break;
	case COL_ARGS:
		if (process_arguments(process, &arguments))
			put_arguments(out, arguments);
		break;
	default:
		if (process_stat(process))
			put_stat_field(out, column, &process->stat);
	}
	return !process->is_gone;
}

static int visit(struct process *process, void *writer)
{
	writer_row(writer, field, process);
	return 0;
}

static void run(struct cli *cli)
{
	cli_each_target("state", visit, cli->writer);
}

const struct applet ps_applet = {
	.name = "ps",
	.summary = "list processes",
	.synopsis = "[PID... | -]",
	.examples = "  pi-ps -s -rss -n 5                  the five largest\n"
		    "  pi-ps --name '^nginx' -o pid,args   by name, as pgrep has it\n"
		    "  pi-ps -w 'elapsed>2d' -u www-data   old processes of one user\n",
	.input = INPUT_TARGETS_OR_ALL,
	.columns = columns,
	.run = run,
};
