/* Loading a file's DWARF, and the index of its units. */
#include <stdio.h>
#include <sys/param.h>

#include "dwarf-internal.h"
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

struct scan scan_unit(struct scan *section, uint8_t *offset_size)
{
	uint64_t length = scan_uint(section, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return scan_part(section, *offset_size == 8 ? scan_uint(section, 8) : length);
}

/* Only from DWARF 5 on does a unit give its own @type. */
static bool scan_header(struct scan *scan, struct unit *unit, uint8_t type)
{
	struct encoding *encoding = &unit->encoding;
	uint64_t version = scan_uint(scan, 2);

	if (version >= 5) {
		type = scan_byte(scan);
		encoding->address_size = scan_byte(scan);
	}
	unit->abbrev_offset = scan_uint(scan, encoding->offset_size);
	if (version < 5)
		encoding->address_size = scan_byte(scan);
	encoding->version = (uint8_t)version;
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->id = scan_uint(scan, 8);
	if (type == DW_UT_type || type == DW_UT_split_type) {
		uint64_t signature = scan_uint(scan, 8);
		uintptr_t entry = unit->offset + scan_uint(scan, encoding->offset_size);

		if (entry)
			idmap_put(&unit->debug->types, signature, (void *)entry);
	}
	return !scan->has_failed && version >= 2 && version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static void list_units(struct debug *debug, uint64_t start, uint8_t type)
{
	struct str info = debug->sections[DEBUG_INFO];

	for (struct scan section = scan_from(info, start); scan_left(&section);) {
		struct unit unit = { .offset = info.len - scan_left(&section), .debug = debug };
		struct scan scan = scan_unit(&section, &unit.encoding.offset_size);

		if (!scan_header(&scan, &unit, type))
			continue;
		unit.end = info.len - scan_left(&section);
		unit.root = unit.end - scan_left(&scan);
		vec_push(&debug->units, unit);
	}
}

/* DWARF 4 has type units in a section apart. They join the others, so one offset tells any entry.
 */
static void append_type_units(struct debug *debug, const struct elf_file *file, const char *suffix)
{
	struct contents types = { .section = find_debug_section(file, "types", suffix) };
	struct str *info = &debug->sections[DEBUG_INFO];
	size_t start = info->len;
	char *both;

	if (!types.section || !elf_file_load(file, &types, 1))
		return;
	both = mem_resize((void *)info->ptr, start + types.size + 1, 1);
	memcpy(both + start, types.bytes, types.size + 1);
	free(types.bytes);
	*info = (struct str){ both, start + types.size };
	list_units(debug, start, DW_UT_type);
}

struct debug *debug_load(const struct elf_file *file, const char *suffix)
{
	static const char *const names[DEBUG_SECTIONS] = {
		[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
		[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
		[DEBUG_LINE] = "line",	       [DEBUG_LINE_STR] = "line_str",
		[DEBUG_ADDR] = "addr",	       [DEBUG_RANGES] = "ranges",
		[DEBUG_RNGLISTS] = "rnglists", [DEBUG_CU_INDEX] = "cu_index",
	};
	struct contents contents[DEBUG_SECTIONS] = { 0 };
	struct debug *debug = mem_zalloc(sizeof(*debug));

	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		contents[i].section =
			find_debug_section(file, names[i], i == DEBUG_CU_INDEX ? "" : suffix);
	elf_file_load(file, contents, DEBUG_SECTIONS);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
		debug->sections[i] = (struct str){ contents[i].bytes, contents[i].size };
		debug->lacks_section |= contents[i].section && !contents[i].bytes;
	}
	list_units(debug, 0, DW_UT_compile);
	append_type_units(debug, file, suffix);
	debug->work_left = WORK_FOR_FREE + WORK_PER_BYTE * debug_size(debug);
	return debug;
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
	die_number(root, AT_SPLIT_RANGES_BASE, &unit->split_ranges_base);
	die_number(root, AT_SPLIT_ID, &unit->id);
	die_address(root, AT_LOW_PC, &unit->base_address);
	unit->has_lines = die_number(root, AT_STMT_LIST, &unit->lines_offset);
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

struct debug *debug_open(const struct elf_file *file, companion_finder *find, void *context)
{
	struct debug *debug = debug_load(file, "");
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
	spans_sort(&debug->code, NULL, NULL);
	return debug;
}

void debug_close(struct debug *debug)
{
	if (!debug)
		return;
	vec_foreach(unit, &debug->units) {
		line_table_free(unit->lines);
		functions_free(unit->functions);
	}
	vec_foreach(split, &debug->splits)
		debug_close(*split);
	debug_close(debug->common);
	debug_close(debug->package);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		free((void *)debug->sections[i].ptr);
	idmap_clear(&debug->abbrevs, abbrevs_free);
	idmap_clear(&debug->types, NULL);
	idmap_clear(&debug->variables, free);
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

/* Each unit with a copy of an inline function claims the one that was kept, which is the first's.
 */
struct unit *debug_unit_of_code(struct debug *debug, uint64_t address)
{
	const struct span *span = spans_find_greatest(&debug->code, address);

	return span ? &debug->units.at[debug->units.len - span->value] : NULL;
}
