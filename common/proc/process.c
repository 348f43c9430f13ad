/* One process's files, read lazily. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/number.h>
#include <pi/proc.h>

static const struct {
	const char *name;
	bool is_of_memory; /* empty once the first thread has exited */
} files[PROC_FILES] = {
	[PROC_STAT] = { "stat", false },     [PROC_STATM] = { "statm", true },
	[PROC_STATUS] = { "status", false }, [PROC_CMDLINE] = { "cmdline", true },
	[PROC_CGROUP] = { "cgroup", true },
};

static int open_dir(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void process_close(struct process *process)
{
	if (!process->is_open)
		return;
	if (process->memory_dir >= 0 && process->memory_dir != process->dir)
		close(process->memory_dir);
	close(process->dir);
	process->is_open = false;
}

int process_open(struct process *process, pid_t pid)
{
	process_close(process);
	process->pid = pid;
	process->tried = process->failed = 0;
	process->memory_dir = -1;
	process->dir = open_dir(pid);
	process->is_open = process->dir >= 0;
	process->is_gone = !process->is_open && errno == ENOENT;
	return process->is_open ? 0 : process->is_gone ? -ESRCH : -errno;
}

void process_free(struct process *process)
{
	process_close(process);
	for (int i = 0; i < PROC_FILES; i++)
		buf_free(&process->text[i]);
}

int process_check_error(struct process *process, int err)
{
	/* A file can be missing, or say ESRCH, only because there is no address space. */
	if (err && faccessat(process->dir, "stat", F_OK, 0) && (errno == ENOENT || errno == ESRCH))
		process->is_gone = true;
	return err && process->is_gone ? -ESRCH : err;
}

/* /proc/TID has map_files, which /proc/PID/task/TID lacks. */
static int open_live_thread(struct process *process)
{
	struct pids tids = { 0 };
	struct proc_stat stat;
	int dir = -1;

	process_threads(process, &tids);
	for (size_t i = 0; i < tids.len && dir < 0; i++) {
		dir = open_dir(tids.at[i]);
		if (dir >= 0 &&
		    (!process_thread_stat(process, tids.at[i], &stat) || stat.is_exiting)) {
			close(dir);
			dir = -1;
		}
		if (dir >= 0)
			process->live_state = stat.state;
	}
	vec_free(&tids);
	return dir;
}

int process_memory_dir(struct process *process)
{
	if (process->memory_dir < 0) {
		const struct proc_stat *stat = process_stat(process);

		if (stat && stat->is_exiting && stat->threads > 1)
			process->memory_dir = open_live_thread(process);
		if (process->memory_dir < 0)
			process->memory_dir = process->dir;
	}
	return process->memory_dir;
}

static bool load(struct process *process, enum proc_file file, int dir)
{
	struct buf *text = &process->text[file];

	if (!(process->tried & 1u << file)) {
		int err = file_read(dir, files[file].name, text);

		if (!err && file == PROC_STAT && !proc_stat_parse(buf_str(text), &process->stat))
			err = -EINVAL;
		process->tried |= 1u << file;
		if (process_check_error(process, err))
			process->failed |= 1u << file;
	}
	return !(process->failed & 1u << file);
}

const struct proc_stat *process_stat(struct process *process)
{
	return load(process, PROC_STAT, process->dir) ? &process->stat : NULL;
}

const struct buf *process_file(struct process *process, enum proc_file file)
{
	int dir = files[file].is_of_memory ? process_memory_dir(process) : process->dir;

	return load(process, file, dir) ? &process->text[file] : NULL;
}

bool process_status(struct process *process, const char *key, struct str *value)
{
	const struct buf *text = process_file(process, PROC_STATUS);

	for (struct str rest = text ? buf_str(text) : STR(""); rest.len;) {
		struct str line = str_cut(&rest, '\n');

		if (str_strip_prefix(&line, key) && str_strip_prefix(&line, ":")) {
			*value = str_trim(line);
			return true;
		}
	}
	return false;
}

char process_state(struct process *process)
{
	if (!process_stat(process))
		return 0;
	if (process_memory_dir(process) != process->dir)
		return process->live_state;
	return process->stat.state;
}

bool process_uid(struct process *process, uid_t *uid)
{
	struct stat info;

	/*
	 * Unlike its files, the directory keeps the effective user as owner after a change of
	 * credentials. That of a process that has gone belongs to root.
	 */
	if (fstat(process->dir, &info) ||
	    (!info.st_uid && !process_stat(process) && process->is_gone))
		return false;
	*uid = info.st_uid;
	return true;
}

bool process_rss(struct process *process, uint64_t *bytes)
{
	/* The figure in stat is cheaper, but leaves out what each CPU has not yet added in. */
	const struct buf *text = process_file(process, PROC_STATM);
	struct str rest = text ? buf_str(text) : STR("");

	str_word(&rest);
	if (!parse_uint(str_word(&rest), bytes))
		return false;
	*bytes *= sysconf(_SC_PAGESIZE);
	return true;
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
	 * is one string, so a few NULs after several strings, or one after one, are real.
	 */
	if (padded.len - arguments->len <= (str_has(*arguments, '\0') ? 8 : 2))
		*arguments = padded;
	return true;
}
