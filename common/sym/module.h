/* A module is whatever a location can be in, with all that has been found out about it. */
#pragma once

#include <pi/debug.h>
#include <pi/proc.h>

#include "search.h"

enum module_kind { MODULE_ELF, MODULE_KERNEL, MODULE_JIT };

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
	const struct places *places;
	struct elf_file *file;
	bool is_debug_only;
	int process_root;
	bool has_sought_names[NAME_SOURCES], has_sought_debug, is_debug_damaged;
	struct symbols *detached[NAME_SOURCES];
	struct debug *debug;
	uint64_t debug_shift;	/* what to add to an address for the debug file */
	struct buf shown_names; /* ready to print, each where the note of its symbol says */

	struct kernel *kernel;
	struct jit *jit;
};

/* module.c */

/* Forgets its file and all that came from it. */
void module_reset(struct module *module);
/* Takes the result of @search, and its process_root. */
void module_adopt(struct module *module, struct search *search);
/* NULL if there is no such source. */
const struct symbols *module_names(struct module *module, enum name_source source);
/* Or NULL. That of generated code is good until the next call. */
struct symbol *module_symbol(struct module *module, uint64_t address);
/* Or NULL. Addresses in it are to have debug_shift added. */
struct debug *module_debug(struct module *module);

/* kernel.c */

/* Reads the kernel's symbols if they are of boot @id and lack @address. Returns whether it did. */
bool kernel_refresh(struct module *module, struct str id, uint64_t address);
const struct symbols *kernel_symbols(const struct kernel *kernel);
/* Such as "[ext4]", or empty. */
struct str kernel_symbol_owner(const struct symbol *symbol);
void kernel_free(struct kernel *kernel);

/* jit.c */

/* Reads what is new in the map of the process that @id names. Returns whether anything was. */
bool jit_refresh(struct module *module, struct str id);
struct symbol *jit_symbol(struct jit *jit, uint64_t address);
size_t jit_size(const struct jit *jit);
void jit_free(struct jit *jit);
