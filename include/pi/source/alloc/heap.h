/* The blocks and anonymous mappings that one program holds, as its records change them. */
#pragma once

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <sys/types.h>

#include <pi/base/alloc.h>
#include <pi/source/alloc/protocol.h>

struct block {
	uint64_t address, size;
	uint64_t time; /* by CLOCK_MONOTONIC, or 0 */
	uint32_t stack;
	pid_t tid;
	uint32_t era; /* how many high points the heap had left behind when the block was made */
	bool is_mapping;
};

/* A decoded record. The members of @block that its kind lacks are 0. */
struct heap_change {
	enum record_kind kind;
	struct block block;
};

struct freed_block {
	struct block block;
	uint64_t freed_at;
};

/* A block that thread @mover is resizing. */
struct moving_block {
	struct block block;
	pid_t mover;
};

/* Blocks by their start. */
struct block_table {
	struct block *slots; /* the address is 0 in a free one */
	size_t len, cap;
	uint64_t multiplier;
	unsigned int shift;
};

/* The owner fills in the first group, and zeroes the rest. */
struct heap {
	uint64_t period; /* the mean bytes between samples, or 1 */
	bool keeps_peak; /* for heap_each_at_peak() */
	bool is_indexed; /* for heap_find() */
	/* Optional. These are told of each block that comes or goes. */
	void (*on_allocate)(struct heap *heap, const struct block *block);
	void (*on_free)(struct heap *heap, const struct block *block, uint64_t time);

	struct block_table blocks;
	RB_HEAD(range_tree, range) mappings, large_blocks;
	VEC(struct moving_block) moving;
	uint64_t bytes; /* an estimate of all that is held */

	uint64_t peak_bytes, peak_time;
	uint32_t era;
	bool is_at_peak;
	VEC(struct freed_block) freed_since_peak;
};

/* @freed_at is 0 for a block that is still held. */
typedef void block_visitor(const struct block *block, uint64_t freed_at, void *context);

void heap_apply(struct heap *heap, const struct heap_change *changes, size_t count);
/* How many blocks of its size @block stands for: the inverse of its chance of being sampled. */
double heap_scale(const struct heap *heap, const struct block *block);
void heap_each(const struct heap *heap, block_visitor *visit, void *context);
/* Visits the blocks that were held when the most bytes were. */
void heap_each_at_peak(const struct heap *heap, block_visitor *visit, void *context);
/* Returns the block that holds @address, or NULL. It is valid until the heap changes. */
const struct block *heap_find(struct heap *heap, uint64_t address);
/* Gives @to the blocks of @from. */
void heap_copy(struct heap *to, const struct heap *from);
/* Forgets every block, and frees all memory. The heap can be used again. */
void heap_clear(struct heap *heap);
