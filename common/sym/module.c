/* The further files that describe an object, each sought when it is first needed. */
#include <fcntl.h>
#include <unistd.h>

#include <pi/file.h>

#include "module.h"

void module_reset(struct module *module)
{
	for (size_t i = 0; i < NAME_SOURCES; i++) {
		symbols_free(module->detached[i]);
		module->detached[i] = NULL;
		module->has_sought_names[i] = false;
	}
	buf_free(&module->shown_names);
	debug_close(module->debug);
	elf_file_close(module->file);
	if (module->process_root != NO_ROOT)
		close(module->process_root);
	module->debug = NULL;
	module->file = NULL;
	module->process_root = NO_ROOT;
	module->has_sought_debug = module->is_debug_damaged = false;
	module->made_at = 0;
	module->obstacle = "file changed";
}

void module_adopt(struct module *module, struct search *search)
{
	struct elf_file *file = search->found;

	module_reset(module);
	module->process_root = search->process_root;
	module->file = file;
	module->is_debug_only = file && elf_file_is_debug_only(file);
	if (!file)
		module->obstacle = search->why_not ? search->why_not : "file not found";
	else if (!file->segments.len)
		module->obstacle =
			elf_file_is_damaged(file) ? "damaged file" : "not a program or library";
	else
		module->obstacle = NULL;
}

static struct search begin_search(const struct module *module, const struct build_id *id)
{
	return (struct search){ .places = module->places,
				.process_root = module->process_root,
				.id = id->len ? id : NULL };
}

/* Where the file really is, which is where its companions are. */
static void put_real_path(struct buf *path, const struct module *module)
{
	char *real = module->process_root == NO_ROOT && module->places->root == NO_ROOT
			     ? realpath(module->path, NULL)
			     : NULL;

	buf_add_text(path, real ? real : module->path);
	free(real);
}

/* With its last slash, or empty. */
static struct str directory_of(struct str path)
{
	return (struct str){ path.ptr, path.len - str_basename(path).len };
}

struct wanted_debug {
	bool (*has_it)(const struct elf_file *file);
	bool needs_crc;
	uint32_t crc;
};

static bool is_wanted_debug(struct elf_file *file, void *context)
{
	const struct wanted_debug *wanted = context;

	return file->segments.len && wanted->has_it(file) &&
	       (!wanted->needs_crc || elf_file_has_crc(file, wanted->crc));
}

/* A build id is the better proof where there is one: dwz and compression change the CRC. */
static void search_debuglink(struct search *search, const struct module *module,
			     struct wanted_debug *wanted)
{
	struct buf name = { 0 }, path = { 0 };
	struct str dir;

	if (search->found || !elf_file_debuglink(module->file, &name, &wanted->crc))
		return;
	wanted->needs_crc = !search->id;
	put_real_path(&path, module);
	dir = directory_of(buf_str(&path));
	search_path(search, "%.*s%s", STR_ARG(dir), buf_text(&name));
	search_path(search, "%.*s.debug/%s", STR_ARG(dir), buf_text(&name));
	search_path(search, "/usr/lib/debug/%.*s%s", STR_ARG(dir), buf_text(&name));
	path.len = dir.len;
	buf_add(&path, buf_str(&name));
	search_debug_dirs(search, buf_text(&path));
	buf_free(&name);
	buf_free(&path);
}

/* Sets @shift, which is 0 unless prelink has moved the object since its debug file was made. */
static struct elf_file *open_debug_file(const struct module *module,
					bool (*has_it)(const struct elf_file *), uint64_t *shift)
{
	struct search search = begin_search(module, &module->file->id);
	struct wanted_debug wanted = { .has_it = has_it };

	search.accept = is_wanted_debug;
	search.context = &wanted;
	search_by_id(&search);
	search_debuglink(&search, module, &wanted);
	if (search.id)
		search_debug_dirs(&search, module->path);
	search_debuginfod(&search, false);
	if (search.found)
		*shift =
			search.found->segments.at[0].address - module->file->segments.at[0].address;
	return search.found;
}

