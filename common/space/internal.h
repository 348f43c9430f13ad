/* What the files of the address-space layer share. */
#pragma once

#include "mappings.h"

struct objects {
	const struct past *past;
	uint64_t page_size; /* of the machine that they are mapped on */
	struct idmap by_key;
	TAILQ_HEAD(, object) idle;
	size_t idle_count;
};

/*
 * Finds or makes the object with @name and @identity, and returns a reference to it. @when is the
 * time of the mapping in Unix nanoseconds, or 0.
 */
struct object *object_get(struct objects *objects, struct str name,
			  const struct object_identity *identity, int64_t when);
/* Drops a reference. @object may be NULL. */
void object_put(struct object *object);
/*
 * Opens the very file that @mapping was made of, looking through process @pid. Returns NULL if it
 * cannot be found.
 */
struct elf_file *object_file(const struct mapping *mapping, pid_t pid);

static inline bool object_is_anonymous(const struct object *object)
{
	return object->kind == MAP_KIND_ANON || object->kind == MAP_KIND_HEAP;
}

static inline uint64_t page_down(const struct objects *objects, uint64_t address)
{
	return address & -objects->page_size;
}

static inline uint64_t page_up(const struct objects *objects, uint64_t address)
{
	return page_down(objects, address + objects->page_size - 1);
}
