/* What the files of the ELF layer share. */
#pragma once

#include <gelf.h>

#include <pi/elf.h>

/* The section with that name, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The section as libelf translates it, or NULL. It belongs to the file. */
Elf_Data *section_table(Elf_Scn *section);

/* What a section holds, inflated. A NUL follows it, so that every string in it ends. */
struct contents {
	Elf_Scn *section; /* or NULL */
	char *bytes;	  /* the caller's to free; NULL if it could not be read */
	size_t size;
};

/* Fills in each of @wanted, on two threads if that pays. Returns whether it read them all. */
bool elf_file_load(const struct elf_file *file, struct contents *wanted, size_t count);
struct contents elf_file_load_named(const struct elf_file *file, const char *name);

void add_plt_symbols(struct symbols *symbols, struct elf_file *file);
void add_go_symbols(struct symbols *symbols, struct elf_file *file);
void cfi_free(struct cfi *cfi);
void frames_free(struct frame_index *frames);
