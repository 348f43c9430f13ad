/*
 * Which members different threads use at the same time. The last few uses of each object and of
 * each cache line are kept in a table of fixed size, where a busy one soon wins its place back.
 */
#include "internal.h"

enum { PLACE_BITS = 13, USES_KEPT = 4, THREAD_NUMBERS = 64 };
#define SAME_TIME_NS (50 * NS_PER_MS)

struct use {
	uint64_t thread, object, address;
	int64_t time;
	uint32_t part;
	bool is_store;
};

struct recent_use {
	const struct layout *layout;
	uint64_t process, place; /* an object's address, or a line's with its lowest bit set */
	struct use uses[USES_KEPT];
	uint8_t next;
};

static struct recent_use *recent_uses(struct layouts *layouts, const struct layout *layout,
				      uint64_t process, uint64_t place)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	struct recent_use *recent;

	if (!layouts->recent)
		layouts->recent = mem_zarray(1 << PLACE_BITS, sizeof(*layouts->recent));
	recent = &layouts->recent[((process * golden + layout->size) * golden + place) * golden >>
				  (64 - PLACE_BITS)];
	if (recent->layout != layout || recent->process != process || recent->place != place)
		*recent =
			(struct recent_use){ .layout = layout, .process = process, .place = place };
	return recent;
}

static bool contend(const struct use *a, const struct use *b)
{
	return b->thread && a->thread != b->thread && (a->is_store || b->is_store) &&
	       a->time - b->time <= SAME_TIME_NS && b->time - a->time <= SAME_TIME_NS;
}

static void note_clash(struct layout *layout, const struct use *a, const struct use *b)
{
	uint64_t key = clash_key(a->part, b->part);
	struct clash *clash = idmap_get(&layout->clashes, key);

	if (a->part == b->part) {
		layout->parts.at[a->part].has_rival_writers |= a->is_store && b->is_store;
		return;
	}
	if (!clash) {
		clash = mem_zalloc(sizeof(*clash));
		idmap_put(&layout->clashes, key, clash);
	}
	clash->count++;
	clash->in_one_line += a->address / CACHE_LINE_BYTES == b->address / CACHE_LINE_BYTES;
}

/* Threads beyond the first 64 all share the last bit. */
static uint64_t thread_bit(struct layouts *layouts, uint64_t thread)
{
	uintptr_t number = (uintptr_t)idmap_get(&layouts->thread_numbers, thread);

	if (!number && layouts->thread_numbers.len < THREAD_NUMBERS) {
		number = layouts->thread_numbers.len + 1;
		idmap_put(&layouts->thread_numbers, thread, (void *)number);
	}
	return 1ULL << ((number ? number : THREAD_NUMBERS) - 1);
}

/*
 * In "x++" nearly all timer samples fall on the load, so a load that its block stores back counts.
 */
static bool is_written_back(const struct touch *load)
{
	for (uint32_t i = 0; i < load->block_length && i < BLOCK_LENGTH_MAX; i++) {
		const struct touch *other = &load->block[i];

		if (other->stores && other->field.type == load->field.type &&
		    other->field.offset == load->field.offset)
			return true;
	}
	return false;
}

void note_thread(struct layouts *layouts, struct layout *layout, uint32_t part, uint64_t offset,
		 const struct layout_sample *sample)
{
	bool writes = sample->is_store || is_written_back(&sample->touch);
	struct use use = {
		sample->thread, sample->address - offset, sample->address, sample->time, part,
		writes
	};
	struct recent_use *recent;
	bool has_neighbour = false;

	if (!sample->thread || !sample->address)
		return;
	if (writes)
		layout->parts.at[part].writers |= thread_bit(layouts, sample->thread);
	recent = recent_uses(layouts, layout, sample->process, use.object << 1);
	for (size_t i = 0; i < USES_KEPT; i++)
		if (contend(&use, &recent->uses[i]))
			note_clash(layout, &use, &recent->uses[i]);
	recent->uses[recent->next++ % USES_KEPT] = use;

	recent = recent_uses(layouts, layout, sample->process,
			     use.address / CACHE_LINE_BYTES << 1 | 1);
	for (size_t i = 0; i < USES_KEPT; i++)
		has_neighbour |=
			contend(&use, &recent->uses[i]) && use.object != recent->uses[i].object;
	layout->neighbour_clashes += has_neighbour;
	recent->uses[recent->next++ % USES_KEPT] = use;
}
