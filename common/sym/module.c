/* The further files that describe an object, each sought when it is first needed. */
#include <fcntl.h>
#include <unistd.h>

#include <pi/arch/arch.h>
#include <pi/base/file.h>

#include "module.h"

void module_forget(struct module *module)
{
	for (size_t i = 0; i < NAME_SOURCES; i++) {
		symbols_free(module->detached[i]);
		module->detached[i] = NULL;
		module->has_sought_names[i] = false;
	}
	buf_free(&module->shown_names);
	typing_free(module->typing);
	idmap_clear(&module->folding, NULL);
	idmap_clear(&module->described, NULL);
	debug_close(module->debug);
	index_close(module->index);
	module->typing = NULL;
	module->debug = NULL;
	module->index = NULL;
	module->has_sought_debug = module->is_debug_damaged = module->has_sought_index = false;
}

void module_reset(struct module *module)
{
	module_forget(module);
	elf_file_close(module->file);
	if (module->process_root != NO_ROOT)
		close(module->process_root);
	module->file = NULL;
	module->process_root = NO_ROOT;
	module->made_at = 0;
	module->obstacle = "file changed";
}

void module_adopt(struct module *module, struct search *search)
{
	struct elf_file *file = search->found;

	module_reset(module);
	module->process_root = search->process_root;
	module->file = file;
	if (file)
		elf_file_lay_out(file);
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
	return (struct search){ .roots = module->roots,
				.process_root = module->process_root,
				.id = id->len ? id : NULL };
}

/* Where the file really is, which is where its companions are. */
static void put_real_path(struct buf *path, const struct module *module)
{
	char *real = module->process_root == NO_ROOT && module->roots->root == NO_ROOT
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

	elf_file_lay_out(file);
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

struct elf_file *module_open_source(const struct module *module, enum index_source source)
{
	bool (*has_it)(const struct elf_file *) =
		source == SOURCE_SYMBOLS ? has_symtab : elf_file_has_debug;
	uint64_t shift;

	return module->is_debug_only && has_it(module->file)
		       ? elf_file_reopen(module->file)
		       : open_debug_file(module, has_it, &shift);
}

static bool has_same_symbol(const struct symbols *symbols, const struct symbol *wanted)
{
	for (const struct span *span = NULL;
	     (span = spans_find(&symbols->index, wanted->address, span));) {
		const struct symbol *symbol = &symbols->all.at[span->value];

		if (symbol->address == wanted->address && symbol->size == wanted->size &&
		    str_equal(symbol->name, wanted->name))
			return true;
	}
	return false;
}

/* An object that was stripped only of DWARF has all the symbols of its debug file. */
static bool repeats_own_symbols(struct module *module, const struct symbols *symbols)
{
	if (!symbols || !has_symtab(module->file))
		return false;
	vec_foreach(symbol, &symbols->all)
		if (!has_same_symbol(elf_file_symbols(module->file), symbol))
			return false;
	return true;
}

static struct symbols *load_detached(struct module *module, enum name_source source)
{
	uint64_t shift = 0;
	struct symbols *symbols = elf_file_take_symbols(
		source == NAMES_OF_MINI_DEBUG ? elf_file_open_mini(module->file)
					      : open_debug_file(module, has_symtab, &shift));

	symbols_shift(symbols, -shift);
	if (!repeats_own_symbols(module, symbols))
		return symbols;
	symbols_free(symbols);
	return NULL;
}

static const struct symbols *seek_names(struct module *module, enum name_source source)
{
	switch (source) {
	case NAMES_OF_FILE:
		return elf_file_symbols(module->file);
	case NAMES_OF_PLT:
		return plt_symbols(module->file);
	case NAMES_OF_GO:
		return go_symbols(module->file);
	default:
		module->detached[source] = load_detached(module, source);
		return module->detached[source];
	}
}

static inline const struct symbols *names_of(struct module *module, enum name_source source)
{
	if (!module->has_sought_names[source]) {
		module->names[source] = seek_names(module, source);
		module->has_sought_names[source] = true;
	}
	return module->names[source];
}

const struct symbols *module_names(struct module *module, enum name_source source)
{
	return names_of(module, source);
}

bool module_has_symtab(struct module *module)
{
	return has_symtab(module->file) || names_of(module, NAMES_OF_DEBUG_FILE);
}

/* A mangled name has the scope that the plain one lacks. Any other is a private alias. */
struct str inlined_name(struct function_names names, bool as_linked)
{
	struct str linked = str_from(names.for_linker), plain;

	if (linked.len && (as_linked || name_is_mangled(linked)))
		return linked;
	plain = str_from(names.in_source);
	return plain.len ? plain : linked.len ? linked : STR("[unknown]");
}

/* Whether a global symbol starts after @start and no later than @address. */
static bool has_entry_between(const struct symbols *symbols, uint64_t start, uint64_t address)
{
	const struct span *spans = symbols->index.at;

	for (size_t count = count_at_or_below(spans, symbols->index.len, sizeof(*spans), address);
	     count && spans[count - 1].start > start; count--)
		if (!symbols->all.at[spans[count - 1].value].is_local)
			return true;
	return false;
}

/* Assembly often gives a function no size, but does give it an entry in .eh_frame. */
static struct symbol *symbol_by_frame(struct module *module, const struct symbols *symbols,
				      uint64_t address)
{
	struct address_range frame;
	struct symbol *first;

	if (!symbols || !symbols->has_sizeless_code ||
	    !elf_file_frame_range(module->file, address, &frame))
		return NULL;
	first = symbols_find(symbols, frame.start);
	return first && first->is_code && !first->size &&
			       !has_entry_between(symbols, frame.start, address)
		       ? first
		       : NULL;
}

struct symbol *module_symbol(struct module *module, uint64_t address)
{
	struct symbol *sizeless = NULL;

	if (module->kind == MODULE_JIT)
		return perf_map_symbol(&module->perf_map, address);
	if (module->kind == MODULE_KERNEL)
		return symbols_find(kernel_symbols(module->kernel), address);
	for (enum name_source source = 0; source < NAME_SOURCES; source++) {
		struct symbol *found = symbols_find(names_of(module, source), address);

		if (found && found->size)
			return found;
		if (!sizeless)
			sizeless = found;
	}
	if (!sizeless)
		sizeless = symbol_by_frame(module, module->detached[NAMES_OF_DEBUG_FILE], address);
	if (!sizeless)
		sizeless = symbol_by_frame(module, module->detached[NAMES_OF_MINI_DEBUG], address);
	return sizeless ? sizeless : symbol_by_frame(module, module->file->symbols, address);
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
	module->debug_extent =
		module->options->finds_types ? DEBUG_WITH_VARIABLES : DEBUG_WITHOUT_VARIABLES;
	if (elf_file_has_debug(module->file)) {
		module->debug =
			debug_open(module->file, module->debug_extent, find_companion, module);
		module->is_debug_damaged = !module->debug;
	}
	detached = module->debug
			   ? NULL
			   : open_debug_file(module, elf_file_has_debug, &module->debug_shift);
	if (detached) {
		module->debug = debug_open(detached, module->debug_extent, find_companion, module);
		module->is_debug_damaged = !module->debug;
	}
	elf_file_close(detached);
	return module->debug;
}

struct typing *module_typing(struct module *module)
{
	if (!module->typing && module_has_code(module) && !module->file->is_laid_out &&
	    (!module_debug(module) || module->debug_extent == DEBUG_WITH_VARIABLES))
		module->typing = typing_new(module->file, module->debug, module->debug_shift);
	return module->typing;
}
