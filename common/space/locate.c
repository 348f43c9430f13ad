/*
 * From an address to its object and ELF address.
 *
 * A mapping's offset does not tell its segment: lld starts them all in the file's first page, and
 * .bss has no offset at all. But only one segment is code, so a neighbouring mapping of code gives
 * the bias of the whole load, which the address's own mapping must then agree with.
 */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include <pi/base/number.h>

#include "internal.h"

/* How many mappings may lie between an object's data and its code. */
enum { NEIGHBOURS_MAX = 64 };

static bool is_of_file(const struct mapping *mapping)
{
	return mapping->object->kind == MAP_KIND_FILE || mapping->object->kind == MAP_KIND_SHM ||
	       mapping->object->kind == MAP_KIND_VDSO;
}

/* By path, since a record and a snapshot may know one file as two objects. */
static bool is_of_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->object == b->object || !strcmp(a->object->path, b->object->path);
}

/* What the load added to addresses, if @mapping is of @segment. */
static bool bias_by(const struct mapping *mapping, const struct elf_segment *segment,
		    uint64_t *bias)
{
	*bias = mapping->start - mapping->offset - (segment->address - segment->offset);
	return segment->is_code == mapping->is_code &&
	       mapping->offset >= page_down(mapping->object->owner, segment->offset) &&
	       mapping->offset < segment->offset + segment->file_size;
}

/*
 * To get huge pages, a program may copy its code and move the copy over the original. Sets
 * @original to what was mapped before, if @mapping fills a gap just where the next file has code.
 */
static bool is_moved_code(struct space *space, const struct mapping *mapping,
			  struct mapping *original)
{
	const struct elf_file *file;
	const struct mapping *next;
	uint64_t bias;

	if (!mapping->is_code || !object_is_anonymous(mapping->object))
		return false;
	next = mapping_above(space->mappings, mapping->start);
	if (!next || next->object->kind != MAP_KIND_FILE || next->start != mapping->end)
		return false;
	/* A library's mappings linger after dlclose(). */
	if (next->object != space->program &&
	    !(mapping->snapshot && mapping->snapshot == next->snapshot))
		return false;
	file = object_file(next, space->pid);
	for (size_t i = 0; file && i < file->segments.len; i++) {
		if (!bias_by(next, &file->segments.at[i], &bias))
			continue;
		vec_foreach(text, &file->segments) {
			uint64_t end = page_up(space->objects, text->address + text->file_size);

			if (!text->is_code ||
			    mapping->start - bias < page_down(space->objects, text->address) ||
			    (next->is_code ? mapping->end - bias > end
					   : mapping->end - bias != end))
				continue;
			*original = *mapping;
			original->object = next->object;
			original->offset = mapping->start - bias - (text->address - text->offset);
			return true;
		}
	}
	return false;
}

/* Sets @place if the load that @code belongs to has @address in @mapping, or in its .bss. */
static bool locate_by(const struct mapping *code, const struct elf_file *file,
		      const struct mapping *mapping, uint64_t address, struct place *place)
{
	const struct objects *objects = code->object->owner;

	vec_foreach(text, &file->segments) {
		uint64_t bias, file_end;
		const struct elf_segment *segment =
			bias_by(code, text, &bias) ? elf_file_segment(file, address - bias) : NULL;

		if (!segment)
			continue;
		file_end = segment->file_size
				   ? page_up(objects, segment->address + segment->file_size)
				   : page_down(objects, segment->address);
		if (is_of_file(mapping) ? mapping->start - mapping->offset - bias !=
						  segment->address - segment->offset
					: address - bias < file_end)
			continue;
		place->object = code->object;
		place->value = address - bias;
		return true;
	}
	return false;
}

/* @start is a mapping of the file; @mapping is the same, or anonymous memory just above it. */
static bool locate_near(struct space *space, const struct mapping *start,
			const struct mapping *mapping, uint64_t address, struct place *place)
{
	for (int upwards = 0; upwards < 2; upwards++) {
		const struct mapping *near = start;

		for (int i = 0; near && i < NEIGHBOURS_MAX; i++) {
			const struct elf_file *file;
			struct mapping moved;

			if (is_of_file(near) && !is_of_same_file(near, start))
				break;
			if (is_moved_code(space, near, &moved) && is_of_same_file(&moved, start) &&
			    locate_by(&moved, moved.object->file, mapping, address, place))
				return true;
			if (is_of_file(near) && near->is_code) {
				file = object_file(near, space->pid);
				if (file && locate_by(near, file, mapping, address, place))
					return true;
				if (!file && mapping == start &&
				    (near->object->kind != MAP_KIND_SHM ||
				     near->object->identity.id.len)) {
					place->object = near->object;
					place->value = mapping->offset + (address - mapping->start);
					place->is_file_offset = true;
					return true;
				}
			}
			near = upwards ? mapping_above(space->mappings, near->start)
				       : mapping_below(space->mappings, near->start);
		}
	}
	return false;
}

