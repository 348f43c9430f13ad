#include <pi/calltree.h>
#include <pi/location.h>
#include <pi/varint.h>

enum { FIRST_SLOTS = 256 };

frame_id calltree_intern(struct calltree *tree, struct str name)
{
	return dict_number(&tree->names, name);
}

frame_id calltree_find(const struct calltree *tree, struct str name)
{
	const frame_id *frame = dict_get(&tree->names, name);

	return frame ? *frame : FRAME_NONE;
}

static struct str stack_code(const struct calltree *tree, size_t stack)
{
	size_t start = stack ? tree->ends.at[stack - 1] : 0;

	return (struct str){ tree->codes.data + start, tree->ends.at[stack] - start };
}

/* A struct dict would take some 70 bytes more for each stack, which is as much again. */
static uint32_t *find_slot(const struct calltree *tree, struct str code)
{
	for (size_t i = hash_bytes(code);; i++) {
		uint32_t *slot = &tree->slots[i & tree->mask];

		if (!*slot || str_equal(stack_code(tree, *slot - 1), code))
			return slot;
	}
}

static void grow_slots(struct calltree *tree)
{
	tree->mask = tree->slots ? tree->mask * 2 + 1 : FIRST_SLOTS - 1;
	free(tree->slots);
	tree->slots = mem_zarray(tree->mask + 1, sizeof(*tree->slots));
	for (uint32_t stack = 0; stack < tree->ends.len; stack++) {
		size_t i = hash_bytes(stack_code(tree, stack));

		while (tree->slots[i & tree->mask])
			i++;
		tree->slots[i & tree->mask] = stack + 1;
	}
}

size_t calltree_add_frames(struct calltree *tree, const struct frames *frames, struct tally tally)
{
	size_t start = tree->codes.len;
	uint32_t *slot;

	if (tree->ends.len * 2 >= tree->mask)
		grow_slots(tree);
	buf_reserve(&tree->codes, 0);
	for (size_t i = 0; i < frames->len; i++)
		put_varint(&tree->codes, frames->at[tree->is_reversed ? frames->len - 1 - i : i]);
	slot = find_slot(tree, str_skip(buf_str(&tree->codes), start));
	if (*slot) {
		tree->codes.len = start;
	} else {
		vec_push(&tree->ends, tree->codes.len);
		vec_push(&tree->tallies, (struct tally){ 0 });
		*slot = (uint32_t)tree->ends.len;
	}
	tally_add(&tree->tallies.at[*slot - 1], tally);
	tally_add(&tree->total, tally);
	return *slot - 1;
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

void calltree_add(struct calltree *tree, struct str stack, struct tally tally)
{
	struct frames *frames = &tree->scratch_frames;
	struct str previous = STR("");

	vec_reserve(frames, stack.len + 1);
	frames->len = 0;
	do {
		struct str name = str_cut(&stack, ';'), whole = STR("");

		if (!name.len)
			name = STR("-");
		if (name.len > 3 && (name.ptr[0] == '+' || name.ptr[0] == ':') &&
		    name.ptr[1] == '0')
			whole = with_object(name, previous, &tree->scratch_name);
		if (!whole.len)
			previous = whole = name;
		frames->at[frames->len++] = calltree_intern(tree, whole);
	} while (stack.len);
	calltree_add_frames(tree, frames, tally);
}

struct tally calltree_stack(const struct calltree *tree, size_t stack, struct frames *frames)
{
	struct str code = stack_code(tree, stack);

	vec_reserve(frames, code.len);
	for (frames->len = 0; code.len;)
		frames->at[frames->len++] = (frame_id)take_varint(&code);
	return tree->tallies.at[stack];
}

struct call_node calltree_root(struct calltree *tree)
{
	struct call_node root = { .total = tree->total, .frame = FRAME_NONE };

	vec_reserve(&tree->order, tree->ends.len);
	for (; root.end < tree->ends.len; root.end++)
		tree->order.at[root.end] = root.end;
	while (tree->child_of_frame.len < calltree_frame_count(tree))
		vec_push(&tree->child_of_frame, 0);
	return root;
}

/* The child that @stack goes on to, which is added if it is new. NULL if it ends at @parent. */
static struct call_node *child_for(struct calltree *tree, const struct call_node *parent,
				   uint32_t stack, struct call_nodes *children, bool *ends_there)
{
	struct str code = stack_code(tree, stack), rest = str_skip(code, parent->path_size);
	frame_id frame;
	uint32_t *child;

	if (!rest.len)
		return NULL;
	frame = (frame_id)take_varint(&rest);
	*ends_there = !rest.len;
	/* What an earlier call left here is told apart by its frame. */
	child = &tree->child_of_frame.at[frame];
	if (*child >= children->len || children->at[*child].frame != frame) {
		*child = (uint32_t)children->len;
		vec_push(children,
			 (struct call_node){ .frame = frame,
					     .path_size = (uint32_t)(code.len - rest.len) });
	}
	return &children->at[*child];
}

/* A counting sort of the parent's stacks. Until now each child's end has been its size. */
static void gather_stacks(struct calltree *tree, const struct call_node *parent,
			  struct call_nodes *children)
{
	size_t count = parent->end - parent->first;
	uint32_t *stacks = mem_dup(&tree->order.at[parent->first], count * sizeof(*stacks));
	uint32_t next = parent->first;
	bool ends_there;

	vec_foreach(child, children) {
		child->first = next;
		next += child->end;
		child->end = child->first;
	}
	for (size_t i = 0; i < count; i++) {
		struct call_node *child = child_for(tree, parent, stacks[i], children, &ends_there);

		tree->order.at[child ? child->end++ : next] = stacks[i];
	}
	free(stacks);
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
	children->len = 0;
	for (uint32_t i = parent->first; i < parent->end; i++) {
		uint32_t stack = tree->order.at[i];
		bool ends_there;
		struct call_node *child = child_for(tree, parent, stack, children, &ends_there);

		if (!child)
			continue;
		child->end++;
		tally_add(&child->total, tree->tallies.at[stack]);
		if (ends_there)
			child->self = tree->tallies.at[stack];
	}
	if (!children->len)
		return;
	gather_stacks(tree, parent, children);
	qsort_r(children->at, children->len, sizeof(*children->at), compare_nodes, tree);
}

void calltree_free(struct calltree *tree)
{
	dict_clear(&tree->names, NULL);
	buf_free(&tree->codes);
	vec_free(&tree->ends);
	vec_free(&tree->tallies);
	free(tree->slots);
	vec_free(&tree->order);
	vec_free(&tree->scratch_frames);
	buf_free(&tree->scratch_name);
	vec_free(&tree->child_of_frame);
	*tree = (struct calltree){ .is_reversed = tree->is_reversed };
}
