/* Loading a file's DWARF, and the index of its units. */
#include <stdio.h>
#include <sys/param.h>

#include <pi/elf/sections.h>

#include "internal.h"

enum { WORK_PER_BYTE = 4, WORK_FOR_FREE = 1 << 20 };

static Elf_Scn *find_debug_section(const struct elf_file *file, const char *name,
				   const char *suffix)
{
	Elf_Scn *section;
	GElf_Shdr header;
	char full[32];

	snprintf(full, sizeof(full), ".debug_%s%s", name, suffix);
	section = elf_file_section(file, full, &header);
	snprintf(full, sizeof(full), ".zdebug_%s%s", name, suffix);
	return section ? section : elf_file_section(file, full, &header);
}

bool elf_file_has_debug(const struct elf_file *file)
{
	return find_debug_section(file, "info", "");
}

struct cursor take_unit(struct cursor *section, uint8_t *offset_size)
{
	uint64_t length = take_uint(section, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return take_part(section, *offset_size == 8 ? take_uint(section, 8) : length);
}

/* Only from DWARF 5 on does a unit give its own @type. */
static bool take_header(struct cursor *cursor, struct unit *unit, uint8_t type)
{
	struct encoding *encoding = &unit->encoding;
	uint64_t version = take_uint(cursor, 2);

	if (version >= 5) {
		type = take_byte(cursor);
		encoding->address_size = take_byte(cursor);
	}
	unit->abbrev_offset = take_uint(cursor, encoding->offset_size);
	if (version < 5)
		encoding->address_size = take_byte(cursor);
	encoding->version = (uint8_t)version;
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->id = take_uint(cursor, 8);
	if (type == DW_UT_type || type == DW_UT_split_type) {
		unit->id = take_uint(cursor, 8);
		unit->type_entry = unit->offset + take_uint(cursor, encoding->offset_size);
	}
	return !cursor->has_failed && version >= 2 && version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static void list_units(struct debug *debug, uint64_t start, uint8_t type)
{
	struct str info = debug->sections[DEBUG_INFO];

	for (struct cursor section = cursor_at(info, start); cursor_left(&section);) {
		struct unit unit = { .offset = info.len - cursor_left(&section), .debug = debug };
		struct cursor cursor = take_unit(&section, &unit.encoding.offset_size);

		if (!take_header(&cursor, &unit, type))
			continue;
		unit.end = info.len - cursor_left(&section);
		unit.root = unit.end - cursor_left(&cursor);
		vec_push(&debug->units, unit);
		if (unit.type_entry)
			idmap_put(&debug->signatures, unit.id, (void *)(uintptr_t)unit.type_entry);
	}
}

static void append_units(struct debug *debug, const struct elf_file *file, Elf_Scn *section,
			 uint8_t type, size_t *room)
{
	struct contents units = { .section = section };
	struct str *info = &debug->sections[DEBUG_INFO];
	size_t start = info->len;
	char *both;

	if (!elf_file_load(file, &units, 1))
		return;
	both = mem_grow((void *)info->ptr, room, start + units.size + 1, 1);
	memcpy(both + start, units.bytes, units.size + 1);
	free(units.bytes);
	*info = (struct str){ both, start + units.size };
	list_units(debug, start, type);
}

/*
 * DWARF 4 has type units in a section apart, and in a split file gcc gives each type unit a section
 * of its own. They all join the other units, so that one offset tells any entry.
 */
static void append_further_units(struct debug *debug, const struct elf_file *file,
				 const Elf_Scn *first, const char *suffix)
{
	size_t names = 0, room = debug->sections[DEBUG_INFO].len;
	uint64_t bytes_left = elf_file_size(file);
	GElf_Shdr header;

	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		struct str name;

		/* Sections may overlap, and so add up to far more than the file. */
		if (section == first || !gelf_getshdr(section, &header) ||
		    header.sh_size > bytes_left)
			continue;
		name = str_from(elf_strptr(file->elf, names, header.sh_name));
		if ((!str_strip_prefix(&name, ".debug_") && !str_strip_prefix(&name, ".zdebug_")) ||
		    !str_strip_suffix(&name, suffix) ||
		    (!str_is(name, "info") && !str_is(name, "types")))
			continue;
		bytes_left -= header.sh_size;
		append_units(debug, file, section,
			     str_is(name, "types") ? DW_UT_type : DW_UT_compile, &room);
	}
}

struct debug *debug_load(const struct elf_file *file, const char *suffix, enum debug_extent extent)
{
	static const char *const names[DEBUG_SECTIONS] = {
		[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
		[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
		[DEBUG_LINE] = "line",	       [DEBUG_LINE_STR] = "line_str",
		[DEBUG_ADDR] = "addr",	       [DEBUG_RANGES] = "ranges",
		[DEBUG_RNGLISTS] = "rnglists", [DEBUG_CU_INDEX] = "cu_index",
		[DEBUG_TU_INDEX] = "tu_index", [DEBUG_LOC] = "loc",
		[DEBUG_LOCLISTS] = "loclists",
	};
	struct contents contents[DEBUG_SECTIONS] = { 0 };
	struct debug *debug = mem_zalloc(sizeof(*debug));

	debug->extent = extent;
	for (size_t i = 0; i < (extent == DEBUG_WITH_VARIABLES ? DEBUG_SECTIONS : DEBUG_LOC); i++)
		contents[i].section = find_debug_section(
			file, names[i], i == DEBUG_CU_INDEX || i == DEBUG_TU_INDEX ? "" : suffix);
	elf_file_load(file, contents, DEBUG_SECTIONS);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
		debug->sections[i] = (struct str){ contents[i].bytes, contents[i].size };
		debug->lacks_section |= contents[i].section && !contents[i].bytes;
	}
	list_units(debug, 0, DW_UT_compile);
	append_further_units(debug, file, contents[DEBUG_INFO].section, suffix);
	debug->work_left = WORK_FOR_FREE + WORK_PER_BYTE * debug_size(debug);
	return debug;
}

static enum language language_of(const struct die *root)
{
	uint64_t code = 0;

