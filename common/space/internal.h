/* What the files of the address-space layer share. */
#pragma once

#include <pi/space.h>

struct mapping {
	RB_ENTRY(mapping) node;
	uint64_t start, end, offset;
	struct object *object; /* holds a reference */
	bool is_code;
	bool reuses_anon;  /* a record put it where anonymous memory was already known */
	uint32_t snapshot; /* the one that it was last seen in, or 0 */
};

struct mapping *mapping_at(struct space *space, uint64_t address);
struct mapping *mapping_before(struct mapping *mapping);
struct mapping *mapping_after(struct mapping *mapping);

/* Returns a reference. @when is the time of the mapping in Unix nanoseconds, or 0. */
struct object *object_get(struct objects *objects, struct str name,
			  const struct object_identity *identity, int64_t when);
void object_put(struct object *object);
/* The very file that @mapping is of, or NULL. */
struct elf_file *object_file(const struct mapping *mapping, pid_t pid);

static inline bool object_is_anonymous(const struct object *object)
{
	return object->kind == MAP_KIND_ANON || object->kind == MAP_KIND_HEAP;
}
