#include <math.h>
#include <sys/param.h>

#include "internal.h"

enum {
	/* heap_find() looks this far back for a block's start. Larger blocks are in a tree too. */
	SMALL_BLOCK_MAX = 2048,
	BLOCK_ALIGNMENT = 8,
	BATCH_MAX = 64,
	/* No program has so many threads inside realloc() at once. */
	MOVES_MAX = 4096,
};

struct range {
	RB_ENTRY(range) node;
	struct block block;
};

static uint64_t end_of(const struct block *block)
{
	return block->address + block->size;
}

/* The ranges in a tree never overlap, so one that overlaps the key is equal to it. */
static int compare_ranges(const struct range *a, const struct range *b)
{
	return end_of(&a->block) <= b->block.address ? -1 : a->block.address >= end_of(&b->block);
}

RB_GENERATE_INTERNAL(range_tree, range, node, compare_ranges, __attribute__((unused)) static)

static struct range *range_overlapping(struct range_tree *tree, uint64_t address, uint64_t size)
{
	struct range key = { .block = { .address = address, .size = size } };

	return size ? RB_FIND(range_tree, tree, &key) : NULL;
}

static void range_add(struct range_tree *tree, const struct block *block)
{
	if (block->size)
		RB_INSERT(range_tree, tree,
			  mem_dup(&(struct range){ .block = *block }, sizeof(struct range)));
}

static void range_remove(struct range_tree *tree, struct range *range)
{
	RB_REMOVE(range_tree, tree, range);
	free(range);
}

double heap_scale(const struct heap *heap, const struct block *block)
{
	if (heap->period == 1 || block->is_mapping)
		return 1;
	return -1 / expm1(-((double)block->size + 1) / (double)heap->period);
}

static uint64_t weight_of(const struct heap *heap, const struct block *block)
{
	return heap->period == 1 ? block->size
				 : (uint64_t)((double)block->size * heap_scale(heap, block));
}

/* A block was held at the last high point if it was made before the heap came down from there. */
static bool was_at_peak(const struct heap *heap, const struct block *block)
{
	return heap->is_at_peak || block->era != heap->era;
}

static void count_new(struct heap *heap, struct block *block)
{
	block->era = heap->era;
	heap->bytes += weight_of(heap, block);
	if (heap->keeps_peak && heap->bytes > heap->peak_bytes) {
		heap->peak_bytes = heap->bytes;
		heap->peak_time = block->time;
		heap->is_at_peak = true;
		heap->freed_since_peak.len = 0;
	}
	if (heap->on_allocate)
		heap->on_allocate(heap, block);
}

static void count_freed(struct heap *heap, const struct block *block, uint64_t time)
{
	heap->bytes -= weight_of(heap, block);
	if (heap->keeps_peak && was_at_peak(heap, block))
		vec_push(&heap->freed_since_peak, (struct freed_block){ *block, time });
	heap->era += heap->is_at_peak;
	heap->is_at_peak = false;
	if (heap->on_free)
		heap->on_free(heap, block, time);
}

static void unindex(struct heap *heap, const struct block *block)
{
	struct range *range;

	while (heap->is_indexed && block->size > SMALL_BLOCK_MAX &&
	       (range = range_overlapping(&heap->large_blocks, block->address, block->size)))
		range_remove(&heap->large_blocks, range);
}

/* Takes the part of a mapping that lies in @wanted. Returns false if there is none. */
static bool take_mapped(struct heap *heap, const struct block *wanted, struct block *taken)
{
	struct range *range = range_overlapping(&heap->mappings, wanted->address, wanted->size);
	struct block below, above;

	if (!range)
		return false;
	below = above = *taken = range->block;
	range_remove(&heap->mappings, range);
	taken->address = MAX(below.address, wanted->address);
	above.address = MIN(end_of(&below), end_of(wanted));
	above.size = end_of(&below) - above.address;
	taken->size = above.address - taken->address;
	below.size = taken->address - below.address;
	range_add(&heap->mappings, &below);
	range_add(&heap->mappings, &above);
	return true;
}

static void unmap(struct heap *heap, const struct block *range)
{
	struct block taken;

	while (take_mapped(heap, range, &taken))
		count_freed(heap, &taken, range->time);
}

/* Takes the block at @address out of the table. Returns false if there is none. */
static bool take_block(struct heap *heap, uint64_t address, struct block *taken)
{
	struct block *slot = blocks_slot(&heap->blocks, address);

	if (!slot->address)
		return false;
	*taken = *slot;
	unindex(heap, slot);
	blocks_remove(&heap->blocks, slot);
	return true;
}

/* Stores @block, and returns where. What was in its place must have been freed unseen. */
static struct block *store(struct heap *heap, const struct block *block)
{
	struct block *slot;

	if (block->is_mapping) {
		unmap(heap, block);
		range_add(&heap->mappings, block);
		return &range_overlapping(&heap->mappings, block->address, 1)->block;
	}
	slot = blocks_slot(&heap->blocks, block->address);
	if (slot->address) {
		unindex(heap, slot);
		count_freed(heap, slot, block->time);
	} else {
		heap->blocks.len++;
	}
	if (heap->is_indexed && block->size > SMALL_BLOCK_MAX) {
		unindex(heap, block);
		range_add(&heap->large_blocks, block);
	}
	*slot = *block;
	return slot;
}

