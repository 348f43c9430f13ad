/*
 * A better order for a struct's members. The hot ones come first, those that one function uses side
 * by side. Members that different threads contend for go in separate groups, a line apart.
 */
#include <sys/param.h>

#include "internal.h"

/* Less than this part of a struct's samples, or fewer clashes than this, could be chance. */
enum { HOT_ONE_IN = 50, CLASHES_MIN = 5 };
#define WORTHWHILE_LINES 0.5

/* A part, with what decides its place. */
struct item {
	const struct part *part;
	uint32_t index;
	bool is_hot, is_placed;
	uint32_t group;
	decimal rank; /* the weight of the heaviest function that uses it */
};

/* The blocks of one function that touch the struct. */
struct habit {
	decimal weight;
	bool uses[];
};

struct plan {
	const struct layout *layout;
	struct item *items; /* by index of part */
	size_t count;
	struct idmap habits; /* by function */
	uint32_t groups;
};

static void find_habits(struct plan *plan)
{
	decimal *use = mem_zarray(plan->count, sizeof(*use)), whole = plan->layout->heat.weight;
	uint64_t *counted = mem_zarray(plan->count, sizeof(*counted));

	idmap_foreach(slot, &plan->layout->visits) {
		const struct visit *visit = slot->value;
		struct habit *habit = idmap_get(&plan->habits, visit->function);

		if (!habit) {
			habit = mem_zalloc(sizeof(*habit) + plan->count);
			idmap_put(&plan->habits, visit->function, habit);
		}
		habit->weight += visit->weight;
		vec_foreach(part, &visit->parts) {
			use[*part] += counted[*part] == (uintptr_t)visit ? 0 : visit->weight;
			counted[*part] = (uintptr_t)visit;
			habit->uses[*part] = true;
		}
	}
	for (size_t i = 0; i < plan->count; i++) {
		struct item *item = &plan->items[i];

		item->is_hot = use[i] && use[i] * HOT_ONE_IN >= whole;
		idmap_foreach(slot, &plan->habits) {
			const struct habit *habit = slot->value;

			item->rank = habit->uses[i] ? MAX(item->rank, habit->weight) : item->rank;
		}
	}
	free(counted);
	free(use);
}

static struct plan plan_new(const struct layout *layout)
{
	struct plan plan = { layout,
			     mem_zarray(layout->parts.len + 1, sizeof(struct item)),
			     layout->parts.len,
			     { 0 },
			     1 };

	for (uint32_t i = 0; i < plan.count; i++)
		plan.items[i] = (struct item){ .part = &layout->parts.at[i], .index = i };
	find_habits(&plan);
	return plan;
}

static void plan_free(struct plan *plan)
{
	idmap_clear(&plan->habits, free);
	free(plan->items);
}

static bool is_frequent(const struct layout *layout, uint64_t clashes)
{
	return clashes >= CLASHES_MIN && clashes * HOT_ONE_IN * DECIMAL_ONE >= layout->heat.count;
}

/* Members that the same threads all write are best left in one line, which then moves just once. */
static const struct clash *rivalry(const struct plan *plan, uint32_t a, uint32_t b)
{
	const struct clash *clash = idmap_get(&plan->layout->clashes, clash_key(a, b));
	const struct part *x = plan->items[a].part, *y = plan->items[b].part;

	if (!clash || !is_frequent(plan->layout, clash->count) ||
	    (x->has_rival_writers && y->has_rival_writers && (x->writers & y->writers)))
		return NULL;
	return clash;
}

/* Padding that is there already has a reason, though these samples may not show it. */
static bool are_padded_apart(const struct part *a, const struct part *b)
{
	return a->section != b->section &&
	       (a->heat.store_weight || b->heat.store_weight || a->writers || b->writers);
}

/* Whether @item may join the hot items before it that are in @group. */
static bool suits_group(const struct plan *plan, const struct item *item, uint32_t group)
{
	for (const struct item *other = plan->items; other < item; other++)
		if (other->is_hot && other->group == group &&
		    (rivalry(plan, item->index, other->index) ||
		     are_padded_apart(item->part, other->part)))
			return false;
	return true;
}

