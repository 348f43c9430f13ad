/* From a location, or an address in a file or a live process, to a name. Never a wrong one. */
#pragma once

#include <pi/elf.h>

/* An address in a file. Good until the next call on the symbolizer that gave it. */
struct spot {
	struct elf_file *file; /* NULL if the right one is not to be had */
	struct str object;     /* the file's base name, escaped */
	uint64_t address;
};

struct symbolizer;

struct symbolizer *symbolizer_new(void);
void symbolizer_free(struct symbolizer *symbolizer);
/* Says that files and processes may have changed since the last look-up. */
void symbolizer_doubt(struct symbolizer *symbolizer);

struct spot spot_of_location(struct symbolizer *symbolizer, const struct location *location);
/* @seen is a Unix time in nanoseconds at which the process existed, or 0. */
struct spot spot_in_process(struct symbolizer *symbolizer, pid_t pid, int64_t seen,
			    uint64_t address);

/* Appends the name as a field. Stripped code is named by the start of its function. */
void put_spot_name(struct buf *out, const struct spot *spot);
bool spot_is_code(const struct spot *spot);
/* Appends @stack with names for its locations. */
void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack);
