/* A result for each distinct key. */
#include <pi/escape.h>

#include "view.h"

struct group {
	struct tally tally;
	struct measured measures[];
};

struct groups {
	struct dict by_key;
	/* Rows wait here, so that their groups can be fetched from memory together. */
	struct {
		size_t len;
		struct str keys[DICT_PREFETCH_MAX]; /* until the end, only the lengths */
		struct tally tallies[DICT_PREFETCH_MAX];
		struct buf key_text;
		VEC(struct measured) measures;
	} batch;
};

static void merge(struct measured *into, const struct measured *row, enum measure_kind kind)
{
	if (kind != MEASURE_MAX)
		into->value += row->value;
	else if (row->rows && (!into->rows || row->value > into->value))
		into->value = row->value;
	into->rows += row->rows;
}

static void add_batch(struct groups *groups, const struct query *query)
{
	size_t rows = groups->batch.len, width = query->measures.len;
	size_t size = sizeof(struct group) + width * sizeof(struct measured);
	struct str *keys = groups->batch.keys;

	for (size_t row = 0; row < rows; row++)
		keys[row].ptr = row ? str_end(keys[row - 1]) : groups->batch.key_text.data;
	dict_prefetch(&groups->by_key, keys, rows);
	for (size_t row = 0; row < rows; row++) {
		struct group *group =
			(struct group *)dict_enter(&groups->by_key, keys[row], size)->value;

		tally_add(&group->tally, groups->batch.tallies[row]);
		for (size_t i = 0; i < width; i++)
			merge(&group->measures[i], &groups->batch.measures.at[row * width + i],
			      query->measures.at[i].kind);
	}
	groups->batch.len = groups->batch.key_text.len = groups->batch.measures.len = 0;
}

static bool read_measures(struct groups *groups, const struct query *query,
			  const struct input *input, struct tally *row)
{
	size_t first = groups->batch.measures.len;

	vec_foreach(measure, &query->measures) {
		struct str field = input->fields[measure->at];
		struct measured measured = { .rows = !field_is_unknown(field) };

		if (measured.rows && !parse_decimal(str_trim(field), &measured.value)) {
			input_complain(input, measure->at, "a number");
			groups->batch.measures.len = first;
			return false;
		}
		if (measure == query->measures.at && measure->kind == MEASURE_SUM)
			row->weight = measured.value;
		vec_push(&groups->batch.measures, measured);
	}
	return true;
}

static bool add(void *state, struct query *query, const struct input *input, struct tally *row)
{
	struct groups *groups = state;
	size_t key_start = groups->batch.key_text.len;

	if (!read_measures(groups, query, input, row))
		return false;
	query_put_key(&groups->batch.key_text, query, input);
	groups->batch.keys[groups->batch.len].len = groups->batch.key_text.len - key_start;
	groups->batch.tallies[groups->batch.len] = *row;
	if (++groups->batch.len == DICT_PREFETCH_MAX)
		add_batch(groups, query);
	return true;
}

static const struct group *group_of(const struct dict_entry *entry)
{
	return (const struct group *)entry->value;
}

static int compare_groups(const struct dict_entry *a, const struct dict_entry *b)
{
	return compare_ranks(group_of(a)->tally, a->key, group_of(b)->tally, b->key);
}

static void list(void *state, const struct query *query, struct listing *listing)
{
	struct groups *groups = state;

	add_batch(groups, query);
	dict_sort(&groups->by_key, compare_groups);
	for (size_t i = 0; i < groups->by_key.entries.len && !listing->is_done; i++) {
		const struct dict_entry *entry = groups->by_key.entries.at[i];

		listing_add(listing, (struct result){ .key = entry->key,
						      .tally = group_of(entry)->tally,
						      .measures = group_of(entry)->measures });
	}
}

static void release(void *state)
{
	struct groups *groups = state;

	dict_clear(&groups->by_key, NULL);
	buf_free(&groups->batch.key_text);
	vec_free(&groups->batch.measures);
}

const struct view view_groups = {
	.state_size = sizeof(struct groups),
	.add = add,
	.list = list,
	.release = release,
};
