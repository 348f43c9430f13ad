/* What a process did. */
#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>

#include <pi/base/errno-name.h>
#include <pi/base/escape.h>
#include <pi/base/signal-name.h>
#include <pi/rows/rows.h>

void task_columns(struct columns *offered)
{
	columns_add(offered, "pid time action ppid uid host comm status elapsed args",
		    "code signal core cpu_time peak_rss target target_comm args_cut exe cwd cgroup "
		    "container unit nspid parent_comm depth source");
}

static void show(struct columns *offered, enum column_id id)
{
	offered->at[columns_find_id(offered, id)].shown = true;
}

void watch_columns(struct columns *offered, unsigned int actions)
{
	struct columns of_lives = { 0 };

	task_columns(actions & ~WATCH_PATH_ACTIONS ? offered : &of_lives);
	if (of_lives.len)
		columns_add(offered, "pid time action comm", "");
	vec_foreach(column, &of_lives)
		columns_add(offered, "", column->name);
	vec_free(&of_lives);
	columns_add(offered, "", "error path dir mode");
	if (actions & WATCH_PATH_ACTIONS) {
		show(offered, COL_ERROR);
		show(offered, COL_PATH);
	}
	if (actions & 1u << WATCH_SIGNAL) {
		show(offered, COL_SIGNAL);
		show(offered, COL_TARGET);
	}
}

static void put_error(struct buf *out, int error)
{
	if (errno_name(error))
		buf_add_text(out, errno_name(error));
	else
		put_int(out, error);
}

static void put_mode(struct buf *out, int64_t flags)
{
	static const char *const modes[O_ACCMODE + 1] = {
		[O_RDONLY] = "r", [O_WRONLY] = "w", [O_RDWR] = "rw"
	};

	if (!(flags & O_PATH))
		buf_add_text(out, modes[flags & O_ACCMODE]);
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

static bool admits_an_action(struct writer *writer, unsigned int actions)
{
	for (int action = 0; action < WATCH_ACTIONS; action++)
		if (actions & 1u << action &&
		    writer_admits(writer, COL_ACTION, str_from(watch_action_names[action])))
			return true;
	return false;
}

static bool admits_ending(struct writer *writer, int column, int status)
{
	struct buf field = { 0 };
	bool is_admitted;

	put_ending(&field, column, status);
	is_admitted = writer_admits(writer, column, field.len ? buf_str(&field) : STR("-"));
	buf_free(&field);
	return is_admitted;
}

static bool admits_an_ending(struct writer *writer, int column)
{
	for (int code = 0; code <= UINT8_MAX; code++)
		if (admits_ending(writer, column, W_EXITCODE(code, 0)))
			return true;
	for (int signal = 1; signal < NSIG; signal++)
		if (admits_ending(writer, column, W_EXITCODE(0, signal)))
			return true;
	return writer_admits(writer, column, STR("-"));
}

const char *task_filter_problem(struct writer *writer, unsigned int actions)
{
	if (!admits_an_action(writer, actions))
		return "no action that is watched can match; -e chooses them, by default exec,exit";
	if (!admits_an_ending(writer, COL_STATUS))
		return "no status can match; it is a code from 0 to 255, or a name such as SIGSEGV";
	if (!admits_an_ending(writer, COL_SIGNAL))
		return "no signal can match; it is a name such as SIGSEGV";
	if (!(actions & WATCH_PATH_ACTIONS) && !(writer_admits(writer, COL_ERROR, STR("-")) &&
						 writer_admits(writer, COL_PATH, STR("-"))))
		return "only the rows of -e open and -e exec-error have an error or a path";
	return NULL;
}

bool task_field(struct buf *out, int column, void *row)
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
	case COL_ERROR:
		if (event->error)
			put_error(out, event->error);
		break;
	case COL_PATH:
		put_text(out, texts[WATCH_PATH]);
		if (texts[WATCH_PATH].len == PATH_MAX)
			buf_add_text(out, " [truncated]");
		break;
	case COL_DIR:
		put_text(out, texts[WATCH_DIR]);
		break;
	case COL_MODE:
		put_known(out, put_mode, event->open_flags);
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
