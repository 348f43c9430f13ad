/*
 * What the DWARF files share. They decode it themselves: libdw inflates every section with zlib,
 * merges a line table's dead sequences into its live ones, and opens whatever path a unit names.
 */
#pragma once

#include <dwarf.h>

#include <pi/debug.h>
#include <pi/hash.h>

#include "scan.h"

enum debug_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_CU_INDEX,
	DEBUG_SECTIONS,
};

/* How the numbers of a unit or a line table are written. */
struct encoding {
	uint8_t version, address_size, offset_size;
};

struct unit {
	uint64_t offset, root, end; /* in .debug_info: its header, first entry and end */
	struct debug *debug;
	struct encoding encoding;
	uint64_t abbrev_offset;
	uint64_t id; /* what ties a split unit to its skeleton */

	/* From its first entry, which unit_prepare() reads. */
	bool is_prepared, has_lines;
	const struct abbrevs *abbrevs; /* NULL if it cannot be read */
	uint64_t base_address, lines_offset;
	uint64_t str_offsets_base, addr_base, rnglists_base, split_ranges_base;
	const char *directory, *split_name;

	/* Found on first use. */
	bool has_sought_split;
	struct unit *split, *skeleton;
	struct line_table *lines;
	struct functions *functions;
};

struct debug {
	struct str sections[DEBUG_SECTIONS];
	VEC(struct unit) units; /* in order of offset */
	struct spans code;	/* to a unit, counted from the end */
	struct address_range text;
	struct idmap abbrevs;
	struct idmap types;	/* by signature: their offset */
	struct idmap variables; /* by address: struct variable */
	bool has_indexed_variables, has_sought_package;
	struct debug *common, *package;
	VEC(struct debug *) splits;
	companion_finder *find;
	void *context;
	/* Tables can be shared, and so make a small file cost the square of its size. */
	uint64_t work_left;
	bool lacks_section; /* one that the file has, but that could not be read */
};

/* The attributes that we have a use for. */
enum attribute {
	AT_OTHER,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_ORIGIN,
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_RANGES,
	AT_STMT_LIST,
	AT_COMP_DIR,
	AT_STR_OFFSETS_BASE,
	AT_ADDR_BASE,
	AT_RNGLISTS_BASE,
	AT_SPLIT_RANGES_BASE,
	AT_SPLIT_NAME,
	AT_SPLIT_ID,
	AT_LOCATION,
	AT_TYPE,
	AT_SIGNATURE,
	AT_DECLARATION,
	AT_BYTE_SIZE,
	AT_BIT_SIZE,
	AT_BIT_OFFSET,
	AT_DATA_BIT_OFFSET,
	AT_MEMBER_LOCATION,
	AT_COUNT,
	AT_LOWER_BOUND,
	AT_UPPER_BOUND,
	ATTRIBUTES,
};

#define AT_BIT(attribute) (1U << (attribute))

struct form_value {
	uint16_t form;
	uint64_t number;      /* or the length of a block */
	const uint8_t *bytes; /* of a block, or of a string that is written in place */
};

/* A debugging information entry. */
struct die {
	struct unit *unit;
	uint64_t offset, next; /* next is its first child, if it has any */
	uint16_t tag;	       /* 0 for the entry that ends a list of children */
	bool has_children;
	uint32_t present; /* an AT_BIT() for each of the values that is set */
	struct form_value values[ATTRIBUTES];
};

/* dwarf-entries.c */

void scan_form(struct scan *scan, struct encoding encoding, uint64_t form,
	       struct form_value *value);
const struct abbrevs *abbrevs_of(struct unit *unit);
void abbrevs_free(void *abbrevs);
bool die_read(struct unit *unit, uint64_t offset, struct die *die);
/* Reads the next entry from @offset on, at any depth, that has @tag and any of @attributes. */
bool die_search(struct unit *unit, uint64_t offset, uint16_t tag, uint32_t attributes,
		struct die *die);
/* Steps from @die to its first child, or to its next sibling. */
bool die_to_child(struct die *die);
bool die_to_sibling(struct die *die);
/* Steps to its next sibling, or to the entry that says there is none. */
bool die_skip_children(struct die *die);

static inline bool die_has(const struct die *die, enum attribute attribute)
{
	return die->present & AT_BIT(attribute);
}

/* dwarf-values.c. These fail, or give NULL, if the attribute is absent or of another class. */

const char *form_string(const struct unit *unit, const struct form_value *value);
const char *die_string(const struct die *die, enum attribute attribute);
bool die_number(const struct die *die, enum attribute attribute, uint64_t *number);
bool die_address(const struct die *die, enum attribute attribute, uint64_t *address);
bool die_block(const struct die *die, enum attribute attribute, struct scan *block);
/* @to may be @die. */
bool die_follow(const struct die *die, enum attribute attribute, struct die *to);
/* Its own, or those of the entry that it is an instance or the definition of. */
struct function_names die_names(const struct die *die);
bool unit_address(const struct unit *unit, uint64_t index, uint64_t *address);
/* Adds the code that it covers, but for any that the linker discarded. */
void die_add_ranges(const struct die *die, struct spans *spans, uint64_t value);

/* dwarf-units.c */

/* @suffix ends the names of the sections. */
struct debug *debug_load(const struct elf_file *file, const char *suffix);
/* Takes the length that starts a unit or a table, and then what it spans. */
struct scan scan_unit(struct scan *section, uint8_t *offset_size);
bool unit_prepare(struct unit *unit);
struct unit *debug_unit_at(struct debug *debug, uint64_t offset);
struct unit *debug_unit_of_code(struct debug *debug, uint64_t address);

/* Linkers point what they discard at 0, 1 or -1, where it may seem to cover real code. */
static inline bool debug_is_live(const struct debug *debug, uint64_t address)
{
	return address >= debug->text.start && address < debug->text.end;
}

static inline bool debug_spend(struct debug *debug, uint64_t work)
{
	debug->work_left -= work < debug->work_left ? work : debug->work_left;
	return debug->work_left;
}

/* dwarf-split.c */

void debug_find_common(struct debug *debug, const struct elf_file *file);
/* The unit that holds @unit's entries: itself, its split half, or NULL if that is missing. */
struct unit *unit_entries(struct unit *unit);

void line_table_free(struct line_table *lines);
void functions_free(struct functions *functions);
