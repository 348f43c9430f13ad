/* The views of stacks: functions with what they call, the call tree, callers and callees. */
#include <pi/base/short-names.h>
#include <pi/report/calltree.h>

#include "view.h"

struct calls {
	struct dict trees; /* by the query's key */
	struct buf key;
};

static bool add(void *state, struct query *query, const struct input *input, struct tally *row)
{
	struct calls *calls = state;
	struct dict_entry *entry;

	calls->key.len = 0;
	query_put_key(&calls->key, query, input);
	entry = dict_enter(&calls->trees, buf_str(&calls->key), sizeof(struct calltree));
	calltree_add((struct calltree *)entry->value, query_field(query, input, COL_STACK), *row);
	return true;
}

static void trim(void *state, const struct query *query)
{
	struct calls *calls = state;

	(void)query;
	buf_free(&calls->key);
	dict_trim(&calls->trees);
	if (calls->trees.entries.len == 1)
		calltree_trim((struct calltree *)calls->trees.entries.at[0]->value);
}

static void release_tree(void *tree)
{
	calltree_free(tree);
}

static void release(void *state)
{
	struct calls *calls = state;

	dict_clear(&calls->trees, release_tree);
	buf_free(&calls->key);
}

/* Undoes put_frame_name(), so that the name is the one that pi-sym gives in the sym column. */
static void put_sym(struct buf *out, struct str frame)
{
	while (frame.len) {
		const char *code = memmem(frame.ptr, frame.len, "%3B", 3);

		buf_add(out, code ? str_between(frame.ptr, code) : frame);
		buf_fill(out, ';', code != NULL);
		frame = code ? str_between(code + 3, str_end(frame)) : STR("");
	}
}

/* What the stacks of one tree give to one frame. */
struct credit {
	struct tally all, self;
	size_t last_stack; /* plus one, or 0 if there was none */
	bool is_subject;
};

/* A stack counts once for a frame, however often it recurs there. */
static void credit_once(struct credit *credit, size_t stack, struct tally tally)
{
	if (credit->last_stack != stack + 1)
		tally_add(&credit->all, tally);
	credit->last_stack = stack + 1;
}

/* A C++ name also goes without its parameters, and then means all its overloads. */
static bool is_named(struct str sym, const char *function)
{
	return str_strip_prefix(&sym, function) && is_end_of_name(sym);
}

/* One for each frame, and then one for the lack of a caller or callee. */
static struct credit *new_credits(const struct calltree *tree, const char *function)
{
	struct credit *credits = mem_zarray(calltree_frame_count(tree) + 1, sizeof(*credits));
	struct buf sym = { 0 };

	for (frame_id frame = 0; function && frame < calltree_frame_count(tree); frame++) {
		sym.len = 0;
		put_sym(&sym, calltree_name(tree, frame));
		credits[frame].is_subject = is_named(buf_str(&sym), function);
		/* A terminal lists functions by their short names. */
		shorten_names(&sym, 0);
		credits[frame].is_subject |= is_named(buf_str(&sym), function);
	}
	buf_free(&sym);
	return credits;
}

static struct credit *credit_frames(const struct calltree *tree, const struct query *query)
{
	struct credit *credits = new_credits(tree, query->function);
	struct frames frames = { 0 };

	for (size_t stack = 0; stack < calltree_stack_count(tree); stack++) {
		struct tally tally = calltree_stack(tree, stack, &frames);

		tally_add(&credits[frames.at[frames.len - 1]].self, tally);
		for (size_t i = 0; i < frames.len; i++) {
			size_t next = query->view == &view_callers ? i - 1 : i + 1;

			if (query->view == &view_inclusive)
				credit_once(&credits[frames.at[i]], stack, tally);
			else if (credits[frames.at[i]].is_subject)
				credit_once(
					&credits[next < frames.len ? frames.at[next]
								   : calltree_frame_count(tree)],
					stack, tally);
		}
	}
	vec_free(&frames);
	return credits;
}

