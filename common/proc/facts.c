/* What a process's files say. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

struct str process_text(struct process *process, enum proc_file file)
{
	const struct buf *text = process_file(process, file);

	return text ? buf_str(text) : STR("");
}

bool proc_find_value(struct str text, const char *key, struct str *value)
{
	while (text.len) {
		struct str line = str_cut(&text, '\n');

		if (line.len && line.ptr[0] == key[0] && str_strip_prefix(&line, key) &&
		    str_strip_prefix(&line, ":")) {
			*value = str_trim(line);
			return true;
		}
	}
	return false;
}

bool process_status(struct process *process, const char *key, struct str *value)
{
	return proc_find_value(process_text(process, PROC_STATUS), key, value);
}

bool process_number(struct process *process, enum proc_file file, const char *key, int index,
		    uint64_t *number)
{
	struct str value = process_text(process, file);

	if (key && !proc_find_value(value, key, &value))
		return false;
	while (index--)
		str_word(&value);
	if (!parse_uint(str_word(&value), number))
		return false;
	if (str_is(str_word(&value), "kB"))
		*number *= 1024;
	return true;
}

char process_state(struct process *process)
{
	if (!process_stat(process))
		return 0;
	if (process_memory_dir(process) != process->dir)
		return process->live_state;
	return process->stat.state;
}

static bool statm_bytes(struct process *process, int index, uint64_t *bytes)
{
	if (!process_number(process, PROC_STATM, NULL, index, bytes))
		return false;
	*bytes *= sysconf(_SC_PAGESIZE);
	return true;
}

bool process_vsz(struct process *process, uint64_t *bytes)
{
	return statm_bytes(process, 0, bytes);
}

/* The figure in stat is cheaper, but leaves out what each CPU has not yet added in. */
bool process_rss(struct process *process, uint64_t *bytes)
{
	return statm_bytes(process, 1, bytes);
}

bool process_arguments(struct process *process, struct str *arguments)
{
	const struct buf *text = process_file(process, PROC_CMDLINE);
	struct str padded;

	if (!text)
		return false;
	*arguments = padded = buf_str(text);
	while (arguments->len && !arguments->ptr[arguments->len - 1])
		arguments->len--;
	/*
	 * A program that sets its title pads it with NULs, which look like empty arguments. A title
	 * is one string of several words, so a few NULs after anything else are real.
	 */
	if (padded.len - arguments->len <=
	    (str_has(*arguments, '\0') || !str_has(*arguments, ' ') ? 8 : 1))
		*arguments = padded;
	return true;
}

/* Devices are no proof: overlayfs has two. */
bool path_has_inode(int dir, const char *root, struct str name, uint64_t inode)
{
	const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct buf path = { 0 };
	bool exists = false;
	struct statx info;

	for (int in_root = 0; in_root < 2 && !exists; in_root++) {
		path.len = 0;
		buf_printf(&path, "%s%.*s", in_root ? root : "", STR_ARG(name));
		exists = !statx(dir, buf_text(&path), flags, STATX_INO, &info) &&
			 info.stx_ino == inode;
	}
	buf_free(&path);
	return exists;
}

bool process_link(struct process *process, const char *name, struct buf *target)
{
	return !process_check_error(process,
				    file_read_link(process_memory_dir(process), name, target));
}

int process_namespace(struct process *process, const char *kind, uint64_t *id)
{
	char path[32], link[64];
	struct str target = { link, 0 };
	ssize_t len;

	/* Following the link would make an inode for the namespace. */
	snprintf(path, sizeof(path), "ns/%s", kind);
	len = readlinkat(process_memory_dir(process), path, link, sizeof(link));
	if (len < 0)
		return process_check_error(process, -errno);
	target.len = len;
	str_cut(&target, '[');
	return parse_uint(str_cut(&target, ']'), id) ? 0 : -EINVAL;
}

static bool innermost_id(struct process *task, const char *key, pid_t *id)
{
	struct str ids, last = STR("");

	if (!process_status(task, key, &ids))
		return false;
	while (ids.len)
		last = str_word(&ids);
	return parse_pid(last, id);
}

bool process_nspid(struct process *process, pid_t *pid)
{
	return innermost_id(process, "NStgid", pid);
}

bool process_inner_tid(struct process *task, pid_t *tid)
{
	return innermost_id(task, "NSpid", tid);
}

bool process_is_nested(struct process *process)
{
	struct str ids;

	return process_status(process, "NSpid", &ids) && str_has(ids, '\t');
}

/* Each type in a 64-bit vector is small, whereas in a 32-bit one a value shares its word. */
bool process_arch(struct process *process, const struct arch **arch)
{
	struct str auxv = process_text(process, PROC_AUXV);
	size_t word_size = sizeof(uint64_t);
	const struct arch *found;
	uint64_t type;

	for (size_t at = 0; at + sizeof(type) <= auxv.len; at += 2 * sizeof(type)) {
		memcpy(&type, auxv.ptr + at, sizeof(type));
		if (type > UINT32_MAX)
			word_size = sizeof(uint32_t);
	}
	found = auxv.len ? arch_with_word_size(arch_native(), word_size) : NULL;
	*arch = found ? found : arch_native();
	return found;
}

bool process_each_thread(struct process *task, bool (*visit)(struct process *thread, void *context),
			 void *context)
{
	const struct proc_stat *stat = process_stat(task);
	struct process thread = { 0 };
	struct pids tids = { 0 };
	bool is_any = false;

	if (task->is_thread || (stat && stat->threads == 1))
		return visit(task, context);
	process_threads(task, &tids);
	vec_foreach(tid, &tids)
		is_any |= !process_open_thread(&thread, task, *tid) && visit(&thread, context);
	process_free(&thread);
	vec_free(&tids);
	return is_any;
}

static bool add_switches(struct process *thread, void *context)
{
	struct switches *switches = context;
	uint64_t voluntary, involuntary;

	if (!process_number(thread, PROC_STATUS, "voluntary_ctxt_switches", 0, &voluntary) ||
	    !process_number(thread, PROC_STATUS, "nonvoluntary_ctxt_switches", 0, &involuntary))
		return false;
	switches->voluntary += voluntary;
	switches->involuntary += involuntary;
	return true;
}

/* Unlike its other counts, a process's status has only its first thread's switches. */
bool process_switches(struct process *process, struct switches *switches)
{
	*switches = (struct switches){ 0 };
	return process_each_thread(process, add_switches, switches);
}

bool thread_run_wait(struct process *thread, uint64_t *nanoseconds)
{
	uint64_t turns;

	/* A kernel that does not keep these counts gives 0 for each. */
	return process_number(thread, PROC_SCHEDSTAT, NULL, 2, &turns) && turns &&
	       process_number(thread, PROC_SCHEDSTAT, NULL, 1, nanoseconds);
}

static bool add_run_wait(struct process *thread, void *total)
{
	uint64_t nanoseconds;

	if (!thread_run_wait(thread, &nanoseconds))
		return false;
	*(uint64_t *)total += nanoseconds;
	return true;
}

bool process_run_wait(struct process *task, uint64_t *nanoseconds)
{
	*nanoseconds = 0;
	return process_each_thread(task, add_run_wait, nanoseconds);
}
