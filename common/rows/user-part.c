/* What is left of a stack without the kernel's frames. */
#include "user-part.h"

bool location_is_in_kernel(const struct location *location)
{
	return str_is(location->path, "[kernel]");
}

/* The kernel's frames are the innermost, and so come last. */
static struct user_part cut_kernel_frames(struct str stack)
{
	struct user_part part = { .stack = stack };
	struct location frame = { 0 };
	struct str rest = stack, text;

	while (rest.len) {
		bool is_location = stack_next_frame(&rest, &text, &frame);

		if (is_location && location_is_in_kernel(&frame)) {
			part.stack = text.ptr == stack.ptr ? STR(ALL_KERNEL)
							   : str_between(stack.ptr, text.ptr - 1);
			break;
		}
		part.entry = is_location ? frame : (struct location){ 0 };
	}
	return part;
}

static bool is_shared_entry(const struct location *entry, struct symbolizer *symbolizer,
			    const struct origin *origin)
{
	struct buf name = { 0 };
	struct spot spot;
	bool is_shared;

	if (!entry->path.len)
		return false;
	spot = spot_of_location(symbolizer, entry, origin);
	put_spot_fact(&name, symbolizer, &spot, FACT_NAME);
	is_shared = str_starts(buf_str(&name), "__syscall_cancel") ||
		    str_is(buf_str(&name), "__internal_syscall_cancel");
	buf_free(&name);
	return is_shared;
}

struct user_part user_part_of(struct str stack, struct symbolizer *symbolizer,
			      const struct origin *origin)
{
	struct user_part part = cut_kernel_frames(stack);
	const char *last;

	while (is_shared_entry(&part.entry, symbolizer, origin) &&
	       (last = memrchr(part.stack.ptr, ';', part.stack.len))) {
		part = cut_kernel_frames(str_between(part.stack.ptr, last));
		part.omits_user_frames = true;
	}
	return part;
}
