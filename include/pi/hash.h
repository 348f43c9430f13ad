/* Hash tables, by text and by number. Both are empty when zeroed. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

/* Differs from run to run. */
uint64_t hash_bytes(struct str bytes);

struct dict_entry {
	struct str key; /* the table's own copy, followed by a NUL */
	void *value;
};

/* Entries stay in the order of their arrival, and leave only all at once. */
struct dict {
	VEC(struct dict_entry) entries;
	struct dict_slot *slots;
	size_t mask;
};

/* The entry for @key, added with a NULL value if it is new. Good until the next addition. */
struct dict_entry *dict_enter(struct dict *dict, struct str key);
void *dict_get(const struct dict *dict, struct str key);
/* Empties the table. Each value that is not NULL goes to @release, if there is one. */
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
