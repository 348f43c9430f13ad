#include <pi/report/summary/comparison.h>

#include "view.h"

/* A group on both sides. It starts with its result, so that it can be in a ranking. */
struct pair {
	struct result result;
	struct history history;
	struct difference difference;
};

void baseline_free(struct baseline *baseline)
{
	vec_foreach(run, &baseline->runs)
		summary_free(*run);
	vec_free(&baseline->runs);
	weigher_free(&baseline->weigher);
}

static struct pair *pair_of(struct dict *ranking, struct str key)
{
	struct dict_entry *entry = dict_enter(ranking, key, sizeof(struct pair));
	struct pair *pair = (struct pair *)entry->value;

	pair->result.key = entry->key;
	return pair;
}

static bool take_after(const struct result *result, void *ranking)
{
	struct pair *pair = pair_of(ranking, result->key);
	struct str key = pair->result.key;

	pair->result = *result;
	pair->result.key = key;
	return true;
}

static bool take_before(const struct result *result, void *ranking)
{
	history_add(&pair_of(ranking, result->key)->history, result->tally);
	return true;
}

static decimal size_of_change(const struct result *result)
{
	decimal change = result->difference ? result->difference->delta : result_change(result);

	return change < 0 ? -change : change;
}

static int compare_changes(const struct dict_entry *a, const struct dict_entry *b)
{
	decimal a_size = size_of_change(result_of(a)), b_size = size_of_change(result_of(b));

	return a_size != b_size ? COMPARE(b_size, a_size) : heaviest_first(a, b);
}

/* Fills in @totals with those of the earlier runs. */
static struct contrast contrast_of(const struct comparison *comparison, struct history *totals)
{
	const struct baseline *baseline = comparison->baseline;

	*totals = (struct history){ 0 };
	vec_foreach(run, &baseline->runs)
		history_add(totals, summary_total(*run).tally);
	return (struct contrast){ &baseline->weigher, &comparison->query->weigher, totals->sum,
				  summary_total(comparison->summary).tally, baseline->runs.len };
}

void comparison_list(const struct comparison *comparison, decimal min_percent, result_fn *take,
		     void *context)
{
	struct history totals;
	const struct contrast contrast = contrast_of(comparison, &totals);
	struct listing listing = { contrast.later.weight, min_percent, take, context, false };
	struct dict ranking = { 0 };
	double width;

	summary_list(comparison->summary, 0, take_after, &ranking);
	vec_foreach(run, &comparison->baseline->runs)
		summary_list(*run, 0, take_before, &ranking);
	width = margin_width(ranking.entries.len);
	vec_foreach(entry, &ranking.entries) {
		struct pair *pair = (struct pair *)(*entry)->value;

		pair->result.total_weight = listing.total_weight;
		pair->result.before_percent =
			percent_of(pair->history.sum.weight, totals.sum.weight);
		if (!comparison->query->is_absolute)
			continue;
		pair->difference =
			difference_of(&contrast, &pair->history, pair->result.tally, width);
		pair->result.difference = &pair->difference;
	}
	ranking_drain(&ranking, &listing, compare_changes);
}

struct result comparison_total(const struct comparison *comparison, struct difference *difference)
{
	struct history totals;
	const struct contrast contrast = contrast_of(comparison, &totals);
	struct result total = summary_total(comparison->summary);

	total.before_percent = 100 * DECIMAL_ONE;
	if (comparison->query->is_absolute) {
		*difference = difference_of(&contrast, &totals, total.tally, margin_width(1));
		total.difference = difference;
	}
	return total;
}
