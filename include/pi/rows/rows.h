/* The columns and fields of the rows that a live source and a perf.data can both give. */
#pragma once

#include <pi/source/replay/replay.h>
#include <pi/table/writer.h>

void profile_columns(struct columns *offered);
field_fn profile_field; /* of a struct profile_sample */

void access_columns(struct columns *offered);
field_fn access_field; /* of a struct access_sample */

void task_columns(struct columns *offered);
/* Appends the columns of live events, with the defaults for @actions, which has a bit for each. */
void watch_columns(struct columns *offered, unsigned int actions);
field_fn task_field; /* of a struct watch_event */
/* Returns why -w can match no row of @actions, which has a bit for each, or NULL if it can. */
const char *task_filter_problem(struct writer *writer, unsigned int actions);

/* The ways to show a perf.data. */
enum replay_view { VIEW_SAMPLES, VIEW_ACCESSES, VIEW_TASKS, VIEW_RECORDS, VIEW_HEADER };

void view_columns(enum replay_view view, struct columns *offered);
/*
 * Writes the last record as a row, and returns whether @view has a row for it. With @keeps_all, the
 * view of accesses also has rows for samples that show no access.
 */
bool view_record(struct writer *writer, enum replay_view view, struct replay *replay,
		 bool keeps_all);
/*
 * Appends a field of the last record, which must be a sample. @column is one of those of
 * profile_columns() or of access_columns().
 */
void put_sample_field(struct buf *out, struct replay *replay, enum column_id column);
void view_header(struct writer *writer, const struct perf_header *header);