/*
 * After dlclose() our mappings of a library linger, and new memory may land where its .bss was.
 * Returns false, with no location, if that cannot be ruled out.
 */
static bool locate_in_bss(struct space *space, const struct mapping *mapping, uint64_t address,
			  struct place *place)
{
	const struct mapping *data = mapping_below(space->mappings, mapping->start);
	bool came_with_load =
		data && is_of_file(data) && !mapping->snapshot && !mapping->reuses_anon;
	struct place found = *place;

	for (int i = 0; data && object_is_anonymous(data->object) && i < NEIGHBOURS_MAX; i++)
		data = mapping_below(space->mappings, data->start);
	if (!data || !is_of_file(data) || !locate_near(space, data, mapping, address, &found))
		return true;
	if (!came_with_load && data->object != space->program &&
	    !(mapping->snapshot && mapping->snapshot == data->snapshot))
		return false;
	*place = found;
	return true;
}

/* All that is both in @mapping and in the segment of @place has the same bias. */
static void remember_code(struct space *space, const struct mapping *mapping, uint64_t address,
			  const struct place *place)
{
	const struct elf_segment *segment = elf_file_segment(place->object->file, place->value);
	uint64_t into = place->value - segment->address;
	uint64_t below = MIN(address - mapping->start, into);

	space->recent.start = address - below;
	space->recent.size = below + MIN(mapping->end - address, segment->memory_size - into);
	space->recent.place = *place;
	space->recent.place.value -= below;
}

static bool search_mappings(struct space *space, uint64_t address, struct place *place)
{
	const struct mapping *mapping = mapping_at(space->mappings, address);
	struct mapping moved;

	*place = (struct place){ 0 };
	if (!mapping)
		return false;
	place->mapped = mapping->object;
	place->is_code = mapping->is_code;
	place->is_shared = mapping->is_shared;
	place->mapped_offset = mapping->offset + (address - mapping->start);
	if (is_moved_code(space, mapping, &moved) &&
	    locate_by(&moved, moved.object->file, &moved, address, place))
		return true;
	if (object_is_anonymous(mapping->object))
		return locate_in_bss(space, mapping, address, place);
	if (is_of_file(mapping))
		locate_near(space, mapping, mapping, address, place);
	if (place->is_code && place->object && !place->is_file_offset && !place->is_shared)
		remember_code(space, mapping, address, place);
	return true;
}

bool space_locate(struct space *space, uint64_t address, struct place *place)
{
	if (address - space->recent.start >= space->recent.size)
		return search_mappings(space, address, place);
	*place = space->recent.place;
	place->value += address - space->recent.start;
	return true;
}

const struct object *space_load_at(struct space *space, uint64_t address, uint64_t *bias)
{
	const struct mapping *mapping = mapping_at(space->mappings, address);
	struct mapping moved;
	const struct elf_file *file;

	if (!mapping || !mapping->is_code)
		return NULL;
	if (is_moved_code(space, mapping, &moved))
		mapping = &moved;
	file = object_file(mapping, space->pid);
	for (size_t i = 0; file && i < file->segments.len; i++)
		if (bias_by(mapping, &file->segments.at[i], bias))
			return mapping->object;
	return NULL;
}

void put_place_location(struct buf *out, const struct place *place)
{
	if (!place->object)
		return;
	buf_add(out, buf_str(&place->object->label));
	put_location_value(out, place->value, place->is_file_offset);
}

struct str place_region(const struct place *place)
{
	const struct object *named = place->object ? place->object : place->mapped;

	return named ? buf_str(&named->region) : STR("");
}

void put_place_region(struct buf *out, const struct place *place)
{
	buf_add(out, place_region(place));
}

void put_place_shared(struct buf *out, const struct place *place)
{
	const struct object_identity *identity;
	struct str key;
	uint64_t number;

	if (!place->is_shared)
		return;
	identity = &place->mapped->identity;
	key = str_from(place->mapped->path);
	/* A System V segment shows its id as its inode, which other memory may have too. */
	if (str_strip_prefix(&key, "/SYSV") && parse_hex(key, &number))
		buf_printf(out, "sysv:%" PRIx64, number);
	else if (identity->inode)
		buf_printf(out, "%u:%u", major(identity->device), minor(identity->device));
	else
		return;
	buf_printf(out, ":%" PRIu64 "+0x%" PRIx64, identity->inode, place->mapped_offset);
}
