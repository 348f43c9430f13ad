/* Events as values, and their facts as /proc has them. */
#include <fcntl.h>
#include <sys/stat.h>

#include <pi/file.h>
#include <pi/number.h>

#include "watch-source.h"

struct watch_event watch_event_new(enum watch_action action, uint64_t stamp, pid_t pid)
{
	return (struct watch_event){ .action = action,
				     .stamp = stamp,
				     .pid = pid,
				     .uid = -1,
				     .depth = -1,
				     .status = -1,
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

static pid_t read_nspid(struct process *process)
{
	struct str pids = STR("");
	pid_t pid = 0;

	process_status(process, "NStgid", &pids);
	while (pids.len)
		parse_pid(str_word(&pids), &pid);
	return pid;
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
	const struct buf *cgroups = facts & FACT_CGROUP ? process_file(process, PROC_CGROUP) : NULL;
	uid_t uid;

	if (facts & FACT_ARGUMENTS)
		process_arguments(process, &event->texts[WATCH_ARGUMENTS]);
	if (process_uid(process, &uid))
		event->uid = uid;
	if (facts & FACT_HOST && process_host(process, &reader->host))
		event->texts[WATCH_HOST] = buf_str(&reader->host);
	if (facts & FACT_EXE)
		event->texts[WATCH_EXE] = read_path(process, "exe", &reader->exe);
	if (facts & FACT_CWD)
		event->texts[WATCH_CWD] = read_path(process, "cwd", &reader->cwd);
	if (cgroups)
		event->texts[WATCH_CGROUPS] = buf_str(cgroups);
	if (facts & FACT_NSPID)
		event->nspid = read_nspid(process);
	if (facts & FACT_PEAK_RSS)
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
	if (facts & FACT_PARENT_COMM && !process_open(&reader->parent, stat->ppid) &&
	    process_stat(&reader->parent))
		event->texts[WATCH_PARENT_COMM] = str_from(reader->parent.stat.comm);
}

void fact_reader_free(struct fact_reader *reader)
{
	buf_free(&reader->host);
	buf_free(&reader->exe);
	buf_free(&reader->cwd);
	process_free(&reader->parent);
}
