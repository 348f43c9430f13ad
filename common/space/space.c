/* The mappings of one address space. Nothing says when one goes, so it stays until replaced. */
#include "internal.h"

/* How far above the program the kernel may start the heap. */
#define HEAP_DISTANCE_MAX ((1ULL << 30) + (32 << 20))
/* Where mmap() starts to look for room. A static PIE is there, and has its heap elsewhere. */
#define MMAP_AREA (7ULL << 44)

/* Mappings never overlap, so one that overlaps the key is equal to it. */
static int compare_mappings(const struct mapping *a, const struct mapping *b)
{
	return a->end <= b->start ? -1 : a->start >= b->end;
}

RB_GENERATE_INTERNAL(mapping_tree, mapping, node, compare_mappings, __attribute__((unused)) static)

static struct mapping *mapping_overlapping(struct space *space, uint64_t start, uint64_t end)
{
	struct mapping key = { .start = start, .end = end };

	return start < end ? RB_FIND(mapping_tree, &space->mappings, &key) : NULL;
}

struct mapping *mapping_at(struct space *space, uint64_t address)
{
	return mapping_overlapping(space, address, address + 1);
}

struct mapping *mapping_before(struct mapping *mapping)
{
	return RB_PREV(mapping_tree, NULL, mapping);
}

struct mapping *mapping_after(struct mapping *mapping)
{
	return RB_NEXT(mapping_tree, NULL, mapping);
}

static void insert_copy(struct space *space, const struct mapping *mapping)
{
	struct mapping *copy = mem_dup(mapping, sizeof(*mapping));

	copy->object->references++;
	RB_INSERT(mapping_tree, &space->mappings, copy);
}

static void remove_mapping(struct space *space, struct mapping *mapping)
{
	RB_REMOVE(mapping_tree, &space->mappings, mapping);
	object_put(mapping->object);
	free(mapping);
}

/* Takes over the reference of @fresh. */
static void replace(struct space *space, const struct mapping *fresh)
{
	struct mapping *old;

	space->recent.size = 0;
	while ((old = mapping_overlapping(space, fresh->start, fresh->end))) {
		struct mapping above = *old;
		bool stays_below = old->start < fresh->start;

		above.start = fresh->end;
		above.offset += fresh->end - old->start;
		old->end = stays_below ? fresh->start : old->start + 1;
		if (above.start < above.end)
			insert_copy(space, &above);
		if (!stays_below)
			remove_mapping(space, old);
	}
	insert_copy(space, fresh);
	object_put(fresh->object);
}

void space_clear(struct space *space)
{
	while (!RB_EMPTY(&space->mappings))
		remove_mapping(space, RB_ROOT(&space->mappings));
	object_put(space->program);
	*space = (struct space){ .objects = space->objects, .pid = space->pid };
}

void space_exec(struct space *space)
{
	space_clear(space);
	space->awaits_program = true;
}

void space_copy(struct space *to, struct space *from)
{
	pid_t pid = to->pid;
	struct mapping *mapping;

	*to = *from;
	to->pid = pid;
	RB_INIT(&to->mappings);
	if (to->program)
		to->program->references++;
	RB_FOREACH(mapping, mapping_tree, &from->mappings)
		insert_copy(to, mapping);
}

/*
 * The kernel names the heap by the program break, which it has not yet moved when it reports the
 * heap's first part. That is the first anonymous memory to appear a little above the program.
 */
static bool is_start_of_heap(struct space *space, uint64_t start)
{
	struct mapping key = { .start = start, .end = start + 1 };
	struct mapping *below = RB_NFIND(mapping_tree, &space->mappings, &key);

	if (space->has_heap || !space->program || start >= MMAP_AREA ||
	    (below && below->start <= start))
		return false;
	below = below ? mapping_before(below) : RB_MAX(mapping_tree, &space->mappings);
	/* One that touches the program is its .bss. */
	if (!below || below->end == start || start - below->end > HEAP_DISTANCE_MAX)
		return false;
	if (object_is_anonymous(below->object))
		below = mapping_before(below);
	return below && below->object == space->program;
}

/* No 64-bit process has its vdso so low. */
static bool is_32bit_vdso(struct str name, uint64_t start)
{
	return start <= UINT32_MAX && map_kind_by_name(name) == MAP_KIND_VDSO;
}

void space_add_record(struct space *space, const struct record_mmap *mmap, int64_t when)
{
	struct object_identity identity = { .id = build_id_of_bytes(mmap->build_id),
					    .device = mmap->device,
					    .inode = mmap->inode,
					    .generation = mmap->generation };
	struct mapping fresh = { .start = mmap->start,
				 .end = mmap->start + mmap->length,
				 .offset = mmap->offset,
				 .is_code = mmap->is_code };
	const struct mapping *old = mapping_at(space, fresh.start);
	struct str name = mmap->name;

	if (fresh.end <= fresh.start)
		return;
	str_strip_suffix(&name, " (deleted)");
	if (str_is(name, "//anon") && !mmap->is_code && is_start_of_heap(space, fresh.start))
		name = STR("[heap]");
	identity.is_32bit_vdso = is_32bit_vdso(name, fresh.start);
	fresh.object = object_get(space->objects, name, &identity, when);
	fresh.reuses_anon = old && object_is_anonymous(old->object);
	space->has_heap |= fresh.object->kind == MAP_KIND_HEAP;
	if (space->awaits_program && name.len && name.ptr[0] == '/' &&
	    !object_is_anonymous(fresh.object)) {
		space->awaits_program = false;
		space->program = fresh.object;
		fresh.object->references++;
	}
	replace(space, &fresh);
}

/* Keeps the object that a record gave, which may have a build id that /proc does not show. */
static struct object *object_for(struct space *space, const struct map *map)
{
	const struct object_identity identity = { .device = map->device,
						  .inode = map->inode,
						  .is_32bit_vdso =
							  is_32bit_vdso(map->name, map->start) };
	const struct mapping *old = mapping_at(space, map->start);

	if (!old || !map->inode || !str_is(map->name, old->object->path) ||
	    old->offset + (map->start - old->start) != map->offset ||
	    (old->object->identity.inode && old->object->identity.inode != map->inode))
		return object_get(space->objects, map->name, &identity, 0);
	old->object->references++;
	return old->object;
}

void space_add_snapshot(struct space *space, const struct maps *maps,
			bool (*is_too_new)(const struct map *map, void *context), void *context)
{
	space->snapshots++;
	vec_foreach(map, maps) {
		if (is_too_new && is_too_new(map, context))
			continue;
		space->has_heap |= map->kind == MAP_KIND_HEAP;
		replace(space, &(struct mapping){ .start = map->start,
						  .end = map->end,
						  .offset = map->offset,
						  .object = object_for(space, map),
						  .is_code = map->perms[2] == 'x',
						  .snapshot = space->snapshots });
	}
}
