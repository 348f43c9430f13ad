#include <pi/source/alloc/stacks.h>

uint32_t alloc_stacks_add_frame(struct alloc_stacks *stacks, struct str location,
				size_t object_length)
{
	*(size_t *)dict_enter(&stacks->frames, location, sizeof(size_t))->value = object_length;
	return dict_number(&stacks->frames, location);
}

uint32_t alloc_stacks_add(struct alloc_stacks *stacks, const uint32_t *frames, size_t count)
{
	return dict_number(&stacks->stacks,
			   (struct str){ (const char *)frames, count * sizeof(*frames) });
}

static size_t depth_of(const struct alloc_stacks *stacks, uint32_t stack)
{
	return stacks->stacks.entries.at[stack]->key.len / sizeof(uint32_t);
}

/* Returns NULL for FRAME_TRUNCATED. */
static const struct dict_entry *frame_at(const struct alloc_stacks *stacks, uint32_t stack,
					 size_t index)
{
	uint32_t frame;

	memcpy(&frame, stacks->stacks.entries.at[stack]->key.ptr + index * sizeof(frame),
	       sizeof(frame));
	return frame == FRAME_TRUNCATED ? NULL : stacks->frames.entries.at[frame];
}

bool alloc_stacks_is_truncated(const struct alloc_stacks *stacks, uint32_t stack)
{
	size_t depth = depth_of(stacks, stack);

	return depth && !frame_at(stacks, stack, depth - 1);
}

void put_alloc_stack(struct buf *out, const struct alloc_stacks *stacks, uint32_t stack)
{
	struct str last = { 0 };

	for (size_t i = depth_of(stacks, stack); i--;) {
		const struct dict_entry *frame = frame_at(stacks, stack, i);
		struct str text = frame ? frame->key : STR("[truncated]");
		struct str object = { text.ptr, frame ? *(const size_t *)frame->value : 0 };

		buf_add(out, str_equal(object, last) ? str_skip(text, object.len) : text);
		last = object;
		if (i)
			buf_add_char(out, ';');
	}
}

void put_alloc_location(struct buf *out, const struct alloc_stacks *stacks, uint32_t stack)
{
	const struct dict_entry *frame =
		depth_of(stacks, stack) ? frame_at(stacks, stack, 0) : NULL;

	if (frame && !str_is(frame->key, "[unknown]"))
		buf_add(out, frame->key);
}

void alloc_stacks_free(struct alloc_stacks *stacks)
{
	dict_clear(&stacks->frames, NULL);
	dict_clear(&stacks->stacks, NULL);
}
