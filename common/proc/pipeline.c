/*
 * A script's pipeline has no process group of its own, so we follow the pipes. A shell starts the
 * stages one after the other, and the kernel lists its children in that order.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/proc/pipeline.h>

/* Shells put pipes below this. */
enum { DESCRIPTORS = 64 };

bool process_has_descriptor(struct process *process, int fd, mode_t access, struct buf *link)
{
	struct stat info;
	char path[16];

	snprintf(path, sizeof(path), "fd/%d", fd);
	return !fstatat(process->dir, path, &info, AT_SYMLINK_NOFOLLOW) && info.st_mode & access &&
	       !file_read_link(process->dir, path, link);
}

static bool shows_descriptors(struct process *process)
{
	return !faccessat(process->dir, "fd", R_OK, AT_EACCESS) &&
	       (readlinkat(process->dir, "cwd", &(char){ 0 }, 1) > 0 || errno != EACCES);
}

bool process_holds_pipe(struct process *process, const struct dict *pipes, mode_t access)
{
	struct buf link = { 0 };
	bool holds = false;

	if (!pipes->entries.len || !shows_descriptors(process))
		return false;
	/* Downwards, since a stage that is starting moves its pipes to 0 and 1. */
	for (int fd = DESCRIPTORS - 1; fd >= 0 && !holds; fd--)
		holds = process_has_descriptor(process, fd, access, &link) &&
			dict_get(pipes, buf_str(&link));
	buf_free(&link);
	return holds;
}

/* Enters the process's descriptor @fd in @pipes, if it is a pipe that is open for @access. */
static void note_pipe(struct dict *pipes, struct process *process, int fd, mode_t access)
{
	struct buf link = { 0 };

	if (process_has_descriptor(process, fd, access, &link) &&
	    str_starts(buf_str(&link), "pipe:"))
		dict_enter(pipes, buf_str(&link), 1);
	buf_free(&link);
}

static bool have_same_descriptor(struct process *a, struct process *b, int fd)
{
	struct buf links[2] = { 0 };
	bool is_same = process_has_descriptor(a, fd, S_IRWXU, &links[0]) &&
		       process_has_descriptor(b, fd, S_IRWXU, &links[1]) &&
		       str_equal(buf_str(&links[0]), buf_str(&links[1]));

	buf_free(&links[0]);
	buf_free(&links[1]);
	return is_same;
}

static bool open_parent(struct process *parent, struct process *child)
{
	return process_stat(child) && child->stat.ppid && !process_open(parent, child->stat.ppid) &&
	       process_stat(parent);
}

static bool runs_one_of(struct process *process, struct str programs)
{
	struct buf exe = { 0 };
	struct str name;
	bool is_found;

	process_link(process, "exe", &exe);
	buf_text(&exe);
	name = str_basename(buf_str(&exe));
	/* What follows the letters is a version, or says that an upgrade has replaced the file. */
	name.len = strspn(name.ptr, "abcdefghijklmnopqrstuvwxyz");
	is_found = str_has_word(programs, name);
	buf_free(&exe);
	return is_found;
}

static bool is_shell(struct process *process)
{
	const struct str shells = STR(
		"sh ash bash busybox csh dash fish ksh lksh mksh nu oksh posh tcsh toybox yash zsh");

	return runs_one_of(process, shells);
}

static bool has_writing_child(struct process *parent, const struct dict *pipes)
{
	struct process child = { 0 };
	struct pids children = { 0 };
	bool is_found = false;

	process_children(parent, &children);
	for (size_t i = children.len; i-- && !is_found;)
		is_found = !process_open(&child, children.at[i]) &&
			   process_holds_pipe(&child, pipes, S_IWUSR);
	process_free(&child);
	vec_free(&children);
	return is_found;
}

/*
 * fish and nu run a stage such as a builtin or a function without a fork, and hold its pipe until
 * it ends. An end that they have only inherited has come down to us too.
 */
static bool keeps_writing_end(struct process *parent, struct process *self,
			      const struct dict *input)
{
	return process_holds_pipe(parent, input, S_IWUSR) &&
	       (!runs_one_of(parent, STR("fish nu")) || process_holds_pipe(self, input, S_IWUSR));
}

