/* pi-ps: a row for each process or thread. */
#include <pi/base/clock.h>
#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/cli/ranking.h>
#include <pi/proc/family.h>
#include <pi/rows/process.h>

static bool wants_threads, wants_tree, wants_descendants;
static int64_t interval;
static uint64_t count, top;

static const struct flag flags[] = {
	{ 'T', "threads", NULL, flag_bool, &wants_threads, "a row for each thread" },
	{ 0, "tree", NULL, flag_bool, &wants_tree, "parents before their children, with depth" },
	{ 0, "descendants", NULL, flag_bool, &wants_descendants,
	  "also all that descend from the targets" },
	{ 'i', "interval", "SECONDS", flag_duration, &interval, "report rates, again and again" },
	{ 0, "count", "N", flag_positive, &count, "stop after N intervals" },
	{ 0, "top", "N", flag_positive, &top, "the first N of each interval, live on a terminal" },
	{ 0 },
};

static const struct ranking_key keys[] = {
	{ 'c', COL_CPU_PERCENT, "cpu" },
	{ 'w', COL_WAIT_PERCENT, "wait" },
	{ 'm', COL_RSS, "memory" },
	{ 0 },
};

static void settle(struct row_options *rows)
{
	if (count && !interval && !top)
		cli_usage_error("--count takes -i; -n limits the rows");
	if (!top)
		return;
	if (rows->limit != UINT64_MAX)
		cli_usage_error("give --top or -n, not both; --count limits the intervals");
	if (wants_tree)
		cli_usage_error("give --top or --tree, not both");
	rows->limit = top;
	if (!interval)
		interval = NS_PER_SECOND;
	if (!rows->sort.len)
		vec_push(&rows->sort, "-cpu_percent");
}

static void columns(struct columns *offered)
{
	columns_add(offered, wants_threads ? "pid tid" : "pid", "");
	if (top)
		columns_add(offered, "time user state cpu_percent wait_percent rss", "");
	else if (interval)
		columns_add(
			offered,
			"time cpu_percent rss rss_delta fault_rate switch_rate read_rate write_rate",
			"");
	else
		columns_add(offered, "ppid user state threads rss cpu_time started", "");
	columns_add(offered, wants_tree ? "depth comm" : "comm", "");
	if (top || interval)
		rate_columns(offered);
	else
		columns_add(offered, "args", "");
	columns_add(offered, "", "tid time");
	process_columns(offered);
}

struct row {
	struct writer *writer;
	struct ranking *ranking; /* which takes the rows, if there is one */
	struct process_row shown;
	struct process thread;
	struct pids targets;
	struct family family;
	struct rates rates;
	struct change change;
	int64_t time;
	bool is_baseline; /* the round before the first interval, which prints nothing */
};

static bool field(struct buf *out, int column, void *context)
{
	struct row *row = context;

	if (column == COL_TIME)
		put_seconds(out, row->time);
	else if (column == COL_DEPTH)
		put_uint(out, family_depth(&row->family, row->shown.process->pid));
	else if (!interval || !put_rate_field(out, column, row->shown.task, &row->change))
		return process_field(out, column, &row->shown);
	return !row->shown.process->is_gone && !row->shown.task->is_gone;
}

static void visit_task(struct row *row, struct process *task)
{
	row->shown.task = task;
	if (interval)
		row->change = rates_measure(&row->rates, task);
	if (row->is_baseline)
		return;
	if (row->ranking)
		ranking_add(row->ranking, field, row);
	else
		writer_row(row->writer, field, row);
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	struct pids tids = { 0 };
	int err = wants_threads ? process_threads(process, &tids) : 0;

	row->shown.process = process;
	if (!wants_threads)
		visit_task(row, process);
	vec_foreach(tid, &tids)
		if (!process_open_thread(&row->thread, process, *tid))
			visit_task(row, &row->thread);
	vec_free(&tids);
	return err;
}

/* Returns whether another round could find anything. */
static bool list_once(struct row *row)
{
	bool goes_on;

	row->time = clock_ns(CLOCK_REALTIME);
	rates_next_round(&row->rates);
	if (!wants_tree && !wants_descendants)
		return cli_each_target("threads", visit, row);
	goes_on = cli_list_targets(&row->targets);
	family_arrange(&row->family, &row->targets, wants_descendants);
	if (!wants_tree)
		vec_sort(&row->family.pids, compare_pids);
	cli_each_pid(&row->family.pids, "threads", visit, row);
	return goes_on;
}

static void open_ranking(struct row *row, const struct cli *cli)
{
	struct columns offered = { 0 };

	columns(&offered);
	row->ranking = ranking_open(cli, offered, keys);
	if (row->ranking)
		row->rates.wanted[GAUGE_CPU] = row->rates.wanted[GAUGE_WAIT] = true;
}

static void end_interval(struct row *row)
{
	/* An interval that a signal has cut short must not replace the last whole one. */
	if (row->ranking && !cli_should_stop())
		ranking_end_interval(row->ranking);
	else if (top)
		writer_end_batch(row->writer);
	/* With no end to wait for, each interval is sorted by itself. */
	else if (!count)
		writer_release_sorted(row->writer);
}

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer, .is_baseline = interval };
	int64_t due = clock_ns(CLOCK_MONOTONIC);

	rates_choose(&row.rates, cli->writer);
	if (top)
		open_ranking(&row, cli);
	for (uint64_t round = 0; list_once(&row) && interval; round++) {
		if (!row.is_baseline)
			end_interval(&row);
		if (count && round == count)
			break;
		/* On the beat, but with no rush to make up for one that was missed. */
		due += ((clock_ns(CLOCK_MONOTONIC) - due) / interval + 1) * interval;
		row.is_baseline = false;
		if (!(row.ranking ? ranking_wait_until(row.ranking, due) : cli_sleep_until(due)))
			break;
	}
	ranking_close(row.ranking);
	process_free(&row.thread);
	vec_free(&row.targets);
	family_free(&row.family);
	rates_free(&row.rates);
	process_row_free(&row.shown);
}

const struct applet ps_applet = {
	.name = "ps",
	.summary = "list processes and threads, and their rates of change",
	.synopsis = "[PID... | -]",
	.examples = "  pi-ps -s -rss -n 5                            the five largest\n"
		    "  pi-ps --top 10                                why the load is high\n"
		    "  pi-ps --name '^nginx' --tree --descendants    a server and its workers\n"
		    "  pi-ps -i 60 --count 1 -s -rss_delta -n 5      who is growing\n"
		    "  pi-ps --container 3f4e -o pid,nspid,args      what runs in a container\n",
	.flags = flags,
	.input = INPUT_TARGETS_OR_ALL,
	.settle = settle,
	.columns = columns,
	.run = run,
};
