/*
 * Deferred call chains. A sample in the kernel may have a cookie in place of its user frames, which
 * come in a record of their own once the thread is on its way back to user mode.
 */
#include <string.h>

#include "internal.h"

enum { HELD_MAX = 64 << 20, MARKER_AND_COOKIE_SIZE = 2 * sizeof(uint64_t) };

static bool awaits_frames(const struct record *record, uint64_t *cookie)
{
	struct str chain = record->sample.callchain;
	uint64_t tail[2];

	if (record->type != PERF_RECORD_SAMPLE || chain.len < sizeof(tail))
		return false;
	memcpy(tail, chain.ptr + chain.len - sizeof(tail), sizeof(tail));
	*cookie = tail[1];
	return tail[0] == CONTEXT_USER_DEFERRED;
}

static uint64_t chain_key(const struct record *record, uint64_t cookie)
{
	const uint64_t parts[] = { cookie, (uint64_t)record->tid };

	return hash_bytes((struct str){ (const char *)parts, sizeof(parts) });
}

static void hold(struct deferral *deferral, struct queued *item)
{
	const struct record *record = &item->record;

	*(deferral->first ? &deferral->last->next : &deferral->first) = item;
	deferral->last = item;
	deferral->held += queued_footprint(item);
	if (record->type == RECORD_DEFERRED_CHAIN)
		idmap_put(&deferral->chains, chain_key(record, record->deferred.cookie), item);
}

static struct queued *release_first(struct deferral *deferral)
{
	struct queued *item = deferral->first;
	const struct record *record = &item->record;

	deferral->first = item->next;
	deferral->held -= queued_footprint(item);
	if (record->type == RECORD_DEFERRED_CHAIN) {
		uint64_t key = chain_key(record, record->deferred.cookie);

		if (idmap_get(&deferral->chains, key) == item)
			idmap_remove(&deferral->chains, key);
	}
	return item;
}

static void join(struct buf *joined, struct str *chain, struct str user_frames)
{
	const uint64_t marker = PERF_CONTEXT_USER;

	joined->len = 0;
	buf_add(joined, (struct str){ chain->ptr, chain->len - MARKER_AND_COOKIE_SIZE });
	buf_add(joined, (struct str){ (const char *)&marker, sizeof(marker) });
	buf_add(joined, user_frames);
	*chain = buf_str(joined);
}

struct queued *deferral_next(struct deferral *deferral, struct order *order,
			     struct perf_header *header)
{
	struct queued *item, *frames, *later;
	uint64_t cookie, key;

	item = deferral->first ? release_first(deferral) : order_next(order, header);
	if (!item || !order->sorts || !awaits_frames(&item->record, &cookie))
		return item;
	key = chain_key(&item->record, cookie);
	while (!(frames = idmap_get(&deferral->chains, key)) && deferral->held < HELD_MAX &&
	       (later = order_next(order, header)))
		hold(deferral, later);
	if (frames)
		join(&deferral->joined, &item->record.sample.callchain,
		     frames->record.deferred.frames);
	return item;
}

void deferral_free(struct deferral *deferral)
{
	while (deferral->first)
		free(release_first(deferral));
	idmap_clear(&deferral->chains, NULL);
	buf_free(&deferral->joined);
}
