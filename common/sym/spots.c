/* Finding the very file that a location or a live address is in. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/proc/mapped-file.h>

#include "symbolizer.h"

/* Clocks are adjusted, and a start is known only to a tick. */
#define START_TOLERANCE_NS (2 * NS_PER_SECOND)
#define FILE_TOLERANCE_NS (100 * NS_PER_MS)
#define RETRY_NS NS_PER_SECOND

enum { PIDS_TRIED_MAX = 1024 };

static bool is_same_place(const struct statx *a, const struct statx *b)
{
	return a->stx_mnt_id == b->stx_mnt_id && a->stx_ino == b->stx_ino;
}

/* NO_ROOT where it is ours, or not to be had. */
static int open_root_of(pid_t pid)
{
	struct process process = { 0 };
	struct statx ours, theirs;
	int root = NO_ROOT;

	if (pid && !process_open(&process, pid))
		root = openat(process_memory_dir(&process), "root",
			      O_PATH | O_DIRECTORY | O_CLOEXEC);
	process_free(&process);
	if (root == NO_ROOT || statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) ||
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) ||
	    !is_same_place(&ours, &theirs))
		return root;
	close(root);
	return NO_ROOT;
}

static struct search begin_search(struct symbolizer *symbolizer, pid_t pid)
{
	return (struct search){ .roots = &symbolizer->roots, .process_root = open_root_of(pid) };
}

static void adopt(struct symbolizer *symbolizer, struct module *module, struct search *search)
{
	module_adopt(module, search);
	if (!module->file && search->id)
		module_adopt_index(module, search->id);
	else if (symbolizer->options->saves_index)
		module_save_index(module);
	module_renew(symbolizer, module);
}

static bool is_reused(const struct known_process *known, const struct origin *origin)
{
	if (origin->started)
		return origin->started < known->started - START_TOLERANCE_NS ||
		       origin->started > known->started + START_TOLERANCE_NS;
	return origin->time && origin->time < known->started - START_TOLERANCE_NS;
}

static const struct map *code_map(const struct known_process *known, const char *path)
{
	struct str name = str_from(path);

	vec_foreach(map, &known->maps)
		if (map->perms[2] == 'x' && str_equal(map->name, name))
			return map;
	return NULL;
}

static bool is_whole(struct elf_file *file, void *search)
{
	if (!elf_file_is_damaged(file))
		return !elf_file_is_debug_only(file);
	((struct search *)search)->why_not = "damaged file";
	return false;
}

static void search_everywhere(struct symbolizer *symbolizer, struct search *search,
			      const char *path, pid_t pid)
{
	if (!strcmp(path, "[vdso]")) {
		search_file(search, elf_file_open_vdso());
	} else if (path[0] != '[' && !search->found) {
		const struct known_process *known = pid ? cached_process(symbolizer, pid) : NULL;
		const struct map *map = known ? code_map(known, path) : NULL;
		const char *why_not = search->why_not;

		if (map)
			mapped_file_find(&(struct mapped_file){ pid, map->start, map->end, path },
					 search_descriptor, search);
		search->why_not = why_not;
		search_path(search, "%s", path);
		search_debug_dirs(search, path);
	}
	search_by_id(search);
}

/* The object itself if it can be had, and failing that its debug file or what is left of it. */
static void find_by_id(struct symbolizer *symbolizer, struct module *module, struct str id_text,
		       pid_t pid)
{
	struct search search = begin_search(symbolizer, pid);
	struct build_id id;

	if (build_id_parse(id_text, &id)) {
		search.id = &id;
		search.accept = is_whole;
		search.context = &search;
		search_everywhere(symbolizer, &search, module->path, pid);
		search_debuginfod(&search, true);
		search.accept = NULL;
		search_by_id(&search);
		search_everywhere(symbolizer, &search, module->path, pid);
		search_debuginfod(&search, false);
	} else {
		search.why_not = "bad id in the location";
	}
	adopt(symbolizer, module, &search);
}

struct elf_file *symbolizer_find_file(const char *path, const struct build_id *id, void *context)
{
	struct symbolizer *symbolizer = context;
	struct search search = begin_search(symbolizer, 0);

	search.accept = is_whole;
	search.context = &search;
	search.id = id->len ? id : NULL;
	if (search.id)
		search_everywhere(symbolizer, &search, path, 0);
	else if (path[0] == '/')
		search_under(&search, symbolizer->roots.root, path);
	return search.found;
}