static enum stdin_origin origin_under(struct process *parent, struct process *self,
				      const struct dict *input)
{
	if (have_same_descriptor(parent, self, STDIN_FILENO))
		return is_shell(parent) ? STDIN_INHERITED : STDIN_WRAPPED;
	if (keeps_writing_end(parent, self, input))
		return STDIN_INHERITED;
	if (is_shell(parent))
		return STDIN_FED;
	if (self->stat.session == self->pid)
		return STDIN_OF_SESSION;
	return has_writing_child(parent, input) ? STDIN_FED : STDIN_LEFT;
}

enum stdin_origin stdin_origin(void)
{
	struct process self = { 0 }, parent = { 0 };
	enum stdin_origin origin = STDIN_INHERITED;
	struct dict input = { 0 };
	struct buf link = { 0 };

	if (!process_open(&self, proc_self()) && open_parent(&parent, &self) &&
	    shows_descriptors(&parent) &&
	    process_has_descriptor(&self, STDIN_FILENO, S_IRUSR, &link)) {
		if (!str_starts(buf_str(&link), "/") || lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)
			dict_enter(&input, buf_str(&link), 1);
		origin = origin_under(&parent, &self, &input);
	}
	dict_clear(&input, NULL);
	buf_free(&link);
	process_free(&self);
	process_free(&parent);
	return origin;
}

struct stage_search {
	struct idmap *stages;
	struct dict inputs, outputs; /* the pipes that lead to us, and those that lead away */
	struct dict ours;	     /* all the pipes that we can write to */
	struct process self, other;
	pid_t job; /* the process group, if a shell with job control has made us one */
};

static void add_stage(struct stage_search *search, pid_t pid)
{
	idmap_put(search->stages, pid, search->stages);
}

/* A stage that has yet to exec may have its output at any number, beside what it has inherited. */
static void note_outputs(struct stage_search *search, struct process *stage)
{
	struct dict held = { 0 };

	if (process_stat(stage) && stage->stat.is_before_exec)
		for (int fd = DESCRIPTORS - 1; fd > STDERR_FILENO; fd--)
			note_pipe(&held, stage, fd, S_IWUSR);
	vec_foreach(pipe, &held.entries)
		if (!dict_get(&search->ours, (*pipe)->key))
			dict_enter(&search->outputs, (*pipe)->key, 1);
	dict_clear(&held, NULL);
	note_pipe(&search->outputs, stage, STDOUT_FILENO, S_IWUSR);
}

static bool is_in_our_job(const struct stage_search *search, struct process *process)
{
	return process_stat(process) && process->stat.pgid == search->job && search->job;
}

/* Adds @pid and its descendants if it reads what we or a later stage write. */
static bool add_if_later(struct stage_search *search, pid_t pid)
{
	struct process *other = &search->other;
	struct pids family = { 0 };

	if (process_open(other, pid) ||
	    !(process_holds_pipe(other, &search->outputs, S_IRUSR) || is_in_our_job(search, other)))
		return false;
	vec_push(&family, pid);
	for (size_t i = 0; i < family.len; i++) {
		if (process_open(other, family.at[i]))
			continue;
		add_stage(search, family.at[i]);
		if (!i)
			note_outputs(search, other);
		process_children(other, &family);
	}
	vec_free(&family);
	return true;
}

/* Many programs close their output just before they exit. */
static bool is_finishing(struct process *process)
{
	return process_state(process) == 'R' && shows_descriptors(process) &&
	       faccessat(process->dir, "fd/1", F_OK, AT_SYMLINK_NOFOLLOW);
}

/* The descendants of an earlier stage are left alone: its rows may well be about them. */
static bool add_if_earlier(struct stage_search *search, pid_t pid)
{
	struct process *other = &search->other;

	if (process_open(other, pid) ||
	    !(process_holds_pipe(other, &search->inputs, S_IWUSR) || is_in_our_job(search, other) ||
	      (search->inputs.entries.len && is_finishing(other))))
		return false;
	add_stage(search, pid);
	note_pipe(&search->inputs, other, STDIN_FILENO, S_IRUSR);
	return true;
}

/*
 * Looks among the children of @parent, on both sides of the one that is or leads to us. Unless that
 * @is_stage, it is a script of ours, and what feeds it is no business of ours.
 */
