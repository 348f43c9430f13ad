/*
 * A module's saved index: finding one, and making one. It is made by asking the module itself at
 * each address where an answer may change, so that the two cannot differ.
 */
#include <errno.h>

#include <pi/base/diag.h>

#include "module.h"

struct indexing {
	struct module *module;
	struct index_writer *writer;
	struct idmap calls; /* the number of each that has been added, by its id */
	struct buf path;
};

static uint32_t add_symbol_name(struct indexing *indexing, const struct symbol *symbol)
{
	return index_add_name(indexing->writer, symbol->name, symbol->name);
}

static void add_holder_at(struct indexing *indexing, uint64_t address)
{
	struct module *module = indexing->module;
	const struct symbol *symbol = module_symbol(module, address);
	struct saved_holder holder = { .is_code = true };
	struct address_range frame;

	if (symbol) {
		holder.address = symbol->address;
		holder.name = add_symbol_name(indexing, symbol);
		holder.described_name =
			add_symbol_name(indexing, module_described_alias(module, symbol));
		holder.is_code = symbol->is_code;
	} else if (elf_file_frame_range(module->file, address, &frame)) {
		holder.address = frame.start;
	}
	index_set_holder(indexing->writer, address, symbol || holder.address ? &holder : NULL);
}

/* This also settles, for all folded code, which function it is described as. */
static void add_holders(struct indexing *indexing)
{
	struct addresses boundaries = { 0 };

	for (enum name_source source = 0; source < NAME_SOURCES; source++) {
		const struct symbols *names = module_names(indexing->module, source);

		if (names)
			spans_add_boundaries(&names->index, &boundaries);
	}
	spans_add_boundaries(elf_file_frames(indexing->module->file), &boundaries);
	addresses_sort(&boundaries);
	vec_foreach(address, &boundaries)
		add_holder_at(indexing, *address);
	vec_free(&boundaries);
}

static void add_line_at(struct indexing *indexing, uint64_t address)
{
	const struct module *module = indexing->module;
	uint32_t path = 0, line;

	indexing->path.len = 0;
	if (debug_line(module->debug, address + module->debug_shift, &indexing->path, &line))
		path = index_add_path(indexing->writer, buf_str(&indexing->path));
	index_set_line(indexing->writer, address, path, path ? line : 0);
}

static uint32_t add_call(struct indexing *indexing, uint64_t debug_address,
			 const struct inlined_call *call, uint32_t caller)
{
	uint32_t number = (uint32_t)(uintptr_t)idmap_get(&indexing->calls, call->id);
	struct saved_call saved = { .caller = caller, .line = call->line };

	if (number)
		return number;
	saved.name = index_add_name(indexing->writer, inlined_name(call->names, false),
				    inlined_name(call->names, true));
	indexing->path.len = 0;
	if (debug_file_name(indexing->module->debug, debug_address, call->file, &indexing->path))
		saved.path = index_add_path(indexing->writer, buf_str(&indexing->path));
	number = index_add_call(indexing->writer, &saved);
	idmap_put(&indexing->calls, call->id, (void *)(uintptr_t)number);
	return number;
}

static void add_calls_at(struct indexing *indexing, uint64_t address, struct inline_chain *chain)
{
	struct debug *debug = indexing->module->debug;
	uint64_t debug_address = address + indexing->module->debug_shift;
	uint32_t number = debug_covers(debug, debug_address) ? INDEX_NO_CALL : INDEX_NOT_COVERED;

	debug_inlines(debug, debug_address, chain);
	/* Calls recur only within their function, and a small table is a quick one. */
	if (number == INDEX_NOT_COVERED || (!chain->len && indexing->calls.len > 4096))
		idmap_clear(&indexing->calls, NULL);
	vec_foreach(call, chain)
		number = add_call(indexing, debug_address, call, number);
	index_set_call(indexing->writer, address, number);
}

/* Turns addresses of the debug file into those of the object, in order. */
static void settle(struct addresses *boundaries, const struct module *module)
{
	vec_foreach(address, boundaries)
		*address -= module->debug_shift;
	addresses_sort(boundaries);
}

