/*
 * ELF files. They are read and never mapped, so one that is truncated under us cannot raise
 * SIGBUS. Addresses are ELF virtual addresses, the numbers that nm prints.
 */
#pragma once

#include <sys/stat.h>

#include <pi/location.h>

struct elf_segment {
	uint64_t address, offset, file_size, memory_size;
	bool is_code;
};

struct address_range {
	uint64_t start, end;
};

struct elf_file {
	int fd; /* -1 for an image in memory */
	struct str image;
	struct Elf *elf;
	struct build_id id;
	uint16_t machine;
	bool is_64bit;
	VEC(struct elf_segment) segments;
	struct stat as_opened;

	/* Built on first use. */
	struct symbols *symbols;
	struct frames *frames;
};

/* Owns @fd from then on. NULL, with @fd still the caller's, if it is no ELF file. */
struct elf_file *elf_file_open(int fd);
/* Returns 0, -ENOEXEC if it is no ELF file, -EINVAL if it is no regular file, or another errno. */
int elf_file_open_path(const char *path, struct elf_file **file);
/* Our own vdso, which is that of every 64-bit process under this kernel. Or NULL. */
struct elf_file *elf_file_open_vdso(void);
void elf_file_close(struct elf_file *file);
/* Closes it, but gives the descriptor back to the caller. */
void elf_file_give_back(struct elf_file *file);
/* Whether it has been written to since it was opened. */
bool elf_file_has_changed(const struct elf_file *file);

/* The loadable segment that holds @address, its .bss included, or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address);
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Reads up to @size bytes of one segment's contents, and returns how many. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t size);

struct symbol {
	uint64_t address, size;
	struct str name; /* without any version */
	bool is_code;
};

/* The innermost function or variable that holds @address. The name belongs to the file. */
bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol);
/* The extent of the code around @address that .eh_frame describes as one. */
bool elf_file_frame_range(struct elf_file *file, uint64_t address, struct address_range *range);
/* The extent of the function around @address, by either means. */
bool elf_file_function_range(struct elf_file *file, uint64_t address, struct address_range *range);