static void add_siblings(struct stage_search *search, struct process *parent,
			 struct process *branch, bool is_stage)
{
	enum { STRANGERS_MAX = 8 }; /* other children, or stages that have ended, in a row */
	struct pids children = { 0 };
	size_t at = 0;

	search->job = is_stage && branch->stat.pgid != parent->stat.pgid ? branch->stat.pgid : 0;
	if (is_stage && !have_same_descriptor(parent, branch, STDIN_FILENO))
		note_pipe(&search->inputs, branch, STDIN_FILENO, S_IRUSR);
	process_children(parent, &children);
	while (at < children.len && children.at[at] != branch->pid)
		at++;
	for (size_t i = at, strangers = 0; i-- && strangers < STRANGERS_MAX;)
		strangers = add_if_earlier(search, children.at[i]) ||
					    add_if_later(search, children.at[i])
				    ? 0
				    : strangers + 1;
	for (size_t i = at + 1, strangers = 0; i < children.len && strangers < STRANGERS_MAX; i++)
		strangers = add_if_later(search, children.at[i]) ? 0 : strangers + 1;
	vec_free(&children);
}

/* Whether it is one of the programs that run a command for their caller, and wait for it. */
static bool is_wrapper(const struct proc_stat *stat)
{
	return str_has_word(STR("sudo doas su runuser timeout time flock unshare nsenter strace"),
			    str_from(stat->comm));
}

/* Whether @arguments have the word that we were run by, as those of "sh -c" do. */
static bool spells_us_out(struct str arguments, struct str ours)
{
	struct str name = str_basename(str_cut(&ours, '\0'));
	const char *at;

	while (name.len && (at = memmem(arguments.ptr, arguments.len, name.ptr, name.len))) {
		arguments = str_between(at + name.len, str_end(arguments));
		if (arguments.len && strchr(" \t\"'", arguments.ptr[0]))
			return true;
	}
	return false;
}

/* Adds the shell, and the copies of it that have yet to become other programs. */
static void add_shell(struct stage_search *search, struct process *shell)
{
	struct pids children = { 0 };

	add_stage(search, shell->pid);
	process_children(shell, &children);
	vec_foreach(child, &children)
		if (!process_open(&search->other, *child) &&
		    str_equal(process_text(&search->other, PROC_CMDLINE),
			      process_text(shell, PROC_CMDLINE)))
			add_stage(search, *child);
	vec_free(&children);
}

static void climb(struct stage_search *search, bool with_shells)
{
	struct str ours = with_shells ? process_text(&search->self, PROC_CMDLINE) : STR("");
	struct process ancestors[2] = { 0 }, *branch = &search->self, *parent;
	bool is_stage = true;

	for (size_t level = 0; open_parent(parent = &ancestors[level % 2], branch); level++) {
		parent->is_guarded = true;
		if (is_stage || process_holds_pipe(branch, &search->outputs, S_IWUSR))
			add_siblings(search, parent, branch, is_stage);
		is_stage = is_stage && is_wrapper(&parent->stat);
		if (is_stage) {
			add_stage(search, parent->pid);
			note_outputs(search, parent);
		} else if (with_shells && spells_us_out(process_text(parent, PROC_CMDLINE), ours)) {
			add_shell(search, parent);
		}
		branch = parent;
	}
	process_free(&ancestors[0]);
	process_free(&ancestors[1]);
}

void pipeline_find_stages(struct idmap *stages, bool with_shells)
{
	struct stage_search search = { .stages = stages, .other.is_guarded = true };
	struct pids children = { 0 };

	if (process_open(&search.self, proc_self()))
		return;
	add_stage(&search, proc_self());
	for (int fd = 0; fd < DESCRIPTORS; fd++)
		note_pipe(&search.ours, &search.self, fd, S_IWUSR);
	note_pipe(&search.outputs, &search.self, STDOUT_FILENO, S_IWUSR);
	/* bash starts the reader of "> >(command)" from the process that then becomes us. */
	process_children(&search.self, &children);
	vec_foreach(child, &children)
		add_if_later(&search, *child);
	climb(&search, with_shells);
	vec_free(&children);
	dict_clear(&search.inputs, NULL);
	dict_clear(&search.outputs, NULL);
	dict_clear(&search.ours, NULL);
	process_free(&search.self);
	process_free(&search.other);
}
