/*
 * A set of mappings that do not overlap, in order of address. A copy of a set takes constant time,
 * and shares with the original all that neither has changed since. NULL is the empty set.
 */
#pragma once

#include <pi/space/space.h>

struct mapping {
	uint64_t start, end, offset;
	struct object *object; /* the set holds a reference */
	bool is_code, is_shared;
	bool reuses_anon;  /* a record put it where anonymous memory was already known */
	uint32_t snapshot; /* the one that it was last seen in, or 0 */
};

struct mapping_set *mappings_share(struct mapping_set *set);
void mappings_release(struct mapping_set *set);
/* Adds a copy of @fresh in place of what it overlaps. Mappings found earlier are then invalid. */
void mappings_put(struct mapping_set **set, const struct mapping *fresh);

/* The mapping that holds @address, or NULL. */
const struct mapping *mapping_at(const struct mapping_set *set, uint64_t address);
/* The last mapping that starts below @address, or NULL. */
const struct mapping *mapping_below(const struct mapping_set *set, uint64_t address);
/* The first mapping that starts above @address, or NULL. */
const struct mapping *mapping_above(const struct mapping_set *set, uint64_t address);
/* The first mapping of a file's code that starts above @address, or NULL. */
const struct mapping *mapping_of_code_above(const struct mapping_set *set, uint64_t address);

bool mapping_is_code_of_file(const struct mapping *mapping);
