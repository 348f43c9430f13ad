/* A perf.data, through the tracker and the unwinder to each kind of row. */
#include <fcntl.h>

#include <pi/rows/rows.h>

#include "fuzz.h"

static struct elf_file *find_nothing(const char *path, const struct build_id *id, void *context)
{
	(void)path;
	(void)id;
	(void)context;
	return NULL;
}

static void show(struct str input, enum replay_view view)
{
	static int nowhere;
	const struct perf_data_options reading = { .keeps_file_order = view >= VIEW_RECORDS };
	const struct row_options options = { .limit = UINT64_MAX };
	struct perf_data *data = perf_data_open_memory(input, "input", &reading);
	struct columns columns = { 0 };
	struct writer *writer;
	struct replay *replay;

	if (!data)
		return;
	if (!nowhere)
		nowhere = open("/dev/null", O_WRONLY);
	writer = writer_new(nowhere, false, &options);
	view_columns(view, &columns);
	vec_foreach(column, &columns)
		column->shown = true;
	writer_begin(writer, &columns, true);
	replay = replay_new(data, find_nothing, NULL);
	while (replay_next(replay))
		if (view != VIEW_HEADER)
			view_record(writer, view, replay, true);
	if (view == VIEW_HEADER)
		view_header(writer, replay->header);
	replay_close(replay);
	writer_finish(writer);
	writer_free(writer);
	vec_free(&columns);
}

static void fuzz(struct str input)
{
	for (enum replay_view view = 0; view <= VIEW_HEADER; view++)
		show(input, view);
}
