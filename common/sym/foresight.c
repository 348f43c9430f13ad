/*
 * Answers that are worked out before they are asked for. A list of addresses is mostly in no order,
 * and in their own order each look-up finds what it needs still in the processor's cache.
 */
#include "symbolizer.h"

enum {
	ADDRESSES_LEAST = 1024,
	LARGE_FILE = 4 << 20,
	TEXT_MAX = 16 << 20,
	PREFETCH_DISTANCE = 4,
	CACHE_LINE = 64
};

/* Appends the length and the text of each of the @facts. */
static void add_answers(struct symbolizer *symbolizer, const struct spot *spot, unsigned int facts)
{
	struct buf *text = &symbolizer->foresight.text;

	for (; facts; facts &= facts - 1) {
		size_t start = text->len + sizeof(uint32_t);
		uint32_t len;

		buf_reserve(text, sizeof(len));
		text->len = start;
		put_new_answer(text, symbolizer, spot, __builtin_ctz(facts));
		len = (uint32_t)(text->len - start);
		memcpy(text->data + start - sizeof(len), &len, sizeof(len));
	}
}

bool symbolizer_gains_by_foresight(struct symbolizer *symbolizer, const char *path,
				   unsigned int facts)
{
	struct spot spot = spot_in_file(symbolizer, path, 0);

	return !spot.obstacle &&
	       ((facts & FACTS_OF_SOURCE) || elf_file_size(spot.module->file) >= LARGE_FILE);
}

void symbolizer_foresee(struct symbolizer *symbolizer, const char *path,
			const struct addresses *addresses, unsigned int facts)
{
	struct foresight *foresight = &symbolizer->foresight;
	struct spans in_order = { 0 };
	struct spot spot;

	foresight->items.len = foresight->text.len = foresight->next = 0;
	foresight->facts = facts & (FACT_BIT(FACTS) - 1);
	if (addresses->len < ADDRESSES_LEAST)
		return;
	spot = spot_in_file(symbolizer, path, 0);
	if (spot.obstacle)
		return;
	/* The first batch of a list is in nearly all the units that the list is in. */
	if (foresight->serial != spot.module->serial && (facts & FACTS_OF_LINES) &&
	    (facts & FACTS_OF_INLINES) && !module_index(spot.module) && module_debug(spot.module))
		debug_prepare(spot.module->debug, addresses, spot.module->debug_shift);
	foresight->serial = spot.module->serial;
	vec_foreach(address, addresses) {
		spans_add(&in_order, *address, *address + 1, foresight->items.len);
		vec_push(&foresight->items, (struct foreseen){ .address = *address });
	}
	spans_sort(&in_order, NULL, NULL);
	for (size_t i = 0; i < in_order.len && foresight->text.len < TEXT_MAX; i++) {
		struct foreseen *item = &foresight->items.at[in_order.at[i].value];

		if (i && in_order.at[i].start == spot.address) {
			*item = foresight->items.at[in_order.at[i - 1].value];
			continue;
		}
		spot.address = in_order.at[i].start;
		item->start = (uint32_t)foresight->text.len;
		add_answers(symbolizer, &spot, foresight->facts);
		item->end = (uint32_t)foresight->text.len;
	}
	spans_free(&in_order);
}

/* Finds @address where it is expected, which is at the last that was asked or soon after it. */
static const struct foreseen *expected(struct foresight *foresight, uint64_t address)
{
	const struct foreseen *items = foresight->items.at;
	size_t at = foresight->next;

	if (items[at].address == address)
		return &items[at];
	while (++at < foresight->items.len && items[at].address != address)
		if (at == foresight->next + ADDRESSES_LEAST / 16)
			return NULL;
	if (at == foresight->items.len)
		return NULL;
	foresight->next = at;
	if (at + PREFETCH_DISTANCE < foresight->items.len) {
		const struct foreseen *soon = &items[at + PREFETCH_DISTANCE];

		for (size_t byte = soon->start; byte < soon->end + CACHE_LINE; byte += CACHE_LINE)
			__builtin_prefetch(foresight->text.data + byte);
	}
	return &items[at];
}

bool foresight_recall(struct foresight *foresight, const struct spot *spot, int question,
		      struct str *answer)
{
	const struct foreseen *item;
	uint32_t note;

	if (!foresight->items.len || foresight->serial != spot->module->serial ||
	    !(foresight->facts & FACT_BIT(question)))
		return false;
	item = expected(foresight, spot->address);
	if (!item || item->start == item->end)
		return false;
	note = item->start;
	for (unsigned int facts = foresight->facts & (2 * FACT_BIT(question) - 1); facts;
	     facts &= facts - 1) {
		*answer = note_text(&foresight->text, note += sizeof(note));
		note += (uint32_t)answer->len;
	}
	return true;
}

void foresight_free(struct foresight *foresight)
{
	vec_free(&foresight->items);
	buf_free(&foresight->text);
}