/* With nothing to check it by, a file outside @root could be any namesake. */
static void find_by_path(struct symbolizer *symbolizer, struct module *module, int root)
{
	struct search search = begin_search(symbolizer, 0);
	const struct stat *info;

	search_under(&search, root == NO_ROOT ? AT_FDCWD : root, module->path);
	adopt(symbolizer, module, &search);
	if (!module->file || root != NO_ROOT)
		return;
	info = &module->file->as_opened;
	module->made_at = MIN(timespec_ns(info->st_mtim), timespec_ns(info->st_ctim));
}

/* Notes what is at the module's path, and returns whether that is new. */
static bool path_has_changed(struct module *module)
{
	struct stat now = { 0 }, then = module->attempts.at_path;

	stat(module->path, &now);
	module->attempts.at_path = now;
	return now.st_ino != then.st_ino || now.st_dev != then.st_dev ||
	       now.st_size != then.st_size || timespec_ns(now.st_mtim) != timespec_ns(then.st_mtim);
}

static void check_by_path(struct symbolizer *symbolizer, struct module *module, int root)
{
	if (module_is_due(symbolizer, module) &&
	    (path_has_changed(module) || !module->file || elf_file_has_changed(module->file)))
		find_by_path(symbolizer, module, root);
}

/* A search is dear, so one that failed is repeated only for a new process, or a new reason. */
static void check_by_id(struct symbolizer *symbolizer, struct module *module, struct str id,
			pid_t pid)
{
	struct attempts *attempts = &module->attempts;

	if (module_is_due(symbolizer, module)) {
		int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);

		if (module->file && elf_file_has_changed(module->file))
			module_reset(module);
		if (!module->file && (path_has_changed(module) || now > attempts->expire_at)) {
			idmap_clear(&attempts->pids, NULL);
			attempts->expire_at = now + RETRY_NS;
		}
	}
	if (module->file || idmap_get(&attempts->pids, pid) || attempts->pids.len == PIDS_TRIED_MAX)
		return;
	find_by_id(symbolizer, module, id, pid);
	if (!module->file)
		idmap_put(&attempts->pids, pid, module);
}

struct module *module_of_object(struct symbolizer *symbolizer, const struct object *object,
				pid_t pid)
{
	const struct elf_file *file = object->file;
	struct buf *key = &symbolizer->key;
	struct module *module;
	struct search search;

	key->len = 0;
	buf_add(key, buf_str(&object->label));
	if (!file->id.len) {
		buf_add_char(key, '\t');
		put_uint(key, file->as_opened.st_dev);
		put_hex(key, file->as_opened.st_ino);
	}
	module = cached_module(symbolizer, buf_str(key));
	if (!module->path)
		module->path = str_dup(str_from(object->path));
	if (module_is_due(symbolizer, module) && module->file && elf_file_has_changed(module->file))
		module_reset(module);
	if (module->file && (!module->is_debug_only || elf_file_is_debug_only(file)))
		return module;
	search = begin_search(symbolizer, pid);
	search_file(&search, elf_file_reopen(file));
	adopt(symbolizer, module, &search);
	return module;
}

/* With no build id, only the process can say which file its path meant. NULL if it cannot. */
static struct module *ask_process(struct symbolizer *symbolizer, const char *path,
				  const struct origin *origin, const char **obstacle)
{
	struct known_process *known = origin->pid ? cached_process(symbolizer, origin->pid) : NULL;
	const struct map *map = known && !is_reused(known, origin) ? code_map(known, path) : NULL;
	const struct object *object;
	uint64_t bias;

	if (!map)
		return NULL;
	object = space_load_at(&known->space, map->start, &bias);
	if (object && !object->file->id.len)
		return module_of_object(symbolizer, object, origin->pid);
	*obstacle = object ? "another build id" : "mapped file not found";
	return NULL;
}

static struct module *module_of_location(struct symbolizer *symbolizer,
					 const struct location *location)
{
	struct module *module = cached_module(symbolizer, location->object);
	struct buf path = { 0 };

	if (module->path)
		return module;
	location_path(location, &path);
	buf_text(&path);
	module->path = path.data;
	module->kind = str_is(location->path, "[kernel]") ? MODULE_KERNEL
		       : str_is(location->path, "[jit]")  ? MODULE_JIT
							  : MODULE_ELF;
	return module;
}

static void translate_offset(struct spot *spot)
{
	if (spot->module->kind != MODULE_ELF || spot->module->is_debug_only)
		spot->obstacle = "a file offset needs the object itself";
	else if (elf_file_address_of(spot->module->file, spot->address, &spot->address))
		spot->is_file_offset = false;
	else
		spot->obstacle = "outside the object";
}

