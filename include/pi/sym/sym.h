/* From a location, or an address in a file or a live process, to a name. Never a wrong one. */
#pragma once

#include <pi/types/field.h>

struct sym_options {
	struct words debug_dirs;
	const char *root;      /* or NULL */
	const char *index_dir; /* or NULL, for the user's cache */
	bool saves_index;
	bool uses_debuginfod;
	bool keeps_mangled;
	bool expands_inlines; /* in stacks */
	bool finds_lines;     /* folded code is then named as the function that its lines are of */
	bool finds_types;     /* set it before the first look-up, to read DWARF only once */
};

/* What a row says of where it came from. Each is 0 where it does not say. */
struct origin {
	pid_t pid;
	int64_t started, time; /* Unix nanoseconds */
};

/*
 * An address in an object, ready to be named. It is good until its symbolizer gives another. A
 * zeroed one is of nothing.
 */
struct spot {
	struct module *module;
	uint64_t address;
	bool is_file_offset;
	const char *obstacle; /* why it can have no name, or NULL */
	/* Those of a source location, which they point into. The address is then the line. */
	struct str function, file;
};

struct symbolizer;

/* Makes a symbolizer, or reports why it cannot and returns NULL. @options must outlive it. */
struct symbolizer *symbolizer_new(const struct sym_options *options);
void symbolizer_free(struct symbolizer *symbolizer);
/* Says that files and processes may have changed since the last look-up. */
void symbolizer_doubt(struct symbolizer *symbolizer);
/* Whether so much DWARF has been read that a saved index would have spared a wait. */
bool symbolizer_lacked_index(const struct symbolizer *symbolizer);

/* An object_finder. With no @id it looks only beneath the root that the options give. */
struct elf_file *symbolizer_find_file(const char *path, const struct build_id *id,
				      void *symbolizer);

struct spot spot_of_location(struct symbolizer *symbolizer, const struct location *location,
			     const struct origin *origin);
struct spot spot_in_file(struct symbolizer *symbolizer, const char *path, uint64_t address);
struct spot spot_in_process(struct symbolizer *symbolizer, const struct origin *origin,
			    uint64_t address);
bool spot_is_code(const struct spot *spot);

enum fact {
	FACT_NAME,
	FACT_OFFSET,
	FACT_OBJECT,
	FACT_FILE,
	FACT_LINE,
	FACT_INLINED,
	FACT_FIELD,
	FACT_DATA_TYPE,
	FACT_FIELD_OFFSET,
	FACT_INSTRUCTION,
	FACT_SYM_FILE,
	FACT_SYM_LINE,
	FACT_INLINED_AT,
	FACTS,
};

#define FACT_BIT(fact) (1U << (fact))
#define FACTS_OF_LINES (FACT_BIT(FACT_FILE) | FACT_BIT(FACT_LINE))
#define FACTS_OF_OWN_LINE (FACT_BIT(FACT_SYM_FILE) | FACT_BIT(FACT_SYM_LINE))
#define FACTS_OF_INLINES (FACT_BIT(FACT_INLINED) | FACT_BIT(FACT_INLINED_AT) | FACTS_OF_OWN_LINE)
#define FACTS_OF_SOURCE (FACTS_OF_LINES | FACTS_OF_INLINES)
/* These are of the variable that holds a spot in data, and of what an instruction touches. */
#define FACTS_OF_TYPES \
	(FACT_BIT(FACT_FIELD) | FACT_BIT(FACT_DATA_TYPE) | FACT_BIT(FACT_FIELD_OFFSET))

/* Appends @fact as a field, if it is known. Stripped code is named by the start of its function. */
void put_spot_fact(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		   enum fact fact);
/* Whether symbolizer_foresee() pays. It does not for only the names of a small file. */
bool symbolizer_gains_by_foresight(struct symbolizer *symbolizer, const char *path,
				   unsigned int facts);
/*
 * Says that the @facts of these @addresses of the file at @path will be asked for next. They are
 * worked out now, in order of address, which misses the processor's cache far less.
 */
void symbolizer_foresee(struct symbolizer *symbolizer, const char *path,
			const struct addresses *addresses, unsigned int facts);
/*
 * Appends @stack with names for its locations. A frame that gets none takes its name in @earlier,
 * which is empty or has one for each frame.
 */
void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack,
		     struct str earlier, const struct origin *origin);
/*
 * Appends the name of the innermost frame of @stack that is outside allocators and standard
 * libraries, or failing that of the innermost.
 */
void put_allocation_site(struct buf *out, struct symbolizer *symbolizer, struct str stack,
			 const struct origin *origin);
/* The member that @spot is in, or that its instruction touches. It lasts as long as the spot. */
struct touch spot_touch(const struct spot *spot);
/* The struct with that whole name in any object whose DWARF has been read, or NULL. */
struct type *symbolizer_find_type(struct symbolizer *symbolizer, struct str name);
/* Whether @spot is in a static variable whose type is known. */
bool spot_has_variable(struct symbolizer *symbolizer, const struct spot *spot);
/* Returns false only if the instruction at @spot is known to make no such load or store. */
bool spot_may_access(struct symbolizer *symbolizer, const struct spot *spot, bool is_store);
/* Why the name of @spot, or else one of the @facts of code, is missing. NULL if none is. */
const char *spot_why(struct symbolizer *symbolizer, const struct spot *spot, unsigned int facts);
/* Why the innermost frame of @stack that has no name has none, or NULL. */
const char *stack_why(struct symbolizer *symbolizer, struct str stack, const struct origin *origin);

/* An address as a debugger or the kernel prints it: "symbol+offset", or "symbol+offset/size". */
struct symbol_offset {
	struct str name;
	uint64_t offset, size; /* the size is 0 if it is not given */
};

bool symbol_offset_parse(struct str text, struct symbol_offset *parsed);
/*
 * Finds the address that @text has in the file at @path or else in process @pid.
 * Returns NULL, or why there is none. @is_inside is whether the address is within that symbol.
 */
const char *symbolizer_resolve(struct symbolizer *symbolizer, const char *path, pid_t pid,
			       struct symbol_offset text, uint64_t *address, bool *is_inside);

/*
 * Appends, in rising order, the address of all that has @name: mangled or not, and with or without
 * its parameters. They are those of the file at @path or, if that is NULL, of process @pid.
 */
void symbolizer_lookup(struct symbolizer *symbolizer, const char *path, pid_t pid, struct str name,
		       struct addresses *found);
