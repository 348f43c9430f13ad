/* The sections of an ELF file, for the layers that parse them. */
#pragma once

#include <gelf.h>

#include <pi/elf/elf.h>

/*
 * Finds the section named @name, and fills in @header. Returns NULL if the file has no bytes for
 * it.
 */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The entries of @section as libelf translates them, or NULL. They belong to the file. */
Elf_Data *section_table(Elf_Scn *section);

/* What a section holds, inflated. A NUL follows it, so that every string in it ends. */
struct contents {
	Elf_Scn *section; /* or NULL */
	char *bytes;	  /* the caller's to free; NULL if it could not be read */
	size_t size;
};

/* Fills in each of @wanted, on two threads if that pays. Returns whether it read them all. */
bool elf_file_load(const struct elf_file *file, struct contents *wanted, size_t count);
/* Reads and inflates the section named @name. Its bytes are NULL if that cannot be done. */
struct contents elf_file_load_named(const struct elf_file *file, const char *name);

/* Sorts a table that was read from @file, or empties it if the file changed meanwhile. */
void elf_file_finish_symbols(const struct elf_file *file, struct symbols *symbols);

void frames_free(struct frame_index *frames);