/* @id is a pid and the start of its process, as "PID.TICKS". */
static void check_perf_map(struct symbolizer *symbolizer, struct module *module, struct str id)
{
	uint64_t ticks;
	pid_t pid;

	if (!parse_pid(str_cut(&id, '.'), &pid) || !parse_uint(id, &ticks) ||
	    ticks > (uint64_t)INT64_MAX / NS_PER_SECOND) {
		module->obstacle = "bad id in the location";
		return;
	}
	if (perf_map_refresh(&module->perf_map, pid, ticks, symbolizer->roots.root))
		module_renew(symbolizer, module);
	module->obstacle = module->perf_map.obstacle;
	module->made_at = module->perf_map.made_at;
}

/* For a file with no build id. An offset says that the row's maker did not see that file either. */
static const char *doubt_by_age(const struct module *module, const struct location *location,
				int64_t time)
{
	if (!time_is_of_wall_clock(time))
		return location->is_file_offset ? "no build id or date to check the file by" : NULL;
	return module->made_at - FILE_TOLERANCE_NS > time ? "file newer than the row" : NULL;
}

static struct spot spot_in_object(struct symbolizer *symbolizer, const struct location *location,
				  const struct origin *origin)
{
	struct module *module = module_of_location(symbolizer, location), *mapped;
	struct spot spot = { .module = module,
			     .address = location->value,
			     .is_file_offset = location->is_file_offset };

	if (module->kind == MODULE_KERNEL) {
		if (kernel_refresh(module, location->id, spot.address))
			module_renew(symbolizer, module);
	} else if (module->kind == MODULE_JIT) {
		if (module_is_due(symbolizer, module))
			check_perf_map(symbolizer, module, location->id);
	} else if (location->id.len) {
		check_by_id(symbolizer, module, location->id, origin->pid);
	} else if (module->path[0] == '[') {
		spot.obstacle = "no id in the location";
	} else if ((mapped = ask_process(symbolizer, module->path, origin, &spot.obstacle))) {
		module = spot.module = mapped;
	} else if (!spot.obstacle) {
		check_by_path(symbolizer, module, symbolizer->roots.root);
	}
	if (!spot.obstacle)
		spot.obstacle = module->obstacle;
	if (!spot.obstacle && origin->time && module->made_at)
		spot.obstacle = doubt_by_age(module, location, origin->time);
	if (!spot.obstacle && spot.is_file_offset)
		translate_offset(&spot);
	return spot;
}

struct spot spot_of_location(struct symbolizer *symbolizer, const struct location *location,
			     const struct origin *origin)
{
	return location_is_source(location) ? spot_in_source(symbolizer, location)
					    : spot_in_object(symbolizer, location, origin);
}

struct spot spot_in_file(struct symbolizer *symbolizer, const char *path, uint64_t address)
{
	/* With its NUL, which no location has. */
	struct module *module = cached_module(symbolizer, (struct str){ path, strlen(path) + 1 });

	if (!module->path)
		module->path = str_dup(str_from(path));
	check_by_path(symbolizer, module, NO_ROOT);
	return (struct spot){ .module = module, .address = address, .obstacle = module->obstacle };
}

static struct spot spot_in_jit(struct symbolizer *symbolizer, const struct known_process *known,
			       uint64_t address)
{
	char text[64];
	struct str object = { text, (size_t)snprintf(text, sizeof(text), "[jit]@%d.%" PRIu64,
						     known->space.pid, known->start_ticks) };
	struct location location = { .object = object,
				     .path = STR("[jit]"),
				     .id = str_skip(object, strlen("[jit]@")),
				     .value = address };

	return spot_of_location(symbolizer, &location, &(struct origin){ 0 });
}

struct spot spot_in_process(struct symbolizer *symbolizer, const struct origin *origin,
			    uint64_t address)
{
	struct known_process *known = cached_process(symbolizer, origin->pid);
	struct module *module;
	struct place place;

	if (known->obstacle)
		return (struct spot){ .obstacle = known->obstacle };
	if (is_reused(known, origin)) {
		if (origin->started && !known->has_warned)
			diag_skip("pid %d is now another process", origin->pid);
		known->has_warned = true;
		return (struct spot){ .obstacle = "pid reused" };
	}
	space_locate(&known->space, address, &place);
	if (!place.mapped)
		return (struct spot){ .obstacle = "not mapped" };
	if (!place.object && place.is_code && place.mapped->kind != MAP_KIND_VDSO)
		return spot_in_jit(symbolizer, known, address);
	if (!place.object || place.is_file_offset)
		return (struct spot){ .obstacle = place.object ? "mapped file not found"
							       : "in no object" };
	module = module_of_object(symbolizer, place.object, origin->pid);
	return (struct spot){ .module = module,
			      .address = place.value,
			      .obstacle = module->obstacle };
}
