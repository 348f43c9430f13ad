#include <pi/base/clock.h>
#include <pi/base/escape.h>
#include <pi/base/hash.h>
#include <pi/rows/join.h>
#include <pi/rows/process.h>
#include <pi/table/where.h>

enum { READINGS_MAX = 1 << 14 };
/* How long a reading still serves the rows of a process that has ended. */
#define AFTERLIFE_NS NS_PER_SECOND
/*
 * How much later than its first event a process may seem to start, since two clocks are involved.
 */
#define START_TOLERANCE_NS (50 * NS_PER_MS)

/* One field of one task, kept because a process has many rows. */
struct reading {
	int64_t time;
	struct buf text;
	const char *lacks; /* as in struct process_row */
};

/* Whose field is wanted. The command name is part of it, so that an exec outdates a reading. */
struct reading_key {
	pid_t pid, tid;
	int column;
	char comm[COMM_SIZE];
};

struct join {
	bool opens_by_pid;
	bool is_of_threads, has_time, has_comm, has_uid; /* what the rows say themselves */
	struct process *visited, opened, thread;
	struct process_row shown;
	struct dict readings;
	struct buf scratch;
};

void join_columns(struct columns *offered)
{
	size_t own = offered->len;

	columns_add(offered, "", "time");
	process_columns(offered);
	while (own < offered->len)
		offered->at[own++].is_joined = true;
}

static bool has_own(const struct columns *columns, enum column_id id)
{
	int index = columns_find_id(columns, id);

	return index >= 0 && !columns->at[index].is_joined;
}

struct join *join_new(const struct columns *columns, bool opens_by_pid)
{
	struct join *join = mem_zalloc(sizeof(*join));

	join->opens_by_pid = opens_by_pid;
	join->is_of_threads =
		has_own(columns, COL_TID) && columns->at[columns_find_id(columns, COL_TID)].shown;
	join->has_time = has_own(columns, COL_TIME);
	join->has_comm = has_own(columns, COL_COMM);
	join->has_uid = has_own(columns, COL_UID);
	return join;
}

static void free_reading(void *reading)
{
	buf_free(&((struct reading *)reading)->text);
}

void join_free(struct join *join)
{
	if (!join)
		return;
	process_free(&join->opened);
	process_free(&join->thread);
	process_row_free(&join->shown);
	dict_clear(&join->readings, free_reading);
	buf_free(&join->scratch);
	free(join);
}

void join_visit(struct join *join, struct process *process)
{
	join->visited = process;
	dict_clear(&join->readings, free_reading);
}

/* Returns a field that the row has itself. It is good until the next call. */
static struct str own_field(struct join *join, enum column_id column, field_fn *field, void *row)
{
	join->scratch.len = 0;
	field(&join->scratch, column, row);
	return buf_str(&join->scratch);
}

/* Returns the process that had @pid at @time, or NULL if that has ended. */
static struct process *find_process(struct join *join, pid_t pid, int64_t time)
{
	struct process *process = &join->opened;

	if (!join->opens_by_pid)
		return join->visited && join->visited->pid == pid ? join->visited : NULL;
	process->is_guarded = true;
	if (!proc_is_ours() || process_open(process, pid) || !process_stat(process) ||
	    (time && proc_start_time(&process->stat) > time + START_TOLERANCE_NS))
		return NULL;
	return process;
}

/* Reads the field afresh. Returns false if the task has ended, and so no longer has it. */
static bool read_field(struct join *join, const struct reading_key *key, int64_t time)
{
	struct process_row *shown = &join->shown;

	join->scratch.len = 0;
	shown->task = shown->process = find_process(join, key->pid, time);
	if (!shown->process)
		return false;
	if (key->tid) {
		shown->task = &join->thread;
		if (process_open_thread(shown->task, shown->process, key->tid))
			return false;
	}
	if (!process_field(&join->scratch, key->column, shown))
		return false;
	return join->scratch.len || (process_stat(shown->task) && !shown->task->stat.is_exiting);
}

/* A reading serves each row of a visit, and each event that came before it was taken. */
static struct str look_up(struct join *join, const struct reading_key *key, int64_t time)
{
	struct reading *reading;
	int64_t now;

	if (join->readings.entries.len >= READINGS_MAX)
		dict_clear(&join->readings, free_reading);
	reading =
		(void *)dict_enter(&join->readings, (struct str){ (const char *)key, sizeof(*key) },
				   sizeof(*reading))
			->value;
	if (reading->time > time) {
		if (reading->lacks)
			where_note_unreadable(key->pid, reading->lacks);
		return buf_str(&reading->text);
	}
	now = clock_ns(CLOCK_REALTIME);
	if (read_field(join, key, time)) {
		reading->text.len = 0;
		buf_add(&reading->text, buf_str(&join->scratch));
		reading->lacks = join->shown.lacks;
		/* A process whose memory is locked costs a second, so it is asked only once. */
		reading->time = join->shown.process->is_stuck ? INT64_MAX : now;
	} else if (time - reading->time > AFTERLIFE_NS) {
		reading->text.len = 0;
		reading->time = now;
	}
	return buf_str(&reading->text);
}

void join_field(struct buf *out, int column, field_fn *field, void *row, void *context)
{
	struct join *join = context;
	struct reading_key key = { .column = column };
	decimal time = 0;
	uint64_t uid;

	if (column == COL_TIME) {
		put_seconds(out, clock_ns(CLOCK_REALTIME));
		return;
	}
	/* An event's own uid is known even when its process has ended. */
	if (column == COL_USER && join->has_uid &&
	    parse_uint(own_field(join, COL_UID, field, row), &uid)) {
		put_name(out, user_name((uid_t)uid));
		return;
	}
	/* A row with no tid of its own is about no one thread. */
	if (column == COL_TID || !parse_pid(own_field(join, COL_PID, field, row), &key.pid))
		return;
	if (join->is_of_threads)
		parse_pid(own_field(join, COL_TID, field, row), &key.tid);
	if (join->has_time)
		parse_decimal(own_field(join, COL_TIME, field, row), &time);
	if (join->has_time && join->has_comm)
		str_copy(key.comm, sizeof(key.comm), own_field(join, COL_COMM, field, row));
	buf_add(out, look_up(join, &key, (int64_t)time));
}
