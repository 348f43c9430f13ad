/*
 * The address space of a core. A core has the paths of mapped files, and the first page of each
 * program and library, which holds its build id. Code and unwind tables come from the files.
 */
#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "internal.h"

enum { VDSO_SIZE_MAX = 1 << 20 };

/* A file that the core has no build id for, and that is taken to be the mapped one. */
struct presumed_file {
	struct elf_file *file;
	bool is_in_doubt; /* neither did the core have its first page, nor did the user choose it */
};

/* One mapped file, from its first mapping on. */
struct load {
	const struct core_mapping *first;
	struct elf_file *headers; /* NULL if it is no ELF file, or if that is not known */
	uint64_t bias, end;
	struct buf name;
};

static uint64_t page_end(const struct core_file *core, uint64_t address)
{
	return (address + core->page_size - 1) & -core->page_size;
}

/* Opens the ELF file whose first @size bytes are at @address, or returns NULL. */
static struct elf_file *open_in_memory(const struct core_file *core, uint64_t address, size_t size)
{
	char *image = mem_zalloc(size);

	return elf_file_open_image(image, core_file_read(core, address, image, size));
}

static struct elf_file *open_vdso(const struct core_file *core)
{
	const struct core_segment *segment = core_segment_at(core, core->vdso);
	size_t size = segment ? MIN(segment->end - core->vdso, VDSO_SIZE_MAX) : 0;
	struct elf_file *vdso = size ? open_in_memory(core, core->vdso, size) : NULL;

	if (!vdso || vdso->image.len == size)
		return vdso;
	elf_file_close(vdso);
	return NULL;
}

static uint64_t bias_of(const struct core_file *core, const struct core_mapping *first,
			const struct elf_file *file)
{
	return first->start - (file->segments.at[0].address & -core->page_size);
}

/* Whether loading @file at @first would have given the mappings that the core lists. */
static bool has_layout(const struct core_file *core, const struct core_mapping *first,
		       const struct elf_file *file)
{
	vec_foreach(segment, &file->segments) {
		uint64_t start = bias_of(core, first, file) + segment->address;
		uint64_t end = start + segment->file_size;
		const struct core_mapping *last = core_mapping_at(core, end - 1);

		if (segment->file_size && (!last || strcmp(last->path, first->path) != 0 ||
					   last->start - last->offset != start - segment->offset ||
					   (segment->is_code && last->end != page_end(core, end))))
			return false;
	}
	return file->segments.len;
}

static bool starts_with(const struct elf_file *file, struct str page)
{
	char own[PAGE_SIZE_MIN];
	size_t size = MIN(page.len, elf_file_size(file));

	return elf_file_read_at(file, 0, own, size) && !memcmp(own, page.ptr, size);
}

/* A package gives its files an old mtime, so only the ctime tells of an upgrade. */
static bool is_older_than_core(const struct core_file *core, const struct elf_file *file)
{
	return timespec_ns(file->as_opened.st_ctim) <= core->written_at;
}

/*
 * Without a build id, the file at the path is believed only if all else that the core knows of it
 * agrees. One that is not gets another name, so that nobody reads it for the functions' names.
 */
static void presume_file(struct dumped_process *dumped, struct load *load)
{
	const struct core_file *core = dumped->core;
	struct str path = str_from(load->first->path);
	bool was_deleted = str_strip_suffix(&path, " (deleted)"), is_chosen;
	struct presumed_file *presumed;
	struct elf_file *file;

	load->name.len = path.len;
	file = dumped->options->find(buf_text(&load->name), &(struct build_id){ 0 },
				     dumped->options->context);
	is_chosen = file;
	if (!file && elf_file_open_path(buf_text(&load->name), &file))
		return;
	if (!has_layout(core, load->first, file) ||
	    (load->headers && !starts_with(file, load->headers->image)) ||
	    (!is_chosen && (was_deleted || !is_older_than_core(core, file)))) {
		buf_add_text(&load->name, " (replaced)");
		elf_file_close(file);
		return;
	}
	presumed = (void *)dict_enter(&dumped->presumed, path, sizeof(*presumed))->value;
	elf_file_close(presumed->file);
	*presumed = (struct presumed_file){ file, !load->headers && !is_chosen };
	if (!load->headers)
		load->headers = elf_file_reopen(file);
}

static void begin_load(struct dumped_process *dumped, struct load *load,
		       const struct core_mapping *first)
{
	const struct core_file *core = dumped->core;
	bool has_first_page =
		core_file_read(core, first->start + PAGE_SIZE_MIN - 1, &(char){ 0 }, 1);

	elf_file_close(load->headers);
	*load = (struct load){ .first = first, .end = first->end, .name = load->name };
	load->name.len = 0;
	buf_add_text(&load->name, first->path);
	if (first->offset)
		return;
	if (has_first_page)
		load->headers = open_in_memory(core, first->start, PAGE_SIZE_MIN);
	if (has_first_page ? load->headers && !load->headers->id.len : first->path[0] == '/')
		presume_file(dumped, load);
	if (!load->headers || !load->headers->segments.len)
		return;
	load->bias = bias_of(core, first, load->headers);
	vec_foreach(segment, &load->headers->segments)
		load->end = MAX(load->end, load->bias + segment->address + segment->file_size);
}

