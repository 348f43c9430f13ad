#include "earlier.h"

static void replace_from(struct buf *out, size_t start, struct str text)
{
	out->len = start;
	buf_add(out, text);
}

void keep_earlier_name(struct buf *out, size_t start, struct str earlier)
{
	if (is_name(earlier) && !is_name(str_skip(buf_str(out), start)))
		replace_from(out, start, earlier);
}

bool earlier_stack_pairs_up(struct str earlier, struct str locations)
{
	while (earlier.len && locations.len) {
		str_cut(&earlier, ';');
		str_cut(&locations, ';');
	}
	return !earlier.len && !locations.len;
}

static size_t count_unnamed(struct str stack)
{
	size_t count = 0;

	while (stack.len)
		count += !is_name(str_cut(&stack, ';'));
	return count;
}

void keep_earlier_stack(struct buf *out, size_t start, struct str earlier)
{
	if (count_unnamed(earlier) < count_unnamed(str_skip(buf_str(out), start)))
		replace_from(out, start, earlier);
}
