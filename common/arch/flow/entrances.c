/*
 * The places at which code may be entered from afar, found without decoding anything.
 *
 * A pointer to a label is an aligned word of the file. It is either where the program reads it, or
 * the addend of the relocation that puts it there, and relocations are in a loaded segment too.
 * A word at any byte counts in a program with fixed addresses, which has no such relocations, and
 * where relocations without addends are for words that are not aligned.
 */
#include <sys/param.h>

#include <pi/arch/flow/flow.h>
#include <pi/elf/pointers.h>
#include <pi/elf/sections.h>

#define SEARCH_MAX (4ULL << 30)
enum { CODE_SPAN_MAX = 1 << 30, CHUNK_SIZE = 64 << 10 };

struct entrances {
	uint64_t start, size;
	uint8_t bits[]; /* for each byte of code */
};

void entrances_add(struct entrances *entrances, uint64_t address)
{
	uint64_t at = address - entrances->start;

	if (at < entrances->size)
		entrances->bits[at / 8] |= (uint8_t)(1U << at % 8);
}

static void add_pointers(struct entrances *entrances, const uint8_t *bytes, size_t size,
			 bool is_64bit, size_t stride)
{
	uint64_t wide;
	uint32_t narrow;

	for (size_t at = 0; is_64bit && at + sizeof(wide) <= size; at += stride) {
		memcpy(&wide, bytes + at, sizeof(wide));
		entrances_add(entrances, wide);
	}
	for (size_t at = 0; !is_64bit && at + sizeof(narrow) <= size; at += stride) {
		memcpy(&narrow, bytes + at, sizeof(narrow));
		entrances_add(entrances, narrow);
	}
}

static size_t pointer_alignment(const struct elf_file *file)
{
	GElf_Ehdr header;

	if ((gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC) ||
	    elf_file_has_unaligned_pointers(file))
		return 1;
	return file->is_64bit ? 8 : 4;
}

static bool search_segment(struct entrances *entrances, const struct elf_file *file,
			   const struct flow_rules *rules, const struct elf_segment *segment,
			   uint8_t *chunk)
{
	size_t stride = pointer_alignment(file);

	for (uint64_t at = 0; at < segment->file_size; at += CHUNK_SIZE) {
		/* Chunks overlap by a word, which is longer than a jump. */
		size_t size = MIN(segment->file_size - at, CHUNK_SIZE + sizeof(uint64_t));
		size_t skew = MIN(-segment->address % stride, size);

		if (!elf_file_read_at(file, segment->offset + at, chunk, size))
			return false;
		add_pointers(entrances, chunk + skew, size - skew, file->is_64bit, stride);
		if (segment->is_code)
			rules->add_jumps(entrances, (struct str){ (const char *)chunk, size },
					 segment->address + at);
	}
	return true;
}

struct entrances *entrances_find(const struct elf_file *file, const struct flow_rules *rules)
{
	uint64_t start = UINT64_MAX, end = 0, total = 0;
	uint8_t *chunk = mem_resize(NULL, CHUNK_SIZE + sizeof(uint64_t), 1);
	struct entrances *entrances;

	vec_foreach(segment, &file->segments) {
		total += MIN(segment->file_size, SEARCH_MAX);
		if (segment->is_code) {
			start = MIN(start, segment->address);
			end = MAX(end, segment->address + segment->file_size);
		}
	}
	if (end < start || end - start > CODE_SPAN_MAX || total >= SEARCH_MAX)
		end = start;
	entrances = mem_zalloc(sizeof(*entrances) + (end - start) / 8 + 1);
	entrances->start = start;
	entrances->size = end - start;
	vec_foreach(segment, &file->segments)
		if (entrances->size && !search_segment(entrances, file, rules, segment, chunk))
			entrances->size = 0;
	free(chunk);
	return entrances;
}

bool entrances_have(const struct entrances *entrances, uint64_t address)
{
	uint64_t at = address - entrances->start;

	return at >= entrances->size || entrances->bits[at / 8] >> at % 8 & 1;
}
