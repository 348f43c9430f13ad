/* The ELF core files that the kernel and gdb write: their threads, mappings and memory. */
#pragma once

#include <sys/types.h>

#include <pi/arch/registers.h>

struct core_thread {
	pid_t tid; /* as its own pid namespace counted */
	struct registers registers;
	int64_t syscall; /* the number of the call that it was in, or below 0 */
};

/* A run of the process's memory. The core holds its first @dumped bytes, unless it is cut short. */
struct core_segment {
	uint64_t start, end, dumped;
	uint64_t offset; /* in the core */
	bool is_code;
};

/* A mapping of a file. gdb writes no segment for one whose memory it leaves out. */
struct core_mapping {
	uint64_t start, end;
	uint64_t offset;  /* in the mapped file */
	const char *path; /* with " (deleted)" if the file was */
};

struct core_file {
	const struct arch *arch;
	int64_t written_at; /* Unix nanoseconds, or INT64_MAX if that is not known */
	uint64_t page_size;

	pid_t pid; /* 0 if it is not known */
	char comm[17];
	VEC(struct core_thread) threads;
	int signal; /* that the first of the threads took, or 0 */
	bool has_fault_address;
	uint64_t fault_address;

	/* Both lists are in rising order of address. */
	VEC(struct core_segment) segments;
	VEC(struct core_mapping) mappings;
	bool lists_every_file;
	uint64_t vdso, first_stack; /* an address in each, or 0 */

	int fd;
	uint64_t size;
	char *paths;
};

/*
 * Reads the headers and notes of the core at @path, which may be a pipe, and may be compressed with
 * zstd. Reports what is wrong with it, and returns NULL if it has no thread to show. @wait is
 * called before each piece is unpacked, and returns false to give up.
 */
struct core_file *core_file_open(const char *path, bool (*wait)(int fd));
/* Frees @core, which may be NULL. */
void core_file_close(struct core_file *core);

/*
 * Reads up to @size bytes of the process's memory, as far as the core has them. Returns how many.
 */
size_t core_file_read(const struct core_file *core, uint64_t address, void *to, size_t size);
/* The segment that holds @address, or NULL. */
const struct core_segment *core_segment_at(const struct core_file *core, uint64_t address);
/* The mapping of a file that holds @address, or NULL. */
const struct core_mapping *core_mapping_at(const struct core_file *core, uint64_t address);
