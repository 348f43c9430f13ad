/* The text of "perf script": a line for each sample, and below it one for each frame. */
#pragma once

#include "lines.h"

/* The parts of a sample's first line. One that the line lacks is empty. */
struct script_head {
	struct str comm, pid, tid, cpu, time, period, event;
	struct str rest; /* the instruction, where there is no stack, or a tracepoint's fields */
	bool is_evident; /* no other tool prints such a line */
};

/* Whether @line may begin a sample. With no time and no instruction, only a frame below proves it.
 */
bool script_head_parse(struct str line, struct script_head *head);
bool script_line_is_frame(struct str line);
/* Whether @head is that of another record than a sample, as --show-mmap-events prints. */
bool script_head_is_record(const struct script_head *head);

/* A sample as a row. Empty when zeroed. */
struct script_sample {
	struct buf row; /* the fields of SCRIPT_COLUMNS, and then any period, with tabs between */
	bool has_period;
	struct buf frames; /* innermost first, with a semicolon before each */
};

#define SCRIPT_COLUMNS "pid\ttid\ttime\tcpu\tcomm\tevent\tstack\tsym"

/* Makes the row of the sample that @head begins, and takes its frames from @lines. */
void script_sample_read(struct script_sample *sample, const struct script_head *head,
			struct lines *lines);
void script_sample_free(struct script_sample *sample);
