/* What the files of the ELF layer share. */
#pragma once

#include <pi/elf/sections.h>

/* Far beyond any real file. A sparse one can claim any size, and libelf would read it all. */
enum { PROGRAM_HEADERS_MAX = 256, NOTES_SIZE_MAX = 1 << 20, TABLE_SIZE_MAX = 512 << 20 };

/* A table of symbols, with all that its entries refer to. */
struct symbol_table {
	Elf_Data *entries;	   /* or NULL, if there is no such table */
	Elf_Data *versions;	   /* may be NULL */
	Elf_Data *section_numbers; /* those too large for an entry. May be NULL */
	struct contents strings;
};

/* file.c */

/* Finds the first section of @type, and fills in @header. Returns NULL if there is none. */
Elf_Scn *section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header);
/* Finds the first program header of @type. */
bool program_header_of_type(const struct elf_file *file, uint32_t type, GElf_Phdr *header);
/* The @size bytes at @address as libelf translates them, or NULL. They belong to the file. */
Elf_Data *table_at(const struct elf_file *file, uint64_t address, uint64_t size, Elf_Type type);

/* dynamic.c, for a file with no section headers */

/* The symbols that the dynamic loader sees. The strings are the caller's to free. */
struct symbol_table dynamic_symbols(const struct elf_file *file);
/* The relocations that the dynamic loader applies at once, or NULL. */
Elf_Data *dynamic_relocations(const struct elf_file *file);

/* relocatable.c */

/*
 * Reads entry @index of @table, with the address that it has in the laid out @file. Sets @section
 * to the header of its section. Returns false at the end of the table.
 */
bool placed_symbol(const struct elf_file *file, const struct symbol_table *table, int index,
		   GElf_Sym *symbol, GElf_Shdr *section);
/* The segment that stands for @section of a laid out file. */
struct elf_segment segment_of_section(const GElf_Shdr *section);
/* Applies the relocations of a section of the laid out @file. Returns false if it cannot. */
bool relocate(const struct elf_file *file, const struct contents *contents);
