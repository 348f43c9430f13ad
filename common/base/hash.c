#include <sys/auxv.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <pi/base/hash.h>

/* Both tables probe linearly and are at most half full. */
enum { FIRST_SIZE = 16 };
/* A dict of fewer entries than FITS_IN_CACHE gains nothing by prefetching. */
enum { CACHE_LINE = 64, FITS_IN_CACHE = 4096 };

/* Targets choose our keys, so they must not be able to choose collisions. */
static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
	seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

uint64_t hash_bytes(struct str bytes)
{
	return XXH3_64bits_withSeed(bytes.ptr, bytes.len, seed);
}

/*
 * A slot of an index is 0 if free. Otherwise it has a key's number plus one within the mask, and
 * above that a tag: bits of the hash, which spare most comparisons of keys.
 */
static uint32_t tag_of(const struct key_index *index, uint64_t hash)
{
	return (uint32_t)(hash & ~index->mask);
}

static uint32_t number_in(const struct key_index *index, uint32_t slot)
{
	return (uint32_t)(slot & index->mask) - 1;
}

/* Returns the slot that has @key, or the free one where it belongs. */
static inline uint32_t *find_slot(const struct key_index *index, struct str key, uint64_t hash,
				  key_getter *key_at, const void *owner)
{
	for (size_t i = hash;; i++) {
		uint32_t *slot = &index->slots[i & index->mask];

		if (!*slot || (tag_of(index, *slot) == tag_of(index, hash) &&
			       str_equal(key_at(owner, number_in(index, *slot)), key)))
			return slot;
	}
}

void key_index_drop(struct key_index *index)
{
	free(index->slots);
	*index = (struct key_index){ 0 };
}

/* Indexes the @count keys of @owner afresh, with room for at least one more. */
static void rebuild(struct key_index *index, key_getter *key_at, const void *owner, size_t count)
{
	uint64_t hashes[DICT_BATCH_MAX];

	key_index_drop(index);
	for (index->mask = FIRST_SIZE - 1; count * 2 > index->mask;)
		index->mask = index->mask * 2 + 1;
	index->slots = mem_zarray(index->mask + 1, sizeof(*index->slots));
	for (size_t first = 0; first < count; first += DICT_BATCH_MAX) {
		size_t batch = MIN(count - first, DICT_BATCH_MAX);

		for (size_t i = 0; i < batch; i++)
			hashes[i] = hash_bytes(key_at(owner, first + i));
		for (size_t i = 0; i < batch; i++) {
			size_t at = hashes[i];

			while (index->slots[at & index->mask])
				at++;
			index->slots[at & index->mask] =
				tag_of(index, hashes[i]) | (uint32_t)(first + i + 1);
		}
	}
}

static inline uint32_t index_hashed(struct key_index *index, struct str key, uint64_t hash,
				    key_getter *key_at, const void *owner, size_t count)
{
	uint32_t *slot;

	if (!index->slots || count * 2 > index->mask)
		rebuild(index, key_at, owner, count);
	slot = find_slot(index, key, hash, key_at, owner);
	if (!*slot)
		*slot = tag_of(index, hash) | (uint32_t)(count + 1);
	return number_in(index, *slot);
}

size_t key_index_enter(struct key_index *index, struct str key, key_getter *key_at,
		       const void *owner, size_t count)
{
	return index_hashed(index, key, hash_bytes(key), key_at, owner, count);
}

static struct str dict_key(const void *dict, size_t number)
{
	return ((const struct dict *)dict)->entries.at[number]->key;
}

static void add_entry(struct dict *dict, struct str key, size_t value_size)
{
	struct dict_entry *entry = mem_zalloc(sizeof(*entry) + value_size + key.len + 1);

	entry->key = (struct str){ entry->value + value_size, key.len };
	str_copy(entry->value + value_size, key.len + 1, key);
	vec_push(&dict->entries, entry);
}

static inline uint32_t enter_hashed(struct dict *dict, struct str key, uint64_t hash,
				    size_t value_size)
{
	uint32_t number = index_hashed(&dict->index, key, hash, dict_key, dict, dict->entries.len);

	if (number == dict->entries.len)
		add_entry(dict, key, value_size);
	return number;
}

struct dict_entry *dict_enter(struct dict *dict, struct str key, size_t value_size)
{
	uint32_t number = enter_hashed(dict, key, hash_bytes(key), value_size);

	return dict->entries.at[number];
}

uint32_t dict_number(struct dict *dict, struct str key)
{
	return enter_hashed(dict, key, hash_bytes(key), 0);
}

