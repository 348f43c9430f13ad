#include <pi/base/location.h>
#include <pi/base/varint.h>
#include <pi/report/calltree.h>

enum { TEXTS_BEFORE_MEMOS = 256, LOOKAHEAD = 8, MEMO_SLOTS = 1 << 18, FEW_STACKS = 8 };

/* The hash is seeded, so a text is taken for another less than once in 2^46 rows. */
struct stack_memo {
	uint64_t hash;
	uint32_t len, stack; /* the second plus one */
};

#define NO_CHILD UINT32_MAX

struct move {
	uint32_t stack, child;
};

static struct str stack_code(const struct calltree *tree, size_t stack)
{
	size_t start = stack ? tree->ends.at[stack - 1] : 0;

	return (struct str){ tree->codes.data + start, tree->ends.at[stack] - start };
}

static struct str stack_key(const void *tree, size_t stack)
{
	return stack_code(tree, stack);
}

static struct tally tally_of(const struct calltree *tree, size_t stack)
{
	struct stack_tally sums = tree->tallies.at[stack];
	struct stack_squares spread =
		stack < tree->squares.len ? tree->squares.at[stack] : (struct stack_squares){ 0 };

	return (struct tally){ sums.count, sums.weight, spread.squares, spread.wait_squares };
}

size_t calltree_add_again(struct calltree *tree, size_t stack, struct tally tally)
{
	struct tally sum = tally_of(tree, stack);

	tally_add(&sum, tally);
	tree->tallies.at[stack] = (struct stack_tally){ sum.count, sum.weight };
	if (tally.squares > 0 || tally.wait_squares > 0) {
		while (tree->squares.len <= stack)
			vec_push(&tree->squares, (struct stack_squares){ 0 });
		tree->squares.at[stack] = (struct stack_squares){ sum.squares, sum.wait_squares };
	}
	tally_add(&tree->total, tally);
	return stack;
}

size_t calltree_add_frames(struct calltree *tree, const struct frames *frames, struct tally tally)
{
	char *start = buf_reserve(&tree->codes, frames->len * VARINT_MAX), *end = start;
	size_t stack;

	for (size_t i = 0; i < frames->len; i++)
		end = store_varint(end, frames->at[tree->is_reversed ? frames->len - 1 - i : i]);
	stack = key_index_enter(&tree->index, str_between(start, end), stack_key, tree,
				tree->ends.len);
	if (stack == tree->ends.len) {
		tree->codes.len += (size_t)(end - start);
		vec_push(&tree->ends, tree->codes.len);
		vec_push(&tree->tallies, (struct stack_tally){ 0 });
	}
	return calltree_add_again(tree, stack, tally);
}

/* @previous is the last frame that was spelt out. */
static struct str with_object(struct str name, struct str previous, struct buf *scratch)
{
	struct location frame = { 0 };
	struct str text;

	if (!stack_next_frame(&previous, &text, &frame) || !stack_next_frame(&name, &text, &frame))
		return STR("");
	scratch->len = 0;
	buf_add(scratch, frame.object);
	buf_add(scratch, text);
	return buf_str(scratch);
}

static bool may_omit_object(struct str name)
{
	return name.len > 3 && (name.ptr[0] == '+' || name.ptr[0] == ':') && name.ptr[1] == '0';
}

static size_t add_text(struct calltree *tree, struct str stack, struct tally tally)
{
	struct frames *frames = &tree->scratch_frames;
	struct str names[DICT_BATCH_MAX], previous = STR("");
	size_t count = 0;

	frames->len = 0;
	do {
		struct str name = str_cut(&stack, ';'), whole = STR("");

		if (may_omit_object(name))
			whole = with_object(name, previous, &tree->scratch_name);
		if (!whole.len)
			previous = name;
		names[count++] = whole.len ? whole : name.len ? name : STR("-");
		/* The scratch buffer holds only one name. */
		if (whole.len || count == DICT_BATCH_MAX || !stack.len) {
			vec_reserve(frames, frames->len + count);
			dict_enter_batch(&tree->names, names, count, 0, frames->at + frames->len);
			frames->len += count;
			count = 0;
		}
	} while (stack.len);
	return calltree_add_frames(tree, frames, tally);
}

/* Once stacks are seen to repeat, a text that came lately is not taken apart again. */
size_t calltree_add(struct calltree *tree, struct str stack, struct tally tally)
{
	struct stack_memo *memo;
	uint64_t hash;

	if (tree->texts_added++ <= tree->ends.len + tree->ends.len / 4 + TEXTS_BEFORE_MEMOS)
		return add_text(tree, stack, tally);
	if (!tree->memos)
		tree->memos = mem_zarray(MEMO_SLOTS, sizeof(*tree->memos));
	hash = hash_bytes(stack);
	memo = &tree->memos[hash % MEMO_SLOTS];
	if (memo->stack && memo->hash == hash && memo->len == stack.len)
		calltree_add_again(tree, memo->stack - 1, tally);
	else
		*memo = (struct stack_memo){ hash, (uint32_t)stack.len,
					     (uint32_t)add_text(tree, stack, tally) + 1 };
	return memo->stack - 1;
}

