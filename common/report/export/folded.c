/* Folded stacks: a line for each distinct stack, with its weight as the last word. */
#include <pi/base/escape.h>
#include <pi/report/document-kind.h>

struct folded {
	struct document document;
	struct stacks stacks;
	struct calltree tree;
};

static bool begin_table(struct document *document, const struct input *input)
{
	struct folded *folded = (struct folded *)document;

	folded->tree.is_reversed = document->options->reverses;
	return stacks_begin_table(&folded->stacks, input, &document->options->by);
}

static void add_row(struct document *document, const struct input *input)
{
	struct folded *folded = (struct folded *)document;

	stacks_add_row(&folded->stacks, input, &folded->tree);
}

static void write_folded(struct document *document)
{
	const struct calltree *tree = &((struct folded *)document)->tree;
	struct buf *out = &document->out;
	struct frames frames = { 0 };

	for (size_t stack = 0; stack < calltree_stack_count(tree); stack++) {
		struct tally tally = calltree_stack(tree, stack, &frames);

		/* The line would be a comment. */
		if (str_starts(calltree_name(tree, frames.at[0]), "#"))
			buf_add_char(out, ' ');
		vec_foreach(frame, &frames) {
			struct str name = calltree_name(tree, *frame);

			if (field_is_unknown(name))
				buf_add_text(out, "[unknown]");
			else
				put_shown(out, name);
			buf_add_char(out, ';');
		}
		out->data[out->len - 1] = ' ';
		put_decimal_exact(out, tally.weight);
		buf_add_char(out, '\n');
		document_spill(document);
	}
	vec_free(&frames);
}

static void release(struct document *document)
{
	struct folded *folded = (struct folded *)document;

	stacks_free(&folded->stacks);
	calltree_free(&folded->tree);
}

const struct document_kind folded_export = {
	.name = "folded",
	.takes = TAKES_BY | TAKES_REVERSE,
	.key = "stack",
	.reads_folded = true,
	.is_legible = true,
	.size = sizeof(struct folded),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_folded,
	.release = release,
};
