/* A result for each distinct key. */
#include <sys/param.h>

#include <pi/base/escape.h>

#include "view.h"

struct group {
	struct tally tally;
	struct measured measures[];
};

/* Rows wait here, so that their groups can be fetched from memory together. */
struct batch {
	size_t len;
	struct str keys[DICT_BATCH_MAX]; /* until the end, only the lengths */
	struct tally tallies[DICT_BATCH_MAX];
	struct sighting sightings[DICT_BATCH_MAX];
	struct buf key_text, scratch;
	VEC(struct measured) measures;
};

/* What only some queries need. */
struct extras {
	struct dict machines;
	struct dict values; /* for each measure of distinct values, those that each group has had */
};

/* There is one for each window of time, so it is kept small. */
struct groups {
	struct dict by_key;    /* the total, if it is wanted, has the empty key */
	size_t footprint_at;   /* where in a group's memory its footprint is, or 0 for none */
	struct extras *extras; /* or NULL */
	struct batch *batch;   /* or NULL */
};

static struct extras *extras_of(struct groups *groups)
{
	if (!groups->extras)
		groups->extras = mem_zalloc(sizeof(*groups->extras));
	return groups->extras;
}

/* Most of it is left unset, since rows that hop between windows each begin a batch. */
static struct batch *batch_new(void)
{
	struct batch *batch = mem_resize(NULL, 1, sizeof(*batch));

	batch->len = 0;
	batch->key_text = batch->scratch = (struct buf){ 0 };
	memset(&batch->measures, 0, sizeof(batch->measures));
	return batch;
}

static void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	buf_free(&batch->key_text);
	buf_free(&batch->scratch);
	vec_free(&batch->measures);
	free(batch);
}

static void merge(struct measured *into, const struct measured *row, enum measure_kind kind)
{
	if (kind != MEASURE_MIN && kind != MEASURE_MAX)
		into->value += row->value;
	else if (row->rows && (!into->rows || (row->value > into->value) == (kind == MEASURE_MAX)))
		into->value = row->value;
	into->rows += row->rows;
}

/* A group has one only if the query wants it, after its measures. Otherwise this is NULL. */
static struct footprint *footprint_of(const struct groups *groups, struct dict_entry *entry)
{
	return groups->footprint_at ? (struct footprint *)(entry->value + groups->footprint_at)
				    : NULL;
}

static void add_batch(struct groups *groups, const struct query *query)
{
	size_t rows = groups->batch->len, width = query->measures.len;
	size_t size = sizeof(struct group) + width * sizeof(struct measured);
	struct str *keys = groups->batch->keys;
	uint32_t numbers[DICT_BATCH_MAX];

	if (query->wants_footprint) {
		groups->footprint_at = size;
		size += sizeof(struct footprint);
	}
	for (size_t row = 0; row < rows; row++)
		keys[row].ptr = row ? str_end(keys[row - 1]) : groups->batch->key_text.data;
	dict_enter_batch(&groups->by_key, keys, rows, size, numbers);
	for (size_t row = 0; row < rows; row++) {
		struct dict_entry *entry = groups->by_key.entries.at[numbers[row]];
		struct group *group = (struct group *)entry->value;

		tally_add(&group->tally, groups->batch->tallies[row]);
		if (query->wants_footprint)
			footprint_add(footprint_of(groups, entry), groups->batch->sightings[row]);
		for (size_t i = 0; i < width; i++)
			merge(&group->measures[i], &groups->batch->measures.at[row * width + i],
			      query->measures.at[i].kind);
	}
	groups->batch->len = groups->batch->key_text.len = groups->batch->measures.len = 0;
}

static void end_batch(struct groups *groups, const struct query *query)
{
	if (groups->batch)
		add_batch(groups, query);
	batch_free(groups->batch);
	groups->batch = NULL;
}

static bool read_measures(struct groups *groups, const struct query *query,
			  const struct input *input, struct tally *row)
{
	size_t first = groups->batch->measures.len;

	vec_foreach(measure, &query->measures) {
		struct str field = input->fields[measure->at];
		struct measured measured = { .rows = !field_is_unknown(field) };

		if (measured.rows && measure->kind != MEASURE_DISTINCT &&
		    !parse_decimal(str_trim(field), &measured.value)) {
			input_complain(input, measure->at, "a number");
			groups->batch->measures.len = first;
			return false;
		}
		if (measure == query->measures.at && measure->kind == MEASURE_SUM)
			row->weight = measured.value;
		vec_push(&groups->batch->measures, measured);
	}
	return true;
}