struct tally calltree_stack(const struct calltree *tree, size_t stack, struct frames *frames)
{
	struct str code = stack_code(tree, stack);

	vec_reserve(frames, code.len);
	for (frames->len = 0; code.len;)
		frames->at[frames->len++] = (frame_id)take_varint(&code);
	return tally_of(tree, stack);
}

struct call_node calltree_root(struct calltree *tree)
{
	struct call_node root = { .total = tree->total, .frame = FRAME_NONE };

	/* A walk has more use for its memory. */
	key_index_drop(&tree->index);
	vec_reserve(&tree->order, tree->ends.len);
	for (; root.end < tree->ends.len; root.end++)
		tree->order.at[root.end] = root.end;
	while (tree->child_of_frame.len < calltree_frame_count(tree))
		vec_push(&tree->child_of_frame, 0);
	return root;
}

/* Counts @stack in the child that it goes on to, which is added if it is new, and returns which. */
static uint32_t pass_down(struct calltree *tree, const struct call_node *parent, uint32_t stack,
			  struct call_nodes *children)
{
	struct str code = stack_code(tree, stack), rest = str_skip(code, parent->path_size);
	struct call_node *child;
	uint32_t *number;
	frame_id frame;

	if (!rest.len)
		return NO_CHILD;
	frame = (frame_id)take_varint(&rest);
	/* What an earlier call left here is told apart by its frame. */
	number = &tree->child_of_frame.at[frame];
	if (*number >= children->len || children->at[*number].frame != frame) {
		*number = (uint32_t)children->len;
		vec_push(children,
			 (struct call_node){ .frame = frame,
					     .path_size = (uint32_t)(code.len - rest.len) });
	}
	child = &children->at[*number];
	child->end++;
	tally_add(&child->total, tally_of(tree, stack));
	if (!rest.len)
		child->self = tally_of(tree, stack);
	return *number;
}

/* A counting sort of the parent's stacks. Until now each child's end has been its size. */
static void gather_stacks(struct calltree *tree, const struct call_node *parent,
			  const struct move *moves, struct call_nodes *children)
{
	uint32_t next = parent->first;

	vec_foreach(child, children) {
		child->first = next;
		next += child->end;
		child->end = child->first;
	}
	for (const struct move *move = moves; move < moves + (parent->end - parent->first); move++)
		tree->order.at[move->child == NO_CHILD ? next : children->at[move->child].end++] =
			move->stack;
}

/*
 * Below the first levels a node's stacks lie far apart, and each would be three waits for memory.
 */
__attribute__((always_inline)) static inline void
prefetch_stacks(const struct calltree *tree, const struct call_node *parent, size_t at)
{
	const uint32_t *order = tree->order.at;

	if (at + 2 * LOOKAHEAD < parent->end)
		__builtin_prefetch(&tree->ends.at[order[at + 2 * LOOKAHEAD]]);
	if (at + LOOKAHEAD < parent->end) {
		__builtin_prefetch(stack_code(tree, order[at + LOOKAHEAD]).ptr + parent->path_size);
		__builtin_prefetch(&tree->tallies.at[order[at + LOOKAHEAD]]);
	}
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	const struct call_node *a = left, *b = right;

	if (a->total.weight != b->total.weight)
		return COMPARE(b->total.weight, a->total.weight);
	if (a->total.count != b->total.count)
		return COMPARE(b->total.count, a->total.count);
	return str_compare(calltree_name(tree, a->frame), calltree_name(tree, b->frame));
}

void calltree_children(struct calltree *tree, const struct call_node *parent,
		       struct call_nodes *children)
{
	struct move *moves = mem_resize(NULL, parent->end - parent->first, sizeof(*moves));

	children->len = 0;
	for (uint32_t i = parent->first; i < parent->end; i++) {
		uint32_t stack = tree->order.at[i];

		prefetch_stacks(tree, parent, i);
		moves[i - parent->first] =
			(struct move){ stack, pass_down(tree, parent, stack, children) };
	}
	gather_stacks(tree, parent, moves, children);
	free(moves);
	if (children->len)
		qsort_r(children->at, children->len, sizeof(*children->at), compare_nodes, tree);
}

void calltree_trim(struct calltree *tree)
{
	if (tree->ends.len > FEW_STACKS)
		return;
	dict_trim(&tree->names);
	vec_trim(&tree->ends);
	vec_trim(&tree->tallies);
	key_index_drop(&tree->index);
	vec_free(&tree->scratch_frames);
	buf_free(&tree->scratch_name);
	free(tree->memos);
	tree->memos = NULL;
	tree->texts_added = 0;
}

void calltree_free(struct calltree *tree)
{
	dict_clear(&tree->names, NULL);
	buf_free(&tree->codes);
	vec_free(&tree->ends);
	vec_free(&tree->tallies);
	vec_free(&tree->squares);
	key_index_drop(&tree->index);
	free(tree->memos);
	vec_free(&tree->order);
	vec_free(&tree->scratch_frames);
	buf_free(&tree->scratch_name);
	vec_free(&tree->child_of_frame);
	*tree = (struct calltree){ .is_reversed = tree->is_reversed };
}
