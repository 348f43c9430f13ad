#include <pi/runtime/backtrace.h>

void backtrace_name(struct backtrace *frames, struct frame *frame, struct str function,
		    uint32_t line)
{
	frame->kind = FRAME_SOURCE;
	frame->line = line;
	frame->text_at = (uint32_t)frames->text.len;
	frame->text_len = (uint32_t)function.len;
	buf_add(&frames->text, function);
}

void backtrace_add_source(struct backtrace *frames, uint64_t address, struct str function,
			  uint32_t line)
{
	backtrace_add(frames, address, 0);
	backtrace_name(frames, &frames->at[frames->len - 1], function, line);
}

void put_source_frame(struct buf *out, const struct backtrace *frames, const struct frame *frame)
{
	buf_add(out, (struct str){ frames->text.data + frame->text_at, frame->text_len });
	put_source_line(out, frame->line);
}

void backtrace_limit(struct backtrace *frames, size_t depth)
{
	if (frames->len <= depth)
		return;
	frames->len = depth;
	frames->is_truncated = true;
}

void backtrace_clear(struct backtrace *frames)
{
	*frames = (struct backtrace){ .at = frames->at, .cap = frames->cap, .text = frames->text };
	frames->text.len = 0;
}

void backtrace_free(struct backtrace *frames)
{
	vec_free(frames);
	buf_free(&frames->text);
}