static void list_functions(void *state, const struct query *query, struct listing *listing)
{
	struct str nobody = query->view == &view_callers ? STR("[root]") : STR("[self]");
	struct calls *calls = state;
	struct buf *key = &calls->key;
	struct dict ranking = { 0 };

	vec_foreach(entry, &calls->trees.entries) {
		const struct calltree *tree = (struct calltree *)(*entry)->value;
		struct credit *credits = credit_frames(tree, query);
		size_t count = calltree_frame_count(tree);

		for (frame_id frame = 0; frame <= count; frame++) {
			struct result *result;

			if (!credits[frame].last_stack)
				continue;
			key->len = 0;
			buf_add(key, (*entry)->key);
			put_sym(key, frame < count ? calltree_name(tree, frame) : nobody);
			buf_add_char(key, '\t');
			result = ranking_enter(&ranking, buf_str(key));
			tally_add(&result->tally, credits[frame].all);
			tally_add(&result->part, credits[frame].self);
		}
		free(credits);
	}
	ranking_drain(&ranking, listing, heaviest_first);
}

/* A node that waits its turn. The input sets the depth, so the walk does not recurse. */
struct branch {
	struct call_node node;
	size_t depth;	 /* from 1, as the root is no frame */
	size_t path_len; /* of its parent */
};

static struct result describe(struct buf *key, const struct calltree *tree,
			      const struct branch *branch, struct buf *path)
{
	struct str frame = calltree_name(tree, branch->node.frame);

	put_uint(key, branch->depth - 1);
	buf_add_char(key, '\t');
	put_sym(key, frame);
	buf_add_char(key, '\t');
	if (path) {
		path->len = branch->path_len;
		buf_fill(path, ';', path->len != 0);
		buf_add(path, frame);
		buf_add(key, buf_str(path));
	}
	buf_add_char(key, '\t');
	return (struct result){ .key = buf_str(key),
				.tally = branch->node.total,
				.part = branch->node.self };
}

static void walk(struct calltree *tree, struct buf *key, bool with_paths, struct listing *listing)
{
	VEC(struct branch) waiting = { 0 };
	struct call_nodes children = { 0 };
	struct buf path = { 0 };
	size_t key_len = key->len;

	vec_push(&waiting, (struct branch){ .node = calltree_root(tree) });
	while (waiting.len) {
		struct branch branch = waiting.at[--waiting.len];

		key->len = key_len;
		if (branch.depth &&
		    !listing_add(listing, describe(key, tree, &branch, with_paths ? &path : NULL)))
			continue;
		calltree_children(tree, &branch.node, &children);
		while (children.len--)
			vec_push(&waiting, (struct branch){ children.at[children.len],
							    branch.depth + 1, path.len });
	}
	vec_free(&waiting);
	vec_free(&children);
	buf_free(&path);
}

static int compare_trees(const struct dict_entry *a, const struct dict_entry *b)
{
	return compare_ranks(((const struct calltree *)a->value)->total, a->key,
			     ((const struct calltree *)b->value)->total, b->key);
}

static void list_trees(void *state, const struct query *query, struct listing *listing)
{
	struct calls *calls = state;

	dict_sort(&calls->trees, compare_trees);
	vec_foreach(entry, &calls->trees.entries) {
		calls->key.len = 0;
		buf_add(&calls->key, (*entry)->key);
		walk((struct calltree *)(*entry)->value, &calls->key, query->wants_paths, listing);
	}
}

#define VIEW_OF_STACKS \
	.needs = "stack", .state_size = sizeof(struct calls), .add = add, .trim = trim, \
	.release = release

const struct view view_inclusive = {
	VIEW_OF_STACKS,
	.keys = "sym",
	.numbers = "self_count self_percent",
	.list = list_functions,
};

const struct view view_tree = {
	VIEW_OF_STACKS,	       .keys = "depth sym",
	.other_keys = "stack", .numbers = "self_count self_percent",
	.list = list_trees,
};

const struct view view_callers = { VIEW_OF_STACKS, .keys = "sym", .list = list_functions };
const struct view view_callees = { VIEW_OF_STACKS, .keys = "sym", .list = list_functions };
