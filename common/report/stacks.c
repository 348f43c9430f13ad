#include <pi/report/document-kind.h>

bool stacks_begin_table(struct stacks *stacks, const struct input *input, const struct words *by)
{
	weigher_begin_table(&stacks->weigher, input);
	stacks->leaf_count = 0;
	stacks->stack_at = require_column(input, COL_STACK);
	return stacks->stack_at >= 0 && key_columns_find(&stacks->by, input, by, "");
}

static void put_key_frame(struct buf *out, const struct input *input, int at)
{
	struct str rest = input->fields[at];

	if (input->columns.at[at].type == TYPE_ID)
		buf_printf(out, "%s ", input->columns.at[at].name);
	while (str_has(rest, ';')) {
		buf_add(out, str_cut(&rest, ';'));
		buf_add_text(out, "%3B");
	}
	buf_add(out, rest);
}

static struct str with_key_frames(struct stacks *stacks, const struct input *input)
{
	struct buf *out = &stacks->scratch;

	out->len = stacks->leaf_count = 0;
	vec_foreach(at, &stacks->by) {
		put_key_frame(out, input, *at);
		buf_add_char(out, ';');
	}
	buf_add(out, input->fields[stacks->stack_at]);
	vec_foreach(at, &stacks->leaf) {
		if (!known_field(input, *at).len)
			continue;
		buf_add_char(out, ';');
		put_key_frame(out, input, *at);
		stacks->leaf_count++;
	}
	return buf_str(out);
}

bool stacks_add_row(struct stacks *stacks, const struct input *input, struct calltree *tree)
{
	struct str stack = input->fields[stacks->stack_at];
	struct tally tally;

	if (!weigher_weigh(&stacks->weigher, input, &tally))
		return false;
	if (stacks->by.len || stacks->leaf.len)
		stack = with_key_frames(stacks, input);
	stacks->last_stack = calltree_add(tree, stack, tally);
	stacks->last_tally = tally;
	return true;
}

void stacks_free(struct stacks *stacks)
{
	weigher_free(&stacks->weigher);
	vec_free(&stacks->by);
	vec_free(&stacks->leaf);
	buf_free(&stacks->scratch);
}