/* Sets each measure of distinct values in the batch's last row to 1 if its group has not had it. */
static void count_new_values(struct groups *groups, const struct query *query,
			     const struct input *input, struct str key)
{
	for (size_t i = 0; i < query->measures.len; i++) {
		struct measured *measured =
			&groups->batch->measures.at[groups->batch->len * query->measures.len + i];
		struct str field = input->fields[query->measures.at[i].at];
		struct dict *values;
		size_t known;
		uint64_t owner;

		if (query->measures.at[i].kind != MEASURE_DISTINCT)
			continue;
		*measured = (struct measured){ .rows = 1 };
		if (field_is_unknown(field))
			continue;
		/* A key can be a whole stack, so its hash stands for it. */
		owner = hash_bytes(key) + i;
		groups->batch->scratch.len = 0;
		buf_add(&groups->batch->scratch,
			(struct str){ (const char *)&owner, sizeof(owner) });
		buf_add(&groups->batch->scratch, field);
		values = &extras_of(groups)->values;
		known = values->entries.len;
		if (dict_number(values, buf_str(&groups->batch->scratch)) == known)
			measured->value = DECIMAL_ONE;
	}
}

/* Equal addresses in different processes, or on different machines, are different memory. */
static bool read_sighting(struct groups *groups, const struct query *query,
			  const struct input *input, const struct tally *row)
{
	enum { PID_BITS = 22 };
	bool has_address = !field_is_unknown(str_trim(query_field(query, input, COL_ADDR)));
	uint32_t machine =
		dict_number(&extras_of(groups)->machines, query_field(query, input, COL_MACHINE));
	uint64_t pid = 0, address = 0, count = 0;

	if (!query_read_number(query, input, COL_PID, &pid) ||
	    !query_read_number(query, input, COL_ADDR, &address))
		return false;
	if (has_address && row->count > 0)
		count = (uint64_t)MIN((row->count - 1) / DECIMAL_ONE + 1, UINT32_MAX);
	groups->batch->sightings[groups->batch->len] =
		sighting_at(machine << PID_BITS ^ (uint32_t)pid, address, count);
	return true;
}

static bool add_to(struct groups *groups, bool is_total, struct query *query,
		   const struct input *input, struct tally *row)
{
	struct buf *keys = &groups->batch->key_text;
	size_t key_start = keys->len;

	if (query->wants_footprint && !read_sighting(groups, query, input, row))
		return false;
	if (!read_measures(groups, query, input, row))
		return false;
	/* A sum over rows that are not samples is exact. */
	if (query->is_absolute && query_weighs_other_sum(query) && query->at[COL_PERIOD] < 0)
		row->squares = row->wait_squares = 0;
	else if (query->is_absolute && query_weighs_other_sum(query))
		weigher_square(&query->weigher, input, row);
	if (!is_total)
		query_put_key(keys, query, input);
	count_new_values(groups, query, input, str_skip(buf_str(keys), key_start));
	groups->batch->keys[groups->batch->len].len = keys->len - key_start;
	groups->batch->tallies[groups->batch->len] = *row;
	if (++groups->batch->len == DICT_BATCH_MAX)
		add_batch(groups, query);
	return true;
}

static bool add(void *state, struct query *query, const struct input *input, struct tally *row)
{
	struct groups *groups = state;

	if (!groups->batch)
		groups->batch = batch_new();
	return add_to(state, false, query, input, row) &&
	       (!query->wants_total || add_to(state, true, query, input, row));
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

	end_batch(groups, query);
	dict_sort(&groups->by_key, compare_groups);
	for (size_t i = 0; i < groups->by_key.entries.len && !listing->is_done; i++) {
		struct dict_entry *entry = groups->by_key.entries.at[i];

		if (!entry->key.len)
			continue;
		listing_add(listing, (struct result){ .key = entry->key,
						      .tally = group_of(entry)->tally,
						      .measures = group_of(entry)->measures,
						      .footprint = footprint_of(groups, entry) });
	}
}

static void describe_total(void *state, const struct query *query, struct result *total)
{
	struct groups *groups = state;
	struct group *group;

	end_batch(groups, query);
	group = dict_get(&groups->by_key, STR(""));
	if (!group)
		return;
	total->measures = group->measures;
	total->footprint = footprint_of(groups, CONTAINER_OF(group, struct dict_entry, value));
}

static void trim(void *state, const struct query *query)
{
	struct groups *groups = state;

	end_batch(groups, query);
	dict_trim(&groups->by_key);
}

static void release(void *state)
{
	struct groups *groups = state;

	for (size_t i = 0; groups->footprint_at && i < groups->by_key.entries.len; i++)
		footprint_free(footprint_of(groups, groups->by_key.entries.at[i]));
	dict_clear(&groups->by_key, NULL);
	if (groups->extras) {
		dict_clear(&groups->extras->machines, NULL);
		dict_clear(&groups->extras->values, NULL);
	}
	free(groups->extras);
	batch_free(groups->batch);
}

const struct view view_groups = {
	.state_size = sizeof(struct groups),
	.add = add,
	.list = list,
	.describe_total = describe_total,
	.trim = trim,
	.release = release,
};
