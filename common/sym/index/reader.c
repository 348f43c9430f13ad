/* Searching an index. Whatever its bytes are, nothing is read outside them. */
#include <sys/mman.h>

#include <pi/base/cursor.h>

#include "format.h"

enum { DEPTH_MAX = 512 };

static bool take_parts(struct index *index, struct str bytes)
{
	for (enum part part = 0; part < PARTS; part++) {
		uint64_t offset = index->header.parts[part].offset;
		struct cursor cursor = cursor_at(bytes, offset);
		struct str contents = take_array(&cursor, index->header.parts[part].size, 1);

		if (cursor.has_failed || offset % PART_ALIGNMENT ||
		    (part >= PART_PATHS && contents.len && str_end(contents)[-1]))
			return false;
		index->parts[part] = contents;
	}
	return true;
}

struct index *index_of_bytes(struct str bytes)
{
	struct index index = { 0 };

	if (bytes.len < sizeof(index.header) ||
	    memcmp(bytes.ptr, INDEX_MAGIC, sizeof(INDEX_MAGIC)) != 0)
		return NULL;
	memcpy(&index.header, bytes.ptr, sizeof(index.header));
	if (index.header.id.len > BUILD_ID_MAX || !take_parts(&index, bytes))
		return NULL;
	return mem_dup(&index, sizeof(index));
}

void index_close(struct index *index)
{
	if (index && index->mapping.len)
		munmap((void *)index->mapping.ptr, index->mapping.len);
	free(index);
}

struct index_traits index_traits(const struct index *index)
{
	return (struct index_traits){ index->header.has_symtab, index->header.has_debug };
}

/* Returns item @number of a @part whose items have @size bytes, or NULL. */
static const void *item_of(const struct index *index, enum part part, uint64_t number, size_t size)
{
	return number < index->parts[part].len / size ? index->parts[part].ptr + number * size
						      : NULL;
}

struct elf_file *index_outline(const struct index *index)
{
	struct elf_file *file = elf_file_new_empty();
	const struct saved_segment *segment;

	file->id = index->header.id;
	while ((segment = item_of(index, PART_SEGMENTS, file->segments.len, sizeof(*segment))))
		vec_push(&file->segments, (struct elf_segment){ .address = segment->address,
								.memory_size = segment->size,
								.is_code = segment->is_code });
	return file;
}

static const char *text_of(const struct index *index, enum part part, uint64_t offset)
{
	return offset ? item_of(index, part, offset, 1) : NULL;
}

static const char *name_of(const struct index *index, uint32_t name, bool as_linked)
{
	uint64_t linked = 0;

	if (as_linked && name >= sizeof(name))
		table_entry(index->parts[PART_NAMES], name - sizeof(name), 0, sizeof(name),
			    &linked);
	return linked ? text_of(index, PART_LINKED_NAMES, linked)
		      : text_of(index, PART_NAMES, name);
}

static uint32_t take_change(struct cursor *cursor)
{
	uint32_t zigzag = (uint32_t)take_uleb(cursor);

	return zigzag >> 1 ^ -(zigzag & 1);
}

/* The step that holds at @address. Its values are 0 if there is none. */
static struct step search(const struct index *index, enum table table, uint64_t address)
{
	const struct block *blocks = (const void *)index->parts[PART_BLOCKS + table].ptr;
	size_t count =
		count_at_or_below(blocks, index->parts[PART_BLOCKS + table].len / sizeof(*blocks),
				  sizeof(*blocks), address);
	struct step step = { 0 };
	struct cursor cursor;

	if (!count)
		return step;
	step.address = blocks[count - 1].address;
	cursor = cursor_at(index->parts[PART_STEPS + table], blocks[count - 1].offset);
	for (size_t i = 0; i < BLOCK_STEPS && cursor_left(&cursor); i++) {
		step.address += take_uleb(&cursor);
		if (step.address > address)
			break;
		step.values[0] += take_change(&cursor);
		if (values_in(table) > 1)
			step.values[1] += take_change(&cursor);
	}
	return step;
}

/* Several questions are asked of one address in turn. */
static struct step step_at(struct index *index, enum table table, uint64_t address)
{
	struct step *recent = &index->recent[table];

	if (!address || recent->address != address) {
		*recent = search(index, table, address);
		recent->address = address;
	}
	return *recent;
}

bool index_holder(struct index *index, uint64_t address, bool as_linked,
		  struct index_holder *holder)
{
	uint64_t number = step_at(index, TABLE_HOLDERS, address).values[0];
	const struct saved_holder *saved = item_of(index, PART_HOLDERS, number - 1, sizeof(*saved));

	if (saved)
		*holder = (struct index_holder){ saved->address,
						 name_of(index, saved->name, as_linked),
						 name_of(index, saved->described_name, as_linked),
						 saved->is_code };
	return saved;
}

bool index_file_name(const struct index *index, uint64_t number, struct buf *path)
{
	const char *name = text_of(index, PART_PATHS, number * PATH_ALIGNMENT);

	if (path)
		buf_add_text(path, name);
	return name;
}

bool index_line(struct index *index, uint64_t address, struct buf *path, uint32_t *line)
{
	struct step step = step_at(index, TABLE_LINES, address);

	*line = step.values[1];
	return index_file_name(index, step.values[0], path);
}

bool index_covers(struct index *index, uint64_t address)
{
	return step_at(index, TABLE_CALLS, address).values[0] != INDEX_NOT_COVERED;
}

void index_inlines(struct index *index, uint64_t address, bool as_linked,
		   struct inline_chain *chain)
{
	uint64_t offset = step_at(index, TABLE_CALLS, address).values[0];
	struct inlined_call calls[DEPTH_MAX];
	size_t depth = 0;

	while (offset > INDEX_NO_CALL && depth < DEPTH_MAX) {
		struct cursor cursor = cursor_at(index->parts[PART_CALLS], offset);
		uint64_t to_caller = take_uleb(&cursor);
		struct inlined_call *call = &calls[depth++];

		*call = (struct inlined_call){ .id = offset };
		call->names.in_source = name_of(index, (uint32_t)take_uleb(&cursor), as_linked);
		call->file = take_uleb(&cursor);
		call->line = (uint32_t)take_uleb(&cursor);
		__builtin_prefetch(call->names.in_source);
		offset = to_caller ? offset - to_caller : INDEX_NO_CALL;
	}
	for (chain->len = 0; depth;)
		vec_push(chain, calls[--depth]);
}
