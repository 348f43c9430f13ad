/* What each mapping is, which the text of the maps file leaves open. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/jobs.h>
#include <pi/proc/maps.h>

#define DELETED " (deleted)"

enum map_kind map_kind_by_name(struct str name)
{
	static const struct {
		const char *prefix;
		enum map_kind kind;
	} kinds[] = {
		{ "[heap]", MAP_KIND_HEAP },
		{ "[stack", MAP_KIND_STACK },
		{ "[vdso]", MAP_KIND_VDSO },
		{ "[vvar", MAP_KIND_VVAR },
		{ "[vsyscall]", MAP_KIND_VSYSCALL },
		{ "[anon:", MAP_KIND_ANON },
		{ "[anon_shmem:", MAP_KIND_SHM },
		{ "//anon", MAP_KIND_ANON },
		{ "/anon_hugepage", MAP_KIND_ANON },
		{ "/memfd:", MAP_KIND_SHM },
		{ "/SYSV", MAP_KIND_SHM },
		{ "/dev/zero", MAP_KIND_SHM },
		{ "/dev/shm/", MAP_KIND_SHM },
		{ "/[aio]", MAP_KIND_KERNEL },
		{ "/", MAP_KIND_FILE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && name.len; i++)
		if (str_starts(name, kinds[i].prefix))
			return kinds[i].kind;
	return name.len ? MAP_KIND_KERNEL : MAP_KIND_ANON;
}

const char *map_kind_name(enum map_kind kind)
{
	static const char *const names[] = {
		[MAP_KIND_ANON] = "anon",     [MAP_KIND_HEAP] = "heap",
		[MAP_KIND_STACK] = "stack",   [MAP_KIND_FILE] = "file",
		[MAP_KIND_EXE] = "exe",	      [MAP_KIND_LIB] = "lib",
		[MAP_KIND_SHM] = "shm",	      [MAP_KIND_VDSO] = "vdso",
		[MAP_KIND_VVAR] = "vvar",     [MAP_KIND_VSYSCALL] = "vsyscall",
		[MAP_KIND_KERNEL] = "kernel",
	};

	return names[kind];
}

void map_files_path(char path[static 64], uint64_t start, uint64_t end)
{
	snprintf(path, 64, "map_files/%" PRIx64 "-%" PRIx64, start, end);
}

/* In maps a newline and the four characters \012 look alike. The link tells them apart. */
static void settle_newlines(struct maps *maps, struct map *map, int dir)
{
	struct buf target = { 0 };
	char path[64];

	map_files_path(path, map->start, map->end);
	if (!file_read_link(dir, path, &target))
		map->name = (struct str){ dict_intern(&maps->texts, buf_str(&target)), target.len };
	buf_free(&target);
}

static bool is_same_file(const struct map *a, const struct map *b)
{
	return a->inode && a->inode == b->inode && a->device == b->device;
}

static void settle_name(struct map *map, int dir)
{
	map->kind = map_kind_by_name(map->name);
	if (map->perms[3] == 'p' && str_is(map->name, "/dev/zero"))
		map->kind = MAP_KIND_ANON;
	if (!str_ends(map->name, DELETED))
		return;
	/* Shared memory that never had a name in a directory is marked as deleted too. */
	map->is_deleted = map->kind == MAP_KIND_FILE || str_starts(map->name, "/dev/shm/");
	if (map->is_deleted && path_has_inode(dir, "root", map->name, map->inode))
		map->is_deleted = false;
	else
		str_strip_suffix(&map->name, DELETED);
}

static bool is_code(const struct map *map)
{
	return map->perms[2] == 'x' && map->perms[3] == 'p';
}

/* The program is the file with the name of the exe link, down to any " (deleted)". */
static void settle_names(struct maps *maps, int dir)
{
	struct buf exe = { 0 };
	const char *last_name = "";

	file_read_link(dir, "exe", &exe);
	vec_foreach(map, maps) {
		struct str name = map->name;

		if (!name.len)
			continue;
		if (name.ptr == last_name && is_same_file(map, map - 1)) {
			map->name = map[-1].name;
			map->kind = map[-1].kind;
			map->is_deleted = map[-1].is_deleted;
			continue;
		}
		last_name = name.ptr;
		if (memmem(name.ptr, name.len, "\\012", 4))
			settle_newlines(maps, map, dir);
		name = map->name;
		settle_name(map, dir);
		if (map->inode && str_equal(name, buf_str(&exe)))
			map->kind = MAP_KIND_EXE;
	}
	buf_free(&exe);
}

/* A loader leaves a run of private mappings of one file, of which some but not all are code. */
static void mark_libraries(struct maps *maps)
{
	for (size_t first = 0, end; first < maps->len; first = end) {
		size_t with_code = is_code(&maps->at[first]);

		for (end = first + 1;
		     end < maps->len && is_same_file(&maps->at[first], &maps->at[end]); end++)
			with_code += is_code(&maps->at[end]);
		if (!with_code || with_code == end - first || maps->at[first].kind == MAP_KIND_EXE)
			continue;
		for (size_t i = first; i < end; i++)
			maps->at[i].kind = MAP_KIND_LIB;
	}
}

const struct map *maps_code_of(const struct maps *maps, const struct map *map)
{
	if (map->kind != MAP_KIND_EXE && map->kind != MAP_KIND_LIB)
		return map->kind == MAP_KIND_VDSO ? map : NULL;
	while (!is_code(map) && map > maps->at && is_same_file(map, map - 1))
		map--;
	while (!is_code(map) && map + 1 < maps->at + maps->len && is_same_file(map, map + 1))
		map++;
	return is_code(map) ? map : NULL;
}

struct maps_job {
	struct job job;
	int fd, err;
	struct maps maps;
};

static void parse_file(struct job *job)
{
	struct maps_job *reading = (struct maps_job *)job;

	reading->err = maps_parse(&reading->maps, reading->fd);
	close(reading->fd);
}

int maps_read(struct maps *maps, struct process *process)
{
	int dir = process_memory_dir(process), err;
	int fd = openat(dir, maps->wants_details ? "smaps" : "maps",
			O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct maps_job *reading;

	maps->len = 0;
	if (fd < 0)
		return process_check_error(process, -errno);
	reading = mem_dup(&(struct maps_job){ .job.run = parse_file, .fd = fd, .maps = *maps },
			  sizeof(*reading));
	*maps = (struct maps){ .wants_details = maps->wants_details };
	if (!process_run_guarded(process, &reading->job))
		return -ETIMEDOUT;
	*maps = reading->maps;
	err = process_check_error(process, reading->err);
	free(reading);
	if (err)
		maps->len = 0;
	settle_names(maps, dir);
	mark_libraries(maps);
	return err;
}