/* Returns whether rivals share a line as things are, and can be parted. */
static bool form_groups(struct plan *plan)
{
	bool parts_rivals = false;

	for (struct item *item = plan->items; item < plan->items + plan->count; item++) {
		if (!item->is_hot || item->part->freedom == PART_STAYS_FIRST)
			continue;
		while (!suits_group(plan, item, item->group))
			item->group++;
		plan->groups = MAX(plan->groups, item->group + 1);
		for (const struct item *other = plan->items; other < item; other++) {
			const struct clash *clash =
				other->is_hot ? rivalry(plan, item->index, other->index) : NULL;

			parts_rivals |= clash && is_frequent(plan->layout, clash->in_one_line);
		}
	}
	return parts_rivals;
}

/* The lines that hold the hot parts, or only those that @habit uses. */
static uint64_t count_lines(const struct plan *plan, const struct arrangement *arrangement,
			    const struct habit *habit)
{
	uint64_t lines = 0, next_line = 0;

	vec_foreach(placed, &arrangement->parts) {
		size_t index = placed->part - plan->layout->parts.at;
		uint64_t first = MAX(placed->offset / CACHE_LINE_BYTES, next_line);
		/* Of a long array, one element is touched at a time. */
		uint64_t size =
			placed->part->size > CACHE_LINE_BYTES ? 1 : MAX(placed->part->size, 1);

		if (!plan->items[index].is_hot || (habit && !habit->uses[index]))
			continue;
		next_line = (placed->offset + size - 1) / CACHE_LINE_BYTES + 1;
		lines += placed->part->size > CACHE_LINE_BYTES ? 1
							       : next_line - MIN(first, next_line);
	}
	return lines;
}

static void measure(const struct plan *plan, struct arrangement *arrangement)
{
	double lines = 0, weight = 0;

	idmap_foreach(slot, &plan->habits) {
		const struct habit *habit = slot->value;

		lines += (double)habit->weight * (double)count_lines(plan, arrangement, habit);
		weight += (double)habit->weight;
	}
	arrangement->hot_lines = count_lines(plan, arrangement, NULL);
	arrangement->lines_per_function = weight > 0 ? lines / weight : 0;
}

void arrange_as_declared(const struct layout *layout, struct arrangement *arrangement)
{
	struct plan plan = plan_new(layout);

	vec_foreach(part, &layout->parts)
		vec_push(&arrangement->parts, (struct placement){ part, part->offset });
	arrangement->size = layout->size;
	measure(&plan, arrangement);
	plan_free(&plan);
}

static void place(struct arrangement *arrangement, struct item *item, uint64_t offset)
{
	vec_push(&arrangement->parts, (struct placement){ item->part, offset });
	arrangement->size = offset + item->part->size;
	item->is_placed = true;
}

static uint64_t next_offset(const struct arrangement *arrangement, const struct item *item)
{
	return roundup(arrangement->size, item->part->alignment);
}

static bool is_free(const struct item *item)
{
	return !item->is_placed && item->part->freedom == PART_MOVES;
}

/* Whether @a should come before @b among parts that are to be packed with no holes. */
static bool packs_before(const struct item *a, const struct item *b)
{
	return !b || a->part->alignment > b->part->alignment;
}

/* Places the cold parts that end by @limit, each where it leaves the least hole. */
static void fill_with_cold(struct plan *plan, struct arrangement *arrangement, uint64_t limit)
{
	for (;;) {
		struct item *best = NULL;

		for (struct item *item = plan->items; item < plan->items + plan->count; item++) {
			uint64_t offset = next_offset(arrangement, item);

			if (!is_free(item) || item->is_hot || offset + item->part->size > limit)
				continue;
			if (!best || offset < next_offset(arrangement, best) ||
			    (offset == next_offset(arrangement, best) && packs_before(item, best)))
				best = item;
		}
		if (!best)
			return;
		place(arrangement, best, next_offset(arrangement, best));
	}
}

/* Whether @a has more claim than @b to the next line. A long array has the least. */
static bool is_hotter(const struct item *a, const struct item *b)
{
	if (!b || (a->part->size > CACHE_LINE_BYTES) != (b->part->size > CACHE_LINE_BYTES))
		return !b || a->part->size <= CACHE_LINE_BYTES;
	return a->rank != b->rank ? a->rank > b->rank : a->part->heat.weight > b->part->heat.weight;
}

