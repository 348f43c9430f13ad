/* Which processes an applet is about: from flags, operands, a scan or rows on stdin. */
#include <errno.h>
#include <unistd.h>

#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/hash.h>

#include "internal.h"

/* How far a row's "started" may be from the process's, for clocks that have been adjusted. */
#define STARTED_TOLERANCE_NS (2 * NS_PER_SECOND)

static struct pids listed;
static struct selection selection;
static bool has_list, wants_all, from_stdin;

static const char *parse_pids(const char *argument, void *to)
{
	has_list = true;
	/* Any white space, so that "$(pgrep x)" may be quoted, and may be empty. */
	for (struct str rest = str_from(argument); rest.len;) {
		for (struct str word = str_word(&rest); word.len;) {
			pid_t pid;

			if (!parse_pid(str_cut(&word, ','), &pid))
				return "pids, separated by commas";
			vec_push((struct pids *)to, pid);
		}
	}
	return NULL;
}

static const char *parse_name(const char *argument, void *to)
{
	(void)to;
	if (selection.by_name)
		return "only one --name; join names with |";
	selection.by_name = !regcomp(&selection.name, argument, REG_EXTENDED | REG_NOSUB);
	return selection.by_name && *argument ? NULL : "an extended regular expression";
}

static const char *parse_users(const char *argument, void *to)
{
	struct str rest = str_from(argument);
	uid_t uid;

	(void)to;
	do {
		if (!user_parse(str_cut(&rest, ','), &uid))
			return "names of known users, or user ids";
		vec_push(&selection.users, uid);
	} while (rest.len);
	return NULL;
}

static const char *parse_cgroup(const char *argument, void *to)
{
	selection_set_cgroup(to, argument);
	return *argument ? NULL : "a path";
}

const struct flag target_flags[] = {
	{ 'p', "pid", "PID,...", parse_pids, &listed, "these processes" },
	{ 0, "name", "REGEX", parse_name, NULL, "those whose command name matches" },
	{ 'u', "user", "USER,...", parse_users, NULL, "those of these effective users" },
	{ 0, "cgroup", "PATH", parse_cgroup, &selection, "those in this cgroup or below it" },
	{ 'a', "all", NULL, flag_bool, &wants_all, "every process" },
	{ 0 },
};

void targets_settle(const struct applet *applet, const struct words *operands, bool has_command)
{
	bool has_any;

	vec_foreach(operand, operands) {
		if (!strcmp(*operand, "-"))
			from_stdin = true;
		else if (parse_pids(*operand, &listed))
			cli_usage_error("'%s' is not a pid; %s", *operand,
					applet->observes ? "a command goes after --"
							 : "select by name with --name");
	}
	has_any = has_list || from_stdin || wants_all || !selection_is_empty(&selection);
	if (has_command && has_any)
		cli_usage_error("give a command or other targets, not both");
	if (wants_all && (has_list || from_stdin))
		cli_usage_error("give -a or a list of processes, not both");
	if (has_command || has_any || applet->input == INPUT_TARGETS_OR_ALL)
		return;
	if (isatty(STDIN_FILENO))
		cli_usage_error("which processes? Give pids, --name, -u, --cgroup or -a%s",
				applet->observes ? ", or a command after --" : "");
	from_stdin = true;
}

bool targets_are_all(void)
{
	return !has_list && !from_stdin && selection_is_empty(&selection);
}

enum origin { FROM_SCAN, FROM_LIST, FROM_ROWS };

struct walk {
	const char *what;
	int (*visit)(struct process *process, void *context);
	void *context;
	struct process process;
	struct idmap seen; /* pid to start ticks plus one: rows often repeat a process */
	size_t matched, denied;
};

static bool is_first_sight(struct walk *walk)
{
	const struct proc_stat *stat = process_stat(&walk->process);
	void *identity = (void *)(uintptr_t)(stat ? stat->start_ticks + 1 : 1);

	return idmap_put(&walk->seen, walk->process.pid, identity) != identity;
}

/* /proc answers for a thread's id too, though it does not list it. */
static bool is_thread(struct process *process)
{
	struct str field;
	pid_t owner;

	if (!process_status(process, "Tgid", &field) || !parse_pid(field, &owner) ||
	    owner == process->pid)
		return false;
	diag_skip("%d is a thread of process %d; skipped", process->pid, owner);
	return true;
}

