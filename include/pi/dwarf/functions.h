/* A function as DWARF describes it: its code, where its variables are, and what it calls. */
#pragma once

#include <pi/dwarf/types.h>

/* The languages whose calling conventions or rules for types matter to us. */
enum language { LANGUAGE_OTHER, LANGUAGE_C, LANGUAGE_RUST, LANGUAGE_GO };

/* In place of a register: the canonical frame address, which is fixed for a whole call. */
#define FRAME_ADDRESS UINT8_MAX

/* Where a local variable, or a piece of one, is while the function runs one range of its code. */
struct local {
	struct address_range code; /* if empty, it holds just before the instruction at its start */
	const char *name;	   /* or NULL */
	struct type *type;
	uint32_t piece_offset, piece_size; /* which bytes of the variable; the size is 0 for all */
	/* The register plus the offset is the variable's value or, in memory, its address. */
	bool is_in_memory;
	uint8_t reg; /* by its DWARF number */
	int32_t offset;
	uint16_t depth; /* how many inlined calls and blocks it is within */
};

struct call_site {
	uint64_t return_address;
	struct type *callee;
};

struct function_info {
	enum language language;
	VEC(struct address_range) code;	 /* the first starts with its entry point */
	VEC(struct local) locals;	 /* those of inlined calls too, outer ones first */
	VEC(struct type *) lost_targets; /* what its own pointers that have no location point to */
	VEC(struct call_site) calls;	 /* in order of address */
};

/* A number that stands for the function with code at @address, or 0 if there is none. */
uint64_t debug_function_id(struct debug *debug, uint64_t address);
/* The type of the function whose entry point is @address, or NULL. */
struct type *debug_function_type(struct debug *debug, uint64_t address);
/*
 * Fills in @info, which must be zeroed, for the function with code at @address. @debug must have
 * been opened with DEBUG_WITH_VARIABLES. With @keeps_to_blocks, a variable of a lexical block has
 * no location outside that block's code.
 */
void debug_describe_function(struct debug *debug, uint64_t address, bool keeps_to_blocks,
			     struct function_info *info);
void function_info_free(struct function_info *info);
