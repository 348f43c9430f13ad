/* The reader, and the writer in each format. The first byte and the length choose their options. */
#include <fcntl.h>

#include <pi/table/reader.h>
#include <pi/table/writer.h>

#include "fuzz.h"

static void fuzz(struct str input)
{
	static const char *sort_key = "1";
	static int nowhere;
	uint64_t bits = take_number(&input, 1);
	const struct reader_options in = { .patience = (bits & 3) % 3,
					   .prompt = bits & 4,
					   .words_are_rows = bits & 8,
					   .form = input.len % 2
							   ? FORM_AUTO
							   : input.len / 2 % (FORM_PERF_SCRIPT + 1),
					   .takes_texts = input.len & 2,
					   .goes_by_number = input.len & 4,
					   .takes_folded = input.len & 8,
					   .takes_perf_script = true };
	struct row_options out = { .limit = UINT64_MAX,
				   .format = bits >> 4 & 3,
				   .redacts = bits & 64 };
	struct reader *reader = reader_new(file_of(input), &in);
	const struct input *rows = reader_input(reader);
	struct writer *writer;

	text_has_pids(input);
	if (!nowhere)
		nowhere = open("/dev/null", O_WRONLY);
	writer = writer_new(nowhere, false, &out);
	for (enum read_result result; (result = reader_next(reader)) != READ_END;) {
		if (result == READ_TABLE) {
			sort_key = rows->columns.len ? rows->columns.at[0].name : "1";
			out.sort = (struct words){ &sort_key, bits >> 7, 0 };
			writer_begin(writer, &rows->columns, rows->has_header);
		}
		if (result != READ_ROW)
			continue;
		for (size_t i = 0; i < rows->columns.len; i++) {
			assert(rows->fields[i].len);
			assert_printable(rows->fields[i]);
		}
		writer_row(writer, input_field, (void *)rows);
	}
	writer_finish(writer);
	writer_free(writer);
	reader_free(reader);
}
