#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/maps.h>
#include <pi/number.h>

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

static bool parse_line(struct str line, struct map *map)
{
	uint64_t major, minor;
	struct str perms;

	*map = (struct map){ 0 };
	if (!parse_hex(str_cut(&line, '-'), &map->start) ||
	    !parse_hex(str_cut(&line, ' '), &map->end))
		return false;
	perms = str_cut(&line, ' ');
	if (perms.len != sizeof(map->perms) || !parse_hex(str_cut(&line, ' '), &map->offset) ||
	    !parse_hex(str_cut(&line, ':'), &major) || !parse_hex(str_cut(&line, ' '), &minor) ||
	    !parse_uint(str_cut(&line, ' '), &map->inode))
		return false;
	memcpy(map->perms, perms.ptr, sizeof(map->perms));
	map->device = makedev((unsigned int)major, (unsigned int)minor);
	while (line.len && line.ptr[0] == ' ')
		line = str_skip(line, 1);
	map->name = line;
	return map->start < map->end;
}

void map_files_path(char path[static 64], uint64_t start, uint64_t end)
{
	snprintf(path, 64, "map_files/%" PRIx64 "-%" PRIx64, start, end);
}

/* In maps a newline and the four characters \012 look alike. The link tells them apart. */
static void settle_newlines(struct map *map, int dir)
{
	struct buf target = { 0 };
	char path[64];

	map_files_path(path, map->start, map->end);
	if (!file_read_link(dir, path, &target) && target.len <= map->name.len) {
		memcpy((char *)map->name.ptr, target.data, target.len);
		map->name.len = target.len;
	}
	buf_free(&target);
}

/* Whether the file's real name ends in " (deleted)". Devices are no proof: overlayfs has two. */
static bool is_named_deleted(const struct map *map, int dir)
{
	const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct buf path = { 0 };
	bool exists = false;
	struct statx info;

	for (int in_root = 0; in_root < 2 && !exists; in_root++) {
		path.len = 0;
		buf_add_text(&path, in_root ? "root" : "");
		buf_add(&path, map->name);
		exists = !statx(dir, buf_text(&path), flags, STATX_INO, &info) &&
			 info.stx_ino == map->inode;
	}
	buf_free(&path);
	return exists;
}

static bool is_same_file(const struct map *a, const struct map *b)
{
	return a->inode && a->inode == b->inode && a->device == b->device;
}

static void settle_name(struct map *map, int dir)
{
	if (memmem(map->name.ptr, map->name.len, "\\012", 4))
		settle_newlines(map, dir);
	map->kind = map_kind_by_name(map->name);
	if (!str_ends(map->name, DELETED))
		return;
	/* Shared memory that never had a name in a directory is marked as deleted too. */
	map->is_deleted = map->kind == MAP_KIND_FILE || str_starts(map->name, "/dev/shm/");
	if (map->is_deleted && is_named_deleted(map, dir))
		map->is_deleted = false;
	else
		str_strip_suffix(&map->name, DELETED);
}

/* A loader leaves a run of private mappings of one file, of which some but not all are code. */
static void mark_objects(struct maps *maps, int dir)
{
	struct buf link = { 0 };
	struct str exe;

	file_read_link(dir, "exe", &link);
	exe = buf_str(&link);
	for (size_t first = 0, end; first < maps->len; first = end) {
		struct map *run = &maps->at[first];
		bool has_code = false, has_data = false, is_exe;
		struct str rest = exe;

		for (end = first;
		     end == first || (end < maps->len && is_same_file(run, &maps->at[end]));
		     end++) {
			const char *perms = maps->at[end].perms;

			has_code |= perms[2] == 'x' && perms[3] == 'p';
			has_data |= perms[2] != 'x';
		}
		is_exe =
			run->inode &&
			(str_equal(rest, run->name)
				 ? !run->is_deleted
				 : str_strip_suffix(&rest, DELETED) && str_equal(rest, run->name) &&
					   (run->is_deleted || run->kind == MAP_KIND_SHM));
		for (size_t i = first; i < end && (is_exe || (has_code && has_data)); i++)
			maps->at[i].kind = is_exe ? MAP_KIND_EXE : MAP_KIND_LIB;
	}
	buf_free(&link);
}

/* Mappings that change between two reads can come again. The later word is the truer. */
static void drop_overlapped(struct maps *maps, const struct map *map)
{
	while (maps->len && maps->at[maps->len - 1].start >= map->start)
		maps->len--;
	if (maps->len && maps->at[maps->len - 1].end > map->start)
		maps->at[maps->len - 1].end = map->start;
}

int maps_read(struct maps *maps, struct process *process)
{
	int dir = process_memory_dir(process);
	int err = file_read(dir, "maps", &maps->text);
	struct map map, last = { 0 };

	maps->len = 0;
	if (err)
		return process_check_error(process, err);
	for (struct str rest = buf_str(&maps->text); rest.len;) {
		if (!parse_line(str_cut(&rest, '\n'), &map))
			continue;
		if (is_same_file(&map, &last) && last.is_deleted &&
		    map.name.len == last.name.len + strlen(DELETED)) {
			map.name = last.name;
			map.kind = last.kind;
			map.is_deleted = true;
		} else {
			settle_name(&map, dir);
		}
		drop_overlapped(maps, &map);
		vec_push(maps, map);
		last = map;
	}
	mark_objects(maps, dir);
	return 0;
}

void maps_free(struct maps *maps)
{
	vec_free(maps);
	buf_free(&maps->text);
}