static bool is_reused(struct process *process, const decimal *started)
{
	const struct proc_stat *stat = started ? process_stat(process) : NULL;
	decimal gap = stat ? proc_start_time(stat) - *started : 0;

	if (gap >= -STARTED_TOLERANCE_NS && gap <= STARTED_TOLERANCE_NS)
		return false;
	diag_skip("pid %d has been reused: it began at another time than the row says; skipped",
		  process->pid);
	return true;
}

void cli_report_unreadable(pid_t pid, const char *what, int err)
{
	if (err == -EACCES || err == -EPERM)
		diag_error("may not read the %s of process %d: that takes its own user or "
			   "CAP_SYS_PTRACE, and we are uid %u; run as root",
			   what, pid, geteuid());
	else
		diag_error("cannot read the %s of process %d: %s", what, pid, strerror(-err));
}

static void visit_pid(struct walk *walk, pid_t pid, enum origin origin, const decimal *started)
{
	struct process *process = &walk->process;
	int err = process_open(process, pid);

	if (!err) {
		if (origin != FROM_SCAN &&
		    (is_reused(process, started) || !is_first_sight(walk) || is_thread(process)))
			return;
		if (!selection_matches(&selection, process))
			return;
		err = walk->visit(process, walk->context);
	}
	if (err == -ESRCH || process->is_gone) {
		if (origin == FROM_LIST)
			diag_skip("no process %d", pid);
		else if (origin == FROM_ROWS)
			diag_skip_silently();
		return;
	}
	walk->matched++;
	if ((err == -EACCES || err == -EPERM) && origin == FROM_SCAN)
		walk->denied++;
	else if (err)
		cli_report_unreadable(pid, walk->what, err);
}

static void visit_row(struct walk *walk, const struct input *input, int pid_at, int started_at)
{
	struct value started = { .kind = VALUE_UNKNOWN };
	struct str field = str_trim(input->fields[pid_at]);
	pid_t pid;

	if (started_at >= 0)
		started = value_parse(TYPE_TIME, input->fields[started_at]);
	if (started.kind == VALUE_TEXT)
		input_complain(input, started_at, "a time in Unix seconds");
	else if (parse_pid(field, &pid))
		visit_pid(walk, pid, FROM_ROWS,
			  started.kind == VALUE_NUMBER ? &started.number : NULL);
	else if (!field_is_unknown(field))
		input_complain(input, pid_at, "a pid");
}

static void walk_rows(struct walk *walk)
{
	struct reader *reader = cli_open_input((struct reader_options){ 0 }, true);
	const struct input *input = reader_input(reader);
	int pid_at = -1, started_at = -1;
	enum read_result result;

	while (!cli_should_stop() && (result = reader_next(reader)) != READ_END) {
		if (result == READ_ROW && pid_at >= 0)
			visit_row(walk, input, pid_at, started_at);
		if (result != READ_TABLE)
			continue;
		pid_at = input->has_header ? columns_find_id(&input->columns, COL_PID) : 0;
		if (pid_at < 0)
			columns_complain(&input->columns, "stdin", STR("pid"));
		started_at = columns_find_id(&input->columns, COL_STARTED);
		if (started_at >= 0 && input->columns.at[started_at].type != TYPE_TIME)
			started_at = -1;
	}
	reader_free(reader);
}

void cli_each_target(const char *what, int (*visit)(struct process *process, void *context),
		     void *context)
{
	struct walk walk = { .what = what, .visit = visit, .context = context };
	bool scans = !has_list && !from_stdin;
	struct pids all = { 0 };
	const struct pids *pids = scans ? &all : &listed;
	int err = scans ? proc_list(&all) : 0;

	if (err)
		diag_error("cannot list /proc: %s; is it mounted?", strerror(-err));
	else if (proc_self() != getpid())
		diag_note("/proc is of another pid namespace, and the pids are that namespace's");
	for (size_t i = 0; i < pids->len && !cli_should_stop(); i++)
		visit_pid(&walk, pids->at[i], scans ? FROM_SCAN : FROM_LIST, NULL);
	if (from_stdin)
		walk_rows(&walk);
	if (walk.denied)
		diag_skip(
			"skipped %zu process%s whose %s uid %u may not read without CAP_SYS_PTRACE",
			walk.denied, walk.denied == 1 ? "" : "es", what, geteuid());
	if (!walk.matched)
		cli_note_no_match();
	process_free(&walk.process);
	idmap_clear(&walk.seen, NULL);
	vec_free(&all);
}
