/* From a location, or an address in a file or a live process, to a name. Never a wrong one. */
#pragma once

#include <pi/elf.h>

struct sym_options {
	struct words debug_dirs;
	const char *root; /* or NULL */
	bool uses_debuginfod;
	bool keeps_mangled;
	bool expands_inlines; /* in stacks */
};

/* What a row says of where it came from. Each is 0 where it does not say. */
struct origin {
	pid_t pid;
	int64_t started, time; /* Unix nanoseconds */
};

/* An address in an object. Good until its symbolizer gives another. Nothing is known if zeroed. */
struct spot {
	struct module *module;
	uint64_t address;
	bool is_file_offset;
	const char *obstacle; /* why it can have no name, or NULL */
};

struct symbolizer;

/* Reports why, and returns NULL, if it cannot do as @options say. They must outlive it. */
struct symbolizer *symbolizer_new(const struct sym_options *options);
void symbolizer_free(struct symbolizer *symbolizer);
/* Says that files and processes may have changed since the last look-up. */
void symbolizer_doubt(struct symbolizer *symbolizer);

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
	FACT_INSTRUCTION,
	FACTS,
};

#define FACT_BIT(fact) (1U << (fact))

/* Appends it as a field, if it is known. Stripped code is named by the start of its function. */
void put_spot_fact(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		   enum fact fact);
/* Appends @stack with names for its locations. */
void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack,
		     const struct origin *origin);
/* Why the name, or else one of the other @facts, is missing. Or NULL. */
const char *spot_why(struct symbolizer *symbolizer, const struct spot *spot, unsigned int facts);
/* The same for the innermost frame that has no name. */
const char *stack_why(struct symbolizer *symbolizer, struct str stack, const struct origin *origin);

struct addresses {
	uint64_t *at;
	size_t len, cap;
};

/*
 * Appends, in rising order, the address of all that has @name: mangled or not, and with or without
 * its parameters. They are those of the file at @path or, if that is NULL, of process @pid.
 */
void symbolizer_lookup(struct symbolizer *symbolizer, const char *path, pid_t pid, struct str name,
		       struct addresses *found);
