/* A cache of fixed size. All the answers about one subject are in one entry. */
#include <pi/base/large.h>

#include "symbolizer.h"

enum { SET_BITS = 14, TEXT_MAX = 8 << 20 };

struct memo_entry {
	struct memo_key key;
	uint32_t notes[QUESTIONS];
};

/* The newer comes first. */
struct memo_set {
	struct memo_entry entries[2];
};

uint32_t note_add(struct buf *notes, struct str text)
{
	uint32_t len = (uint32_t)text.len, note = (uint32_t)(notes->len + sizeof(len));

	/* As buf_add() would, but in time onto huge pages. */
	if (notes->cap - notes->len <= sizeof(len) + len) {
		struct buf grown = { .cap = 4 * (notes->len + sizeof(len) + len) };

		grown.data = mem_large(grown.cap, 1);
		buf_add(&grown, buf_str(notes));
		buf_free(notes);
		*notes = grown;
	}
	buf_add(notes, (struct str){ (const char *)&len, sizeof(len) });
	buf_add(notes, text);
	return note;
}

static struct memo_set *set_for(const struct memo *memo, struct memo_key key)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;

	return &memo->sets[(key.subject + key.serial * golden) * golden >> (64 - SET_BITS)];
}

static struct memo_entry *entry_in(struct memo_set *set, struct memo_key key)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->entries); i++)
		if (set->entries[i].key.subject == key.subject &&
		    set->entries[i].key.serial == key.serial)
			return &set->entries[i];
	return NULL;
}

bool memo_recall(const struct memo *memo, struct memo_key key, int question, struct str *answer)
{
	const struct memo_entry *entry = memo->sets ? entry_in(set_for(memo, key), key) : NULL;

	if (!entry || !entry->notes[question])
		return false;
	*answer = note_text(&memo->text, entry->notes[question]);
	return true;
}

void memo_store(struct memo *memo, struct memo_key key, int question, struct str answer)
{
	struct memo_entry *entry;
	struct memo_set *set;

	if (answer.len > TEXT_MAX)
		return;
	if (!memo->sets || memo->text.len + answer.len > TEXT_MAX) {
		free(memo->sets);
		memo->sets = mem_zarray(1 << SET_BITS, sizeof(*memo->sets));
		memo->text.len = 0;
	}
	set = set_for(memo, key);
	entry = entry_in(set, key);
	if (!entry) {
		set->entries[1] = set->entries[0];
		entry = &set->entries[0];
		*entry = (struct memo_entry){ .key = key };
	}
	entry->notes[question] = note_add(&memo->text, answer);
}

void memo_free(struct memo *memo)
{
	free(memo->sets);
	buf_free(&memo->text);
}
