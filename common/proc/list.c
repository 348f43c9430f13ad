/* Which processes, threads and children there are. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

bool parse_pid(struct str text, pid_t *pid)
{
	uint64_t number;

	if (!parse_uint(text, &number) || !number || number > INT32_MAX)
		return false;
	*pid = (pid_t)number;
	return true;
}

int proc_read_numbers(int directory, struct pids *pids)
{
	_Alignas(struct dirent64) char entries[32 << 10];
	ssize_t size;

	while ((size = getdents64(directory, entries, sizeof(entries))) > 0) {
		const struct dirent64 *entry;
		uint64_t number;

		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const void *)(entries + at);
			if (parse_uint(str_from(entry->d_name), &number))
				vec_push(pids, (pid_t)number);
		}
	}
	return size ? -errno : 0;
}

int proc_list_numbers(int parent, const char *path, struct pids *pids)
{
	int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = proc_read_numbers(fd, pids);
	close(fd);
	return err;
}

int proc_list(struct pids *pids)
{
	int err = proc_list_numbers(AT_FDCWD, "/proc", pids);

	return err || pids->len ? err : -ENOENT;
}

pid_t proc_self(void)
{
	static pid_t self = -1;
	char link[16];
	ssize_t len;

	if (self < 0) {
		len = readlink("/proc/self", link, sizeof(link));
		if (len < 0 || !parse_pid((struct str){ link, len }, &self))
			self = 0;
	}
	return self;
}

static bool check_is_ours(void)
{
	struct process self = { 0 };
	bool is_ours = proc_self() == getpid() && !process_open(&self, getpid());

	/* The two numbers can agree by chance, but an outer /proc lists both. */
	is_ours = is_ours && !process_is_nested(&self);
	process_free(&self);
	return is_ours;
}

bool proc_is_ours(void)
{
	static bool is_checked, is_ours;

	if (!is_checked)
		is_ours = check_is_ours();
	is_checked = true;
	return is_ours;
}

int process_threads(struct process *process, struct pids *tids)
{
	return process_check_error(process, proc_list_numbers(process->dir, "task", tids));
}

int process_descriptor_numbers(struct process *process, struct pids *fds)
{
	return process_check_error(process,
				   proc_list_numbers(process_memory_dir(process), "fd", fds));
}

static int read_thread_file(struct process *process, pid_t tid, const char *name, struct buf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	return file_read(process->dir, path, text);
}

bool process_thread_stat(struct process *process, pid_t tid, struct proc_stat *stat)
{
	struct buf text = { 0 };
	bool is_read = !read_thread_file(process, tid, "stat", &text) &&
		       proc_stat_parse(buf_str(&text), stat);

	buf_free(&text);
	return is_read;
}

int process_children(struct process *process, struct pids *children)
{
	struct pids tids = { 0 };
	struct buf text = { 0 };
	int err = process_threads(process, &tids);

	vec_foreach(tid, &tids) {
		pid_t child;

		read_thread_file(process, *tid, "children", &text);
		for (struct str rest = buf_str(&text); parse_pid(str_word(&rest), &child);)
			vec_push(children, child);
	}
	vec_free(&tids);
	buf_free(&text);
	return err;
}
