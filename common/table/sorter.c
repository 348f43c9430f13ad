#include "sorter.h"

/* The row's text follows its keys in the same allocation. */
struct sorted_row {
	uint64_t arrival;
	struct str shown;
	struct value keys[];
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorted_row *a = *(struct sorted_row *const *)left;
	const struct sorted_row *b = *(struct sorted_row *const *)right;
	const struct sorter *sorter = context;

	for (size_t i = 0; i < sorter->keys.len; i++) {
		int order = value_compare(&a->keys[i], &b->keys[i]);
		bool known = a->keys[i].kind != VALUE_UNKNOWN && b->keys[i].kind != VALUE_UNKNOWN;

		/* The unknown come last whichever way we sort. */
		if (order)
			return sorter->keys.at[i].descending && known ? -order : order;
	}
	return COMPARE(a->arrival, b->arrival);
}

static void keep_first(struct sorter *sorter, uint64_t count)
{
	while (sorter->rows.len > count)
		free(sorter->rows.at[--sorter->rows.len]);
}

void sorter_sort(struct sorter *sorter, uint64_t limit)
{
	if (sorter->rows.len)
		qsort_r(sorter->rows.at, sorter->rows.len, sizeof(struct sorted_row *),
			compare_rows, sorter);
	keep_first(sorter, limit);
}

void sorter_add(struct sorter *sorter, struct str line, uint64_t limit)
{
	size_t head = sizeof(struct sorted_row) + sorter->keys.len * sizeof(struct value);
	struct sorted_row *row = mem_resize(NULL, head + line.len, 1);

	line.ptr = memcpy((char *)row + head, line.ptr, line.len);
	for (size_t i = 0; i < sorter->keys.len; i++)
		row->keys[i] = value_parse(sorter->keys.at[i].column.type, str_cut(&line, '\t'));
	row->shown = line;
	row->arrival = sorter->arrivals++;
	vec_push(&sorter->rows, row);
	if (sorter->rows.len > 1024 && sorter->rows.len / 2 > limit)
		sorter_sort(sorter, limit);
}

struct str sorter_row(const struct sorter *sorter, size_t index)
{
	return sorter->rows.at[index]->shown;
}

void sorter_free(struct sorter *sorter)
{
	keep_first(sorter, 0);
	vec_free(&sorter->rows);
	vec_free(&sorter->keys);
}