	die_number(root, AT_LANGUAGE, &code);
	switch (code) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return LANGUAGE_C;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	default:
		return LANGUAGE_OTHER;
	}
}

static bool read_root(struct unit *unit, struct die *root)
{
	unit->is_prepared = true;
	unit->abbrevs = abbrevs_of(unit);
	if (!die_read(unit, unit->root, root)) {
		unit->abbrevs = NULL;
		return false;
	}
	/* The bases come first, since the other values may be indexes into their tables. */
	die_number(root, AT_STR_OFFSETS_BASE, &unit->str_offsets_base);
	die_number(root, AT_ADDR_BASE, &unit->addr_base);
	die_number(root, AT_RNGLISTS_BASE, &unit->rnglists_base);
	die_number(root, AT_LOCLISTS_BASE, &unit->loclists_base);
	die_number(root, AT_SPLIT_RANGES_BASE, &unit->split_ranges_base);
	die_number(root, AT_SPLIT_ID, &unit->id);
	die_address(root, AT_LOW_PC, &unit->base_address);
	unit->has_lines = die_number(root, AT_STMT_LIST, &unit->lines_offset);
	unit->language = language_of(root);
	unit->directory = die_string(root, AT_COMP_DIR);
	unit->split_name = die_string(root, AT_SPLIT_NAME);
	return true;
}

bool unit_prepare(struct unit *unit)
{
	struct die root;

	return unit->is_prepared ? unit->abbrevs != NULL : read_root(unit, &root);
}

static struct address_range extent_of_code(const struct elf_file *file)
{
	struct address_range text = { UINT64_MAX, 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		text.start = MIN(text.start, header.sh_addr);
		text.end = MAX(text.end, header.sh_addr + header.sh_size);
	}
	return text;
}

bool debug_is_damaged(const struct debug *debug)
{
	return debug->lacks_section;
}

struct debug *debug_open(const struct elf_file *file, enum debug_extent extent,
			 companion_finder *find, void *context)
{
	struct debug *debug = debug_load(file, "", extent);
	struct die root;

	if (!debug->units.len) {
		debug_close(debug);
		return NULL;
	}
	debug->find = find;
	debug->context = context;
	debug->text = extent_of_code(file);
	debug_find_common(debug, file);
	/* Not from .debug_aranges, which clang leaves out. */
	for (size_t i = 0; i < debug->units.len; i++)
		if (read_root(&debug->units.at[i], &root))
			die_add_ranges(&root, &debug->code, debug->units.len - i);
	/* Every unit has its abbreviations now. */
	free((void *)debug->sections[DEBUG_ABBREV].ptr);
	debug->sections[DEBUG_ABBREV] = (struct str){ 0 };
	spans_sort(&debug->code, NULL, NULL);
	debug->has_discarded_code = debug->discarded_ranges;
	for (size_t i = 1; i < debug->code.len; i++)
		debug->has_repeated_code |=
			debug->code.at[i].start == debug->code.at[i - 1].start &&
			debug->code.at[i].value == debug->code.at[i - 1].value;
	return debug;
}

struct debug *debug_new_empty(void)
{
	return mem_zalloc(sizeof(struct debug));
}

void debug_close(struct debug *debug)
{
	if (!debug)
		return;
	vec_foreach(unit, &debug->units) {
		line_table_free(unit->lines);
		functions_free(unit->functions);
		nesting_free(unit->nesting);
	}
	vec_foreach(split, &debug->splits)
		debug_close(*split);
	debug_close(debug->common);
	debug_close(debug->package);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		free((void *)debug->sections[i].ptr);
	idmap_clear(&debug->abbrevs, abbrevs_free);
	for (size_t i = 0; i < ENCODINGS; i++)
		dict_clear(&debug->shapes[i], NULL);
	vec_free(&debug->new_calls);
	idmap_clear(&debug->signatures, NULL);
	catalogue_free(debug->catalogue);
	type_store_free(debug->types);
	vec_free(&debug->splits);
	spans_free(&debug->code);
	vec_free(&debug->units);
	free(debug);
}

size_t debug_size(const struct debug *debug)
{
	size_t size;

	if (!debug)
		return 0;
	size = debug_size(debug->common) + debug_size(debug->package);
	vec_foreach(split, &debug->splits)
		size += debug_size(*split);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		size += debug->sections[i].len;
	return size;
}

struct unit *debug_unit_at(struct debug *debug, uint64_t offset)
{
	size_t count =
		count_at_or_below(debug->units.at, debug->units.len, sizeof(struct unit), offset);

	return count ? &debug->units.at[count - 1] : NULL;
}

/* Every unit that had a copy of an inline function claims its code. The first one owns it. */
struct unit *debug_unit_of_code(struct debug *debug, uint64_t address)
{
	if (!debug->recent_unit || address != debug->recent_address) {
		const struct span *span = spans_find_greatest(&debug->code, address);

		debug->recent_address = address;
		debug->recent_unit = span ? &debug->units.at[debug->units.len - span->value] : NULL;
	}
	return debug->recent_unit;
}
