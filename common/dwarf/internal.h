/*
 * What the DWARF files share. They decode it themselves: libdw inflates every section with zlib,
 * merges a line table's dead sequences into its live ones, and opens whatever path a unit names.
 */
#pragma once

#include <dwarf.h>

#include <pi/base/cursor.h>
#include <pi/base/hash.h>
#include <pi/dwarf/debug.h>
#include <pi/dwarf/functions.h>
#include <pi/dwarf/types.h>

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
	DEBUG_TU_INDEX,
	/* The rest are loaded only for DEBUG_WITH_VARIABLES. */
	DEBUG_LOC,
	DEBUG_LOCLISTS,
	DEBUG_SECTIONS,
};

/* How the numbers of a unit or a line table are written. */
struct encoding {
	uint8_t version, address_size, offset_size;
};

/* The sizes of forms differ in this many ways. */
enum { ENCODINGS = 8 };

static inline unsigned int encoding_number(struct encoding encoding)
{
	return (encoding.version == 2) << 2 | (encoding.address_size == 8) << 1 |
	       (encoding.offset_size == 8);
}

struct unit {
	uint64_t offset, root, end; /* in .debug_info: its header, first entry and end */
	struct debug *debug;
	struct encoding encoding;
	uint64_t abbrev_offset;
	uint64_t id; /* what ties a split unit to its skeleton, or a type unit's signature */
	uint64_t type_entry; /* in a type unit, the offset of its type; otherwise 0 */

	/* From its first entry, which unit_prepare() reads. */
	bool is_prepared, has_lines;
	const struct abbrevs *abbrevs; /* NULL if it cannot be read */
	uint64_t base_address, lines_offset;
	uint64_t str_offsets_base, addr_base, rnglists_base, loclists_base, split_ranges_base;
	enum language language;
	const char *directory, *split_name;

	/* Found on first use. */
	bool has_sought_split;
	struct unit *split, *skeleton;
	struct line_table *lines;
	struct functions *functions;
	struct nesting *nesting;
};

struct debug {
	struct str sections[DEBUG_SECTIONS];
	VEC(struct unit) units; /* in order of offset */
	struct spans code;	/* to a unit, counted from the end */
	struct address_range text;
	struct idmap abbrevs;
	struct dict shapes[ENCODINGS]; /* of entries, by the bytes of their abbreviations */
	/* Several questions are asked of one address in turn. */
	uint64_t recent_address;
	struct unit *recent_unit;
	VEC(struct call) new_calls; /* room to index a function in */
	enum debug_extent extent;
	struct idmap signatures; /* of type units: the offset of each one's type */
	struct catalogue *catalogue;
	struct type_store *types;
	bool has_sought_package;
	struct debug *common, *package;
	VEC(struct debug *) splits;
	companion_finder *find;
	void *context;
	/* Tables can be shared, and so make a small file cost the square of its size. */
	uint64_t work_left;
	uint64_t discarded_ranges; /* how many have been met */
	bool has_discarded_code;   /* whether the linker dropped code of any unit */
	bool has_repeated_code;	   /* whether any unit claims some code twice */
	bool lacks_section;	   /* one that the file has, but that could not be read */
	bool lacks_common;	   /* dwz's file is called for, and was not found */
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
	AT_ALIGNMENT,
	AT_DECL_FILE,
	AT_DECL_LINE,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_LANGUAGE,
	AT_LOCLISTS_BASE,
	AT_FRAME_BASE,
	AT_RETURN_PC,
	AT_NORETURN,
	AT_IS_VECTOR,
	AT_GO_DESCRIPTOR,
	ATTRIBUTES,
};

#define AT_BIT(attribute) (1ULL << (attribute))
/* Only for the tags below 64. */
#define TAG_BIT(tag) (1ULL << (tag))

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
	uint64_t present; /* an AT_BIT() for each of the values that is set */
	struct form_value values[ATTRIBUTES];
};

/* entries.c */

void take_form(struct cursor *cursor, struct encoding encoding, uint64_t form,
	       struct form_value *value);
const struct abbrevs *abbrevs_of(struct unit *unit);
void abbrevs_free(void *abbrevs);
bool die_read(struct unit *unit, uint64_t offset, struct die *die);
/* Reads the next entry from @offset on, at any depth, that has @tag and any of @attributes. */
bool die_search(struct unit *unit, uint64_t offset, uint16_t tag, uint64_t attributes,
		struct die *die);

/*
 * A pass over all the entries of a unit. Start it with the unit, and the offset of its root. To
 * pass over an entry's descendants, start at its first child, with both depths 1.
 */
struct unit_pass {
	struct unit *unit;
	uint64_t offset;
	uint32_t depth; /* of the entry at that offset; the root's is 0 */
	uint32_t least_depth;
	uint32_t dip; /* the least depth on the way to the last entry that was read */
};

/* Reads the next entry that has one of @tags, and sets @depth to its depth. */
bool unit_pass_next(struct unit_pass *pass, uint64_t tags, struct die *die, uint32_t *depth);
/* Steps from @die to its first child, or to its next sibling. */
bool die_to_child(struct die *die);
bool die_to_sibling(struct die *die);
/* Steps to its next sibling, or to the entry that says there is none. */
bool die_skip_children(struct die *die);

static inline bool die_has(const struct die *die, enum attribute attribute)
{
	return die->present & AT_BIT(attribute);
}

/* values.c. These fail, or give NULL, if the attribute is absent or of another class. */

