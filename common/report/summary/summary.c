#include <sys/param.h>

#include "view.h"

#define ALL_PERCENT (100 * DECIMAL_ONE)

struct summary {
	struct query *query;
	uint64_t rows;
	struct tally tally;
	bool weighs_percent;
	_Alignas(max_align_t) char state[];
};

struct summary *summary_new(struct query *query)
{
	struct summary *summary = mem_zalloc(sizeof(*summary) + query->view->state_size);

	summary->query = query;
	return summary;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	summary->query->view->release(summary->state);
	free(summary);
}

bool summary_add(struct summary *summary, const struct input *input)
{
	struct query *query = summary->query;
	struct tally row;

	if (!weigher_weigh(&query->weigher, input, &row) ||
	    !query->view->add(summary->state, query, input, &row))
		return false;
	summary->rows++;
	tally_add(&summary->tally, row);
	query_note_period(query, input);
	summary->weighs_percent = query->weighs_percent;
	return true;
}

void summary_trim(struct summary *summary)
{
	if (summary->query->view->trim)
		summary->query->view->trim(summary->state, summary->query);
}

uint64_t summary_rows(const struct summary *summary)
{
	return summary->rows;
}

decimal summary_weight(const struct summary *summary)
{
	/* Each saved table stands for 100%, whatever rounding or -n has left of that. */
	if (summary->weighs_percent && !summary->query->tests.len)
		return MAX((summary->tally.weight + ALL_PERCENT / 2) / ALL_PERCENT, 1) *
		       ALL_PERCENT;
	return summary->tally.weight;
}

void summary_list(struct summary *summary, decimal min_percent, result_fn *take, void *context)
{
	struct listing listing = { summary_weight(summary), min_percent, take, context, false };

	summary->query->view->list(summary->state, summary->query, &listing);
}

struct result summary_total(struct summary *summary)
{
	const struct query *query = summary->query;
	struct result total = { .key = STR(""), .tally = summary->tally, .is_total = true };

	total.tally.weight = total.total_weight = summary_weight(summary);
	total.part = total.tally;
	if (query->view->describe_total)
		query->view->describe_total(summary->state, query, &total);
	return total;
}

decimal percent_of(decimal part, decimal whole)
{
	long double hundredths = whole ? (long double)part * 10000 / (long double)whole : 0;

	return (decimal)(hundredths + (hundredths < 0 ? -0.5L : 0.5L)) * (DECIMAL_ONE / 100);
}

bool listing_add(struct listing *listing, struct result result)
{
	result.total_weight = listing->total_weight;
	if (listing->is_done)
		return false;
	if (listing->min_percent && result.before_percent < listing->min_percent &&
	    result_percent(&result) < listing->min_percent)
		return false;
	listing->is_done = !listing->take(&result, listing->context);
	return true;
}

struct result *ranking_enter(struct dict *ranking, struct str key)
{
	struct dict_entry *entry = dict_enter(ranking, key, sizeof(struct result));
	struct result *result = (struct result *)entry->value;

	result->key = entry->key;
	return result;
}

int heaviest_first(const struct dict_entry *a, const struct dict_entry *b)
{
	return compare_ranks(result_of(a)->tally, a->key, result_of(b)->tally, b->key);
}

void ranking_drain(struct dict *ranking, struct listing *listing, dict_order *compare)
{
	dict_sort(ranking, compare);
	vec_foreach(entry, &ranking->entries)
		listing_add(listing, *result_of(*entry));
	dict_clear(ranking, NULL);
}