/* Returns false if a part of the debug information is missing or damaged. */
static bool add_lines_and_calls(struct indexing *indexing)
{
	struct addresses of_lines = { 0 }, of_calls = { 0 };
	struct inline_chain chain = { 0 };
	struct module *module = indexing->module;
	bool is_whole;

	if (!module_debug(module))
		return !module->is_debug_damaged;
	is_whole = debug_boundaries(module->debug, &of_lines, &of_calls);
	settle(&of_lines, module);
	vec_foreach(address, &of_lines)
		add_line_at(indexing, *address);
	vec_free(&of_lines);
	settle(&of_calls, module);
	vec_foreach(address, &of_calls)
		add_calls_at(indexing, *address, &chain);
	vec_free(&of_calls);
	vec_free(&chain);
	return is_whole;
}

const char *module_make_index(struct module *module, struct buf *bytes)
{
	struct indexing indexing = { .module = module, .writer = index_writer_new() };
	struct index_traits traits;
	bool is_whole;

	add_holders(&indexing);
	is_whole = add_lines_and_calls(&indexing);
	traits = (struct index_traits){ module_has_symtab(module), module->debug };
	idmap_clear(&indexing.calls, NULL);
	buf_free(&indexing.path);
	if (!index_writer_finish(indexing.writer, module->file, traits, bytes))
		return "it is too large";
	if (elf_file_is_damaged(module->file))
		return "the file is damaged";
	return is_whole ? NULL : "a part of its debug information is missing or damaged";
}

static struct index_sources own_sources(const struct module *module)
{
	return (struct index_sources){ .id = module->file->id,
				       .files[SOURCE_OBJECT] =
					       module->is_debug_only ? NULL : module->file };
}

static void open_debug_sources(struct index_sources *sources, const struct module *module)
{
	for (enum index_source source = SOURCE_SYMBOLS; source <= SOURCE_DWARF; source++)
		if (!sources->files[source])
			sources->files[source] = module_open_source(module, source);
}

static void close_debug_sources(const struct index_sources *sources)
{
	elf_file_close(sources->files[SOURCE_SYMBOLS]);
	elf_file_close(sources->files[SOURCE_DWARF]);
}

static struct index *find_in(const char *directory, const struct module *module,
			     struct index_sources *sources, bool stands_in)
{
	if (!directory || !index_may_be_in(directory, sources))
		return NULL;
	open_debug_sources(sources, module);
	return index_find(directory, sources, stands_in);
}

void module_seek_index(struct module *module)
{
	const struct search_roots *roots = module->roots;
	struct index_sources sources;

	module->has_sought_index = true;
	if (module->kind != MODULE_ELF || !module->file || module->file->fd < 0)
		return;
	sources = own_sources(module);
	module->index = find_in(roots->index_dir, module, &sources, false);
	vec_foreach(directory, roots->debug_dirs)
		if (!module->index)
			module->index = find_in(*directory, module, &sources, true);
	close_debug_sources(&sources);
}

void module_adopt_index(struct module *module, const struct build_id *id)
{
	vec_foreach(directory, module->roots->debug_dirs) {
		module->index = index_find(*directory, &(struct index_sources){ .id = *id }, true);
		if (!module->index)
			continue;
		module->file = index_outline(module->index);
		module->has_sought_index = module->is_debug_only = true;
		module->obstacle = NULL;
		return;
	}
}

static void make_and_save(struct module *module, struct index_sources *sources)
{
	const char *directory = module->roots->index_dir, *obstacle;
	struct buf bytes = { 0 };
	int err;

	diag_status("indexing %s", module->path);
	obstacle = module_make_index(module, &bytes);
	err = obstacle ? 0 : index_save(directory, module->options->index_dir, sources, &bytes);
	diag_clear_status();
	if (obstacle)
		diag_skip("cannot index %s: %s", module->path, obstacle);
	if (err)
		diag_error("cannot save the index of %s in %s: %s", module->path, directory,
			   err == -ESTALE ? "it changed while being read" : strerror(-err));
	buf_free(&bytes);
	module_forget(module);
}

void module_save_index(struct module *module)
{
	const char *directory = module->roots->index_dir;
	struct index_sources sources;

	if (module->obstacle || module->file->fd < 0)
		return;
	sources = own_sources(module);
	open_debug_sources(&sources, module);
	module->index = index_find(directory, &sources, false);
	module->has_sought_index = module->index;
	if (!module->index)
		make_and_save(module, &sources);
	close_debug_sources(&sources);
}
