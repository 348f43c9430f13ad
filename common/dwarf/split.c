/* DWARF that is in other files: what dwz has moved out, and split units, loose or packaged. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

#include <pi/base/file.h>
#include <pi/elf/sections.h>

#include "internal.h"

/* Columns of a package's index. DWARF 4 has other things in the last, and its own for types. */
enum {
	PART_INFO = 1,
	PART_ABBREV = 3,
	PART_LOCATIONS = 5,
	PART_STR_OFFSETS = 6,
	PART_RNGLISTS = 8,
	PARTS
};

static bool accept_common(struct elf_file *file, void *context)
{
	((struct debug *)context)->common = debug_load(file, "", DEBUG_WITHOUT_VARIABLES);
	return true;
}

void debug_find_common(struct debug *debug, const struct elf_file *file)
{
	struct contents link = elf_file_load_named(file, ".gnu_debugaltlink");
	struct cursor cursor = cursor_at((struct str){ link.bytes, link.size }, 0);
	struct companion wanted = { .name = take_c_string(&cursor),
				    .accept = accept_common,
				    .context = debug };
	struct buf path = { 0 };
	char descriptor[32];

	/* A relative name starts from the debug file, wherever that was found. */
	snprintf(descriptor, sizeof(descriptor), "/proc/self/fd/%d", file->fd);
	if (link.bytes && !file_read_link(AT_FDCWD, descriptor, &path))
		wanted.directory = dirname((char *)buf_text(&path));
	if (cursor_left(&cursor) && cursor_left(&cursor) <= BUILD_ID_MAX) {
		wanted.id.len = (uint8_t)cursor_left(&cursor);
		memcpy(wanted.id.bytes, cursor.at, wanted.id.len);
		debug->find(&wanted, debug->context);
	}
	debug->lacks_common = link.bytes && !debug->common;
	buf_free(&path);
	free(link.bytes);
}

/* The index is a hash table of ids, a row number for each slot, and then the rows. */
static bool find_parts(struct str index, uint64_t id, uint64_t parts[PARTS])
{
	struct cursor header = cursor_at(index, 4);
	uint64_t columns = take_uint(&header, 4), units = take_uint(&header, 4);
	uint64_t slots = take_uint(&header, 4), ids_at = index.len - cursor_left(&header);
	uint64_t rows_at = ids_at + 12 * slots, row = 0, found, part, offset;

	for (uint64_t i = 0, slot = id; i < slots && rows_at <= index.len; i++) {
		slot &= slots - 1;
		table_entry(index, ids_at, slot, 8, &found);
		if (!found || found == id) {
			table_entry(index, ids_at + 8 * slots, slot, 4, &row);
			break;
		}
		slot += id >> 32 | 1;
	}
	for (uint64_t column = 0; column < columns && column < PARTS; column++)
		if (table_entry(index, rows_at, column, 4, &part) && part < PARTS &&
		    table_entry(index, rows_at, row * columns + column, 4, &offset))
			parts[part] = offset;
	return row && row <= units;
}

/* No attribute gives a split unit's bases. @parts says where its share of each section starts. */
static void set_bases(struct unit *split, const uint64_t parts[PARTS])
{
	bool has_headers = split->encoding.version >= 5;
	uint64_t length_size = split->encoding.offset_size == 8 ? 12 : 4;

	split->abbrev_offset += parts[PART_ABBREV];
	split->str_offsets_base = parts[PART_STR_OFFSETS] + (has_headers ? length_size + 4 : 0);
	split->rnglists_base = parts[PART_RNGLISTS] + length_size + 8;
	split->loclists_base = parts[PART_LOCATIONS] + (has_headers ? length_size + 8 : 0);
}

/* Loads a loose split file or a package. Type units have no skeleton, so they are set up here. */
static struct debug *load_split(const struct debug *linked, const struct elf_file *file)
{
	struct debug *split = debug_load(file, ".dwo", linked->extent);
	bool is_package = split->sections[DEBUG_CU_INDEX].len;

	vec_foreach(unit, &split->units) {
		uint64_t parts[PARTS] = { 0 };

		if (!unit->type_entry)
			continue;
		if (!is_package || find_parts(split->sections[DEBUG_TU_INDEX], unit->id, parts))
			set_bases(unit, parts);
		else
			unit->is_prepared = true; /* and so unreadable */
	}
	return split;
}

static bool pair_up(struct unit *skeleton, struct unit *split, const uint64_t parts[PARTS])
{
	if (!split || split->skeleton || split->type_entry)
		return false;
	if (!split->is_prepared)
		set_bases(split, parts);
	if (!unit_prepare(split) || split->id != skeleton->id)
		return false;
	split->skeleton = skeleton;
	skeleton->split = split;
	return true;
}

static bool accept_split(struct elf_file *file, void *context)
{
	struct unit *skeleton = context;
	struct debug *loose = load_split(skeleton->debug, file);

	vec_foreach(unit, &loose->units)
		pair_up(skeleton, unit, (const uint64_t[PARTS]){ 0 });
	if (skeleton->split)
		vec_push(&skeleton->debug->splits, loose);
	else
		debug_close(loose);
	return skeleton->split;
}

static bool accept_package(struct elf_file *file, void *context)
{
	struct debug *debug = context;

	if (elf_file_has_section(file, ".debug_cu_index"))
		debug->package = load_split(debug, file);
	return debug->package;
}

struct unit *unit_entries(struct unit *unit)
{
	struct debug *debug = unit->debug;
	uint64_t parts[PARTS] = { 0 };

	if (!unit->split_name)
		return unit;
	if (unit->has_sought_split)
		return unit->split;
	unit->has_sought_split = true;
	if (!debug->has_sought_package)
		debug->find(&(struct companion){ .accept = accept_package, .context = debug },
			    debug->context);
	debug->has_sought_package = true;
	if (!debug->package ||
	    !find_parts(debug->package->sections[DEBUG_CU_INDEX], unit->id, parts) ||
	    !pair_up(unit, debug_unit_at(debug->package, parts[PART_INFO]), parts))
		debug->find(&(struct companion){ .directory = unit->directory,
						 .name = unit->split_name,
						 .accept = accept_split,
						 .context = unit },
			    debug->context);
	return unit->split;
}
