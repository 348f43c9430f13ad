#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include <pi/base/file.h>
#include <pi/proc/maps.h>
#include <pi/proc/uses.h>

struct listing {
	struct process *process;
	struct search *search;
	use_fn *visit;
	void *context;
	struct buf name;
};

static bool is_sought(const struct listing *listing, const struct file_facts *file)
{
	return !listing->search || search_has_file(listing->search, listing->process, file);
}

static int list_link(struct listing *listing, pid_t tid, enum file_use use)
{
	struct descriptor link = { .number = -1, .use = use, .has_mode = true };
	struct process *process = listing->process;
	int dir = tid == process->live_tid ? process_memory_dir(process) : process->dir, err;
	char path[64];

	if (tid == process->live_tid)
		snprintf(path, sizeof(path), "%s", file_use_name(use));
	else
		snprintf(path, sizeof(path), "task/%d/%s", tid, file_use_name(use));
	err = file_look(dir, path, &link.file);
	/* A kernel thread has no program, and a zombie has none of the three. */
	if (err)
		return is_denial(err) ? err : 0;
	if (!is_sought(listing, &link.file))
		return 0;
	file_read_link(dir, path, &listing->name);
	link.name = buf_str(&listing->name);
	descriptor_settle(&link, process_memory_dir(process), "root");
	listing->visit(&link, tid, listing->context);
	return 0;
}

/* Shared anonymous memory has a path too, but is no file that anyone could name. */
static bool is_of_file(const struct map *map)
{
	return map->inode &&
	       (map_kind_by_name(map->name) == MAP_KIND_FILE ||
		str_starts(map->name, "/dev/shm/") || str_starts(map->name, "/memfd:"));
}

/* Following a link in map_files takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static struct file_facts look_at_map(struct listing *listing, const struct map *map)
{
	struct file_facts file = { .device = map->device, .inode = map->inode };
	char path[64];

	map_files_path(path, map->start, map->end);
	if (file_look(process_memory_dir(listing->process), path, &file) && !map->is_deleted)
		file_look_by_name(listing->process, map->name, map->inode, &file);
	return file;
}

static void list_map(struct listing *listing, const struct map *map, uint8_t mode)
{
	struct descriptor use = { .number = -1,
				  .use = USE_MAP,
				  .name = map->name,
				  .file = look_at_map(listing, map),
				  .mode = mode,
				  .has_mode = true,
				  .was_examined = true };

	if (!is_sought(listing, &use.file))
		return;
	use.is_deleted = map->is_deleted && !use.file.has_name;
	use.type = str_starts(map->name, "/memfd:") ? FD_MEMFD
		   : use.is_deleted		    ? FD_FILE
						    : fd_type_by_mode(use.file.mode);
	listing->visit(&use, listing->process->live_tid, listing->context);
}

struct mapped {
	const struct map *first;
	uint8_t mode;
};

static int list_maps(struct listing *listing)
{
	struct maps maps = { 0 };
	struct dict files = { 0 };
	int err = maps_read(&maps, listing->process);

	vec_foreach(map, &maps) {
		const uint64_t key[] = { map->device, map->inode };
		struct mapped *mapped;

		if ((listing->search && !search_may_have_inode(listing->search, map->inode)) ||
		    map->kind == MAP_KIND_EXE || !is_of_file(map))
			continue;
		mapped = (void *)dict_enter(&files, (struct str){ (const char *)key, sizeof(key) },
					    sizeof(*mapped))
				 ->value;
		if (!mapped->first)
			mapped->first = map;
		/* A write to a private mapping never reaches the file. */
		mapped->mode |=
			FD_READS | (map->perms[1] == 'w' && map->perms[3] == 's' ? FD_WRITES : 0);
	}
	vec_foreach(entry, &files.entries) {
		const struct mapped *mapped = (const void *)(*entry)->value;

		list_map(listing, mapped->first, mapped->mode);
	}
	dict_clear(&files, NULL);
	maps_free(&maps);
	return err;
}

int process_each_use(struct process *process, struct search *search, use_fn *visit, void *context)
{
	struct listing listing = {
		.process = process, .search = search, .visit = visit, .context = context
	};
	struct pids tids = { 0 };
	int err = 0;

	process_directory_owners(process, &tids);
	vec_foreach(tid, &tids)
		for (enum file_use use = USE_CWD; use <= USE_ROOT && !err; use++)
			err = list_link(&listing, *tid, use);
	if (!err)
		err = list_link(&listing, process->live_tid, USE_EXE);
	if (!err)
		err = list_maps(&listing);
	vec_free(&tids);
	buf_free(&listing.name);
	return process_check_error(process, err);
}
