/*
 * ELF files. They are read and never mapped, so one that is truncated under us cannot raise
 * SIGBUS. Addresses are ELF virtual addresses, the numbers that nm prints.
 */
#pragma once

#include <sys/stat.h>

#include <pi/location.h>
#include <pi/symbols.h>

struct elf_segment {
	uint64_t address, offset, file_size, memory_size;
	bool is_code;
};

struct address_range {
	uint64_t start, end;
};

enum symbol_source { SYMBOLS_OF_LINKER, SYMBOLS_OF_PLT, SYMBOLS_OF_GO, SYMBOL_SOURCES };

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
	struct symbols *symbols[SYMBOL_SOURCES];
	struct frame_index *frames;
	struct cfi *cfi;
};

/* Owns @fd from then on. NULL, with @fd still the caller's, if it is no ELF file. */
struct elf_file *elf_file_open(int fd);
/* Returns 0, -ENOEXEC if it is no ELF file, -EINVAL if it is no regular file, or another errno. */
int elf_file_open_path(const char *path, struct elf_file **file);
/* Our own vdso, which is that of every 64-bit process under this kernel. Or NULL. */
struct elf_file *elf_file_open_vdso(void);
/* Owns @image from then on, even if it is no ELF file. */
struct elf_file *elf_file_open_image(char *image, size_t size);
/* The same file, with a life of its own. Or NULL. */
struct elf_file *elf_file_reopen(const struct elf_file *file);
void elf_file_close(struct elf_file *file);
/* Closes it, but gives the descriptor back to the caller. */
void elf_file_give_back(struct elf_file *file);
/* Whether it has been written to since it was opened. */
bool elf_file_has_changed(const struct elf_file *file);
uint64_t elf_file_size(const struct elf_file *file);
/* Reads exactly @size bytes, by their offset in the file. */
bool elf_file_read_at(const struct elf_file *file, uint64_t offset, void *to, size_t size);
bool elf_file_has_section(const struct elf_file *file, const char *name);
/* Whether it only describes another file, whose code it lacks and whose offsets it does not share.
 */
bool elf_file_is_debug_only(const struct elf_file *file);
/* Whether it lacks the sections that it claims to have, as one that is cut short does. */
bool elf_file_is_damaged(const struct elf_file *file);

/* The loadable segment that holds @address, its .bss included, or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address);
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Reads up to @size bytes of one segment's contents, and returns how many. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t size);

/*
 * Appends the instruction that holds @address, found by decoding from one at @start.
 * @target is an address that it names relative to its own, or 0.
 */
bool elf_file_disassemble(const struct elf_file *file, uint64_t start, uint64_t address,
			  struct buf *out, uint64_t *target);

/* The same for the first in @bytes. Returns its length, or 0 if it is none. */
size_t disassemble(struct str bytes, bool is_32bit, uint64_t address, struct buf *out,
		   uint64_t *target);

/* The name and checksum of its debug file, from .gnu_debuglink. Appends to @name. */
bool elf_file_debuglink(const struct elf_file *file, struct buf *name, uint32_t *crc);
bool elf_file_has_crc(const struct elf_file *file, uint32_t expected);
/* The file of symbols that is packed inside it as MiniDebugInfo, or NULL. */
struct elf_file *elf_file_open_mini(const struct elf_file *file);

/* The table belongs to the file. */
const struct symbols *elf_file_symbols(struct elf_file *file, enum symbol_source source);
/* Closes the file, and gives its .symtab and .dynsym to the caller. NULL gives NULL. */
struct symbols *elf_file_take_symbols(struct elf_file *file);
/* The innermost function or variable that holds @address. The name belongs to the file. */
bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol);
/* The extent of the code around @address that .eh_frame describes as one. */
bool elf_file_frame_range(struct elf_file *file, uint64_t address, struct address_range *range);
/* The extent of the function around @address, by either means. */
bool elf_file_function_range(struct elf_file *file, uint64_t address, struct address_range *range);