/* With lld, several mappings of one load may all start at the file's first page. */
static bool is_part_of(const struct load *load, const struct core_mapping *mapping)
{
	return load->first && !strcmp(mapping->path, load->first->path) &&
	       (mapping->offset || mapping->start < load->end);
}

/* gdb does not say whether a mapping that it leaves out was code, but the file's headers do. */
static bool is_code(const struct core_file *core, const struct load *load,
		    const struct core_mapping *mapping)
{
	const struct core_segment *dumped = core_segment_at(core, mapping->start);

	if (dumped || !load->headers)
		return dumped && dumped->is_code;
	vec_foreach(segment, &load->headers->segments)
		if (segment->is_code &&
		    mapping->start - load->bias >= (segment->address & -core->page_size) &&
		    mapping->end - load->bias <=
			    page_end(core, segment->address + segment->file_size))
			return true;
	return false;
}

static void add_files(struct dumped_process *dumped, struct space *space)
{
	struct load load = { 0 };

	vec_foreach(mapping, &dumped->core->mappings) {
		if (!is_part_of(&load, mapping))
			begin_load(dumped, &load, mapping);
		space_add_record(
			space,
			&(struct record_mmap){
				.start = mapping->start,
				.length = mapping->end - mapping->start,
				.offset = mapping->offset,
				.is_code = is_code(dumped->core, &load, mapping),
				.build_id = build_id_bytes(load.headers ? &load.headers->id : NULL),
				.name = buf_str(&load.name) },
			0);
	}
	elf_file_close(load.headers);
	buf_free(&load.name);
}

static void add_other_memory(const struct core_file *core, struct space *space)
{
	const struct core_segment *vdso = core_segment_at(core, core->vdso);
	const struct core_segment *stack = core_segment_at(core, core->first_stack);

	vec_foreach(segment, &core->segments) {
		/* Code in a file that is not listed must not pass for generated code. */
		const struct record_mmap mmap = {
			.start = segment->start,
			.length = segment->end - segment->start,
			.is_code = segment->is_code && (core->lists_every_file || segment == vdso),
			.name = segment == vdso	   ? STR("[vdso]")
				: segment == stack ? STR("[stack]")
						   : STR("//anon"),
		};

		if (!core_mapping_at(core, segment->start))
			space_add_record(space, &mmap, 0);
	}
}

static const struct presumed_file *presumed_file(const struct dumped_process *dumped,
						 const char *path, const struct build_id *id)
{
	const struct presumed_file *presumed = dict_get(&dumped->presumed, str_from(path));

	return presumed && build_id_equal(&presumed->file->id, id) ? presumed : NULL;
}

static struct elf_file *find_object(const char *path, const struct build_id *id, void *context)
{
	const struct dumped_process *dumped = context;
	const struct presumed_file *presumed = presumed_file(dumped, path, id);

	if (map_kind_by_name(str_from(path)) == MAP_KIND_VDSO)
		return open_vdso(dumped->core);
	if (presumed)
		return elf_file_reopen(presumed->file);
	return id->len ? dumped->options->find(path, id, dumped->options->context) : NULL;
}

void dumped_process_report(struct dumped_process *dumped, const struct object *object)
{
	const struct build_id *id = &object->identity.id;
	const struct presumed_file *presumed = presumed_file(dumped, object->path, id);
	struct buf with_id = { 0 };

	if (object->kind == MAP_KIND_VDSO || idmap_put(&dumped->reported, object->key, dumped))
		return;
	buf_add_text(&with_id, id->len ? " with build id " : "");
	put_hex_bytes(&with_id, id->bytes, id->len);
	if (!object->file)
		diag_skip("cannot find %s%s, so its callers may be missing; --root or --debug-dir "
			  "can say where it is",
			  object->path, buf_text(&with_id));
	else if (presumed && presumed->is_in_doubt)
		diag_note("it lacks the build id of %s; the file there fits, so it is used",
			  object->path);
	buf_free(&with_id);
}

void dumped_process_map(struct dumped_process *dumped, struct tracked *process)
{
	dumped->past =
		(struct past){ .find = find_object, .context = dumped, .arch = dumped->core->arch };
	*process = (struct tracked){ .pid = dumped->core->pid,
				     .space.objects = objects_new(&dumped->past),
				     .past = &dumped->past };
	space_exec(&process->space);
	add_files(dumped, &process->space);
	add_other_memory(dumped->core, &process->space);
}

static void release_presumed(void *presumed)
{
	elf_file_close(((struct presumed_file *)presumed)->file);
}

void dumped_process_free(struct dumped_process *dumped)
{
	if (!dumped)
		return;
	dict_clear(&dumped->presumed, release_presumed);
	idmap_clear(&dumped->reported, NULL);
	core_file_close(dumped->core);
	free(dumped);
}
