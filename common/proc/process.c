/* One process's files, read lazily. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/jobs.h>
#include <pi/proc/proc.h>

static const struct {
	const char *name;
	bool needs_live_thread; /* it is empty for a first thread that has exited */
	bool takes_mmap_lock;
} files[PROC_FILES] = {
	[PROC_STAT] = { "stat", false, false },
	[PROC_STATM] = { "statm", true, false },
	[PROC_STATUS] = { "status", true, false },
	[PROC_CMDLINE] = { "cmdline", true, true },
	[PROC_ENVIRON] = { "environ", true, true },
	[PROC_ROLLUP] = { "smaps_rollup", true, true },
	[PROC_AUXV] = { "auxv", true, false },
	[PROC_CGROUP] = { "cgroup", true, false },
	[PROC_IO] = { "io", false, false },
	[PROC_LIMITS] = { "limits", false, false },
	[PROC_OOM_SCORE] = { "oom_score", false, false },
	[PROC_SCHEDSTAT] = { "schedstat", false, false },
	[PROC_SYSCALL] = { "syscall", true, false },
	[PROC_WCHAN] = { "wchan", true, false },
};

static int open_dir(int parent, const char *prefix, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "%s/%d", prefix, pid);
	return openat(parent, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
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

static int open_task(struct process *process, int parent, const char *prefix, pid_t pid, pid_t tid)
{
	process_close(process);
	process->pid = pid;
	process->tid = tid;
	process->wanted = process->tried = 0;
	process->is_stuck = process->is_thread = process->was_denied = false;
	process->memory_dir = -1;
	process->dir = open_dir(parent, prefix, tid);
	process->is_open = process->dir >= 0;
	process->is_gone = !process->is_open && (errno == ENOENT || errno == ESRCH);
	return process->is_open ? 0 : process->is_gone ? -ESRCH : -errno;
}

int process_open(struct process *process, pid_t pid)
{
	return open_task(process, AT_FDCWD, "/proc", pid, pid);
}

int process_open_thread(struct process *thread, const struct process *process, pid_t tid)
{
	int err = open_task(thread, process->dir, "task", process->pid, tid);

	thread->is_thread = true;
	thread->memory_dir = thread->dir;
	thread->live_tid = tid;
	return err;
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
	if (err && process->is_gone)
		return -ESRCH;
	process->was_denied |= is_denial(err);
	return err == -ESRCH ? -ENODATA : err;
}

/* /proc/TID has map_files, which /proc/PID/task/TID lacks. */
static int open_live_thread(struct process *process)
{
	struct pids tids = { 0 };
	struct proc_stat stat;
	int dir = -1;

	process_threads(process, &tids);
	for (size_t i = 0; i < tids.len && dir < 0; i++) {
		dir = open_dir(AT_FDCWD, "/proc", tids.at[i]);
		if (dir < 0)
			continue;
		if (process_thread_stat(process, tids.at[i], &stat) && !stat.is_exiting) {
			process->live_tid = tids.at[i];
			process->live_state = stat.state;
		} else {
			close(dir);
			dir = -1;
		}
	}
	vec_free(&tids);
	return dir;
}

int process_memory_dir(struct process *process)
{
	if (process->memory_dir < 0) {
		const struct proc_stat *stat = process_stat(process);

		process->live_tid = process->tid;
		if (stat && stat->is_exiting && stat->threads > 1)
			process->memory_dir = open_live_thread(process);
		if (process->memory_dir < 0)
			process->memory_dir = process->dir;
	}
	return process->memory_dir;
}

bool process_run_guarded(struct process *process, struct job *job)
{
	if (!process->is_guarded) {
		job->run(job);
		return true;
	}
	job_start(job);
	if (job_wait(job))
		return true;
	process->is_stuck = true;
	diag_skip("process %d has kept its memory locked for a second; what is in it stays unknown",
		  process->pid);
	return false;
}

/* A whole file or, with a size, a part of one. */
struct read_job {
	struct job job;
	int fd, err;
	uint64_t offset;
	size_t size;
	struct buf text;
};

static void do_reading(struct job *job)
{
	struct read_job *reading = (struct read_job *)job;
	ssize_t got;

	if (reading->size) {
		got = pread(reading->fd, buf_reserve(&reading->text, reading->size), reading->size,
			    (off_t)reading->offset);
		reading->text.len = got < 0 ? 0 : got;
		reading->err = got < 0 ? -errno : 0;
	} else {
		reading->err = file_read_record(reading->fd, &reading->text);
	}
	close(reading->fd);
}

static int open_file(int dir, const char *name)
{
	return openat(dir, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static int read_guarded(struct process *process, const char *name, struct read_job part,
			struct buf *text)
{
	struct read_job *reading;
	int err;

	text->len = 0;
	if (process->is_stuck)
		return -ETIMEDOUT;
	part.fd = open_file(process->memory_dir, name);
	if (part.fd < 0)
		return -errno;
	part.job.run = do_reading;
	part.text = *text;
	*text = (struct buf){ 0 };
	reading = mem_dup(&part, sizeof(part));
	if (!process_run_guarded(process, &reading->job))
		return -ETIMEDOUT;
	*text = reading->text;
	err = reading->err;
	free(reading);
	return err;
}

int process_read_memory(struct process *process, uint64_t address, size_t size, struct buf *bytes)
{
	process_memory_dir(process);
	return read_guarded(process, "mem", (struct read_job){ .offset = address, .size = size },
			    bytes);
}

static int read_file(struct process *process, enum proc_file file, int dir)
{
	int fd, err;

	if (files[file].takes_mmap_lock)
		return read_guarded(process, files[file].name, (struct read_job){ 0 },
				    &process->text[file]);
	fd = open_file(dir, files[file].name);
	if (fd < 0)
		return -errno;
	err = file_read_record(fd, &process->text[file]);
	close(fd);
	return err;
}

static bool load(struct process *process, enum proc_file file, int dir)
{
	process->wanted |= 1u << file;
	if (!(process->tried & 1u << file)) {
		int err = read_file(process, file, dir);

		if (!err && file == PROC_STAT &&
		    !proc_stat_parse(buf_str(&process->text[file]), &process->stat))
			process->is_gone = true;
		if (process->is_gone)
			err = -ESRCH;
		process->tried |= 1u << file;
		process->errors[file] = process_check_error(process, err);
	}
	process->was_denied |= is_denial(process->errors[file]);
	return !process->errors[file];
}

const struct proc_stat *process_stat(struct process *process)
{
	return load(process, PROC_STAT, process->dir) ? &process->stat : NULL;
}

const struct buf *process_file(struct process *process, enum proc_file file)
{
	int dir = files[file].needs_live_thread ? process_memory_dir(process) : process->dir;

	return load(process, file, dir) ? &process->text[file] : NULL;
}

/*
 * Unlike its files, the directory keeps the effective user as owner after a change of credentials.
 * That of a process that has gone belongs to root, so root takes a later sign of life. If
 * @wants_stat, reading that file is the sign.
 */
static bool load_owner(struct process *process, bool wants_stat)
{
	bool will_read_stat = wants_stat && !(process->tried & 1u << PROC_STAT);
	struct stat info;

	if (process->tried & PROC_OWNER_BIT)
		return true;
	if (fstat(process->dir, &info))
		return false;
	if (!info.st_uid && !(will_read_stat && process_stat(process)) &&
	    process_check_error(process, -ENOENT) == -ESRCH)
		return false;
	process->owner = info.st_uid;
	process->tried |= PROC_OWNER_BIT;
	return true;
}

bool process_uid(struct process *process, uid_t *uid)
{
	process->wanted |= PROC_OWNER_BIT;
	if (!load_owner(process, false))
		return false;
	*uid = process->owner;
	return true;
}

void process_read_ahead(struct process *process, unsigned int wanted)
{
	if (wanted & PROC_OWNER_BIT)
		load_owner(process, wanted & 1u << PROC_STAT);
	for (enum proc_file file = 0; file < PROC_FILES; file++)
		if (wanted & 1u << file)
			process_file(process, file);
	process->wanted = 0;
}
