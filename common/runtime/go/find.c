/*
 * Finding Go's table. The section that holds it depends on the version and the linker, and from
 * 1.26 its header does not say where the code starts. So we look for what the runtime itself goes
 * by: its "moduledata", a variable that points to every part.
 */
#include <sys/param.h>

#include <pi/base/cursor.h>
#include <pi/base/large.h>
#include <pi/elf/pointers.h>
#include <pi/elf/sections.h>

#include "table.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum { TABLE_SIZE_MAX = 256 << 20, DATA_SIZE_MAX = 256 << 20, CHUNK_SIZE = 64 << 10 };

/* The words of moduledata. Those up to the index are slices: an address, a length, a capacity. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILES = 7,
	MODULE_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_INDEX = 16,
	MODULE_CODE_END = 21,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA = 40,
	MODULE_WORDS,
};
enum { SLICE_LENGTH = 1, SLICE_CAPACITY, SLICE_WORDS };

/* The words of the table's header, which follow its first 8 bytes. */
enum { HEADER_COUNT = 0, HEADER_NAMES = 3, HEADER_FUNCTIONS = 7, HEADER_WORDS };

struct finder {
	const struct elf_file *file;
	size_t word_size;
	struct pointers *pointers; /* read on first use */

	/* What may be the moduledata. */
	uint64_t address;
	const char *words;
};

static uint64_t number_at(const struct finder *finder, size_t index)
{
	uint64_t wide;
	uint32_t narrow;

	if (finder->word_size == sizeof(wide)) {
		memcpy(&wide, finder->words + index * sizeof(wide), sizeof(wide));
		return wide;
	}
	memcpy(&narrow, finder->words + index * sizeof(narrow), sizeof(narrow));
	return narrow;
}

/* A word that the loader is to fill in may be 0 in the file, or on AArch64 a wrong address. */
static uint64_t pointer_at(struct finder *finder, size_t index)
{
	if (!finder->pointers)
		finder->pointers = pointers_read(finder->file);
	return pointers_at(finder->pointers, finder->address + index * finder->word_size);
}

static bool has_slices(const struct finder *finder)
{
	for (size_t slice = MODULE_NAMES; slice <= MODULE_INDEX; slice += SLICE_WORDS) {
		uint64_t length = number_at(finder, slice + SLICE_LENGTH);

		if (!length || length > TABLE_SIZE_MAX ||
		    length != number_at(finder, slice + SLICE_CAPACITY))
			return false;
	}
	return number_at(finder, MODULE_INDEX + SLICE_LENGTH) <
	       number_at(finder, MODULE_FUNCTIONS + SLICE_LENGTH);
}

/* Returns false unless the moduledata points to a header, and the two agree. */
static bool read_header(struct finder *finder, struct go_table *table)
{
	uint64_t start = pointer_at(finder, MODULE_HEADER), words[HEADER_WORDS];
	char bytes[8 + sizeof(words)];
	struct cursor header = cursor_of(
		(struct str){ bytes, elf_file_read(finder->file, start, bytes, sizeof(bytes)) });
	uint32_t magic = take32(&header);

	cursor_skip(&header, 2);
	table->address_step = take_byte(&header);
	if (take_byte(&header) != finder->word_size ||
	    (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20))
		return false;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		words[i] = take_uint(&header, finder->word_size);
	table->is_before_1_20 = magic == MAGIC_GO_1_18;
	table->count = words[HEADER_COUNT];
	return start + words[HEADER_NAMES] == pointer_at(finder, MODULE_NAMES) &&
	       start + words[HEADER_FUNCTIONS] == pointer_at(finder, MODULE_FUNCTIONS) &&
	       table->count + 1 == number_at(finder, MODULE_INDEX + SLICE_LENGTH);
}

/* The bytes from the start of @slice to that of the next one, or none if they are out of order. */
static struct str part_of(struct finder *finder, const struct go_table *table, size_t slice)
{
	uint64_t start = pointer_at(finder, slice);
	struct cursor part = cursor_at((struct str){ table->bytes, table->size },
				       start - pointer_at(finder, MODULE_NAMES));

	return slice == MODULE_FUNCTIONS
		       ? cursor_rest(&part)
		       : take_array(&part, pointer_at(finder, slice + SLICE_WORDS) - start, 1);
}

static bool read_parts(struct finder *finder, struct go_table *table)
{
	uint64_t start = pointer_at(finder, MODULE_NAMES), code_size;

	table->size = pointer_at(finder, MODULE_FUNCTIONS) +
		      number_at(finder, MODULE_FUNCTIONS + SLICE_LENGTH) - start;
	if (table->size <= MIN(TABLE_SIZE_MAX, elf_file_size(finder->file)))
		table->bytes = mem_try_large(table->size + 1);
	if (!table->bytes ||
	    elf_file_read(finder->file, start, table->bytes, table->size) != table->size)
		return false;
	table->names = part_of(finder, table, MODULE_NAMES);
	table->units = part_of(finder, table, MODULE_UNITS);
	table->files = part_of(finder, table, MODULE_FILES);
	table->values = part_of(finder, table, MODULE_VALUES);
	table->functions = part_of(finder, table, MODULE_FUNCTIONS);
	table->text = pointer_at(finder, MODULE_TEXT);
	table->function_data = pointer_at(finder, table->is_before_1_20 ? MODULE_FUNCTION_DATA_1_18
									: MODULE_FUNCTION_DATA);
	/* These differ if a linker has split the code and moved its parts. */
	return table_entry(table->functions, 0, 2 * table->count, 4, &code_size) &&
	       table->text + code_size == pointer_at(finder, MODULE_CODE_END);
}

/* @chunk has room for CHUNK_SIZE bytes. On success it holds the moduledata. */
static bool search_segment(struct finder *finder, const struct elf_segment *segment, char *chunk,
			   struct go_table *table)
{
	size_t module_size = MODULE_WORDS * finder->word_size, size;

	finder->address = roundup(segment->address, finder->word_size);
	while (finder->address - segment->address < segment->file_size &&
	       (size = elf_file_read(finder->file, finder->address, chunk, CHUNK_SIZE)) >=
		       module_size) {
		for (finder->words = chunk; finder->words + module_size <= chunk + size;
		     finder->words += finder->word_size, finder->address += finder->word_size)
			if (has_slices(finder) && read_header(finder, table))
				return true;
	}
	return false;
}

static bool may_be_go(const struct elf_file *file)
{
	return !elf_file_has_sections(file) || elf_file_has_section(file, ".noptrdata") ||
	       elf_file_has_section(file, ".go.buildinfo");
}

bool go_table_find(const struct elf_file *file, struct go_table *table)
{
	struct finder finder = { .file = file, .word_size = file->is_64bit ? 8 : 4 };
	uint64_t bytes_left = DATA_SIZE_MAX;
	bool is_found = false;
	char *chunk;

	if (!may_be_go(file))
		return false;
	chunk = mem_resize(NULL, CHUNK_SIZE, 1);
	/* The last segment is the likeliest. */
	for (size_t i = file->segments.len; i-- && !is_found;) {
		const struct elf_segment *segment = &file->segments.at[i];

		if (!segment->is_writable || segment->file_size > bytes_left)
			continue;
		bytes_left -= segment->file_size;
		is_found = search_segment(&finder, segment, chunk, table);
	}
	is_found = is_found && read_parts(&finder, table) && !elf_file_has_changed(file);
	pointers_free(finder.pointers);
	free(chunk);
	return is_found;
}
