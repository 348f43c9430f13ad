/* Two summaries side by side. */
#include "view.h"

struct comparison {
	struct dict ranking;
	decimal total_weight; /* of the later summary */
};

static bool take_after(const struct result *result, void *context)
{
	struct comparison *comparison = context;
	struct result *both = ranking_enter(&comparison->ranking, result->key);
	struct str key = both->key;

	*both = *result;
	both->key = key;
	return true;
}

static bool take_before(const struct result *result, void *context)
{
	struct comparison *comparison = context;
	struct result *both = ranking_enter(&comparison->ranking, result->key);

	both->total_weight = comparison->total_weight;
	both->before_percent = result_percent(result);
	return true;
}

static decimal size_of_change(const struct result *result)
{
	decimal change = result_change(result);

	return change < 0 ? -change : change;
}

static int compare_changes(const struct dict_entry *a, const struct dict_entry *b)
{
	decimal a_size = size_of_change(result_of(a)), b_size = size_of_change(result_of(b));

	return a_size != b_size ? COMPARE(b_size, a_size) : heaviest_first(a, b);
}

void summary_compare(struct summary *summary, struct summary *before, decimal min_percent,
		     result_fn *take, void *context)
{
	struct comparison comparison = { .total_weight = summary_weight(summary) };
	struct listing listing = { comparison.total_weight, min_percent, take, context, false };

	summary_list(summary, 0, take_after, &comparison);
	summary_list(before, 0, take_before, &comparison);
	ranking_drain(&comparison.ranking, &listing, compare_changes);
}
