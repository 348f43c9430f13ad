/* Rows, into the picture, the export or the summary that the first byte chooses. */
#include <fcntl.h>

#include <pi/report/document.h>
#include <pi/report/summary/results.h>

#include "fuzz.h"

static void make_document(const struct document_kind *kind, struct str rows, struct writer *writer)
{
	const struct document_options options = { .column = "rss", .width = 1200 };
	struct reader *reader = reader_new(
		file_of(rows), &(struct reader_options){ .takes_folded = kind->reads_folded });
	struct document *document = document_new(kind, &options, writer);

	if (document_read(document, reader) == DOCUMENT_READ && document->row_count)
		document_write(document);
	document_free(document);
	reader_free(reader);
}

static void summarize(const struct view *view, struct str rows, struct writer *writer)
{
	struct query query = { .view = view, .function = "f", .within = NS_PER_SECOND };
	struct results results = { .query = &query };
	struct reader *reader = reader_new(file_of(rows), &(struct reader_options){ 0 });
	const struct input *input = reader_input(reader);

	query.wants_total = view != &view_sharing;
	query.wants_footprint = view == &view_groups && memmem(rows.ptr, rows.len, "addr", 4);
	if (reader_next(reader) == READ_TABLE && query_bind(&query, input) &&
	    results_choose_columns(&results, input, FORMAT_TSV)) {
		struct summary *summary = summary_new(&query);

		writer_begin(writer, &results.columns, true);
		while (reader_next(reader) == READ_ROW)
			summary_add(summary, input);
		results_write(&results, summary, &(struct results_table){ .writer = writer });
		writer_finish(writer);
		summary_free(summary);
	}
	results_free(&results);
	query_free(&query);
	reader_free(reader);
}

static void fuzz(struct str input)
{
	static const struct document_kind *const kinds[] = {
		&flame_plot,	&heat_plot,    &timeline_plot,	   &chart_plot,
		&folded_export, &pprof_export, &callgrind_export,  &gmon_export,
		&trace_export,	&dot_export,   &prometheus_export,
	};
	static const struct view *const views[] = { &view_groups,  &view_inclusive, &view_tree,
						    &view_callers, &view_callees,   &view_sharing };
	static int nowhere;
	const struct row_options options = { .limit = UINT64_MAX };
	size_t choice = take_number(&input, 1) % (ARRAY_SIZE(kinds) + ARRAY_SIZE(views));
	struct writer *writer;

	if (!nowhere)
		nowhere = open("/dev/null", O_WRONLY);
	writer = writer_new(nowhere, false, &options);
	if (choice < ARRAY_SIZE(kinds))
		make_document(kinds[choice], input, writer);
	else
		summarize(views[choice - ARRAY_SIZE(kinds)], input, writer);
	writer_free(writer);
}
