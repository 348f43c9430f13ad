/* A cache of fixed size: an answer takes the place of any other with the same hash. */
#include "symbolizer.h"

enum { SLOT_BITS = 16, TEXT_MAX = 8 << 20 };

struct memo_slot {
	struct memo_key key;
	uint32_t offset, len;
};

static struct memo_slot *slot_for(const struct memo *memo, struct memo_key key)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;

	return &memo->slots[(key.subject + key.question * golden) * golden >> (64 - SLOT_BITS)];
}

bool memo_recall(const struct memo *memo, struct memo_key key, struct str *answer)
{
	const struct memo_slot *slot = memo->slots ? slot_for(memo, key) : NULL;

	if (!slot || slot->key.subject != key.subject || slot->key.question != key.question)
		return false;
	*answer = (struct str){ buf_str(&memo->text).ptr + slot->offset, slot->len };
	return true;
}

void memo_store(struct memo *memo, struct memo_key key, struct str answer)
{
	if (answer.len > TEXT_MAX)
		return;
	if (!memo->slots || memo->text.len + answer.len > TEXT_MAX) {
		free(memo->slots);
		memo->slots = mem_zarray(1 << SLOT_BITS, sizeof(*memo->slots));
		memo->text.len = 0;
	}
	*slot_for(memo, key) =
		(struct memo_slot){ key, (uint32_t)memo->text.len, (uint32_t)answer.len };
	buf_add(&memo->text, answer);
}

void memo_free(struct memo *memo)
{
	free(memo->slots);
	buf_free(&memo->text);
}
