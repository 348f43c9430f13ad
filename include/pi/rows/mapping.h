/* The rows of a process's memory: one for each mapping, for each run of pages, or for it all. */
#pragma once

#include <pi/space/space.h>
#include <pi/table/writer.h>

enum mapping_unit { BY_MAPPING, BY_PAGE_RUN, BY_PROCESS };

struct mapping_options {
	enum mapping_unit unit;
	VEC(uint64_t) addresses; /* if there are any, only the rows that hold one are written */
};

struct mapping_rows;

void mapping_columns(struct columns *offered, enum mapping_unit unit);
/* @writer must have begun a table of those columns. Both arguments must outlive the result. */
struct mapping_rows *mapping_rows_new(struct writer *writer, const struct mapping_options *options);
/* Writes the rows of @process to a struct mapping_rows. Returns 0 or a negative errno. */
int mapping_rows_write(struct process *process, void *rows);
/* Whether any mapping or run of pages has been found, at one of the addresses if there are any. */
bool mapping_rows_found(const struct mapping_rows *rows);
void mapping_rows_free(struct mapping_rows *rows);
