/* What the parts of CPython's runtime share. */
#pragma once

#include <pi/runtime/python.h>

/* A code object, as its frames are named. */
struct python_function {
	struct buf label; /* the first part of its source locations */
	struct buf lines; /* its table of lines */
	uint32_t first_line;
	bool is_hidden; /* the interpreter's own, which no traceback shows */
	/* The last look-up, since a caller stays at one place for many samples. */
	int64_t last_position;
	uint32_t last_line;
};

/* The machine code of the interpreter, at the addresses of the process. */
struct interpreter_code {
	struct address_range object;
	/*
	 * _PyEval_EvalFrameDefault, and the part that the compiler moved away. Either may be empty.
	 */
	struct address_range loop, cold_loop;
	bool is_embedded; /* the object has other code than CPython's too */
};

/* The CPython of one process. */
struct python {
	struct python_layout layout;
	struct interpreter_code code;
	struct idmap functions; /* by stamp */
	size_t function_bytes;
	struct idmap threads; /* the address of each one's state, by its id, as last seen */
	bool missed_frames;

	/* Of the present walk. */
	struct buf captured;
	VEC(struct python_entry) chain;
	VEC(struct frame) native;
};

static inline bool range_has(struct address_range range, uint64_t address)
{
	return range.start <= address && address < range.end;
}

/* identify.c */

/* Fills in the layout and the code. Returns false, with a note if it is CPython, if it cannot. */
bool python_identify(struct python *python, const struct runtime_load *load);

/* layout.c */

/* From 3.13, _PyRuntime starts with a table of offsets. We read this much of it. */
#define PYTHON_TABLE_COOKIE "xdebugpy"
enum { PYTHON_TABLE_SIZE = 648 };

/* The minor version in a PY_VERSION_HEX, or 0 for an alpha or a beta, whose layout may differ. */
static inline uint32_t python_minor_of(uint32_t version)
{
	enum { CANDIDATE = 0xc };

	return version >> 24 == 3 && (version >> 4 & 0xf) >= CANDIDATE ? version >> 16 & 0xff : 0;
}

/* Fills in the offsets for a minor version that has no table of its own. False if it is unknown. */
bool python_layout_by_version(struct python_layout *layout, uint32_t minor);
/* Fills in the offsets from @table, the start of _PyRuntime. False if its version is unknown. */
bool python_layout_by_table(struct python_layout *layout, struct str table);
/* Adds the C library's offsets to @layout. Returns false if the processor of @file is not known. */
bool python_layout_of_threads(struct python_layout *layout, const struct elf_file *file);

/* functions.c */

/* Learns the function that @record describes, which starts with a struct python_code. */
void python_learn_function(struct python *python, struct str record);
/* Forgets the functions if they take too much memory. Those in use are then read again. */
void python_trim_functions(struct python *python);
void python_forget_functions(struct python *python);
/* The line of @function at @position in its bytecode, or 0. */
uint32_t python_line(const struct python *python, struct python_function *function,
		     int64_t position);

/* memory.c */

/* The capture() of the runtime. */
void python_capture(void *state, struct remote *remote, const struct runtime_thread *thread,
		    struct buf *out);
/* The function of @entry. If it is new, it is read from the process. NULL if it has gone. */
struct python_function *python_function_of(struct python *python, struct remote *remote,
					   const struct python_entry *entry);
/* Appends the locks of each interpreter to @gils. */
void python_read_gils(const struct python_layout *layout, struct remote *remote,
		      struct python_gils *gils);

/* merge.c */

/* The finish() of the runtime. */
void python_merge(void *state, struct runtime_walk *walk);
