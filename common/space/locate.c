/*
 * From an address to its object and ELF address.
 *
 * A mapping's offset does not tell its segment: lld starts them all in the file's first page, and
 * .bss has no offset at all. But only one segment is code, so a neighbouring mapping of code gives
 * the bias of the whole load, which the address's own mapping must then agree with.
 */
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

/* Sets @place if the load that @code belongs to has @address in @mapping, or in its .bss. */
static bool locate_by(const struct mapping *code, const struct elf_file *file,
		      const struct mapping *mapping, uint64_t address, struct place *place)
{
	vec_foreach(text, &file->segments) {
		uint64_t bias = code->start - code->offset - (text->address - text->offset);
		const struct elf_segment *segment = elf_file_segment(file, address - bias);
		uint64_t file_end;

		if (!text->is_code || !segment || code->offset < PAGE_DOWN(text->offset) ||
		    code->offset >= text->offset + text->file_size)
			continue;
		file_end = segment->file_size ? PAGE_UP(segment->address + segment->file_size)
					      : PAGE_DOWN(segment->address);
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
static bool locate_near(struct space *space, struct mapping *start, const struct mapping *mapping,
			uint64_t address, struct place *place)
{
	for (int upwards = 0; upwards < 2; upwards++) {
		struct mapping *near = start;

		for (int i = 0; near && i < NEIGHBOURS_MAX; i++) {
			const struct elf_file *file;

			if (is_of_file(near) && !is_of_same_file(near, start))
				break;
			if (is_of_file(near) && near->is_code) {
				file = object_file(near, space->pid);
				if (file && locate_by(near, file, mapping, address, place))
					return true;
				if (!file && mapping == start &&
				    near->object->kind == MAP_KIND_FILE) {
					place->object = near->object;
					place->value = mapping->offset + (address - mapping->start);
					place->is_file_offset = true;
					return true;
				}
			}
			near = upwards ? mapping_after(near) : mapping_before(near);
		}
	}
	return false;
}

/*
 * After dlclose() our mappings of a library linger, and new memory may land where its .bss was.
 * Returns false, with no location, if that cannot be ruled out.
 */
static bool locate_in_bss(struct space *space, struct mapping *mapping, uint64_t address,
			  struct place *place)
{
	struct mapping *data = mapping_before(mapping);
	bool came_with_load =
		data && is_of_file(data) && !mapping->snapshot && !mapping->reuses_anon;
	struct place found = *place;

	for (int i = 0; data && object_is_anonymous(data->object) && i < NEIGHBOURS_MAX; i++)
		data = mapping_before(data);
	if (!data || !is_of_file(data) || !locate_near(space, data, mapping, address, &found))
		return true;
	if (!came_with_load && data->object != space->program &&
	    !(mapping->snapshot && mapping->snapshot == data->snapshot))
		return false;
	*place = found;
	return true;
}

bool space_locate(struct space *space, uint64_t address, struct place *place)
{
	struct mapping *mapping = mapping_at(space, address);

	*place = (struct place){ 0 };
	if (!mapping)
		return false;
	place->mapped = mapping->object;
	place->is_code = mapping->is_code;
	if (object_is_anonymous(mapping->object))
		return locate_in_bss(space, mapping, address, place);
	if (is_of_file(mapping))
		locate_near(space, mapping, mapping, address, place);
	return true;
}

void put_place_location(struct buf *out, const struct place *place)
{
	if (!place->object)
		return;
	buf_add(out, buf_str(&place->object->label));
	put_location_value(out, place->value, place->is_file_offset);
}

void put_place_region(struct buf *out, const struct place *place)
{
	const struct object *named = place->object ? place->object : place->mapped;

	if (named)
		buf_add(out, buf_str(&named->region));
}