/*
 * While a block is resized, its address may go to another thread. So it is set aside, still held.
 */
static void begin_move(struct heap *heap, const struct block *wanted)
{
	struct moving_block move = { .mover = wanted->tid };

	while (heap->moving.len < MOVES_MAX &&
	       (wanted->size ? take_mapped(heap, wanted, &move.block)
			     : take_block(heap, wanted->address, &move.block)))
		vec_push(&heap->moving, move);
}

/* Frees or puts back what the thread of @change had set aside. Returns whether there was any. */
static bool end_move(struct heap *heap, const struct heap_change *change)
{
	size_t count = heap->moving.len;

	for (size_t i = count; i--;) {
		struct moving_block move = heap->moving.at[i];

		if (move.mover != change->block.tid)
			continue;
		heap->moving.at[i] = heap->moving.at[--heap->moving.len];
		if (change->kind == RECORD_STAYED)
			store(heap, &move.block);
		else
			count_freed(heap, &move.block, change->block.time);
	}
	return heap->moving.len != count;
}

static void apply(struct heap *heap, const struct heap_change *change)
{
	const struct block *block = &change->block;
	struct block taken;

	switch (change->kind) {
	case RECORD_ALLOCATE:
	case RECORD_MAP:
		count_new(heap, store(heap, block));
		break;
	case RECORD_FREE:
		if (take_block(heap, block->address, &taken))
			count_freed(heap, &taken, block->time);
		break;
	case RECORD_UNMAP:
		unmap(heap, block);
		break;
	case RECORD_MOVING:
		begin_move(heap, block);
		break;
	case RECORD_MOVED:
	case RECORD_STAYED:
		end_move(heap, change);
		break;
	case RECORD_REMAP:
		/* If nothing was set aside, the mapping is of a file. */
		if (end_move(heap, change))
			count_new(heap, store(heap, block));
		else
			unmap(heap, block);
		break;
	default:
		break;
	}
}

void heap_apply(struct heap *heap, const struct heap_change *changes, size_t count)
{
	for (size_t batch; count; changes += batch, count -= batch) {
		batch = MIN(count, BATCH_MAX);
		blocks_make_room(&heap->blocks, batch + heap->moving.len);
		/* In a large table each slot is a cache miss, and these overlap. */
		for (size_t i = 0; i < batch; i++)
			__builtin_prefetch(&heap->blocks.slots[blocks_home(
				&heap->blocks, changes[i].block.address)]);
		for (size_t i = 0; i < batch; i++)
			apply(heap, &changes[i]);
	}
}

void heap_each(const struct heap *heap, block_visitor *visit, void *context)
{
	struct range *range;

	for (size_t i = 0; i < heap->blocks.cap; i++)
		if (heap->blocks.slots[i].address)
			visit(&heap->blocks.slots[i], 0, context);
	RB_FOREACH(range, range_tree, (struct range_tree *)&heap->mappings)
		visit(&range->block, 0, context);
	vec_foreach(move, &heap->moving)
		visit(&move->block, 0, context);
}

struct peak_visit {
	const struct heap *heap;
	block_visitor *visit;
	void *context;
};

static void visit_if_at_peak(const struct block *block, uint64_t freed_at, void *context)
{
	const struct peak_visit *peak = context;

	if (was_at_peak(peak->heap, block))
		peak->visit(block, freed_at, peak->context);
}

void heap_each_at_peak(const struct heap *heap, block_visitor *visit, void *context)
{
	heap_each(heap, visit_if_at_peak, &(struct peak_visit){ heap, visit, context });
	vec_foreach(freed, &heap->freed_since_peak)
		visit(&freed->block, freed->freed_at, context);
}

const struct block *heap_find(struct heap *heap, uint64_t address)
{
	struct range *range = range_overlapping(&heap->large_blocks, address, 1);

	if (range)
		return &range->block;
	for (uint64_t start = address & -(uint64_t)BLOCK_ALIGNMENT;
	     heap->blocks.len && address - start < SMALL_BLOCK_MAX; start -= BLOCK_ALIGNMENT) {
		const struct block *slot = blocks_slot(&heap->blocks, start);

		if (slot->address && address < end_of(slot))
			return slot;
		if (slot->address)
			break;
	}
	range = range_overlapping(&heap->mappings, address, 1);
	return range ? &range->block : NULL;
}

static void copy_block(const struct block *block, uint64_t freed_at, void *context)
{
	struct heap *heap = context;

	(void)freed_at;
	blocks_make_room(&heap->blocks, 1);
	count_new(heap, store(heap, block));
}

void heap_copy(struct heap *to, const struct heap *from)
{
	heap_each(from, copy_block, to);
}

static void free_ranges(struct range *root)
{
	if (!root)
		return;
	free_ranges(RB_LEFT(root, node));
	free_ranges(RB_RIGHT(root, node));
	free(root);
}

void heap_clear(struct heap *heap)
{
	free_ranges(RB_ROOT(&heap->mappings));
	free_ranges(RB_ROOT(&heap->large_blocks));
	RB_INIT(&heap->mappings);
	RB_INIT(&heap->large_blocks);
	free(heap->blocks.slots);
	heap->blocks = (struct block_table){ 0 };
	vec_free(&heap->moving);
	vec_free(&heap->freed_since_peak);
	heap->bytes = heap->peak_bytes = 0;
}