const char *form_string(const struct unit *unit, const struct form_value *value);
const char *die_string(const struct die *die, enum attribute attribute);
bool die_number(const struct die *die, enum attribute attribute, uint64_t *number);
bool die_address(const struct die *die, enum attribute attribute, uint64_t *address);
bool die_block(const struct die *die, enum attribute attribute, struct cursor *block);
/* @to may be @die. */
bool die_follow(const struct die *die, enum attribute attribute, struct die *to);
/* Its own, or those of the entry that it is an instance or the definition of. */
struct function_names die_names(const struct die *die);
bool unit_address(const struct unit *unit, uint64_t index, uint64_t *address);
/* Steps @die to the first entry along its origins that has @attribute, which may be itself. */
bool die_inherit(struct die *die, enum attribute attribute);

/* Returns 0 if @die lacks @attribute. */
static inline uint16_t die_form(const struct die *die, enum attribute attribute)
{
	return die_has(die, attribute) ? die->values[attribute].form : 0;
}

/* A split unit has no addresses of its own: they are with its skeleton, in the linked file. */
static inline const struct unit *linked_unit(const struct unit *unit)
{
	return unit->skeleton ? unit->skeleton : unit;
}

/* Where an entry is, for reading it again. */
struct entry {
	struct unit *unit;
	uint64_t offset;
};

static inline struct entry die_entry(const struct die *die)
{
	return (struct entry){ die->unit, die->offset };
}

/* A number that no other entry has, in any of the files that are loaded. */
static inline uint64_t entry_key(struct entry entry)
{
	return (uintptr_t)entry.unit->debug->sections[DEBUG_INFO].ptr + entry.offset;
}

/* ranges.c. These leave out any code that the linker discarded. */

typedef void range_visitor(struct address_range code, struct cursor expression, void *context);

/* Calls @visit for each range of code that @die covers. The expressions are empty. */
void die_each_range(const struct die *die, range_visitor *visit, void *context);
/* Adds each range of code that @die covers to @spans. */
void die_add_ranges(const struct die *die, struct spans *spans, uint64_t value);
/* Calls @visit for each item of @die's list of locations, if it has such a list. */
void die_each_location(const struct die *die, range_visitor *visit, void *context);

/* units.c */

/* Loads the sections whose names end in @suffix, and lists the units in them. */
struct debug *debug_load(const struct elf_file *file, const char *suffix, enum debug_extent extent);
/* Takes the length that starts a unit or a table, and then what it spans. */
struct cursor take_unit(struct cursor *section, uint8_t *offset_size);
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

/* split.c */

void debug_find_common(struct debug *debug, const struct elf_file *file);
/* The unit that holds @unit's entries: itself, its split half, or NULL if that is missing. */
struct unit *unit_entries(struct unit *unit);

/* lines.c */

/* Reads the header of @unit's table. unit_run_lines() must follow, before any look-up. */
void unit_open_lines(struct unit *unit);
/* Runs the table's program. This changes only the table, so any thread may do it. */
void unit_run_lines(const struct unit *unit);
void line_table_free(struct line_table *lines);
/* Adds each address at which @unit's lines may change. */
void unit_add_line_boundaries(struct unit *unit, struct addresses *boundaries);

/* inlines.c */

/* Reads the entry of the function that has code at @address. */
bool function_entry_at(struct debug *debug, uint64_t address, struct die *die);
/* The index of @unit's functions, which is made on first use. */
struct functions *functions_of(struct unit *unit);
void functions_free(struct functions *functions);
/* Adds each address at which @unit's inlined calls may change. Returns false if it is missing. */
bool unit_add_call_boundaries(struct unit *linked, struct addresses *boundaries);

/* scopes.c */

#define AGGREGATE_TAGS \
	(TAG_BIT(DW_TAG_structure_type) | TAG_BIT(DW_TAG_class_type) | TAG_BIT(DW_TAG_union_type))

static inline bool tag_is_among(uint16_t tag, uint64_t tags)
{
	return tag < 64 && (tags & TAG_BIT(tag));
}

/* As much of a type's name as is worth keeping. A template's can be megabytes long. */
static inline struct str short_enough(const char *name)
{
	enum { TYPE_NAME_MAX = 4096 };

	return name ? (struct str){ name, strnlen(name, TYPE_NAME_MAX) } : STR("");
}

/* Appends the namespaces and classes that hold @die's declaration, each with "::" after it. */
void put_scopes(struct buf *out, const struct die *die);
/* Whether @die is outside any namespace, class and function. */
bool die_is_global(const struct die *die);
void nesting_free(struct nesting *nesting);

/* catalogue.c. The first call reads every unit. */

/* Steps @die from the declaration of a struct, class or union to its one definition. */
bool catalogue_define(struct debug *debug, struct die *die);
/* The typedef by which people know the struct, class, union or enum that @die defines, or NULL. */
const char *catalogue_alias(struct debug *debug, const struct die *die);
/* Reads the static variable that starts nearest at or below @address, and sets @start. */
bool catalogue_variable(struct debug *debug, uint64_t address, struct die *die, uint64_t *start);
/* Reads the definition of the struct, class or union that has the whole @name. */
bool catalogue_find(struct debug *debug, struct str name, struct die *die);
/* Reads the Go type whose descriptor is at @offset among them all. */
bool catalogue_go_type(struct debug *debug, uint64_t offset, struct die *die);
void catalogue_free(struct catalogue *catalogue);

/* types.c */

/* The type of a variable, member or parameter, or what a function returns. Never NULL. */
struct type *type_of(struct debug *debug, const struct die *die);
/* The type that @die describes. That of a function's entry is the function's. */
struct type *type_from(struct debug *debug, const struct die *die);
void type_store_free(struct type_store *store);
