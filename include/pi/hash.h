/* Hash tables, by text and by number. Both are empty when zeroed. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

/* Differs from run to run. */
uint64_t hash_bytes(struct str bytes);

/* Each entry is one allocation that never moves, so that a look-up seldom misses the cache twice.
 */
struct dict_entry {
	struct str key; /* the table's own copy, followed by a NUL */
	_Alignas(max_align_t) char value[];
};

/* Entries stay in the order of their arrival unless they are sorted, and leave only all at once. */
struct dict {
	VEC(struct dict_entry *) entries;
	struct dict_slot *slots;
	size_t mask;
};

/* The entry for @key. A new one has a value of @value_size zeroed bytes. */
struct dict_entry *dict_enter(struct dict *dict, struct str key, size_t value_size);
/* For a table that does nothing else: numbers keys from 0, in the order of their arrival. */
uint32_t dict_number(struct dict *dict, struct str key);
/* The value, or NULL. */
void *dict_get(const struct dict *dict, struct str key);
#define DICT_PREFETCH_MAX 32
/* Fetches what looking up these keys will need, all at once rather than one miss after another. */
void dict_prefetch(const struct dict *dict, const struct str *keys, size_t count);
/* The table's own copy of @text. */
const char *dict_intern(struct dict *dict, struct str text);
typedef int dict_order(const struct dict_entry *a, const struct dict_entry *b);
void dict_sort(struct dict *dict, dict_order *compare);
/* Empties the table. Each value goes first to @release, if there is one. */
void dict_clear(struct dict *dict, void (*release)(void *));

struct idmap_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct idmap {
	struct idmap_slot *slots;
	size_t len, cap;
};

void *idmap_get(const struct idmap *map, uint64_t key);
/* @value must not be NULL. These two return the value that @key had. */
void *idmap_put(struct idmap *map, uint64_t key, void *value);
void *idmap_remove(struct idmap *map, uint64_t key);
void idmap_clear(struct idmap *map, void (*release)(void *));
/* The first used slot after @slot, or from the start if that is NULL. */
struct idmap_slot *idmap_next(const struct idmap *map, struct idmap_slot *slot);

/* In no set order. The body must not add or remove keys. */
#define idmap_foreach(slot, map) \
	for (struct idmap_slot *slot = idmap_next(map, NULL); slot; slot = idmap_next(map, slot))
