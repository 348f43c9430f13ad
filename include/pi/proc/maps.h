/* A process's mappings, and the memory that they use. Failures are negative errnos. */
#pragma once

#include <pi/base/hash.h>
#include <pi/proc/proc.h>

enum map_kind {
	MAP_KIND_ANON,
	MAP_KIND_HEAP,
	MAP_KIND_STACK,
	MAP_KIND_FILE,
	MAP_KIND_EXE,
	MAP_KIND_LIB,
	MAP_KIND_SHM,
	MAP_KIND_VDSO,
	MAP_KIND_VVAR,
	MAP_KIND_VSYSCALL,
	MAP_KIND_KERNEL, /* any other that the kernel names: a perf ring, io_uring, uprobes */
};

enum usage_kind {
	USAGE_RSS,
	USAGE_PSS,
	USAGE_PRIVATE,
	USAGE_DIRTY,
	USAGE_SWAP,
	USAGE_HUGE,
	USAGE_HUGETLB,
	USAGE_KINDS
};

struct usage {
	uint64_t bytes[USAGE_KINDS];
};

/* Adds what one line of smaps or smaps_rollup says, if it is one that we know. */
void usage_add_line(struct usage *usage, struct str line);
/* Reads the process's total usage. Returns -ENODATA for a kernel thread or a zombie. */
int process_usage(struct process *process, struct usage *usage);

struct map {
	uint64_t start, end, offset;
	dev_t device;
	uint64_t inode;
	char perms[4];
	enum map_kind kind;
	bool is_deleted;
	struct str name; /* the real name, without " (deleted)"; empty for plain anonymous memory */
};

/* What only smaps has. */
struct map_details {
	struct usage usage;
	const char *flags;
};

/* Empty when zeroed, and may be read into again. The texts belong to it. */
struct maps {
	struct map *at;
	size_t len, cap;
	bool wants_details;		 /* which makes the kernel walk every page table */
	VEC(struct map_details) details; /* in step with the maps, if wanted */
	struct dict texts;
};

/*
 * Reads the process's mappings. They are in rising order and never overlap, even if they change
 * during the read.
 */
int maps_read(struct maps *maps, struct process *process);
/* Reads mappings from an open maps or smaps file, and leaves their names as that file has them. */
int maps_parse(struct maps *maps, int fd);
/* Adds the mappings in @text, which has whole lines of a maps file. Their names are left as they
 * are. */
void maps_parse_text(struct maps *maps, struct str text);
void maps_free(struct maps *maps);
/*
 * For a mapping of a program or library, returns the nearby mapping that holds its code. Otherwise
 * returns NULL.
 */
const struct map *maps_code_of(const struct maps *maps, const struct map *map);

/* Returns the kind that @name alone implies, which is never MAP_KIND_EXE or MAP_KIND_LIB. */
enum map_kind map_kind_by_name(struct str name);
const char *map_kind_name(enum map_kind kind);
/* The name under /proc/PID of the link to a mapped file. */
void map_files_path(char path[static 64], uint64_t start, uint64_t end);

struct page_run {
	uint64_t start, end;
	bool is_swapped; /* else resident */
};

/* Returns a descriptor for pages_each_run(). */
int pages_open(struct process *process);
/* Calls @visit for each longest run of like pages from @start up to @end. */
int pages_each_run(int pagemap, uint64_t start, uint64_t end,
		   void (*visit)(const struct page_run *run, void *context), void *context);

/* The address spaces seen so far. Empty when zeroed. */
struct sharers {
	void *tree;
};

/* Adds @process. Returns an earlier process with the same address space, as after vfork(), or 0. */
pid_t sharers_add(struct sharers *sharers, struct process *process);
void sharers_free(struct sharers *sharers);
