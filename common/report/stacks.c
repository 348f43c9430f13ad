#include "document-internal.h"

bool stacks_begin_table(struct stacks *stacks, const struct input *input, const struct words *by)
{
	meter_begin_table(&stacks->meter, input);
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
	buf_add_char(out, ';');
}

void stacks_add_row(struct stacks *stacks, const struct input *input, struct calltree *tree)
{
	struct str stack = input->fields[stacks->stack_at];
	struct tally tally;

	if (!meter_weigh(&stacks->meter, input, &tally))
		return;
	if (stacks->by.len) {
		stacks->scratch.len = 0;
		vec_foreach(at, &stacks->by)
			put_key_frame(&stacks->scratch, input, *at);
		buf_add(&stacks->scratch, stack);
		stack = buf_str(&stacks->scratch);
	}
	calltree_add(tree, stack, tally);
}

void stacks_free(struct stacks *stacks)
{
	meter_free(&stacks->meter);
	vec_free(&stacks->by);
	buf_free(&stacks->scratch);
}
