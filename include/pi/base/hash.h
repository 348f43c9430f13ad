/* Hash tables, by text and by number. Each is empty when zeroed. */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

/* Returns a hash that differs from run to run, so that a target cannot choose collisions. */
uint64_t hash_bytes(struct str bytes);

/*
 * Finds keys that its owner keeps and numbers from 0. It is the inside of a dict, and serves alone
 * where keys are too many for an allocation each.
 */
struct key_index {
	uint32_t *slots;
	size_t mask;
};

/* Returns the key that has @number. */
typedef struct str key_getter(const void *owner, size_t number);

/*
 * Returns the number of @key among the @count keys of @owner. A new key gets the number @count, and
 * the owner must then store it.
 */
size_t key_index_enter(struct key_index *index, struct str key, key_getter *key_at,
		       const void *owner, size_t count);
/* Frees the index. It is made again from the owner's keys if another key is entered. */
void key_index_drop(struct key_index *index);

/* An entry is one allocation, and never moves. */
struct dict_entry {
	struct str key; /* the table's own copy, followed by a NUL */
	_Alignas(max_align_t) char value[];
};

/* Entries stay in the order of their arrival unless they are sorted, and leave only all at once. */
struct dict {
	VEC(struct dict_entry *) entries;
	struct key_index index;
};

/* Returns the entry for @key. A new entry has a value of @value_size zeroed bytes. */
struct dict_entry *dict_enter(struct dict *dict, struct str key, size_t value_size);
/* Enters @key with no value, and returns its position among the entries. */
uint32_t dict_number(struct dict *dict, struct str key);
#define DICT_BATCH_MAX 32
/*
 * Enters up to DICT_BATCH_MAX keys, and stores their positions among the entries in @numbers. It is
 * faster than entering them one by one, since their cache misses overlap.
 */
void dict_enter_batch(struct dict *dict, const struct str *keys, size_t count, size_t value_size,
		      uint32_t *numbers);
/* Returns the value of @key, or NULL. */
void *dict_get(const struct dict *dict, struct str key);
/* Enters @text with no value, and returns the table's own copy of it. */
const char *dict_intern(struct dict *dict, struct str text);
typedef int dict_order(const struct dict_entry *a, const struct dict_entry *b);
void dict_sort(struct dict *dict, dict_order *compare);
/* Gives back the spare memory of a table that has only a few entries. More may still be entered. */
void dict_trim(struct dict *dict);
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
/* Stores @value, which must not be NULL. Returns the value that @key had, or NULL. */
void *idmap_put(struct idmap *map, uint64_t key, void *value);
/* Removes @key. Returns the value that it had, or NULL. */
void *idmap_remove(struct idmap *map, uint64_t key);
void idmap_clear(struct idmap *map, void (*release)(void *));
/* The first used slot after @slot, or from the start if that is NULL. */
struct idmap_slot *idmap_next(const struct idmap *map, struct idmap_slot *slot);

/* Visits the used slots, in no set order. The body must not add or remove keys. */
#define idmap_foreach(slot, map) \
	for (struct idmap_slot *slot = idmap_next(map, NULL); slot; slot = idmap_next(map, slot))
