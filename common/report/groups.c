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

static struct group *find_group(struct groups *groups, const struct grouping *grouping,
				const struct input *input)
{
	struct str key = input->fields[grouping->keys.at[0]];
	struct dict_entry *entry;

	if (grouping->keys.len > 1) {
		groups->key.len = 0;
		vec_foreach(at, &grouping->keys) {
			buf_add(&groups->key, input->fields[*at]);
			buf_add_char(&groups->key, '\t');
		}
		key = (struct str){ groups->key.data, groups->key.len - 1 };
	}
	entry = dict_enter(&groups->by_key, key);
	if (!entry->value) {
		struct group *group =
			mem_zalloc(sizeof(*group) + grouping->sums.len * sizeof(*group->sums));

		group->key = entry->key;
		entry->value = group;
	}
	return entry->value;
}

void groups_add(struct groups *groups, const struct grouping *grouping, const struct input *input)
{
	struct group_sum count = { DECIMAL_ONE, true }, period = { 0 };
	struct group *group;
	decimal weight;

	if (!read_number(input, grouping->count, &count) ||
	    !read_number(input, grouping->period, &period))
		return;
	groups->row_sums.len = 0;
	vec_foreach(at, &grouping->sums) {
		struct group_sum sum = { 0 };

		if (!read_number(input, *at, &sum))
			return;
		vec_push(&groups->row_sums, sum);
	}
	if (grouping->sums.len)
		weight = groups->row_sums.at[0].total;
	else if (grouping->period < 0)
		weight = count.total;
	else if (grouping->count < 0 || grouping->period_is_total)
		weight = period.total;
	else
		weight = (decimal)((long double)period.total * (long double)count.total /
				   NS_PER_SECOND);

	group = find_group(groups, grouping, input);
	group->count += count.total;
	group->weight += weight;
	groups->total_weight += weight;
	for (size_t i = 0; i < groups->row_sums.len; i++) {
		group->sums[i].total += groups->row_sums.at[i].total;
		group->sums[i].is_known |= groups->row_sums.at[i].is_known;
	}
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return a->count != b->count ? COMPARE(b->count, a->count) : str_compare(a->key, b->key);
}

struct group **groups_rank(const struct groups *groups, size_t *count)
{
	struct group **ranked = mem_zarray(groups->by_key.entries.len, sizeof(struct group *));

	*count = 0;
	vec_foreach(entry, &groups->by_key.entries)
		ranked[(*count)++] = entry->value;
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
	dict_clear(&groups->by_key, free);
	buf_free(&groups->key);
	vec_free(&groups->row_sums);
}
