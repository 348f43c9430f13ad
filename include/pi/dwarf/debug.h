/*
 * What DWARF says of an address: its line, and the functions inlined there.
 * Units are indexed by range at the start, and everything else when an address first needs it.
 */
#pragma once

#include <pi/elf/elf.h>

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

/* The lists that say where variables are can be large, and only some callers need them. */
enum debug_extent { DEBUG_WITHOUT_VARIABLES, DEBUG_WITH_VARIABLES };

bool elf_file_has_debug(const struct elf_file *file);
/* Takes all that it needs from @file, which stays the caller's. NULL if that cannot be read. */
struct debug *debug_open(const struct elf_file *file, enum debug_extent extent,
			 companion_finder *find, void *context);
/* Debug information that describes nothing. */
struct debug *debug_new_empty(void);
void debug_close(struct debug *debug);
bool debug_is_damaged(const struct debug *debug);
/* Roughly, the bytes that @debug holds. */
size_t debug_size(const struct debug *debug);

/*
 * Appends the source file to @path, unless that is NULL. @line is 0 where the compiler gave the
 * code to no line.
 */
bool debug_line(struct debug *debug, uint64_t address, struct buf *path, uint32_t *line);

/* Whether any unit defines a function with that plain @name, even one that has no code left. */
bool debug_defines_function(struct debug *debug, struct str name);

/* The names of a function. Either may be NULL. They belong to the debug information. */
struct function_names {
	const char *in_source, *for_linker;
};

/* Whether any unit has code at @address. */
bool debug_covers(struct debug *debug, uint64_t address);
/* The function whose lines and inlined calls are given for @address. */
struct function_names debug_function(struct debug *debug, uint64_t address);
/*
 * Whether several functions of one unit claim the code at @address, as when gold has folded them.
 */
bool debug_has_rivals(struct debug *debug, uint64_t address);
/* Makes the first of the rivals at @address that @is_called accepts the one that is described. */
void debug_prefer_rival(struct debug *debug, uint64_t address,
			bool (*is_called)(struct str name, struct function_names rival),
			struct str name);
/* Returns false if the linker cannot have folded several functions into the code at @address. */
bool debug_linker_may_have_folded(struct debug *debug, uint64_t address);
/* Whether a function with that plain @name is defined, and may share the code at @address. */
bool debug_has_twin(struct debug *debug, uint64_t address, struct str name);

/* A function that was inlined, and the place in its caller's source where it was called. */
struct inlined_call {
	struct function_names names;
	uint64_t file; /* a number for debug_file_name() */
	uint32_t line; /* 0 if the place is unknown */
	uint64_t id;   /* one that no other call has */
};

struct inline_chain {
	struct inlined_call *at;
	size_t len, cap;
};

/*
 * Replaces the contents of @chain with the functions inlined at @address, outermost first. Returns
 * false if a split unit is missing. @chain must be empty or an earlier answer of @debug, whose
 * calls are then not read again.
 */
bool debug_inlines(struct debug *debug, uint64_t address, struct inline_chain *chain);
/* Appends to @path the source file that has @number in the unit whose code is at @address. */
bool debug_file_name(struct debug *debug, uint64_t address, uint64_t number, struct buf *path);

/* Gets ready, on two threads, for the lines and calls at each of @addresses plus @shift. */
void debug_prepare(struct debug *debug, const struct addresses *addresses, uint64_t shift);
/*
 * Reads everything, and adds the addresses at which debug_line() and debug_inlines() may change
 * their answers. Returns false if a part of the information is missing or damaged.
 */
bool debug_boundaries(struct debug *debug, struct addresses *of_lines, struct addresses *of_calls);
