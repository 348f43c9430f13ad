/*
 * A treap: a search tree by address, and a heap by a seeded hash, which keeps it shallow. Its nodes
 * count their references, and a change copies those on its way that another set has too.
 */
#include "internal.h"

/* A node, and so the set of all that is under it. */
struct mapping_set {
	struct mapping_set *lower, *higher;
	struct mapping mapping;
	uint32_t references;
	uint16_t priority;
	bool has_code_of_file; /* here or under it */
};

struct halves {
	struct mapping_set *lower, *higher;
};

bool mapping_is_code_of_file(const struct mapping *mapping)
{
	return mapping->is_code && !object_is_anonymous(mapping->object);
}

struct mapping_set *mappings_share(struct mapping_set *set)
{
	if (set)
		set->references++;
	return set;
}

void mappings_release(struct mapping_set *set)
{
	if (!set || --set->references)
		return;
	mappings_release(set->lower);
	mappings_release(set->higher);
	object_put(set->mapping.object);
	free(set);
}

static struct mapping_set *make_node(const struct mapping *mapping)
{
	struct str start = { (const char *)&mapping->start, sizeof(mapping->start) };
	struct mapping_set *node = mem_resize(NULL, 1, sizeof(*node));

	*node = (struct mapping_set){ .mapping = *mapping,
				      .references = 1,
				      .priority = (uint16_t)hash_bytes(start),
				      .has_code_of_file = mapping_is_code_of_file(mapping) };
	mapping->object->references++;
	return node;
}

/* Trades a reference to @node for the only one to an equal node, which may then be changed. */
static struct mapping_set *unshare_node(struct mapping_set *node)
{
	struct mapping_set *copy;

	if (node->references == 1)
		return node;
	node->references--;
	copy = make_node(&node->mapping);
	copy->lower = mappings_share(node->lower);
	copy->higher = mappings_share(node->higher);
	return copy;
}

static bool has_code_of_file(const struct mapping_set *set)
{
	return set && set->has_code_of_file;
}

static struct mapping_set *refresh(struct mapping_set *node)
{
	node->has_code_of_file = mapping_is_code_of_file(&node->mapping) ||
				 has_code_of_file(node->lower) || has_code_of_file(node->higher);
	return node;
}

/* Parts @set into the mappings that start below @address and the rest. Takes over its reference. */
static struct halves split(struct mapping_set *set, uint64_t address)
{
	struct halves halves = { 0 };

	if (!set)
		return halves;
	set = unshare_node(set);
	if (set->mapping.start < address) {
		halves = split(set->higher, address);
		set->higher = halves.lower;
		halves.lower = refresh(set);
	} else {
		halves = split(set->lower, address);
		set->lower = halves.higher;
		halves.higher = refresh(set);
	}
	return halves;
}

/* All of @lower must lie below all of @higher. Takes over both references. */
static struct mapping_set *join(struct mapping_set *lower, struct mapping_set *higher)
{
	if (!lower || !higher)
		return lower ? lower : higher;
	if (lower->priority > higher->priority) {
		lower = unshare_node(lower);
		lower->higher = join(lower->higher, higher);
		return refresh(lower);
	}
	higher = unshare_node(higher);
	higher->lower = join(lower, higher->lower);
	return refresh(higher);
}

/* A set of just the part of @whole from @start to @end. */
static struct mapping_set *part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	struct mapping part = *whole;

	part.start = start;
	part.end = end;
	part.offset += start - whole->start;
	return make_node(&part);
}

void mappings_put(struct mapping_set **set, const struct mapping *fresh)
{
	const struct mapping *first = mapping_at(*set, fresh->start);
	const struct mapping *last = mapping_at(*set, fresh->end);
	struct mapping_set *middle = make_node(fresh);
	struct halves at_start, at_end;

	if (first && first->start < fresh->start)
		middle = join(part_of(first, first->start, fresh->start), middle);
	if (last && last->start < fresh->end)
		middle = join(middle, part_of(last, fresh->end, last->end));
	at_start = split(*set, first ? first->start : fresh->start);
	at_end = split(at_start.higher, fresh->end);
	mappings_release(at_end.lower);
	*set = join(join(at_start.lower, middle), at_end.higher);
}

const struct mapping *mapping_at(const struct mapping_set *set, uint64_t address)
{
	while (set && (address < set->mapping.start || address >= set->mapping.end))
		set = address < set->mapping.start ? set->lower : set->higher;
	return set ? &set->mapping : NULL;
}

const struct mapping *mapping_below(const struct mapping_set *set, uint64_t address)
{
	const struct mapping *found = NULL;

	for (; set; set = set->mapping.start < address ? set->higher : set->lower)
		if (set->mapping.start < address)
			found = &set->mapping;
	return found;
}

const struct mapping *mapping_above(const struct mapping_set *set, uint64_t address)
{
	const struct mapping *found = NULL;

	for (; set; set = set->mapping.start > address ? set->lower : set->higher)
		if (set->mapping.start > address)
			found = &set->mapping;
	return found;
}

const struct mapping *mapping_of_code_above(const struct mapping_set *set, uint64_t address)
{
	for (; has_code_of_file(set); set = set->higher) {
		const struct mapping *found;

		if (set->mapping.start <= address)
			continue;
		found = mapping_of_code_above(set->lower, address);
		if (found || mapping_is_code_of_file(&set->mapping))
			return found ? found : &set->mapping;
	}
	return NULL;
}
