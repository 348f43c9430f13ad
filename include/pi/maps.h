/* A process's mappings, from /proc/PID/maps. */
#pragma once

#include <pi/proc.h>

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

struct map {
	uint64_t start, end, offset;
	dev_t device;
	uint64_t inode;
	char perms[4];
	enum map_kind kind;
	bool is_deleted;
	struct str name; /* the real name, without " (deleted)"; empty for plain anonymous memory */
};

/* Empty when zeroed, and may be read into again. The names belong to it. */
struct maps {
	struct map *at;
	size_t len, cap;
	struct buf text;
};

/* In rising order and never overlapping, even if they change meanwhile. Or a negative errno. */
int maps_read(struct maps *maps, struct process *process);
void maps_free(struct maps *maps);

/* What the name alone tells, which is never that it is the program or a library. */
enum map_kind map_kind_by_name(struct str name);
const char *map_kind_name(enum map_kind kind);

/* The name under /proc/PID of the link to a mapped file. */
void map_files_path(char path[static 64], uint64_t start, uint64_t end);
