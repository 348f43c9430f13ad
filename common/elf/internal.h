/* What the files of the ELF layer share. */
#pragma once

#include <gelf.h>

#include <pi/elf.h>

/* The section with that name, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
void symbols_free(struct symbols *symbols);
void frames_free(struct frames *frames);

/* How many of the sorted @items, which each start with a uint64_t, start at or below @key. */
static inline size_t count_at_or_below(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		bool is_below =
			*(const uint64_t *)((const char *)items + (low + half) * size) <= key;

		low += is_below ? count - half : 0;
		count = half;
	}
	return low;
}
