/* The addresses that an object's data holds once it is loaded: its GOT, and tables of code. */
#pragma once

#include <pi/elf/elf.h>

struct pointers;

/* Reads the dynamic relocations of @file, which must outlive the result. */
struct pointers *pointers_read(const struct elf_file *file);
void pointers_free(struct pointers *pointers);
/* The ELF address that the word at @address starts out with, or 0 if it is in another object. */
uint64_t pointers_at(const struct pointers *pointers, uint64_t address);
/* Whether the word at @address is in the GOT, and so keeps the value that it starts out with. */
bool pointers_is_fixed(const struct pointers *pointers, uint64_t address);
/* Whether the dynamic loader writes addresses into the code of @file too. */
bool elf_file_has_text_relocations(const struct elf_file *file);
/* Whether it may relocate a word that is not aligned, and whose value no relocation repeats. */
bool elf_file_has_unaligned_pointers(const struct elf_file *file);
