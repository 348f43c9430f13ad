/* A table of names by address, whatever their source, and the demangling of names. */
#pragma once

#include <pi/base/spans.h>
#include <pi/base/str.h>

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
	bool has_sizeless_code;
};

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);
/* Roughly how many bytes of memory the table takes. @symbols may be NULL. */
size_t symbols_size(const struct symbols *symbols);
void symbols_add(struct symbols *symbols, const struct symbol *symbol);
/* Makes the table ready for symbols_find(). Call it after the last symbols_add(). */
void symbols_sort(struct symbols *symbols);
/* Adds @distance to the address of every symbol. @symbols may be NULL. */
void symbols_shift(struct symbols *symbols, uint64_t distance);
/*
 * Returns the innermost symbol that holds @address, or NULL. Among aliases it picks the name that
 * people know. A symbol with no size matches only its own address, and only if no other holds that.
 * @symbols may be NULL.
 */
struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

bool name_is_mangled(struct str name);
/* Returns @name as its C++ or Rust source has it, in @scratch. Other names come back unchanged. */
struct str demangle(struct str name, struct buf *scratch);
