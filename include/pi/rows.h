/* The columns and fields of the rows that a live source and a perf.data can both give. */
#pragma once

#include <pi/replay.h>
#include <pi/writer.h>

void profile_columns(struct columns *offered);
field_fn profile_field; /* of a struct profile_sample */

void access_columns(struct columns *offered);
field_fn access_field; /* of a struct sample */

void task_columns(struct columns *offered);
field_fn task_field; /* of a struct watch_event */
/* Why -w can keep no row of these @actions, which have a bit each; or NULL if it can. */
const char *task_filter_problem(struct writer *writer, unsigned int actions);

/* The ways to show a perf.data. */
enum replay_view { VIEW_SAMPLES, VIEW_ACCESSES, VIEW_TASKS, VIEW_RECORDS, VIEW_HEADER };

void view_columns(enum replay_view view, struct columns *offered);
/*
 * Offers the last record as a row, and returns whether @view has one for it. With @keeps_all, a
 * sample that shows no access has one among the accesses.
 */
bool view_record(struct writer *writer, enum replay_view view, struct replay *replay,
		 bool keeps_all);
/* A field of the last record, which must be a sample: as a sample has it, or else an access. */
void put_sample_field(struct buf *out, struct replay *replay, enum column_id column);
void view_header(struct writer *writer, const struct perf_header *header);
