/*
 * CPython's memory, its table of offsets, and what BPF captures of it. The input is a version, a
 * native stack, a code object, a chain, and then the memory, which repeats so that any pointer
 * leads into it.
 */
#include <pi/base/location.h>

#include "../../common/runtime/python/internal.h"
#include "fuzz.h"

enum { TID = 1, BUDGET = 32 << 10 };

static void check_frames(const struct backtrace *frames)
{
	static struct buf out;

	vec_foreach(frame, frames) {
		struct location location;
		bool is_parsed;

		if (frame->kind != FRAME_SOURCE)
			continue;
		put_source_frame(&out, frames, frame);
		is_parsed = location_parse(buf_str(&out), &location);
		assert(is_parsed && location_is_source(&location) && location.value == frame->line);
		check_field(&out);
	}
}

static struct str take_record(struct str *input)
{
	size_t size = take_number(input, 1);
	struct str record = { input->ptr, MIN(size, input->len) };

	*input = str_skip(*input, record.len);
	return record;
}

static void fuzz(struct str input)
{
	struct python *python = mem_zalloc(sizeof(*python));
	uint32_t minor = 9 + (uint32_t)take_number(&input, 1) % 5;
	struct backtrace frames = { .is_truncated = take_number(&input, 1) & 1 };
	struct runtime_thread thread = { .tid = TID, .inner_tid = TID, .is_at_rest = true };
	struct runtime_walk walk = { .frames = &frames,
				     .thread = &thread,
				     .space = &(struct space){ 0 } };
	struct python_gils gils = { 0 };

	python->code = (struct interpreter_code){ .object = { 0, 128 }, .loop = { 0, 64 } };
	for (size_t count = take_number(&input, 1) % 8; count; count--) {
		uint64_t address = take_number(&input, 1);

		backtrace_add(&frames, address, take_number(&input, 1));
	}
	python_learn_function(python, take_record(&input));
	thread.captured = take_record(&input);
	if (python_layout_by_version(&python->layout, minor) ||
	    python_layout_by_table(&python->layout, input)) {
		walk.remote = (struct remote){ read_repeating, &input, BUDGET };
		python_runtime.finish(python, &walk);
		check_frames(&frames);
		walk.remote.budget = BUDGET;
		python_read_gils(&python->layout, &walk.remote, &gils);
	}
	vec_free(&gils);
	backtrace_free(&frames);
	python_runtime.release(python);
}
