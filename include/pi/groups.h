/* Grouping rows by key columns. Memory grows with the distinct keys, not with the rows. */
#pragma once

#include <pi/hash.h>
#include <pi/reader.h>

struct group_sum {
	decimal total;
	bool is_known;
};

struct group {
	struct str key; /* the key fields, with a tab between them */
	decimal count, weight;
	struct group_sum sums[];
};

struct indexes {
	int *at;
	size_t len, cap;
};

/* Where the current input table has what a grouping needs. */
struct grouping {
	struct indexes keys, sums;
	int count, period;    /* or -1 */
	bool period_is_total; /* as after pi-top --sum period, rather than that of one row */
};

/* Empty when zeroed. */
struct groups {
	struct dict by_key;
	decimal total_weight;
	/* Rows wait here, so that their groups can be fetched from memory together. */
	struct {
		size_t len;
		struct str keys[DICT_PREFETCH_MAX]; /* until the end, only the lengths */
		decimal counts[DICT_PREFETCH_MAX], weights[DICT_PREFETCH_MAX];
		struct buf key_text;
		VEC(struct group_sum) sums;
	} batch;
};

/* Finds the input's count and period columns, if it has them. */
void grouping_find_weights(struct grouping *grouping, const struct input *input);
/* Adds the input's current row, or reports a field that is no number. */
void groups_add(struct groups *groups, const struct grouping *grouping, const struct input *input);
/* The groups, heaviest first and then by key. The caller frees the array alone. */
struct group **groups_rank(struct groups *groups, size_t *count);
/* The group's share of the total weight. Returns false if that is 0. */
bool group_percent(const struct groups *groups, const struct group *group, decimal *percent);
struct str group_key_field(const struct group *group, size_t index);
void groups_free(struct groups *groups);
