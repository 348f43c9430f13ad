/* A table of names by address, whatever their source, and the demangling of names. */
#pragma once

#include <pi/spans.h>
#include <pi/str.h>

struct symbol {
	uint64_t address, size;
	struct str name; /* without any version */
	bool is_code;
	bool is_local, is_old_version; /* reasons to prefer an alias */
	uint32_t note;		       /* for the table's user; 0 at first */
};

struct symbols {
	VEC(struct symbol) all;
	struct spans index;
	VEC(char *) texts; /* what the names point into; freed with the table */
	size_t text_size;
};

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);
/* Roughly, the bytes that it holds. @symbols may be NULL. */
size_t symbols_size(const struct symbols *symbols);
void symbols_add(struct symbols *symbols, const struct symbol *symbol);
/* Needed after adding. */
void symbols_sort(struct symbols *symbols);
/* Moves every symbol. @symbols may be NULL. */
void symbols_shift(struct symbols *symbols, uint64_t distance);
/*
 * The innermost that holds @address, by the name that people know it by, or NULL. One with no size
 * names its own address alone, and only if nothing holds that. @symbols may be NULL.
 */
struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

bool name_is_mangled(struct str name);
/* @name as its C++ or Rust source has it, in @scratch. Any other name is returned whole. */
struct str demangle(struct str name, struct buf *scratch);
