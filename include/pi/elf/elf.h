/*
 * ELF files. They are read and never mapped, so one that is truncated under us cannot raise
 * SIGBUS. Addresses are ELF virtual addresses, the numbers that nm prints.
 */
#pragma once

#include <sys/stat.h>

#include <pi/base/location.h>
#include <pi/elf/symbols.h>

struct elf_segment {
	uint64_t address, offset, file_size, memory_size;
	bool is_code, is_writable;
};

struct address_range {
	uint64_t start, end;
};

/* What a higher layer has worked out about a file. Closing the file passes @data to @release. */
struct elf_cache {
	void *data;
	void (*release)(void *data);
};

struct elf_file {
	int fd; /* -1 for an image in memory */
	struct str image;
	struct Elf *elf;
	struct build_id id;
	uint16_t machine;
	bool is_64bit;
	bool is_laid_out; /* by elf_file_lay_out(). Its code and data are not relocated */
	VEC(struct elf_segment) segments;
	struct stat as_opened;

	/* Built on first use. */
	struct symbols *symbols;
	struct frame_index *frames;

	/* Built on first use by higher layers, and freed with the file. */
	struct symbols *plt_symbols;
	struct elf_cache unwind_cache, code_cache, go_cache;
};

/*
 * Reads the headers of @fd, which then belongs to the result. Returns NULL if it is no ELF file,
 * and @fd is then still the caller's.
 */
struct elf_file *elf_file_open(int fd);
/*
 * Opens @path. Returns 0, -ENOEXEC if it is no ELF file, -EINVAL if it is no regular file, or
 * another negative errno.
 */
int elf_file_open_path(const char *path, struct elf_file **file);
/* Opens our own vdso, which is that of every 64-bit process under this kernel. May return NULL. */
struct elf_file *elf_file_open_vdso(void);
/*
 * Opens a file that is in memory, or returns NULL if it is no ELF file. Takes over @image anyway.
 */
struct elf_file *elf_file_open_image(char *image, size_t size);
/* Makes a file with no bytes, sections, segments or symbols. */
struct elf_file *elf_file_new_empty(void);
/*
 * Makes a file of a copy of @code, which lies at @address. Its data holds the @count @pointers.
 * It has an empty table of symbols, for the caller to fill and sort.
 */
struct elf_file *elf_file_of_code(uint16_t machine, bool is_64bit, uint64_t address,
				  struct str code, const uint64_t *pointers, size_t count);
/* Opens @file a second time, so that either can be closed first. Returns NULL on failure. */
struct elf_file *elf_file_reopen(const struct elf_file *file);
/*
 * If @file has not been linked, gives each of its sections an address and a segment. .text keeps
 * address 0. Call it before anything is read.
 */
void elf_file_lay_out(struct elf_file *file);
/* Frees @file and closes its descriptor. @file may be NULL. */
void elf_file_close(struct elf_file *file);
/* Frees @file, but leaves its descriptor open for the caller. */
void elf_file_give_back(struct elf_file *file);
/* Whether @file has been written to since it was opened. */
bool elf_file_has_changed(const struct elf_file *file);
uint64_t elf_file_size(const struct elf_file *file);
/* Reads exactly @size bytes from @offset in the file, or returns false. */
bool elf_file_read_at(const struct elf_file *file, uint64_t offset, void *to, size_t size);
/* Whether @file has section headers, which a program can run without. */
bool elf_file_has_sections(const struct elf_file *file);
/* Whether @file names a dynamic loader that is to start it. */
bool elf_file_has_interpreter(const struct elf_file *file);
bool elf_file_has_section(const struct elf_file *file, const char *name);
/*
 * Whether @file only describes another file. It then lacks the code, and its offsets are not those
 * of the other.
 */
bool elf_file_is_debug_only(const struct elf_file *file);
/* Whether @file lacks sections that it claims to have, as a file that was cut short does. */
bool elf_file_is_damaged(const struct elf_file *file);

/* The loadable segment that holds @address, its .bss included, or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address);
/* Finds the address at which the byte at @offset in the file is loaded. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Reads up to @size bytes from @address, stopping at the end of its segment. Returns how many. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t size);

/* Reads .gnu_debuglink: appends the name of the debug file to @name, and sets its checksum. */
bool elf_file_debuglink(const struct elf_file *file, struct buf *name, uint32_t *crc);
/* Whether the whole of @file has the checksum that a .gnu_debuglink gave. */
bool elf_file_has_crc(const struct elf_file *file, uint32_t expected);
/* Opens the file of symbols that is packed inside @file as MiniDebugInfo, or returns NULL. */
struct elf_file *elf_file_open_mini(const struct elf_file *file);

/* The symbols of .symtab and .dynsym, read on first use. The table belongs to the file. */
const struct symbols *elf_file_symbols(struct elf_file *file);
/* Closes @file, and gives its .symtab and .dynsym to the caller. Returns NULL if @file is NULL. */
struct symbols *elf_file_take_symbols(struct elf_file *file);
/*
 * Finds a function or variable that @file offers to the dynamic loader. It reads far less than
 * elf_file_symbols(), and keeps nothing.
 */
bool elf_file_export(const struct elf_file *file, const char *name, struct address_range *extent);
/* Finds the innermost function or variable that holds @address. The name belongs to the file. */
bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol);
/* The ranges of code that .eh_frame describes, read on first use. */
const struct spans *elf_file_frames(struct elf_file *file);
/* Finds the extent of the entry of .eh_frame that covers @address. */
bool elf_file_frame_range(struct elf_file *file, uint64_t address, struct address_range *range);
/* Finds the extent of the function around @address, by its symbol or else by .eh_frame. */
bool elf_file_function_range(struct elf_file *file, uint64_t address, struct address_range *range);
