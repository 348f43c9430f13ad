/* Finding a perf map that can be trusted, and reading it as it grows. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>
#include <pi/runtime/perf-map.h>

enum { MAP_SIZE_MAX = 512 << 20, TAIL_SIZE = 256 };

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
	char path[32];
	pid_t pid;

	if (!process_nspid(process, &pid))
		pid = process->pid;
	process_uid(process, owner);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	fd = root >= 0 ? file_open_regular(root, path) : -1;
	if (root >= 0)
		close(root);
	return fd;
}

bool perf_map_exists(pid_t pid)
{
	struct process process = { 0 };
	int fd = process_open(&process, pid) ? -1 : open_live_map(&process, &(uid_t){ 0 });

	process_free(&process);
	return fd >= 0 && !close(fd);
}

/*
 * Anyone can write in /tmp, and maps outlive their processes. Returns why there is none, or NULL.
 */
static const char *open_map(pid_t pid, uint64_t start_ticks, int root, int *fd, struct statx *info,
			    bool *is_live)
{
	const struct proc_stat birth = { .start_ticks = start_ticks };
	struct process process = { 0 };
	uid_t owner = geteuid();
	bool is_reused = false;
	char path[32];

	*fd = -1;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (!process_open(&process, pid) && process_stat(&process)) {
		is_reused = process.stat.start_ticks != birth.start_ticks;
		*is_live = !is_reused && process_state(&process) != 'Z' && !process.stat.is_exiting;
	}
	if (*is_live)
		*fd = open_live_map(&process, &owner);
	else if (root >= 0)
		*fd = file_open_regular(root, path);
	else if (!is_reused)
		*fd = file_open_regular(AT_FDCWD, path);
	process_free(&process);

	if (*fd < 0 || statx(*fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, info))
		return is_reused ? "pid reused" : "no perf map";
	if (info->stx_size > MAP_SIZE_MAX)
		return "perf map too large";
	if (!*is_live && root >= 0)
		return NULL;
	if (info->stx_uid && info->stx_uid != owner)
		return "perf map of another user";
	if (to_ns(info->stx_mtime) < proc_start_time(&birth) - NS_PER_SECOND)
		return "perf map older than the process";
	return NULL;
}

/* Some runtimes append, and others write it all again. */
static bool has_only_grown(const struct perf_map *map, int fd, const struct statx *info)
{
	size_t size = MIN(map->text.len, TAIL_SIZE), offset = map->text.len - size;
	char tail[TAIL_SIZE];

	return size && info->stx_ino == map->as_read.stx_ino && info->stx_size > map->text.len &&
	       file_read_at(fd, tail, size, offset) && !memcmp(tail, map->text.data + offset, size);
}

static void parse_new_lines(struct perf_map *map)
{
	struct str rest = str_skip(buf_str(&map->text), map->parsed);

	/* A line with no end yet is still being written. */
	while (str_has(rest, '\n')) {
		struct str line = str_cut(&rest, '\n');
		uint64_t start, size;

		if (parse_hex(str_word(&line), &start) && parse_hex(str_word(&line), &size) &&
		    (line = str_trim(line)).len)
			spans_add(&map->code, start, start + size, line.ptr - map->text.data);
	}
	map->parsed = map->text.len - rest.len;
	spans_sort(&map->code, NULL, NULL);
}

static bool read_news(struct perf_map *map, int fd, const struct statx *info)
{
	size_t count;

	if (info->stx_ino == map->as_read.stx_ino && info->stx_size == map->text.len &&
	    to_ns(info->stx_mtime) == to_ns(map->as_read.stx_mtime))
		return false;
	if (!has_only_grown(map, fd, info))
		map->text.len = map->parsed = map->code.len = 0;
	map->as_read = *info;
	count = info->stx_size - map->text.len;
	if (file_read_at(fd, buf_reserve(&map->text, count), count, map->text.len))
		map->text.len += count;
	parse_new_lines(map);
	return true;
}

/*
 * Most runtimes start their map before they run any code. A JVM writes it later, at exit or when
 * asked, and names its interpreter in it. HotSpot's own lines have two numbers of 16 digits.
 */
static bool is_snapshot(const struct perf_map *map)
{
	const size_t width = strlen("0x0123456789abcdef");
	struct str text = buf_str(&map->text), line = text, interpreter = STR(" Interpreter\n");
	struct str start = str_word(&line), size = str_word(&line);

	return (start.len == width && size.len == width) ||
	       (text.len && memmem(text.ptr, text.len, interpreter.ptr, interpreter.len));
}

bool perf_map_refresh(struct perf_map *map, pid_t pid, uint64_t start_ticks, int root)
{
	bool is_live = false, has_news = false;
	struct statx info = { 0 };
	int fd;
	const char *why = open_map(pid, start_ticks, root, &fd, &info, &is_live);

	/* Once a contained process has gone, the map of that name in our own /tmp is another's. */
	if (!why && (is_live || !map->is_of_live_process || info.stx_ino == map->as_read.stx_ino)) {
		has_news = read_news(map, fd, &info);
		map->is_of_live_process |= is_live;
		if (has_news && !map->is_of_live_process && root < 0 &&
		    (info.stx_mask & STATX_BTIME))
			map->made_at = is_snapshot(map) ? 0 : to_ns(info.stx_btime);
	}
	map->obstacle = map->text.len ? NULL : why;
	if (fd >= 0)
		close(fd);
	return has_news;
}

struct symbol *perf_map_symbol(struct perf_map *map, uint64_t address)
{
	const struct span *span = spans_find_greatest(&map->code, address);
	struct str rest = str_skip(buf_str(&map->text), span ? span->value : 0);

	if (span)
		map->found = (struct symbol){ .address = span->start,
					      .size = span->end - span->start,
					      .name = str_trim(str_cut(&rest, '\n')),
					      .is_code = true };
	return span ? &map->found : NULL;
}

void perf_map_free(struct perf_map *map)
{
	buf_free(&map->text);
	spans_free(&map->code);
}
