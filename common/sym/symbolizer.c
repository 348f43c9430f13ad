/* Finding the file that a location or a live address is in. */
#include <pi/number.h>
#include <pi/space.h>
#include <pi/sym.h>

/* Past these the caches start afresh. Each file holds a descriptor. */
enum { FILES_MAX = 256, PROCESSES_MAX = 64 };

/* Clocks are adjusted, and a start is known only to a tick. */
#define START_TOLERANCE_NS (2 * NS_PER_SECOND)

struct known_file {
	struct elf_file *file;
	uint64_t checked_in;
};

struct known_process {
	struct space space;
	int64_t started;
	uint64_t checked_in;
};

struct symbolizer {
	uint64_t epoch;
	struct dict files; /* by the object part of a location */
	struct idmap processes;
	struct objects *objects;
	struct maps maps;
	struct buf path;
};

struct symbolizer *symbolizer_new(void)
{
	struct symbolizer *symbolizer = mem_zalloc(sizeof(*symbolizer));

	symbolizer->epoch = 1;
	symbolizer->objects = objects_new();
	return symbolizer;
}

static void free_file(void *value)
{
	elf_file_close(((struct known_file *)value)->file);
}

static void free_process(void *value)
{
	space_clear(&((struct known_process *)value)->space);
	free(value);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	dict_clear(&symbolizer->files, free_file);
	idmap_clear(&symbolizer->processes, free_process);
	objects_free(symbolizer->objects);
	maps_free(&symbolizer->maps);
	buf_free(&symbolizer->path);
	free(symbolizer);
}

void symbolizer_doubt(struct symbolizer *symbolizer)
{
	symbolizer->epoch++;
}

static struct elf_file *open_object(const char *path, struct str id_text)
{
	struct elf_file *file = NULL;
	struct build_id id;

	if (!build_id_parse(id_text, &id))
		return NULL;
	if (!strcmp(path, "[vdso]") && id.len)
		file = elf_file_open_vdso();
	else if (path[0] != '[' && elf_file_open_path(path, &file))
		return NULL;
	if (!file || !id.len || build_id_equal(&file->id, &id))
		return file;
	elf_file_close(file);
	return NULL;
}

/* A file that is replaced still has its names, but a location with no build id means the path. */
static bool is_stale(const struct elf_file *file, const struct location *location, const char *path)
{
	struct stat now;

	return elf_file_has_changed(file) ||
	       (!location->id.len && (stat(path, &now) || now.st_ino != file->as_opened.st_ino));
}

static struct elf_file *find_file(struct symbolizer *symbolizer, const struct location *location)
{
	struct known_file *known = dict_get(&symbolizer->files, location->object);
	const char *path;

	if (!known) {
		if (symbolizer->files.entries.len == FILES_MAX)
			dict_clear(&symbolizer->files, free_file);
		known = (void *)dict_enter(&symbolizer->files, location->object, sizeof(*known))
				->value;
	}
	if (known->checked_in == symbolizer->epoch)
		return known->file;
	known->checked_in = symbolizer->epoch;
	location_path(location, &symbolizer->path);
	path = buf_text(&symbolizer->path);
	if (!known->file || is_stale(known->file, location, path)) {
		elf_file_close(known->file);
		known->file = open_object(path, location->id);
	}
	return known->file;
}

struct spot spot_of_location(struct symbolizer *symbolizer, const struct location *location)
{
	struct spot spot = { find_file(symbolizer, location), str_basename(location->path),
			     location->value };

	if (spot.file && location->is_file_offset &&
	    !elf_file_address_of(spot.file, location->value, &spot.address))
		spot.file = NULL;
	return spot;
}

static struct known_process *find_process(struct symbolizer *symbolizer, pid_t pid)
{
	struct known_process *known = idmap_get(&symbolizer->processes, pid);
	struct process process = { 0 };

	if (!known) {
		if (symbolizer->processes.len == PROCESSES_MAX)
			idmap_clear(&symbolizer->processes, free_process);
		known = mem_zalloc(sizeof(*known));
		known->space = (struct space){ .objects = symbolizer->objects, .pid = pid };
		idmap_put(&symbolizer->processes, pid, known);
	}
	if (known->checked_in == symbolizer->epoch)
		return known;
	known->checked_in = symbolizer->epoch;
	space_clear(&known->space);
	if (!process_open(&process, pid) && process_stat(&process) &&
	    !maps_read(&symbolizer->maps, &process)) {
		known->started = proc_start_time(&process.stat);
		space_add_snapshot(&known->space, &symbolizer->maps, NULL, NULL);
	}
	process_free(&process);
	return known;
}

struct spot spot_in_process(struct symbolizer *symbolizer, pid_t pid, int64_t seen,
			    uint64_t address)
{
	struct known_process *known = find_process(symbolizer, pid);
	struct place place;

	if (seen && known->started - START_TOLERANCE_NS > seen)
		return (struct spot){ 0 };
	space_locate(&known->space, address, &place);
	if (!place.object || place.is_file_offset)
		return (struct spot){ 0 };
	return (struct spot){ place.object->file, str_basename(buf_str(&place.object->region)),
			      place.value };
}
