#include <unistd.h>

#include <pi/base/escape.h>
#include <pi/proc/maps.h>
#include <pi/rows/process.h>
#include <pi/table/where.h>

void process_columns(struct columns *offered)
{
	columns_add(
		offered, "",
		"pid tid comm ppid user state threads rss cpu_time started args "
		"elapsed uid ruid ruser gid group rgid rgroup pgid session tty nice priority policy "
		"affinity cpu vsz peak_rss pss uss swap minor_faults major_faults voluntary_switches "
		"involuntary_switches read_bytes write_bytes read_chars write_chars fds oom_score "
		"wchan syscall exe cwd cgroup unit container host nspid pid_ns mnt_ns net_ns uts_ns "
		"ipc_ns user_ns cgroup_ns time_ns run_wait mem_percent");
}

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

static void put_number(struct buf *out, int column, const struct process_row *row)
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

static void put_memory_share(struct buf *out, uint64_t bytes)
{
	static uint64_t total;

	if (!total)
		total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	put_decimal(out, bytes * DECIMAL_ONE * 100 / total, 2);
}

/* What all threads have in common. Returns false if the column is none of these. */
static bool put_process_field(struct buf *out, int column, struct process_row *row)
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
	case COL_MEM_PERCENT:
		if (process_rss(process, &number))
			put_memory_share(out, number);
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

static void put_task_field(struct buf *out, int column, struct process_row *row)
{
	struct process *task = row->task;
	struct cgroup_names names;
	struct switches switches;
	uint64_t waited;
	struct str text;
	uid_t uid;

	switch (column) {
	case COL_TID:
		put_int(out, task->tid);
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
	case COL_RUN_WAIT:
		if (process_run_wait(task, &waited))
			put_seconds(out, (int64_t)waited);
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
		names = cgroup_parse(process_text(task, PROC_CGROUP));
		put_text(out, column == COL_CGROUP ? names.path
			      : column == COL_UNIT ? names.unit
						   : names.container);
		break;
	default:
		if (process_stat(task))
			put_stat_field(out, column, &task->stat);
	}
}

static const char *privilege_for(int column, struct process *task)
{
	uint64_t id;

	if (column == COL_HOST && !process_namespace(task, "uts", &id))
		return "CAP_SYS_ADMIN";
	return proc_missing_privilege(numbers[column].file == PROC_IO || column == COL_FDS ||
				      column == COL_SYSCALL);
}

/* A zombie or a kernel thread is closed to others too, but has nothing to hide from a filter. */
static bool could_hide_facts(struct process *task)
{
	const struct proc_stat *stat = process_stat(task);

	return !stat || !(stat->is_kernel_thread || process_state(task) == 'Z' ||
			  (stat->is_exiting && stat->threads == 1));
}

bool process_field(struct buf *out, int column, void *context)
{
	struct process_row *row = context;
	size_t start = out->len;
	uint64_t id;

	row->process->was_denied = row->task->was_denied = false;
	if (numbers[column].file != PROC_STAT)
		put_number(out, column, row);
	else if (namespaces[column] && !process_namespace(row->task, namespaces[column], &id))
		put_uint(out, id);
	else if (!namespaces[column] && !put_process_field(out, column, row))
		put_task_field(out, column, row);
	row->lacks = NULL;
	if (out->len == start && (row->process->was_denied || row->task->was_denied) &&
	    could_hide_facts(row->task)) {
		row->lacks = privilege_for(column, row->task);
		where_note_unreadable(row->task->pid, row->lacks);
	}
	return !row->process->is_gone && !row->task->is_gone;
}

void process_row_free(struct process_row *row)
{
	vec_free(&row->numbers);
	buf_free(&row->scratch);
}

static const enum column_id gauge_columns[GAUGES] = {
	[GAUGE_CPU] = COL_CPU_PERCENT,
	[GAUGE_WAIT] = COL_WAIT_PERCENT,
	[GAUGE_RSS] = COL_RSS_DELTA,
	[GAUGE_FDS] = COL_FDS_DELTA,
	[GAUGE_FAULTS] = COL_FAULT_RATE,
	[GAUGE_MAJOR_FAULTS] = COL_MAJOR_FAULT_RATE,
	[GAUGE_SWITCHES] = COL_SWITCH_RATE,
	[GAUGE_READ_BYTES] = COL_READ_RATE,
	[GAUGE_WRITE_BYTES] = COL_WRITE_RATE,
	[GAUGE_READ_CHARS] = COL_READ_CHAR_RATE,
	[GAUGE_WRITE_CHARS] = COL_WRITE_CHAR_RATE,
};

void rate_columns(struct columns *offered)
{
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		columns_add(offered, "", column_by_id(gauge_columns[gauge]).name);
}

void rates_choose(struct rates *rates, const struct writer *writer)
{
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		rates->wanted[gauge] = writer_needs(writer, gauge_columns[gauge]);
}

static void put_rate(struct buf *out, enum gauge gauge, const struct change *change)
{
	decimal rate;

	if (!change_per_second(change, gauge, &rate))
		return;
	if (gauge == GAUGE_RSS || gauge == GAUGE_FDS)
		put_int(out, change->by[gauge]);
	else if (gauge == GAUGE_CPU || gauge == GAUGE_WAIT)
		put_decimal(out, rate * 100 / NS_PER_SECOND, 2);
	else
		put_decimal(out, rate,
			    column_by_id(gauge_columns[gauge]).type == TYPE_BYTES ? 0 : 2);
}

bool put_rate_field(struct buf *out, int column, struct process *task, const struct change *change)
{
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
		if ((int)gauge_columns[gauge] == column) {
			put_rate(out, gauge, change);
			if (change->was_denied[gauge] && could_hide_facts(task))
				where_note_unreadable(task->pid, proc_missing_privilege(true));
			return true;
		}
	}
	return false;
}