/* Each pass asks for what the next will read: the slots, the pointers to entries, the entries. */
__attribute__((always_inline)) static inline void prefetch(const struct dict *dict,
							   const uint64_t *hashes, size_t count)
{
	const struct key_index *index = &dict->index;
	uint32_t numbers[DICT_BATCH_MAX];

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&index->slots[hashes[i] & index->mask]);
	for (size_t i = 0; i < count; i++) {
		uint32_t slot = index->slots[hashes[i] & index->mask];

		numbers[i] = slot && tag_of(index, slot) == tag_of(index, hashes[i])
				     ? number_in(index, slot)
				     : 0;
		__builtin_prefetch(&dict->entries.at[numbers[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		uintptr_t entry = (uintptr_t)dict->entries.at[numbers[i]];

		__builtin_prefetch((const void *)entry);
		__builtin_prefetch((const void *)(entry + CACHE_LINE));
	}
}

void dict_enter_batch(struct dict *dict, const struct str *keys, size_t count, size_t value_size,
		      uint32_t *numbers)
{
	uint64_t hashes[DICT_BATCH_MAX];

	for (size_t i = 0; i < count; i++)
		hashes[i] = hash_bytes(keys[i]);
	if (dict->entries.len >= FITS_IN_CACHE)
		prefetch(dict, hashes, count);
	for (size_t i = 0; i < count; i++)
		numbers[i] = enter_hashed(dict, keys[i], hashes[i], value_size);
}

void *dict_get(const struct dict *dict, struct str key)
{
	uint32_t slot;

	if (!dict->index.slots) {
		vec_foreach(entry, &dict->entries)
			if (str_equal((*entry)->key, key))
				return (*entry)->value;
		return NULL;
	}
	slot = *find_slot(&dict->index, key, hash_bytes(key), dict_key, dict);
	return slot ? dict->entries.at[number_in(&dict->index, slot)]->value : NULL;
}

const char *dict_intern(struct dict *dict, struct str text)
{
	return dict_enter(dict, text, 0)->key.ptr;
}

static int compare_entries(const void *left, const void *right, void *compare)
{
	return (*(dict_order **)compare)(*(struct dict_entry *const *)left,
					 *(struct dict_entry *const *)right);
}

void dict_sort(struct dict *dict, dict_order *compare)
{
	if (dict->entries.len < 2)
		return;
	qsort_r(dict->entries.at, dict->entries.len, sizeof(struct dict_entry *), compare_entries,
		&compare);
	rebuild(&dict->index, dict_key, dict, dict->entries.len);
}

void dict_trim(struct dict *dict)
{
	if (!dict->index.slots || dict->entries.len > FIRST_SIZE / 2)
		return;
	key_index_drop(&dict->index);
	vec_trim(&dict->entries);
}

void dict_clear(struct dict *dict, void (*release)(void *))
{
	vec_foreach(entry, &dict->entries) {
		if (release)
			release((*entry)->value);
		free(*entry);
	}
	free(dict->entries.at);
	key_index_drop(&dict->index);
	*dict = (struct dict){ 0 };
}

static size_t idmap_home(const struct idmap *map, uint64_t key)
{
	return XXH3_64bits_withSeed(&key, sizeof(key), seed) & (map->cap - 1);
}

static struct idmap_slot *idmap_probe(const struct idmap *map, uint64_t key)
{
	size_t i = idmap_home(map, key);

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->slots[i];
}

static void idmap_grow(struct idmap *map)
{
	struct idmap old = *map;

	map->cap = old.cap ? old.cap * 2 : FIRST_SIZE;
	map->slots = mem_zarray(map->cap, sizeof(*map->slots));
	idmap_foreach(slot, &old)
		*idmap_probe(map, slot->key) = *slot;
	free(old.slots);
}

void *idmap_get(const struct idmap *map, uint64_t key)
{
	return map->len ? idmap_probe(map, key)->value : NULL;
}

void *idmap_put(struct idmap *map, uint64_t key, void *value)
{
	struct idmap_slot *slot;
	void *old;

	if (map->len * 2 >= map->cap)
		idmap_grow(map);
	slot = idmap_probe(map, key);
	old = slot->value;
	map->len += !old;
	*slot = (struct idmap_slot){ key, value };
	return old;
}

void *idmap_remove(struct idmap *map, uint64_t key)
{
	struct idmap_slot *slot = map->len ? idmap_probe(map, key) : NULL;
	size_t mask = map->cap - 1, hole;
	void *old;

	if (!slot || !slot->value)
		return NULL;
	old = slot->value;
	hole = slot - map->slots;
	/* Move up each later key whose probe would otherwise stop at the hole. */
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		if (((i - idmap_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = NULL;
	map->len--;
	return old;
}

void idmap_clear(struct idmap *map, void (*release)(void *))
{
	if (release)
		idmap_foreach(slot, map)
			release(slot->value);
	free(map->slots);
	*map = (struct idmap){ 0 };
}

struct idmap_slot *idmap_next(const struct idmap *map, struct idmap_slot *slot)
{
	for (size_t i = slot ? slot - map->slots + 1 : 0; i < map->cap; i++)
		if (map->slots[i].value)
			return &map->slots[i];
	return NULL;
}
