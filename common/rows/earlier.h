/* The names that an earlier pi-sym gave to a row. They stay where this run finds none. */
#pragma once

#include <pi/base/escape.h>
#include <pi/base/location.h>

/* Whether @shown is a real name, and neither unknown nor a stand-in such as "[xz+0x1230]". */
static inline bool is_name(struct str shown)
{
	return shown.len && !field_is_unknown(shown) && !frame_is_unnamed(shown);
}

/* Replaces the text of @out from @start on with @earlier, if only that one is a name. */
void keep_earlier_name(struct buf *out, size_t start, struct str earlier);
/* Whether the stack @earlier has one name for each of @locations. Inlined calls add more. */
bool earlier_stack_pairs_up(struct str earlier, struct str locations);
/* Replaces the stack in @out from @start on with @earlier, if that has fewer unnamed frames. */
void keep_earlier_stack(struct buf *out, size_t start, struct str earlier);
