/* The mappings of one address space. Nothing says when one goes, so it stays until replaced. */
#include "internal.h"

/* How far above the program the kernel may start the heap. */
#define HEAP_DISTANCE_MAX ((1ULL << 30) + (32 << 20))
/* Above this there is only the kernel's own, such as x86's vsyscall page. */
#define USER_END (1ULL << 56)

uint64_t space_address_bits(const struct space *space)
{
	const struct mapping *top = mapping_below(space->mappings, USER_END);

	return UINT64_MAX >> __builtin_clzll((top ? top->end - 1 : 0) | UINT32_MAX);
}

/* mmap() looks for room in the top eighth. A static PIE is there, and has its heap elsewhere. */
static bool is_in_mmap_area(const struct space *space, uint64_t address)
{
	return address > space_address_bits(space) / 8 * 7;
}

uint64_t space_next_code(struct space *space, uint64_t address)
{
	const struct mapping *next = mapping_of_code_above(space->mappings, address);

	return next ? next->start : 0;
}

/* Takes over the reference of @fresh. */
static void replace(struct space *space, const struct mapping *fresh)
{
	space->recent.size = 0;
	space->loads += mapping_is_code_of_file(fresh);
	mappings_put(&space->mappings, fresh);
	object_put(fresh->object);
}

void space_clear(struct space *space)
{
	mappings_release(space->mappings);
	object_put(space->program);
	if (space->runtimes.data)
		space->runtimes.release(space->runtimes.data);
	*space = (struct space){ .objects = space->objects, .pid = space->pid };
}

void space_exec(struct space *space)
{
	space_clear(space);
	space->awaits_program = true;
}

void space_copy(struct space *to, const struct space *from)
{
	pid_t pid = to->pid;

	*to = *from;
	to->pid = pid;
	to->runtimes.data = NULL;
	to->mappings = mappings_share(from->mappings);
	if (to->program)
		to->program->references++;
}

/*
 * The kernel names the heap by the program break, which it has not yet moved when it reports the
 * heap's first part. That is the first anonymous memory to appear a little above the program.
 */
static bool is_start_of_heap(struct space *space, uint64_t start)
{
	const struct mapping *below = mapping_below(space->mappings, start);

	if (space->has_heap || !space->program || is_in_mmap_area(space, start) ||
	    mapping_at(space->mappings, start))
		return false;
	/* One that touches the program is its .bss. */
	if (!below || below->end == start || start - below->end > HEAP_DISTANCE_MAX)
		return false;
	if (object_is_anonymous(below->object))
		below = mapping_below(space->mappings, below->start);
	return below && below->object == space->program;
}

/* No 64-bit process has its vdso so low. */
static bool is_sibling_vdso(struct str name, uint64_t start)
{
	return start <= UINT32_MAX && map_kind_by_name(name) == MAP_KIND_VDSO;
}

/* Every mapping starts and ends on a page. @bounds has the bits of both addresses. */
static void narrow_page_size(struct objects *objects, uint64_t bounds)
{
	while (objects->page_size > PAGE_SIZE_MIN && page_down(objects, bounds) != bounds)
		objects->page_size /= 2;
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
				 .is_code = mmap->is_code,
				 .is_shared = mmap->is_shared };
	const struct mapping *old = mapping_at(space->mappings, fresh.start);
	struct str name = mmap->name;

	if (fresh.end <= fresh.start)
		return;
	narrow_page_size(space->objects, fresh.start | fresh.end);
	str_strip_suffix(&name, " (deleted)");
	if (str_is(name, "//anon") && !mmap->is_code && is_start_of_heap(space, fresh.start))
		name = STR("[heap]");
	identity.is_sibling_vdso = is_sibling_vdso(name, fresh.start);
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
						  .is_sibling_vdso =
							  is_sibling_vdso(map->name, map->start) };
	const struct mapping *old = mapping_at(space->mappings, map->start);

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
						  .is_shared = map->perms[3] == 's',
						  .snapshot = space->snapshots });
	}
}
