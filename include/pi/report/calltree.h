/*
 * The call tree of many stacks. Only the distinct stacks are kept, at a byte or two a frame, and a
 * node's children are worked out when they are asked for. So a branch that is too thin to show
 * costs nothing.
 */
#pragma once

#include <pi/base/hash.h>
#include <pi/report/tally.h>

/* Frames are numbered from 0, in the order of their arrival. */
typedef uint32_t frame_id;
#define FRAME_NONE UINT32_MAX

struct frames {
	frame_id *at;
	size_t len, cap;
};

/* Empty when zeroed. */
/* The two parts of a stack's tally. Most trees have no use for the second. */
struct stack_tally {
	decimal count, weight;
};

struct stack_squares {
	double squares, wait_squares;
};

struct calltree {
	bool is_reversed; /* innermost frame first; set it before the first stack */
	struct tally total;

	struct dict names;
	struct buf codes; /* the stacks' frames, as varints */
	VEC(size_t) ends; /* of each stack, in codes */
	VEC(struct stack_tally) tallies;
	VEC(struct stack_squares) squares; /* only as far as any stack has some */
	struct key_index index; /* of the stacks, by their codes; a dict would double their size */
	struct stack_memo *memos;
	uint64_t texts_added;
	VEC(uint32_t) order; /* stacks, so arranged that those of a node are together */
	struct frames scratch_frames;
	struct buf scratch_name;
	VEC(uint32_t) child_of_frame;
};

/* A path from the root. It is good until the next calltree_root(). */
struct call_node {
	struct tally self;		/* of the stack that ends here */
	struct tally total;		/* of that and all that go on */
	frame_id frame;			/* FRAME_NONE at the root */
	uint32_t first, end, path_size; /* private */
};

struct call_nodes {
	struct call_node *at;
	size_t len, cap;
};

/*
 * Adds a field of the stack column; weigh_row() gives its row's @tally. A location that omits its
 * object gets it back, and an unknown stack is the one frame "-". Returns the stack's number.
 */
size_t calltree_add(struct calltree *tree, struct str stack, struct tally tally);
/* Adds a stack of frames that the caller has numbered itself. Returns the stack's number. */
size_t calltree_add_frames(struct calltree *tree, const struct frames *frames, struct tally tally);
/* Adds @tally to the stack that has the number @stack, and returns that. */
size_t calltree_add_again(struct calltree *tree, size_t stack, struct tally tally);
/* Gives back the spare memory of a tree that has only a few stacks. More may still be added. */
void calltree_trim(struct calltree *tree);
void calltree_free(struct calltree *tree);

static inline size_t calltree_frame_count(const struct calltree *tree)
{
	return tree->names.entries.len;
}

/* Returns a frame's name as the stack had it, so still escaped. A NUL follows it. */
static inline struct str calltree_name(const struct calltree *tree, frame_id frame)
{
	return tree->names.entries.at[frame]->key;
}

/* The distinct stacks are numbered from 0, in the order of their arrival. */
static inline size_t calltree_stack_count(const struct calltree *tree)
{
	return tree->ends.len;
}

/* Replaces the contents of @frames with those of a stack, from the root, and returns its tally. */
struct tally calltree_stack(const struct calltree *tree, size_t stack, struct frames *frames);

/* Begins a walk. More stacks may be added after it, and another begun. */
struct call_node calltree_root(struct calltree *tree);
/*
 * Replaces the contents of @children, heaviest first and then by name, in time that grows with the
 * stacks under @parent. Ask once a walk for each node. The input sets the depth, so bound
 * recursion.
 */
void calltree_children(struct calltree *tree, const struct call_node *parent,
		       struct call_nodes *children);
