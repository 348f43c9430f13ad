/*
 * What DWARF says of an address: its line, the functions inlined there, the member of a variable.
 * Units are indexed by range at the start, and everything else when an address first needs it.
 */
#pragma once

#include <pi/elf.h>

/* A further file that DWARF refers to: dwz's common part, a split unit or a package of them. */
struct companion {
	const char *directory; /* what @name is relative to, or NULL */
	const char *name;      /* NULL for the package, which is named after the object */
	struct build_id id;    /* of dwz's file alone */
	bool (*accept)(struct elf_file *file, void *context); /* the file stays the caller's */
	void *context;
};

/* Offers the files that may be @wanted until it accepts one. */
typedef void companion_finder(const struct companion *wanted, void *context);

struct debug;

bool elf_file_has_debug(const struct elf_file *file);
/* Takes all that it needs from @file, which stays the caller's. NULL if that cannot be read. */
struct debug *debug_open(const struct elf_file *file, companion_finder *find, void *context);
void debug_close(struct debug *debug);
bool debug_is_damaged(const struct debug *debug);
/* Roughly, the bytes that it holds. */
size_t debug_size(const struct debug *debug);

/* Appends the source file to @path. @line is 0 where the compiler gave the code to no line. */
bool debug_line(struct debug *debug, uint64_t address, struct buf *path, uint32_t *line);

/* Either may be NULL. They belong to the debug information. */
struct function_names {
	const char *in_source, *for_linker;
};

struct inline_chain {
	struct function_names *at;
	size_t len, cap;
};

/* Replaces @chain, outermost first. Returns false if a split unit is missing. */
bool debug_inlines(struct debug *debug, uint64_t address, struct inline_chain *chain);

/* Appends the path, such as "table[].key", to byte @offset of the variable at @address. */
bool debug_field(struct debug *debug, uint64_t address, uint64_t offset, struct buf *path);
