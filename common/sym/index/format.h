/* The layout of an index. Numbers are little-endian, and each part starts at a multiple of 8. */
#pragma once

#include <pi/sym/index.h>

/* Change the number with the layout, and whenever an answer for the same files changes. */
#define INDEX_MAGIC "pi-sym index 3\n"

/*
 * A table gives one or two numbers for every address. It is a list of steps, each of which holds
 * from its address up to the next. A step says, in LEB128 numbers, how it differs from the one
 * before.
 */
enum table {
	TABLE_HOLDERS, /* a number from 1 among the holders, or 0 */
	TABLE_LINES,   /* a path or 0, and a line */
	TABLE_CALLS,   /* the innermost call, by its offset */
	TABLES,
};

enum { BLOCK_STEPS = 16, PART_ALIGNMENT = 8, PATH_ALIGNMENT = 64 };

static inline size_t values_in(enum table table)
{
	return table == TABLE_LINES ? 2 : 1;
}

struct step {
	uint64_t address;
	uint32_t values[2];
};

/* Where a search can start. Its first step differs from one at this address with no values. */
struct block {
	uint64_t address, offset;
};

struct saved_segment {
	uint64_t address, size, is_code;
};

/*
 * A text ends with a NUL, and is known by its offset in its part, which is never 0. A path's offset
 * is divided by PATH_ALIGNMENT, to make short numbers.
 */
enum part {
	PART_SEGMENTS,
	PART_HOLDERS,
	PART_CALLS,  /* in LEB128: how far back its caller is or 0, its name, path and line */
	PART_BLOCKS, /* one for each table */
	PART_STEPS = PART_BLOCKS + TABLES,
	PART_PATHS = PART_STEPS + TABLES, /* the rest are texts */
	PART_NAMES, /* before each, the 32-bit offset of its linked name; 0 if the same */
	PART_LINKED_NAMES,
	PARTS,
};

/* Tells, without reading it, that a file is the very one. Nobody can set a ctime. */
struct identity {
	uint64_t device, inode, size, modified, changed;
};

/* All zeroes for a file that was not there. */
struct source_mark {
	struct identity identity;
	struct digest digest;
};

struct header {
	char magic[sizeof(INDEX_MAGIC)];
	uint64_t checksum; /* CRC-32 of all that follows it */
	struct source_mark sources[INDEX_SOURCES];
	struct {
		uint64_t offset, size;
	} parts[PARTS];
	uint8_t has_symtab, has_debug;
	struct build_id id;
};

struct index {
	struct header header;
	struct str parts[PARTS];
	struct step recent[TABLES]; /* the last answer, with the address that was asked */
	struct str mapping;	    /* to be unmapped with it, or empty */
};
