/* pi-ps: a row for each process or thread. */
#include <pi/cli.h>
#include <pi/clock.h>
#include <pi/escape.h>
#include <pi/family.h>
#include <pi/maps.h>
#include <pi/rates.h>

static bool wants_threads, wants_tree, wants_descendants;
static int64_t interval;
static uint64_t count;

static const struct flag flags[] = {
	{ 'T', "threads", NULL, flag_bool, &wants_threads, "a row for each thread" },
	{ 0, "tree", NULL, flag_bool, &wants_tree, "parents before their children, with depth" },
	{ 0, "descendants", NULL, flag_bool, &wants_descendants,
	  "also all that descend from the targets" },
	{ 'i', "interval", "SECONDS", flag_duration, &interval, "report rates, again and again" },
	{ 0, "count", "N", flag_positive, &count, "stop after N intervals" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	columns_add(offered, wants_threads ? "pid tid" : "pid", "");
	columns_add(
		offered,
		interval
			? "time cpu_percent rss rss_delta fault_rate switch_rate read_rate write_rate"
			: "ppid user state threads rss cpu_time started",
		"");
	columns_add(offered, wants_tree ? "depth comm" : "comm", "");
	columns_add(offered, interval ? "" : "args",
		    interval ? "major_fault_rate read_char_rate write_char_rate" : "");
	columns_add(
		offered, "",
		"tid time ppid user state threads cpu_time started args "
		"elapsed uid ruid ruser gid group rgid rgroup pgid session tty nice priority policy "
		"affinity cpu vsz peak_rss pss uss swap minor_faults major_faults voluntary_switches "
		"involuntary_switches read_bytes write_bytes read_chars write_chars fds oom_score "
		"wchan syscall exe cwd cgroup unit container host nspid pid_ns mnt_ns net_ns uts_ns "
		"ipc_ns user_ns cgroup_ns time_ns");
}

struct row {
	struct writer *writer;
	struct process *process;
	struct process *task; /* the thread, or the process again */
	struct process thread;
	struct pids targets, numbers;
	struct family family;
	struct rates rates;
	struct change change;
	int64_t time;
	bool is_baseline; /* the round before the first interval, which prints nothing */
	struct buf scratch;
};

/* Columns that are one number in a file. */
static const struct number_column {
	const char *key;
	enum proc_file file;
	int index;
} numbers[COL_DYNAMIC] = {
	[COL_RUID] = { "Uid", PROC_STATUS, 0 },
	[COL_RUSER] = { "Uid", PROC_STATUS, 0 },
	[COL_RGID] = { "Gid", PROC_STATUS, 0 },
	[COL_RGROUP] = { "Gid", PROC_STATUS, 0 },
	[COL_GID] = { "Gid", PROC_STATUS, 1 },
	[COL_GROUP] = { "Gid", PROC_STATUS, 1 },
	[COL_PEAK_RSS] = { "VmHWM", PROC_STATUS, 0 },
	[COL_SWAP] = { "VmSwap", PROC_STATUS, 0 },
	[COL_READ_BYTES] = { "read_bytes", PROC_IO, 0 },
	[COL_WRITE_BYTES] = { "write_bytes", PROC_IO, 0 },
	[COL_READ_CHARS] = { "rchar", PROC_IO, 0 },
	[COL_WRITE_CHARS] = { "wchar", PROC_IO, 0 },
	[COL_OOM_SCORE] = { NULL, PROC_OOM_SCORE, 0 },
};

static const char *const namespaces[COL_DYNAMIC] = {
	[COL_PID_NS] = "pid",	    [COL_MNT_NS] = "mnt",   [COL_NET_NS] = "net",
	[COL_UTS_NS] = "uts",	    [COL_IPC_NS] = "ipc",   [COL_USER_NS] = "user",
	[COL_CGROUP_NS] = "cgroup", [COL_TIME_NS] = "time",
};

static const enum column_id meter_columns[METERS] = {
	[METER_CPU] = COL_CPU_PERCENT,
	[METER_RSS] = COL_RSS_DELTA,
	[METER_FAULTS] = COL_FAULT_RATE,
	[METER_MAJOR_FAULTS] = COL_MAJOR_FAULT_RATE,
	[METER_SWITCHES] = COL_SWITCH_RATE,
	[METER_READ_BYTES] = COL_READ_RATE,
	[METER_WRITE_BYTES] = COL_WRITE_RATE,
	[METER_READ_CHARS] = COL_READ_CHAR_RATE,
	[METER_WRITE_CHARS] = COL_WRITE_CHAR_RATE,
};

static void put_number(struct buf *out, int column, const struct row *row)
{
	const struct number_column *source = &numbers[column];
	uint64_t number;

	if (!process_number(row->task, source->file, source->key, source->index, &number))
		return;
	if (column == COL_RUSER)
		put_name(out, user_name((uid_t)number));
	else if (column == COL_GROUP || column == COL_RGROUP)
		put_name(out, group_name((gid_t)number));
	else
		put_uint(out, number);
}

static void put_rate(struct buf *out, enum meter meter, const struct change *change)
{
	decimal rate;

	if (!change_per_second(change, meter, &rate))
		return;
	if (meter == METER_RSS)
		put_int(out, change->by[meter]);
	else if (meter == METER_CPU)
		put_decimal(out, rate * 100 / NS_PER_SECOND, 2);
	else
		put_decimal(out, rate,
			    column_by_id(meter_columns[meter]).type == TYPE_BYTES ? 0 : 2);
}

static void put_stat_field(struct buf *out, int column, const struct proc_stat *stat)
{
	switch (column) {
	case COL_PPID:
		put_int(out, stat->ppid);
		break;
	case COL_PGID:
		put_int(out, stat->pgid);
		break;
	case COL_SESSION:
		put_int(out, stat->session);
		break;
	case COL_TTY:
		put_tty(out, stat->tty);
		break;
	case COL_NICE:
		put_int(out, stat->nice);
		break;
	case COL_PRIORITY:
		put_int(out, stat->priority);
		break;
	case COL_POLICY:
		put_policy(out, stat->policy);
		break;
	case COL_CPU:
		put_uint(out, stat->last_cpu);
		break;
	case COL_THREADS:
		put_uint(out, stat->threads);
		break;
	case COL_MINOR_FAULTS:
		put_uint(out, stat->minor_faults);
		break;
	case COL_MAJOR_FAULTS:
		put_uint(out, stat->major_faults);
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

/* What all threads have in common. Returns false if the column is none of these. */
static bool put_process_field(struct buf *out, int column, struct row *row)
{
	struct process *process = row->process;
	struct usage usage;
	uint64_t number;
	struct str text;
	pid_t pid;

	switch (column) {
	case COL_PID:
		put_int(out, process->pid);
		break;
	case COL_NSPID:
		if (process_nspid(process, &pid))
			put_int(out, pid);
		break;
	case COL_DEPTH:
		put_uint(out, family_depth(&row->family, process->pid));
		break;
	case COL_STARTED:
	case COL_ELAPSED:
		if (process_stat(process))
			put_stat_field(out, column, &process->stat);
		break;
	case COL_RSS:
	case COL_VSZ:
		if (column == COL_RSS ? process_rss(process, &number)
				      : process_vsz(process, &number))
			put_uint(out, number);
		break;
	case COL_PSS:
	case COL_USS:
		if (!process_usage(process, &usage))
			put_uint(out, usage.bytes[column == COL_PSS ? USAGE_PSS : USAGE_PRIVATE]);
		break;
	case COL_ARGS:
		if (process_arguments(process, &text))
			put_arguments(out, text);
		break;
	default:
		return false;
	}
	return true;
}

static void put_task_field(struct buf *out, int column, struct row *row)
{
	struct process *task = row->task;
	struct cgroup_place place;
	struct switches switches;
	struct str text;
	uid_t uid;

	switch (column) {
	case COL_TID:
		put_int(out, task->tid);
		break;
	case COL_TIME:
		put_seconds(out, row->time);
		break;
	case COL_UID:
		if (process_uid(task, &uid))
			put_uint(out, uid);
		break;
	case COL_USER:
		if (process_uid(task, &uid))
			put_name(out, user_name(uid));
		break;
	case COL_STATE:
		buf_fill(out, process_state(task), process_state(task) != 0);
		break;
	case COL_AFFINITY:
		if (process_status(task, "Cpus_allowed_list", &text))
			put_text(out, text);
		break;
	case COL_VOLUNTARY_SWITCHES:
	case COL_INVOLUNTARY_SWITCHES:
		if (process_switches(task, &switches))
			put_uint(out, column == COL_VOLUNTARY_SWITCHES ? switches.voluntary
								       : switches.involuntary);
		break;
	case COL_FDS:
		row->numbers.len = 0;
		if (!process_descriptor_numbers(task, &row->numbers))
			put_uint(out, row->numbers.len);
		break;
	case COL_WCHAN:
		put_wchan(out, task);
		break;
	case COL_SYSCALL:
		put_syscall(out, task);
		break;
	case COL_EXE:
	case COL_CWD:
		if (process_link(task, column_by_id(column).name, &row->scratch))
			put_text(out, buf_str(&row->scratch));
		break;
	case COL_HOST:
		if (process_host(task, &row->scratch))
			put_text(out, buf_str(&row->scratch));
		break;
	case COL_CGROUP:
	case COL_UNIT:
	case COL_CONTAINER:
		place = cgroup_parse(process_text(task, PROC_CGROUP));
		put_text(out, column == COL_CGROUP ? place.path
			      : column == COL_UNIT ? place.unit
						   : place.container);
		break;
	default:
		if (process_stat(task))
			put_stat_field(out, column, &task->stat);
	}
}

static bool field(struct buf *out, int column, void *context)
{
	struct row *row = context;
	enum meter meter = 0;
	uint64_t id;

	while (meter < METERS && (int)meter_columns[meter] != column)
		meter++;
	if (meter < METERS)
		put_rate(out, meter, &row->change);
	else if (numbers[column].file != PROC_STAT)
		put_number(out, column, row);
	else if (namespaces[column] && !process_namespace(row->task, namespaces[column], &id))
		put_uint(out, id);
	else if (!namespaces[column] && !put_process_field(out, column, row))
		put_task_field(out, column, row);
	return !row->process->is_gone && !row->task->is_gone;
}

static void visit_task(struct row *row, struct process *task)
{
	row->task = task;
	if (interval)
		row->change = rates_measure(&row->rates, task);
	if (!row->is_baseline)
		writer_row(row->writer, field, row);
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	struct pids tids = { 0 };
	int err = wants_threads ? process_threads(process, &tids) : 0;

	row->process = process;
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

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer, .is_baseline = interval };
	int64_t due = clock_ns(CLOCK_MONOTONIC);

	if (count && !interval)
		cli_usage_error("--count takes -i; -n limits the rows");
	for (enum meter meter = 0; meter < METERS; meter++)
		row.rates.wanted[meter] = writer_needs(cli->writer, meter_columns[meter]);
	for (uint64_t round = 0; list_once(&row) && interval && (!count || round < count);
	     round++) {
		/* On the beat, but with no rush to make up for one that was missed. */
		due += ((clock_ns(CLOCK_MONOTONIC) - due) / interval + 1) * interval;
		row.is_baseline = false;
		/* With no end to wait for, each interval is sorted by itself. */
		if (!count)
			writer_release_sorted(cli->writer);
		if (!cli_sleep_until(due))
			break;
	}
	process_free(&row.thread);
	vec_free(&row.targets);
	vec_free(&row.numbers);
	family_free(&row.family);
	rates_free(&row.rates);
	buf_free(&row.scratch);
}

const struct applet ps_applet = {
	.name = "ps",
	.summary = "list processes and threads, and their rates of change",
	.synopsis = "[PID... | -]",
	.examples = "  pi-ps -s -rss -n 5                            the five largest\n"
		    "  pi-ps --name '^nginx' --tree --descendants    a server and its workers\n"
		    "  pi-ps -i 60 --count 1 -s -rss_delta -n 5      who is growing\n"
		    "  pi-ps --container 3f4e -o pid,nspid,args      what runs in a container\n",
	.flags = flags,
	.input = INPUT_TARGETS_OR_ALL,
	.columns = columns,
	.run = run,
};
