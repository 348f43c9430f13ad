/* Generated code, from the /tmp/perf-PID.map that its process writes: "START SIZE NAME" lines. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/number.h>

#include "module.h"

enum { MAP_SIZE_MAX = 512 << 20, TAIL_SIZE = 256 };

struct jit {
	struct buf text;
	size_t parsed;
	struct spans
		code; /* to the offset of a name in the text, so that the last is the greatest */
	struct statx as_read;
	bool is_of_live_process;
	struct symbol found;
};

static int64_t to_ns(struct statx_timestamp time)
{
	return MIN(MAX(time.tv_sec, 0), INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND +
	       time.tv_nsec;
}

/* In its own /tmp, and under the pid that it knows itself by. */
static int open_live_map(struct process *process, uid_t *owner)
{
	int root = openat(process_memory_dir(process), "root", O_PATH | O_DIRECTORY | O_CLOEXEC),
	    fd;
	struct str pids, word;
	pid_t pid = process->pid;
	char path[32];

	if (process_status(process, "NSpid", &pids))
		while ((word = str_word(&pids)).len)
			parse_pid(word, &pid);
	process_uid(process, owner);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	fd = root >= 0 ? file_open_regular(root, path) : -1;
	if (root >= 0)
		close(root);
	return fd;
}

/* Anyone can write in /tmp, and maps outlive their processes. Returns NULL, or why there is none.
 */
static const char *open_map(const struct module *module, struct str id, int *fd, struct statx *info,
			    bool *is_live)
{
	struct process process = { 0 };
	struct proc_stat birth = { 0 };
	uid_t owner = geteuid();
	bool is_reused = false;
	char path[32];
	pid_t pid;

	*fd = -1;
	if (!parse_pid(str_cut(&id, '.'), &pid) || !parse_uint(id, &birth.start_ticks) ||
	    birth.start_ticks > (uint64_t)INT64_MAX / NS_PER_SECOND)
		return "bad id in the location";
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (!process_open(&process, pid) && process_stat(&process)) {
		is_reused = process.stat.start_ticks != birth.start_ticks;
		*is_live = !is_reused && process_state(&process) != 'Z' && !process.stat.is_exiting;
	}
	if (*is_live)
		*fd = open_live_map(&process, &owner);
	else if (module->places->root != NO_ROOT)
		*fd = file_open_regular(module->places->root, path);
	else if (!is_reused)
		*fd = file_open_regular(AT_FDCWD, path);
	process_free(&process);

	if (*fd < 0 || statx(*fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, info))
		return is_reused ? "pid reused" : "no perf map";
	if (info->stx_size > MAP_SIZE_MAX)
		return "perf map too large";
	if (!*is_live && module->places->root != NO_ROOT)
		return NULL;
	if (info->stx_uid && info->stx_uid != owner)
		return "perf map of another user";
	if (to_ns(info->stx_mtime) < proc_start_time(&birth) - NS_PER_SECOND)
		return "perf map older than the process";
	return NULL;
}

/* Some runtimes append, and others write it all again. */
static bool has_only_grown(const struct jit *jit, int fd, const struct statx *info)
{
	size_t size = MIN(jit->text.len, TAIL_SIZE), offset = jit->text.len - size;
	char tail[TAIL_SIZE];

	return size && info->stx_ino == jit->as_read.stx_ino && info->stx_size > jit->text.len &&
	       file_read_at(fd, tail, size, offset) && !memcmp(tail, jit->text.data + offset, size);
}

static void parse_new_lines(struct jit *jit)
{
	struct str rest = str_skip(buf_str(&jit->text), jit->parsed);

	/* A line with no end yet is still being written. */
	while (str_has(rest, '\n')) {
		struct str line = str_cut(&rest, '\n');
		uint64_t start, size;

		if (parse_hex(str_word(&line), &start) && parse_hex(str_word(&line), &size) &&
		    (line = str_trim(line)).len)
			spans_add(&jit->code, start, start + size, line.ptr - jit->text.data);
	}
	jit->parsed = jit->text.len - rest.len;
	spans_sort(&jit->code, NULL, NULL);
}

static bool read_news(struct jit *jit, int fd, const struct statx *info)
{
	size_t count;

	if (info->stx_ino == jit->as_read.stx_ino && info->stx_size == jit->text.len &&
	    to_ns(info->stx_mtime) == to_ns(jit->as_read.stx_mtime))
		return false;
	if (!has_only_grown(jit, fd, info))
		jit->text.len = jit->parsed = jit->code.len = 0;
	jit->as_read = *info;
	count = info->stx_size - jit->text.len;
	if (file_read_at(fd, buf_reserve(&jit->text, count), count, jit->text.len))
		jit->text.len += count;
	parse_new_lines(jit);
	return true;
}

bool jit_refresh(struct module *module, struct str id)
{
	bool is_live = false, has_news = false;
	struct statx info = { 0 };
	struct jit *jit;
	const char *why;
	int fd;

	if (!module->jit)
		module->jit = mem_zalloc(sizeof(*jit));
	jit = module->jit;
	why = open_map(module, id, &fd, &info, &is_live);
	/* Once a contained process has gone, the map of that name in our own /tmp is another's. */
	if (!why && (is_live || !jit->is_of_live_process || info.stx_ino == jit->as_read.stx_ino)) {
		has_news = read_news(jit, fd, &info);
		jit->is_of_live_process |= is_live;
		if (!jit->is_of_live_process && module->places->root == NO_ROOT &&
		    (info.stx_mask & STATX_BTIME))
			module->made_at = to_ns(info.stx_btime);
	}
	module->obstacle = jit->text.len ? NULL : why;
	if (fd >= 0)
		close(fd);
	return has_news;
}

struct symbol *jit_symbol(struct jit *jit, uint64_t address)
{
	const struct span *span = spans_find_greatest(&jit->code, address);
	struct str rest = str_skip(buf_str(&jit->text), span ? span->value : 0);

	if (span)
		jit->found = (struct symbol){ .address = span->start,
					      .size = span->end - span->start,
					      .name = str_trim(str_cut(&rest, '\n')),
					      .is_code = true };
	return span ? &jit->found : NULL;
}

size_t jit_size(const struct jit *jit)
{
	return jit ? jit->text.len : 0;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	buf_free(&jit->text);
	spans_free(&jit->code);
	free(jit);
}
