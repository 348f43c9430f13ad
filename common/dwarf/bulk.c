/* Reading many units at once, for a caller that has many addresses or wants them all. */
#include <pi/base/jobs.h>

#include "internal.h"

struct line_job {
	struct job job;
	VEC(struct unit *) units;
};

static void run_lines(struct job *job)
{
	vec_foreach(unit, &CONTAINER_OF(job, struct line_job, job)->units)
		unit_run_lines(*unit);
}

void debug_prepare(struct debug *debug, const struct addresses *addresses, uint64_t shift)
{
	struct line_job lines = { .job.run = run_lines };

	vec_foreach(address, addresses) {
		struct unit *unit = debug_unit_of_code(debug, *address + shift);

		if (unit && !unit->lines) {
			unit_open_lines(unit);
			vec_push(&lines.units, unit);
		}
	}
	job_start(&lines.job);
	vec_foreach(linked, &lines.units) {
		struct unit *unit = unit_entries(*linked);

		if (unit)
			functions_of(unit);
	}
	job_finish(&lines.job);
	vec_free(&lines.units);
}

bool debug_boundaries(struct debug *debug, struct addresses *of_lines, struct addresses *of_calls)
{
	bool is_whole = !debug->lacks_section && !debug->lacks_common;
	bool *is_done = mem_zarray(debug->units.len, sizeof(*is_done));

	spans_add_boundaries(&debug->code, of_lines);
	spans_add_boundaries(&debug->code, of_calls);
	vec_foreach(span, &debug->code) {
		size_t index = debug->units.len - span->value;

		if (is_done[index])
			continue;
		is_done[index] = true;
		unit_add_line_boundaries(&debug->units.at[index], of_lines);
		is_whole &= unit_add_call_boundaries(&debug->units.at[index], of_calls);
	}
	free(is_done);
	return is_whole && debug->work_left;
}
