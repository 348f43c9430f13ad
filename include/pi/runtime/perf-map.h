/* The /tmp/perf-PID.map in which a process names its generated code: "START SIZE NAME" lines. */
#pragma once

#include <sys/stat.h>

#include <pi/base/spans.h>
#include <pi/elf/elf.h>

/* It is empty when zeroed. */
struct perf_map {
	const char *obstacle; /* why there is none, or NULL */
	int64_t made_at;      /* where only its path ties it to a process: Unix nanoseconds. Or 0 */

	struct buf text;
	size_t parsed;
	struct spans code; /* to the offset of a name in the text, so the last is the greatest */
	struct statx as_read;
	bool is_of_live_process;
	struct symbol found;
};

/*
 * Reads what is new in the map of the process that has @pid and began at @start_ticks. Returns
 * whether anything was. Once that process has ended, the map is sought beneath the directory @root,
 * unless that is negative.
 */
bool perf_map_refresh(struct perf_map *map, pid_t pid, uint64_t start_ticks, int root);
/* The last entry that holds @address, or NULL. It is valid until the next call. */
struct symbol *perf_map_symbol(struct perf_map *map, uint64_t address);
void perf_map_free(struct perf_map *map);
/* Whether the live process @pid has a map. */
bool perf_map_exists(pid_t pid);
