/* Visiting the targets: by a scan, from a list, or from rows on stdin. */
#include <errno.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/hash.h>
#include <pi/proc/pipeline.h>
#include <pi/rows/join.h>
#include <pi/table/where.h>

#include "internal.h"

/* How far a row's "started" may be from the process's, for clocks that have been adjusted. */
#define STARTED_TOLERANCE_NS (2 * NS_PER_SECOND)

enum target_origin {
	FROM_SCAN,
	FROM_LIST,
	FROM_ROWS,
	FROM_BEFORE, /* a list or rows, in an earlier walk */
	FROM_APPLET, /* which has made its own choice */
};

struct target_walk {
	const char *what;
	int (*visit)(struct process *process, void *context);
	void *context;
	enum target_origin origin;
	const decimal *started; /* what the row says, or NULL */
	size_t matched, denied;
	struct idmap own_stages; /* which a filter must not select */
	uint64_t stages_found_at;
};

/* The processes of a list or rows, each once, and their start ticks plus one. */
static struct pids named;
static struct idmap identities;
static bool has_walked, has_matched;

static void *identity_of(struct process *process)
{
	const struct proc_stat *stat = process_stat(process);

	return (void *)(uintptr_t)(stat ? stat->start_ticks + 1 : 1);
}

static bool is_first_sight(struct process *process)
{
	void *before = idmap_put(&identities, process->pid, identity_of(process));

	if (!before)
		vec_push(&named, process->pid);
	return before != identity_of(process);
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

/* All but these few facts are in files that only the process's own user may open. */
static const char *privilege_for(const char *what)
{
	return proc_missing_privilege(strcmp(what, "mappings") != 0 && strcmp(what, "state") != 0 &&
				      strcmp(what, "threads") != 0);
}

void cli_report_unreadable(pid_t pid, const char *what, int err)
{
	struct refusal why = refusal_of(strerror(-err), NULL);

	if (!is_denial(err)) {
		diag_refusal(&why, "cannot read the %s of process %d", what, pid);
		return;
	}
	refusal_write(why.cause,
		      "may not read the %s of process %d: that takes %s, and we are uid %u", what,
		      pid, privilege_for(what), geteuid());
	refusal_write(why.remedy, "%s", geteuid() ? "run as its own user, or as root" : "");
	diag_refusal(&why, NULL);
}

static bool filters_by_arguments(void)
{
	vec_foreach(test, &cli_state()->rows->where)
		if (column_lookup(where_column(*test)) == COL_ARGS)
			return true;
	return false;
}

/* The stages are looked for after the pids are known, and again when stdin has brought more. */
static bool is_own_stage(struct target_walk *walk, pid_t pid)
{
	if (!cli_state()->rows->where.len && selection_is_empty(&targets.selection) &&
	    !targets.is_search)
		return false;
	if (!walk->own_stages.len || walk->stages_found_at != cli_input_reads()) {
		idmap_clear(&walk->own_stages, NULL);
		pipeline_find_stages(&walk->own_stages, filters_by_arguments());
		walk->stages_found_at = cli_input_reads();
	}
	return idmap_get(&walk->own_stages, pid);
}

static bool is_selected(struct target_walk *walk, struct process *process)
{
	process->was_denied = false;
	if (selection_matches(&targets.selection, process))
		return true;
	walk->denied += process->was_denied;
	return false;
}

static bool is_wanted(struct target_walk *walk, struct process *process)
{
	if (walk->origin != FROM_LIST && !idmap_get(&identities, process->pid) &&
	    is_own_stage(walk, process->pid))
		return false;
	if (walk->origin == FROM_APPLET)
		return true;
	if (walk->origin == FROM_BEFORE &&
	    idmap_get(&identities, process->pid) != identity_of(process))
		return false;
	if ((walk->origin == FROM_LIST || walk->origin == FROM_ROWS) &&
	    (is_reused(process, walk->started) || is_thread(process) || !is_first_sight(process)))
		return false;
	return is_selected(walk, process);
}

static bool visit_process(struct process *process, int err, void *context)
{
	struct target_walk *walk = context;

	if (!err && !is_wanted(walk, process))
		return !cli_should_stop();
	if (!err) {
		join_visit(cli_join(), process);
		err = walk->visit(process, walk->context);
		join_visit(cli_join(), NULL);
	}
	if (process->is_gone) {
		if (walk->origin == FROM_LIST)
			diag_skip("no process %d", process->pid);
		else if (walk->origin == FROM_ROWS)
			diag_skip_silently();
		return !cli_should_stop();
	}
	walk->matched++;
	if (is_denial(err) && !idmap_get(&identities, process->pid))
		walk->denied++;
	/* Having no address space is an answer, and being stuck has been reported. */
	else if (err && err != -ENODATA && err != -ETIMEDOUT)
		cli_report_unreadable(process->pid, walk->what, err);
	return !cli_should_stop();
}

/*
 * A line of "ps -o pid,ppid,..." can look like one of a usual format. But in those, a number just
 * before the pid is the process's user or its parent.
 */
static bool is_lookalike(struct str line, struct str found)
{
	struct process process = { 0 };
	bool is_unrelated;
	uint64_t first;
	pid_t pid;
	uid_t uid;

	if (!parse_uint(str_word(&line), &first) || str_word(&line).ptr != found.ptr)
		return false;
	if (!parse_pid(found, &pid))
		return true;
	is_unrelated = !process_open(&process, pid) && process_stat(&process) &&
		       process_uid(&process, &uid) && first != uid &&
		       first != (uint64_t)process.stat.ppid;
	process_free(&process);
	return is_unrelated;
}

static void visit_row(struct target_walk *walk, const struct input *input, int pid_at,
		      int started_at)
{
	struct value started = { .kind = VALUE_UNKNOWN };
	struct str field = str_trim(input->fields[pid_at]), found;
	pid_t pid;

	if (!input->has_header && line_of_ps_has_pid(input->line, &found) &&
	    !is_lookalike(input->line, found))
		field = found;
	if (started_at >= 0)
		started = value_parse(TYPE_TIME, input->fields[started_at]);
	walk->started = started.kind == VALUE_NUMBER ? &started.number : NULL;
	if (started.kind == VALUE_TEXT)
		input_complain(input, started_at, "a time in Unix seconds");
	else if (parse_pid(field, &pid))
		proc_scan(&(struct pids){ .at = &pid, .len = 1 }, visit_process, walk);
	else if (!field_is_unknown(field) && !str_is(field, TOTAL_MARK))
		input_complain(input, pid_at, "a pid");
	walk->started = NULL;
}

static void walk_rows(struct target_walk *walk)
{
	struct reader *reader =
		cli_open_input((struct reader_options){ .patience = AWAIT_HEADER_BRIEFLY }, true);
	const struct input *input = reader_input(reader);
	int pid_at = -1, started_at = -1;
	enum read_result result;

	walk->origin = FROM_ROWS;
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

static void walk_pids(struct target_walk *walk, enum target_origin origin, const struct pids *pids)
{
	walk->origin = origin;
	proc_scan(pids, visit_process, walk);
}

static void end_walk(struct target_walk *walk)
{
	if (walk->denied)
		diag_skip("skipped %zu process%s whose %s uid %u may not read without %s",
			  walk->denied, walk->denied == 1 ? "" : "es", walk->what, geteuid(),
			  privilege_for(walk->what));
	writer_report_unreadable(cli_state()->writer);
	idmap_clear(&walk->own_stages, NULL);
}

bool cli_each_target(const char *what, int (*visit)(struct process *process, void *context),
		     void *context)
{
	struct target_walk walk = { .what = what, .visit = visit, .context = context };
	bool scans = !targets.has_list && !targets.from_stdin;
	struct pids all = { 0 };
	int err = scans ? proc_list(&all) : 0;

	if (targets.is_by_default && isatty(STDIN_FILENO))
		cli_usage_error("which processes? Give pids, --name, -u, --cgroup or -a");
	if (err)
		diag_error("cannot list /proc: %s; is it mounted?", strerror(-err));
	else if (!has_walked && proc_self() != getpid())
		diag_note("/proc is of another pid namespace, and the pids are that namespace's");
	if (scans)
		walk_pids(&walk, FROM_SCAN, &all);
	else
		walk_pids(&walk, has_walked ? FROM_BEFORE : FROM_LIST,
			  has_walked ? &named : &targets.listed);
	if (targets.from_stdin && !has_walked)
		walk_rows(&walk);
	end_walk(&walk);
	has_walked = true;
	has_matched |= walk.matched != 0;
	vec_free(&all);
	return scans ? !err : walk.matched;
}

static int add_pid(struct process *process, void *pids)
{
	vec_push((struct pids *)pids, process->pid);
	return 0;
}

bool cli_list_targets(struct pids *pids)
{
	pids->len = 0;
	return cli_each_target("state", add_pid, pids);
}

void cli_each_pid(const struct pids *pids, const char *what,
		  int (*visit)(struct process *process, void *context), void *context)
{
	struct target_walk walk = { .what = what, .visit = visit, .context = context };

	walk_pids(&walk, FROM_APPLET, pids);
	end_walk(&walk);
}

bool cli_proc_is_usable(void)
{
	if (!proc_is_ours())
		diag_error("/proc is not of this pid namespace, so its pids mean other processes "
			   "here; mount a new one, as 'unshare --mount-proc' does");
	return proc_is_ours();
}

bool targets_matched_nothing(void)
{
	/* A search can have rows that are of no process, so its applet judges. */
	return has_walked && !has_matched && !targets.is_search;
}