static bool has_symtab(const struct elf_file *file)
{
	return elf_file_has_section(file, ".symtab");
}

static struct symbols *load_detached(const struct module *module, enum name_source source)
{
	uint64_t shift = 0;
	struct symbols *symbols = elf_file_take_symbols(
		source == NAMES_OF_MINI_DEBUG ? elf_file_open_mini(module->file)
					      : open_debug_file(module, has_symtab, &shift));

	symbols_shift(symbols, -shift);
	return symbols;
}

const struct symbols *module_names(struct module *module, enum name_source source)
{
	switch (source) {
	case NAMES_OF_FILE:
		return elf_file_symbols(module->file, SYMBOLS_OF_LINKER);
	case NAMES_OF_PLT:
		return elf_file_symbols(module->file, SYMBOLS_OF_PLT);
	case NAMES_OF_GO:
		return elf_file_symbols(module->file, SYMBOLS_OF_GO);
	default:
		if (!module->has_sought_names[source])
			module->detached[source] = load_detached(module, source);
		module->has_sought_names[source] = true;
		return module->detached[source];
	}
}

struct symbol *module_symbol(struct module *module, uint64_t address)
{
	struct symbol *sizeless = NULL;

	if (module->kind == MODULE_JIT)
		return jit_symbol(module->jit, address);
	if (module->kind == MODULE_KERNEL)
		return symbols_find(kernel_symbols(module->kernel), address);
	for (enum name_source source = 0; source < NAME_SOURCES; source++) {
		struct symbol *found = symbols_find(module_names(module, source), address);

		if (found && found->size)
			return found;
		if (!sizeless)
			sizeless = found;
	}
	return sizeless;
}

static void find_companion(const struct companion *wanted, void *context)
{
	const struct module *module = context;
	struct search search = begin_search(module, &wanted->id);
	struct buf path = { 0 };
	struct str dir;

	search.accept = wanted->accept;
	search.context = wanted->context;
	put_real_path(&path, module);
	dir = directory_of(buf_str(&path));
	if (!wanted->name) {
		buf_add_text(&path, ".dwp");
		search_path(&search, "%s", buf_text(&path));
		search_path(&search, "/usr/lib/debug/%s", buf_text(&path));
		search_debug_dirs(&search, buf_text(&path));
	} else {
		search_by_id(&search);
		if (wanted->name[0] == '/')
			search_path(&search, "%s", wanted->name);
		else if (wanted->directory)
			search_path(&search, "%s/%s", wanted->directory, wanted->name);
		search_path(&search, "%.*s%s", STR_ARG(dir), wanted->name);
		search_path(&search, "%.*s%s", STR_ARG(dir),
			    str_basename(str_from(wanted->name)).ptr);
		search_path(&search, "/usr/lib/debug/.dwz/%s",
			    str_basename(str_from(wanted->name)).ptr);
		search_debug_dirs(&search, wanted->name);
		search_debuginfod(&search, false);
	}
	elf_file_close(search.found);
	buf_free(&path);
}

struct debug *module_debug(struct module *module)
{
	struct elf_file *detached;

	if (module->has_sought_debug || module->kind != MODULE_ELF)
		return module->debug;
	module->has_sought_debug = true;
	module->debug_shift = 0;
	if (elf_file_has_debug(module->file)) {
		module->debug = debug_open(module->file, find_companion, module);
		module->is_debug_damaged = !module->debug;
	}
	detached = module->debug
			   ? NULL
			   : open_debug_file(module, elf_file_has_debug, &module->debug_shift);
	if (detached) {
		module->debug = debug_open(detached, find_companion, module);
		module->is_debug_damaged = !module->debug;
	}
	elf_file_close(detached);
	return module->debug;
}