/* Marks in @chosen the hottest free parts of @group that fit in @room, and at least one. */
static bool choose_line(const struct plan *plan, uint32_t group, uint64_t room, bool *chosen)
{
	for (bool has_any = false;; has_any = true) {
		const struct item *best = NULL;

		for (const struct item *item = plan->items; item < plan->items + plan->count;
		     item++)
			if (is_free(item) && item->is_hot && item->group == group &&
			    !chosen[item->index] && (!has_any || item->part->size <= room) &&
			    is_hotter(item, best))
				best = item;
		if (!best)
			return has_any;
		chosen[best->index] = true;
		room -= MIN(room, best->part->size);
	}
}

static void place_group(struct plan *plan, struct arrangement *arrangement, uint32_t group)
{
	bool *chosen = mem_zarray(plan->count + 1, sizeof(*chosen));

	while (choose_line(plan, group, CACHE_LINE_BYTES - arrangement->size % CACHE_LINE_BYTES,
			   chosen)) {
		for (;;) {
			struct item *best = NULL;

			for (struct item *item = plan->items; item < plan->items + plan->count;
			     item++)
				if (chosen[item->index] && !item->is_placed &&
				    packs_before(item, best))
					best = item;
			if (!best)
				break;
			fill_with_cold(plan, arrangement, next_offset(arrangement, best));
			place(arrangement, best, next_offset(arrangement, best));
		}
	}
	free(chosen);
}

/*
 * Moves on so far that nothing later shares a line with the last part, wherever the object starts.
 */
static void leave_line(struct plan *plan, struct arrangement *arrangement)
{
	uint64_t slack = CACHE_LINE_BYTES - MIN(plan->layout->alignment, CACHE_LINE_BYTES);
	uint64_t start = roundup(arrangement->size + slack, CACHE_LINE_BYTES);

	fill_with_cold(plan, arrangement, start);
	arrangement->size = start;
}

/* A base class keeps its padding to itself if the member after it was not put there. */
static void pass_base(const struct plan *plan, struct arrangement *arrangement)
{
	const struct item *next = plan->items;

	while (next < plan->items + plan->count && next->is_placed)
		next++;
	if (arrangement->size && next < plan->items + plan->count &&
	    next_offset(arrangement, next) < next->part->offset)
		arrangement->size = next->part->offset;
}

static void place_all(struct plan *plan, struct arrangement *arrangement, bool parts_neighbours)
{
	for (struct item *item = plan->items; item < plan->items + plan->count; item++)
		if (item->part->freedom == PART_STAYS_FIRST)
			place(arrangement, item, item->part->offset);
	pass_base(plan, arrangement);
	for (uint32_t group = 0; group < plan->groups; group++) {
		place_group(plan, arrangement, group);
		if (plan->groups > 1 || parts_neighbours)
			leave_line(plan, arrangement);
	}
	fill_with_cold(plan, arrangement, UINT64_MAX);
	for (struct item *item = plan->items; item < plan->items + plan->count; item++)
		if (!item->is_placed)
			place(arrangement, item, next_offset(arrangement, item));
	arrangement->size = roundup(arrangement->size, plan->layout->alignment);
}

bool arrange_better(const struct layout *layout, const struct arrangement *declared,
		    struct arrangement *arrangement)
{
	bool parts_neighbours = is_frequent(layout, layout->neighbour_clashes), parts_rivals;
	struct plan plan;

	if (layout->is_rigid)
		return false;
	plan = plan_new(layout);
	parts_rivals = form_groups(&plan);
	place_all(&plan, arrangement, parts_neighbours);
	measure(&plan, arrangement);
	arrangement->keeps_threads_apart = plan.groups > 1 || parts_neighbours;
	plan_free(&plan);
	return parts_rivals || parts_neighbours || arrangement->hot_lines < declared->hot_lines ||
	       (arrangement->hot_lines == declared->hot_lines &&
		arrangement->lines_per_function + WORTHWHILE_LINES <= declared->lines_per_function);
}
