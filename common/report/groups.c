#include <pi/escape.h>
#include <pi/groups.h>

static int find_number_column(const struct input *input, enum column_id id)
{
	return input->has_header ? columns_find_id(&input->columns, id) : -1;
}

void grouping_find_weights(struct grouping *grouping, const struct input *input)
{
	grouping->count = find_number_column(input, COL_COUNT);
	grouping->period = find_number_column(input, COL_PERIOD);
	/* In our own output the keys come before the count, and the sums after it. */
	grouping->period_is_total = grouping->count >= 0 && grouping->period > grouping->count;
}

/* Leaves @number alone where the field is unknown or there is no such column. */
static inline bool read_number(const struct input *input, int at, struct group_sum *number)
{
	if (at < 0 || field_is_unknown(input->fields[at]))
		return true;
	number->is_known = parse_decimal(input->fields[at], &number->total) ||
			   parse_decimal(str_trim(input->fields[at]), &number->total);
	if (!number->is_known)
		input_complain(input, at, "a number");
	return number->is_known;
}

static void add_batch(struct groups *groups)
{
	size_t rows = groups->batch.len, sum_count = rows ? groups->batch.sums.len / rows : 0;
	struct str *keys = groups->batch.keys;

	for (size_t row = 0; row < rows; row++)
		keys[row].ptr = row ? str_end(keys[row - 1]) + 1 : groups->batch.key_text.data;
	dict_prefetch(&groups->by_key, keys, rows);
	for (size_t row = 0; row < rows; row++) {
		struct dict_entry *entry =
			dict_enter(&groups->by_key, keys[row],
				   sizeof(struct group) + sum_count * sizeof(struct group_sum));
		struct group *group = (struct group *)entry->value;

		group->key = entry->key;
		group->count += groups->batch.counts[row];
		group->weight += groups->batch.weights[row];
		groups->total_weight += groups->batch.weights[row];
		for (size_t i = 0; i < sum_count; i++) {
			const struct group_sum *sum = &groups->batch.sums.at[row * sum_count + i];

			group->sums[i].total += sum->total;
			group->sums[i].is_known |= sum->is_known;
		}
	}
	groups->batch.len = groups->batch.key_text.len = groups->batch.sums.len = 0;
}

static decimal weigh(const struct grouping *grouping, decimal count, decimal period)
{
	if (grouping->period < 0)
		return count;
	if (grouping->count < 0 || grouping->period_is_total)
		return period;
	return (decimal)((long double)period * (long double)count / NS_PER_SECOND);
}

void groups_add(struct groups *groups, const struct grouping *grouping, const struct input *input)
{
	size_t row = groups->batch.len, first_sum = groups->batch.sums.len;
	struct group_sum count = { DECIMAL_ONE, true }, period = { 0 };
	struct buf *key_text = &groups->batch.key_text;
	size_t key_start = key_text->len;

	if (!read_number(input, grouping->count, &count) ||
	    !read_number(input, grouping->period, &period))
		return;
	vec_foreach(at, &grouping->sums) {
		struct group_sum sum = { 0 };

		if (!read_number(input, *at, &sum)) {
			groups->batch.sums.len = first_sum;
			return;
		}
		vec_push(&groups->batch.sums, sum);
	}
	vec_foreach(at, &grouping->keys) {
		buf_add(key_text, input->fields[*at]);
		buf_add_char(key_text, '\t');
	}
	groups->batch.keys[row].len = key_text->len - key_start - 1;
	groups->batch.counts[row] = count.total;
	groups->batch.weights[row] = groups->batch.sums.len > first_sum
					     ? groups->batch.sums.at[first_sum].total
					     : weigh(grouping, count.total, period.total);
	if (++groups->batch.len == DICT_PREFETCH_MAX)
		add_batch(groups);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return a->count != b->count ? COMPARE(b->count, a->count) : str_compare(a->key, b->key);
}

struct group **groups_rank(struct groups *groups, size_t *count)
{
	struct group **ranked;

	add_batch(groups);
	ranked = mem_zarray(groups->by_key.entries.len, sizeof(struct group *));

	*count = 0;
	vec_foreach(entry, &groups->by_key.entries)
		ranked[(*count)++] = (struct group *)(*entry)->value;
	qsort(ranked, *count, sizeof(struct group *), compare_groups);
	return ranked;
}

bool group_percent(const struct groups *groups, const struct group *group, decimal *percent)
{
	long double hundredths;

	if (!groups->total_weight)
		return false;
	hundredths = (long double)group->weight * 10000 / (long double)groups->total_weight;
	*percent = (decimal)(hundredths + (hundredths < 0 ? -0.5L : 0.5L)) * (DECIMAL_ONE / 100);
	return true;
}

struct str group_key_field(const struct group *group, size_t index)
{
	struct str rest = group->key;

	while (index--)
		str_cut(&rest, '\t');
	return str_cut(&rest, '\t');
}

void groups_free(struct groups *groups)
{
	dict_clear(&groups->by_key, NULL);
	buf_free(&groups->batch.key_text);
	vec_free(&groups->batch.sums);
}
