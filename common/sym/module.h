/* A module is whatever a location can be in, with all that has been found out about it. */
#pragma once

#include <pi/dwarf/debug.h>
#include <pi/proc/proc.h>
#include <pi/runtime/go.h>
#include <pi/runtime/perf-map.h>
#include <pi/sym/index.h>
#include <pi/sym/kernel.h>

#include "search.h"

enum module_kind { MODULE_ELF, MODULE_KERNEL, MODULE_JIT, MODULE_SOURCE };

/* A file's own names are tried first, so that the answers do not depend on what else is found. */
enum name_source {
	NAMES_OF_FILE,
	NAMES_OF_PLT,
	NAMES_OF_DEBUG_FILE,
	NAMES_OF_MINI_DEBUG,
	NAMES_OF_GO,
	NAME_SOURCES,
};

struct module {
	enum module_kind kind;
	char *path;
	const char *obstacle; /* why nothing in it can have a name, or NULL */
	int64_t made_at; /* where only a path ties it to a row: Unix nanoseconds. Otherwise 0 */

	/* For the cache that holds it. */
	struct str key;
	uint64_t serial; /* a new one whenever its answers may change */
	uint64_t used_at, checked_in;
	struct attempts {
		int64_t expire_at;
		struct stat at_path;
		struct idmap pids;
	} attempts;

	/* MODULE_ELF */
	const struct search_roots *roots;
	const struct sym_options *options;
	struct elf_file *file;
	bool is_debug_only;
	int process_root;
	bool has_sought_names[NAME_SOURCES], has_sought_debug, is_debug_damaged;
	const struct symbols *names[NAME_SOURCES];
	struct symbols *detached[NAME_SOURCES]; /* those of the names that the module owns */
	struct debug *debug;
	enum debug_extent debug_extent;
	bool has_sought_index;
	struct index *index;
	struct typing *typing;
	struct idmap described; /* what module_described_alias() has found, by address */
	struct idmap folding;	/* what module_is_folded() has found, by address */
	uint64_t debug_shift;	/* what to add to an address for the debug file */
	struct buf shown_names; /* ready to print, each where the note of its symbol says */

	struct kernel *kernel;
	struct perf_map perf_map;
};

/* module.c */

/* Forgets all that it has read or worked out, but keeps its file. */
void module_forget(struct module *module);
/* Forgets its file and all that came from it. */
void module_reset(struct module *module);
/* Takes the result of @search, and its process_root. */
void module_adopt(struct module *module, struct search *search);
/* NULL if there is no such source. */
const struct symbols *module_names(struct module *module, enum name_source source);
/* The symbol that holds @address, or NULL. That of generated code lasts until the next call. */
struct symbol *module_symbol(struct module *module, uint64_t address);
/* Its debug information, or NULL. Add debug_shift to an address to look it up there. */
struct debug *module_debug(struct module *module);
/* Opens the debug file that its symbols or its DWARF may come from, or returns NULL. */
struct elf_file *module_open_source(const struct module *module, enum index_source source);
/* Whether it has a .symtab, of its own or in a debug file. */
bool module_has_symtab(struct module *module);
/* The name to show for an inlined function, not yet demangled. */
struct str inlined_name(struct function_names names, bool as_linked);

/* What has been worked out about its code. NULL if that code cannot be read. */
struct typing *module_typing(struct module *module);

static inline bool module_has_code(const struct module *module)
{
	return module->file && !module->is_debug_only;
}

/* Why module_debug() gave NULL. */
static inline const char *why_no_debug(const struct module *module)
{
	return module->is_debug_damaged ? "damaged debug information" : "no debug information";
}

/* indexing.c */

void module_seek_index(struct module *module);
/* Lets an index in a --debug-dir stand in for the object with @id, which was not found. */
void module_adopt_index(struct module *module, const struct build_id *id);
/* Puts its index in @bytes. Returns NULL, or why that index must not be saved. */
const char *module_make_index(struct module *module, struct buf *bytes);
/* Saves its index unless that is there already, and reports a failure. Call it before any use. */
void module_save_index(struct module *module);

/* Its saved index, or NULL. That answers for names, lines and inlined calls. */
static inline struct index *module_index(struct module *module)
{
	if (!module->has_sought_index)
		module_seek_index(module);
	return module->index;
}

/* folded.c */

/*
 * Whether the code of @function stands for several functions. @module must have debug information.
 */
bool module_is_folded(struct module *module, const struct symbol *function);
/*
 * Of the functions that share the code of @function, returns the one whose lines and inlined calls
 * the debug information has. That is @function itself unless the code is folded.
 */
const struct symbol *module_described_alias(struct module *module, const struct symbol *function);
/*
 * Like module_debug(), but it first settles which function describes any folded code at @address.
 */
struct debug *module_debug_at(struct module *module, uint64_t address);

/* kernel.c */

/* Reads the kernel's symbols if they are of boot @id and lack @address. Returns whether it did. */
bool kernel_refresh(struct module *module, struct str id, uint64_t address);
const struct symbols *kernel_symbols(const struct kernel *kernel);
void kernel_free(struct kernel *kernel);
