#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <pi/hash.h>

/* Both tables probe linearly and are at most half full. */
enum { FIRST_SIZE = 16 };

struct dict_slot {
	uint64_t hash;
	struct dict_entry *entry; /* NULL in a free slot */
};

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

static struct dict_slot *dict_probe(const struct dict *dict, struct str key, uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct dict_slot *slot = &dict->slots[i & dict->mask];

		if (!slot->entry || (slot->hash == hash && str_equal(slot->entry->key, key)))
			return slot;
	}
}

static void dict_grow(struct dict *dict)
{
	size_t old_size = dict->slots ? dict->mask + 1 : 0;
	size_t size = old_size ? old_size * 2 : FIRST_SIZE;
	struct dict_slot *slots = mem_zarray(size, sizeof(*slots));

	for (size_t from = 0; from < old_size; from++) {
		size_t to = dict->slots[from].hash;

		if (!dict->slots[from].entry)
			continue;
		while (slots[to & (size - 1)].entry)
			to++;
		slots[to & (size - 1)] = dict->slots[from];
	}
	free(dict->slots);
	dict->slots = slots;
	dict->mask = size - 1;
}

struct dict_entry *dict_enter(struct dict *dict, struct str key, size_t value_size)
{
	uint64_t hash = hash_bytes(key);
	struct dict_entry *entry;
	struct dict_slot *slot;

	if (!dict->slots || dict->entries.len * 2 > dict->mask)
		dict_grow(dict);
	slot = dict_probe(dict, key, hash);
	if (slot->entry)
		return slot->entry;
	entry = mem_zalloc(sizeof(*entry) + value_size + key.len + 1);
	entry->key = (struct str){ entry->value + value_size, key.len };
	str_copy(entry->value + value_size, key.len + 1, key);
	vec_push(&dict->entries, entry);
	*slot = (struct dict_slot){ hash, entry };
	return entry;
}

uint32_t dict_number(struct dict *dict, struct str key)
{
	size_t count = dict->entries.len;
	uint32_t *number = (uint32_t *)dict_enter(dict, key, sizeof(*number))->value;

	if (dict->entries.len > count)
		*number = (uint32_t)count;
	return *number;
}

void *dict_get(const struct dict *dict, struct str key)
{
	struct dict_entry *entry =
		dict->slots ? dict_probe(dict, key, hash_bytes(key))->entry : NULL;

	return entry ? entry->value : NULL;
}

void dict_prefetch(const struct dict *dict, const struct str *keys, size_t count)
{
	enum { CACHE_LINE = 64, FITS_IN_CACHE = 4096 };
	const struct dict_slot *slots[DICT_PREFETCH_MAX];

	if (dict->entries.len < FITS_IN_CACHE)
		return;
	for (size_t i = 0; i < count; i++) {
		slots[i] = &dict->slots[hash_bytes(keys[i]) & dict->mask];
		__builtin_prefetch(slots[i]);
	}
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(slots[i]->entry);
		__builtin_prefetch((const void *)((uintptr_t)slots[i]->entry + CACHE_LINE));
	}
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
	if (dict->entries.len)
		qsort_r(dict->entries.at, dict->entries.len, sizeof(struct dict_entry *),
			compare_entries, &compare);
}

void dict_clear(struct dict *dict, void (*release)(void *))
{
	vec_foreach(entry, &dict->entries) {
		if (release)
			release((*entry)->value);
		free(*entry);
	}
	free(dict->entries.at);
	free(dict->slots);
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
