#include <pi/base/number.h>

#include "folded.h"

static bool cut_count(struct str line, struct folded_line *folded)
{
	size_t len;

	line = str_trim(line);
	for (len = line.len; len && line.ptr[len - 1] != ' ' && line.ptr[len - 1] != '\t';)
		len--;
	folded->stack = str_trim((struct str){ line.ptr, len });
	folded->count = str_skip(line, len);
	folded->has_tab = str_has(str_between(str_end(folded->stack), folded->count.ptr), '\t');
	return len && parse_decimal(folded->count, &(decimal){ 0 });
}

bool folded_cut(struct str line, struct folded_line *folded)
{
	return cut_count(line, folded) && !str_has(folded->stack, '\t');
}

bool folded_cut_two(struct str line, bool earlier, struct folded_line *folded)
{
	struct folded_line later;

	if (!cut_count(line, &later) || !folded_cut(later.stack, folded))
		return false;
	if (!earlier)
		folded->count = later.count;
	return true;
}
