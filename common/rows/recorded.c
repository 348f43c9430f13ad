/* The records of a perf.data as rows. Unlike a live one, a record here may lack any field. */
#include <pi/base/escape.h>

#include "internal.h"

/* A record, and the function that knows the rest of its row. */
struct recorded_row {
	struct replay *replay;
	field_fn *field;
	void *row;
};

void view_columns(enum replay_view view, struct columns *offered)
{
	switch (view) {
	case VIEW_SAMPLES:
		profile_columns(offered);
		columns_add(offered, NULL, "mono detail");
		break;
	case VIEW_ACCESSES:
		access_columns(offered);
		columns_add(offered, NULL, "event stack mono detail base");
		break;
	case VIEW_TASKS:
		task_columns(offered);
		columns_add(offered, NULL, "cpu mono");
		break;
	case VIEW_RECORDS:
		columns_add(offered, "pid tid time record event offset size detail",
			    "cpu mono misc path hex");
		break;
	case VIEW_HEADER:
		columns_add(offered, "section key value", NULL);
		break;
	}
}

static bool has_field(const struct record *record, uint64_t field)
{
	return (record->attr->sample_type & field) &&
	       (record->type == PERF_RECORD_SAMPLE ||
		(record->attr->sample_id_all && !record_is_made_up(record)));
}

static bool names_a_task(const struct record *record)
{
	return record_is_mmap(record) || record->type == PERF_RECORD_COMM ||
	       record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
}

static bool is_known(const struct record *record, int column)
{
	switch (column) {
	case COL_PID:
	case COL_TID:
		return has_field(record, PERF_SAMPLE_TID) || names_a_task(record);
	case COL_CPU:
		return has_field(record, PERF_SAMPLE_CPU);
	case COL_TIME:
	case COL_MONO:
		return record->time;
	case COL_EVENT:
		return recorded_event_of(record) &&
		       (record->type == PERF_RECORD_SAMPLE || !record_is_made_up(record));
	default:
		return true;
	}
}

static bool recorded_field(struct buf *out, int column, void *context)
{
	const struct recorded_row *recorded = context;
	struct replay *replay = recorded->replay;
	struct profile_sample whole;

	if (!is_known(replay->record, column))
		return true;
	switch (column) {
	case COL_MONO:
		put_decimal(out, replay->record->time, 6);
		return true;
	case COL_CPU:
		put_uint(out, replay->record->cpu);
		return true;
	case COL_EVENT:
		put_name(out, replay->event->name);
		return true;
	case COL_DETAIL:
		put_record_detail(out, replay);
		return true;
	case COL_STACK:
		whole = replay->sample;
		whole.frames = replay_stack(replay);
		return profile_field(out, column, &whole);
	default:
		return recorded->field(out, column, recorded->row);
	}
}

static bool record_field(struct buf *out, int column, void *row)
{
	const struct replay *replay = row;
	const struct record *record = replay->record;
	struct str bytes = queued_bytes(replay->item);

	switch (column) {
	case COL_PID:
		put_int(out, record->pid);
		break;
	case COL_TID:
		put_int(out, record->tid);
		break;
	case COL_TIME:
		put_seconds(out, replay->time);
		break;
	case COL_RECORD:
		put_record_type(out, record->type);
		break;
	case COL_MISC:
		put_hex(out, record->misc);
		break;
	case COL_PATH:
		put_name(out, replay->item->origin.file);
		break;
	case COL_OFFSET:
		put_hex(out, replay->item->origin.offset);
		break;
	case COL_SIZE:
		put_uint(out, bytes.len);
		break;
	case COL_HEX:
		put_hex_bytes(out, (const uint8_t *)bytes.ptr, bytes.len);
		break;
	}
	return true;
}

static bool offer(struct writer *writer, struct replay *replay, field_fn *field, void *row)
{
	writer_row(writer, recorded_field, &(struct recorded_row){ replay, field, row });
	return true;
}

bool view_record(struct writer *writer, enum replay_view view, struct replay *replay,
		 bool keeps_all)
{
	bool is_sample = replay->record->type == PERF_RECORD_SAMPLE;
	struct watch_event task;
	struct access_sample access;

	switch (view) {
	case VIEW_SAMPLES:
		return is_sample && offer(writer, replay, profile_field, &replay->sample);
	case VIEW_ACCESSES:
		return is_sample && (replay_access(replay, &access) || keeps_all) &&
		       offer(writer, replay, access_field, &access);
	case VIEW_TASKS:
		return replay_task(replay, &task) && offer(writer, replay, task_field, &task);
	case VIEW_RECORDS:
		return offer(writer, replay, record_field, replay);
	default:
		return false;
	}
}

void put_sample_field(struct buf *out, struct replay *replay, enum column_id column)
{
	size_t start = out->len;
	struct access_sample access;

	recorded_field(out, column,
		       &(struct recorded_row){ replay, profile_field, &replay->sample });
	if (out->len == start && replay_access(replay, &access))
		recorded_field(out, column,
			       &(struct recorded_row){ replay, access_field, &access });
}
