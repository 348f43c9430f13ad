/* Events as values, and their facts as /proc has them. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/source/watch/source.h>

struct watch_event watch_event_new(enum watch_action action, uint64_t stamp, pid_t pid)
{
	return (struct watch_event){ .action = action,
				     .stamp = stamp,
				     .pid = pid,
				     .uid = -1,
				     .depth = -1,
				     .status = -1,
				     .open_flags = -1,
				     .elapsed = -1,
				     .cpu_time = -1,
				     .peak_rss = -1 };
}

size_t watch_event_size(const struct watch_event *event)
{
	size_t size = sizeof(*event);

	for (int text = 0; text < WATCH_TEXTS; text++)
		size += event->texts[text].len;
	return size;
}

struct watch_event *watch_event_dup(const struct watch_event *event)
{
	struct watch_event *copy = mem_resize(NULL, 1, watch_event_size(event));
	char *end = (char *)(copy + 1);

	*copy = *event;
	for (int text = 0; text < WATCH_TEXTS; text++) {
		copy->texts[text].ptr = end;
		if (event->texts[text].len)
			end = mempcpy(end, event->texts[text].ptr, event->texts[text].len);
	}
	return copy;
}

/* Without the mark that the kernel gives a removed file, unless that is really its name. */
static struct str read_path(struct process *process, const char *link, struct buf *text)
{
	int dir = process_memory_dir(process);
	struct statx info;
	struct str path;

	if (file_read_link(dir, link, text))
		return STR("");
	path = buf_str(text);
	if (str_ends(path, " (deleted)") &&
	    !statx(dir, link, AT_STATX_DONT_SYNC, STATX_NLINK, &info) && !info.stx_nlink)
		str_strip_suffix(&path, " (deleted)");
	return path;
}

static int64_t read_peak_rss(struct process *process)
{
	struct str field;
	int64_t kibibytes;

	if (!process_status(process, "VmHWM", &field) || !parse_int(str_word(&field), &kibibytes))
		return -1;
	return kibibytes * 1024;
}

void facts_read(struct fact_reader *reader, struct process *process, unsigned int facts,
		struct watch_event *event)
{
	const struct buf *cgroups =
		facts & WATCH_FACT_CGROUP ? process_file(process, PROC_CGROUP) : NULL;
	uid_t uid;

	if (facts & WATCH_FACT_ARGUMENTS)
		process_arguments(process, &event->texts[WATCH_ARGUMENTS]);
	if (process_uid(process, &uid))
		event->uid = uid;
	if (facts & WATCH_FACT_HOST && process_host(process, &reader->host))
		event->texts[WATCH_HOST] = buf_str(&reader->host);
	if (facts & WATCH_FACT_EXE)
		event->texts[WATCH_EXE] = read_path(process, "exe", &reader->exe);
	if (facts & WATCH_FACT_CWD)
		event->texts[WATCH_CWD] = read_path(process, "cwd", &reader->cwd);
	if (cgroups)
		event->texts[WATCH_CGROUPS] = buf_str(cgroups);
	if (facts & WATCH_FACT_NSPID && !process_nspid(process, &event->nspid))
		event->nspid = 0;
	if (facts & WATCH_FACT_PEAK_RSS)
		event->peak_rss = read_peak_rss(process);
}

void facts_read_names(struct fact_reader *reader, struct process *process, unsigned int facts,
		      struct watch_event *event)
{
	const struct proc_stat *stat = process_stat(process);

	if (!stat)
		return;
	event->texts[WATCH_COMM] = str_from(stat->comm);
	event->ppid = stat->ppid;
	if (facts & WATCH_FACT_PARENT_COMM && !process_open(&reader->parent, stat->ppid) &&
	    process_stat(&reader->parent))
		event->texts[WATCH_PARENT_COMM] = str_from(reader->parent.stat.comm);
}

static void forget_recent(struct fact_reader *reader)
{
	if (reader->recent.is_open && reader->recent_comm >= 0)
		close(reader->recent_comm);
	reader->recent_comm = -1;
}

/* A process's directory belongs to its effective user, even if the files in it are root's. */
static bool read_recent(struct fact_reader *reader, struct watch_event *event)
{
	ssize_t got =
		pread(reader->recent_comm, buf_reserve(&reader->comm, COMM_SIZE), COMM_SIZE, 0);
	struct stat directory;

	if (got <= 0 || fstat(reader->recent.dir, &directory))
		return false;
	event->texts[WATCH_COMM] = (struct str){ reader->comm.data, (size_t)got - 1 };
	event->uid = directory.st_uid;
	return true;
}

void facts_read_briefly(struct fact_reader *reader, struct watch_event *event)
{
	if (reader->recent.is_open && reader->recent.pid == event->pid &&
	    read_recent(reader, event))
		return;
	forget_recent(reader);
	if (process_open(&reader->recent, event->pid))
		return;
	reader->recent_comm = openat(reader->recent.dir, "comm", O_RDONLY | O_CLOEXEC);
	read_recent(reader, event);
}

void facts_read_dir(struct fact_reader *reader, struct process *process, int fd,
		    struct watch_event *event)
{
	char link[32] = "cwd";

	if (fd != AT_FDCWD)
		snprintf(link, sizeof(link), "fd/%d", fd);
	event->texts[WATCH_DIR] = read_path(process, link, &reader->dir);
}

void fact_reader_free(struct fact_reader *reader)
{
	forget_recent(reader);
	process_free(&reader->recent);
	buf_free(&reader->comm);
	buf_free(&reader->dir);
	buf_free(&reader->host);
	buf_free(&reader->exe);
	buf_free(&reader->cwd);
	process_free(&reader->parent);
}
