/*
 * The type and member that an instruction touches, from its function's code and DWARF alone. No
 * address is needed, so it holds for every sample of that instruction.
 */
#pragma once

#include <pi/dwarf/types.h>

/* A function with more instructions than this is not analysed. */
#define FUNCTION_INSTRUCTIONS_MAX 65536

/* Some bytes of a variable, or of an object that is known only by its type. */
struct field {
	const char *variable; /* its name, or NULL */
	bool is_static;	      /* the variable is */
	struct type *type;    /* of the variable, or the outermost that is known */
	uint64_t offset;      /* with an index that is not known taken as 0 */
	uint32_t width;
	uint32_t alternative; /* if not 0, the access may instead be this much further on */
};

/* What an instruction touches, or what a byte of static data is part of. */
struct touch {
	uint64_t address;   /* of the instruction */
	struct field field; /* its type is NULL if it is not known */
	const char *why;    /* then the reason */
	bool loads, stores;

	/* These and the address are 0 unless it is an instruction's. */
	uint64_t function; /* a number that stands for it */
	uint8_t length;
	/* All the accesses of its block, which run whenever it does. */
	const struct touch *block;
	uint32_t block_length;
};

/* What has been worked out about the code of one object. */
struct typing;

/*
 * @file has the code, and @shift turns its addresses into those of @debug, which may be NULL. Both
 * must outlive the result.
 */
struct typing *typing_new(struct elf_file *file, struct debug *debug, uint64_t shift);
void typing_free(struct typing *typing);
/* Whether @function, which may be NULL, is one of the few whose types are known without DWARF. */
bool typing_knows(const struct symbol *function);
/*
 * What the instruction that holds @address touches. @function is the symbol around it, or NULL. A
 * function is analysed when the first of its instructions is asked about.
 */
struct touch typing_touch(struct typing *typing, uint64_t address, const struct symbol *function);

/* Finds byte @offset of the static variable that starts at @address. */
bool field_of_variable(struct debug *debug, uint64_t address, uint64_t offset, struct field *field);
/* Turns a field of an array into one of its element, through all dimensions. */
struct field field_of_element(struct field field);
/* Appends a path such as "table[].key", "Order.price" or "char[]". False if it is too complex. */
bool put_field_path(struct buf *out, const struct field *field);
/*
 * Whether an access of @width bytes at @offset of @parent is to @member, which is one of its own.
 */
bool member_is_touched(struct type *parent, const struct member *member, uint64_t offset,
		       uint32_t width);
/* Whether @type is a standard library's own, or has no name. */
bool type_is_of_library(struct type *type);
/* The type of what @member holds. Of a library's raw storage for a T, that is T. */
struct type *member_contents(const struct member *member);
