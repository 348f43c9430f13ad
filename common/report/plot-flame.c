/* The flame graph: a box for each path of calls, as wide as its share of the weight. */
#include <sys/param.h>

#include "picture.h"

enum {
	ROW_HEIGHT = 16,
	LEFT = 44, /* room for the axis of depth */
	DEPTH_MAX = 2000,
	/* The widest boxes are drawn, until they would take about so many bytes. */
	SIZE_BUDGET = 4 << 20,
	BOX_SIZE = 200,
};

/* In pixels. Boxes too thin to see are there for zooming and searching. */
#define THINNEST 0.05

#define COLOUR_SAME 0xe9e9ec
#define COLOUR_MORE 0xf0614f
#define COLOUR_LESS 0x5b9be6

enum side { NOW, BEFORE, SIDES };
enum code_kind { CODE_PLAIN, CODE_LIBRARY, CODE_KERNEL, CODE_UNNAMED, CODE_KINDS };

static const struct {
	const char *label;
	uint32_t light, dark;
} code_kinds[CODE_KINDS] = {
	[CODE_PLAIN] = { "function", 0xfbc75d, 0xf4874b },
	[CODE_LIBRARY] = { "in a library", 0xb5dd9a, 0x74bf83 },
	[CODE_KERNEL] = { "in the kernel", 0xb0d0f2, 0x82aee6 },
	[CODE_UNNAMED] = { "no name", 0xdcdee2, 0xbfc3ca },
};

struct box {
	struct str name;
	struct call_node nodes[SIDES]; /* zeroed where a side has no such path */
	double x, width;	       /* as shares of the whole */
	uint32_t depth;
	bool is_drawn;
};

struct flame {
	struct document document;
	struct stacks stacks;
	struct calltree trees[SIDES];
	int stack_loc_at;
	VEC(uint8_t) kinds_seen; /* for each frame, a bit for each kind of object that has it */
	struct frames frames;

	VEC(struct box) boxes;
	struct call_nodes children[SIDES];
	uint32_t depth;
	double widest_left_out, most_change;
};

extern const char flame_script[];

static bool begin_table(struct document *document, const struct input *input)
{
	struct flame *flame = (struct flame *)document;

	flame->trees[NOW].is_reversed = flame->trees[BEFORE].is_reversed =
		document->options->reverses;
	flame->stack_loc_at = find_column(input, COL_STACK_LOC);
	return stacks_begin_table(&flame->stacks, input, &document->options->by);
}

static enum code_kind kind_of_object(struct str path)
{
	return str_is(path, "[kernel]") ? CODE_KERNEL
	       : is_library(path)	? CODE_LIBRARY
					: CODE_PLAIN;
}

/* A name does not say where its code is, but the locations beside it do, if they pair up. */
static void note_objects(struct flame *flame, size_t stack, struct str locations)
{
	const struct calltree *tree = &flame->trees[NOW];
	size_t count = flame->stacks.by.len + 1;
	enum code_kind kind = CODE_PLAIN;

	calltree_stack(tree, stack, &flame->frames);
	for (size_t i = 0; i < locations.len; i++)
		count += locations.ptr[i] == ';';
	if (count != flame->frames.len)
		return;
	while (flame->kinds_seen.len < calltree_frame_count(tree))
		vec_push(&flame->kinds_seen, 0);
	for (size_t i = flame->stacks.by.len; locations.len; i++) {
		struct str text = str_cut(&locations, ';');
		struct location location;

		if (text.len && text.ptr[0] != '+' && location_parse(text, &location))
			kind = kind_of_object(location.path);
		flame->kinds_seen.at[flame->frames.at[tree->is_reversed ? count - 1 - i : i]] |=
			(uint8_t)(1 << kind);
	}
}

static void add_row(struct document *document, const struct input *input)
{
	struct flame *flame = (struct flame *)document;
	size_t known = calltree_stack_count(&flame->trees[NOW]);

	stacks_add_row(&flame->stacks, input, &flame->trees[document->is_baseline ? BEFORE : NOW]);
	if (flame->stack_loc_at >= 0 && calltree_stack_count(&flame->trees[NOW]) > known)
		note_objects(flame, known, input->fields[flame->stack_loc_at]);
}

static double share(const struct flame *flame, const struct box *box, enum side side)
{
	return share_of(box->nodes[side].total.weight, flame->trees[side].total.weight);
}

static double change(const struct flame *flame, const struct box *box)
{
	return share(flame, box, NOW) - share(flame, box, BEFORE);
}

static double full_width(const struct flame *flame)
{
	return (double)flame->document.options->width - LEFT - MARGIN;
}

static int compare_names(const void *left, const void *right, void *tree)
{
	return str_compare(calltree_name(tree, ((const struct call_node *)left)->frame),
			   calltree_name(tree, ((const struct call_node *)right)->frame));
}

/* Takes the child that is next by name, from either side or from both. */
static bool next_child(const struct flame *flame, size_t taken[SIDES], struct box *child)
{
	child->name = STR("");
	for (enum side side = NOW; side < SIDES; side++) {
		const struct call_node *node;
		struct str name;
		int order;

		child->nodes[side] = (struct call_node){ 0 };
		if (taken[side] == flame->children[side].len)
			continue;
		node = &flame->children[side].at[taken[side]];
		name = calltree_name(&flame->trees[side], node->frame);
		order = child->name.len ? str_compare(name, child->name) : 0;
		if (order > 0)
			continue;
		if (order < 0) {
			child->nodes[NOW] = (struct call_node){ 0 };
			taken[NOW]--;
		}
		child->name = name;
		child->nodes[side] = *node;
		taken[side]++;
	}
	return child->name.len;
}

static void add_children(struct flame *flame, struct box parent)
{
	struct box child = { .x = parent.x, .depth = parent.depth + 1 };
	double least = MAX(THINNEST / full_width(flame),
			   real_of(flame->document.options->least_percent) / 100);
	size_t taken[SIDES] = { 0 };

	for (enum side side = NOW; side < SIDES; side++) {
		struct call_nodes *children = &flame->children[side];

		calltree_children(&flame->trees[side], &parent.nodes[side], children);
		if (children->len)
			qsort_r(children->at, children->len, sizeof(*children->at), compare_names,
				&flame->trees[side]);
	}
	for (; next_child(flame, taken, &child); child.x += child.width) {
		/* With the mean of both, what has gone and what is new are both to be seen. */
		child.width =
			flame->document.options->compares
				? (share(flame, &child, NOW) + share(flame, &child, BEFORE)) / 2
				: share(flame, &child, NOW);
		if (child.width >= least && child.depth <= DEPTH_MAX)
			vec_push(&flame->boxes, child);
		else
			flame->widest_left_out = MAX(flame->widest_left_out, child.width);
	}
}

static size_t size_of_box(const struct flame *flame, const struct box *box)
{
	size_t size = box->name.len;

	for (size_t i = 0; i < box->name.len; i++)
		size += strchr("<>&", box->name.ptr[i]) ? 4 : 0;
	return BOX_SIZE + (box->width * full_width(flame) > 3 * CELL_WIDTH ? 2 * size : size);
}

/* In rounds, each of which takes boxes half as wide as the last, so the thinnest go undrawn. */
static void choose_boxes(struct flame *flame)
{
	struct box root = { .name = STR("all"), .width = 1 };
	size_t size = 0;

	for (enum side side = NOW; side < SIDES; side++)
		root.nodes[side] = calltree_root(&flame->trees[side]);
	vec_push(&flame->boxes, root);
	for (uint64_t parts = 1; (double)parts * THINNEST < 2 * full_width(flame); parts *= 2) {
		for (size_t i = 0; i < flame->boxes.len && size < SIZE_BUDGET; i++) {
			struct box *box = &flame->boxes.at[i];

			if (box->is_drawn || box->width * (double)parts < 1)
				continue;
			box->is_drawn = true;
			size += size_of_box(flame, box);
			flame->depth = MAX(flame->depth, box->depth);
			flame->most_change = MAX(flame->most_change,
						 MAX(change(flame, box), -change(flame, box)));
			add_children(flame, *box);
		}
	}
	vec_foreach(box, &flame->boxes)
		if (!box->is_drawn)
			flame->widest_left_out = MAX(flame->widest_left_out, box->width);
}

/* The script finds a box's parent as the last before it that is less deep. */
static int compare_places(const void *left, const void *right)
{
	const struct box *a = left, *b = right;
	double rounding = MIN(a->width, b->width) / 2;

	if (a->x < b->x - rounding || a->x > b->x + rounding)
		return COMPARE(a->x, b->x);
	return COMPARE(a->depth, b->depth);
}

static enum code_kind kind_of_box(const struct flame *flame, const struct box *box)
{
	frame_id frame = box->nodes[NOW].frame;
	unsigned int seen = frame < flame->kinds_seen.len ? flame->kinds_seen.at[frame] : 0;

	if (!box->depth || str_is(box->name, "-") ||
	    (str_starts(box->name, "[") && str_ends(box->name, "]")) ||
	    location_parse(box->name, &(struct location){ 0 }))
		return CODE_UNNAMED;
	/* The suffix is how other tools' folded stacks mark it. */
	if (seen == 1 << CODE_KERNEL || str_ends(box->name, "_[k]"))
		return CODE_KERNEL;
	return seen == 1 << CODE_LIBRARY ? CODE_LIBRARY : CODE_PLAIN;
}

static uint32_t colour_of_box(const struct flame *flame, const struct box *box)
{
	enum code_kind kind = kind_of_box(flame, box);
	uint32_t shade = 0;

	if (flame->document.options->compares) {
		double part = flame->most_change ? change(flame, box) / flame->most_change : 0;

		return part > 0 ? blend(COLOUR_SAME, COLOUR_MORE, part)
				: blend(COLOUR_SAME, COLOUR_LESS, -part);
	}
	/* Not hash_bytes(), so that a name has one shade in every picture. */
	for (size_t i = 0; i < box->name.len; i++)
		shade = (shade + (uint8_t)box->name.ptr[i]) * 2654435761u;
	return blend(code_kinds[kind].light, code_kinds[kind].dark, (shade >> 24) / 255.0);
}

static void put_label(struct buf *out, struct str name)
{
	struct location location;

	if (str_is(name, "-")) {
		buf_add_text(out, "[unknown]");
	} else if (location_parse(name, &location) && location.path.ptr[0] == '/') {
		put_shown(out, str_basename(location.path));
		put_location_value(out, location.value, location.is_file_offset);
	} else {
		put_shown_frame(out, name);
	}
}

static void draw_frame(struct picture *picture, const struct flame *flame, const struct box *box,
		       double y)
{
	double x = LEFT + box->x * full_width(flame), width = box->width * full_width(flame);
	struct buf *tip = fresh_text(picture);
	size_t label_len;

	put_label(tip, box->name);
	label_len = tip->len;
	buf_add_char(tip, '\n');
	put_tally(tip, box->nodes[NOW].total, &flame->stacks.meter);
	buf_printf(tip, ", %.2f%%", 100 * share(flame, box, NOW));
	if (flame->document.options->compares)
		buf_printf(tip, ", was %.2f%% (%+.2f)", 100 * share(flame, box, BEFORE),
			   100 * change(flame, box));
	open_group(picture, colour_of_box(flame, box), buf_str(tip));
	draw_box(picture, x, y, width, ROW_HEIGHT - 1);
	draw_text(picture, x + 3, y + 11.5, AT_START, width - 5,
		  (struct str){ tip->data, label_len });
	close_group(picture);
}

static void draw_heading(struct picture *picture, const struct flame *flame)
{
	const struct document_options *options = flame->document.options;
	struct buf *text = fresh_text(picture);
	unsigned int kinds = 0;

	put_tally(text, flame->trees[NOW].total, &flame->stacks.meter);
	if (options->compares) {
		buf_add_text(text, "; before, ");
		put_tally(text, flame->trees[BEFORE].total, &flame->stacks.meter);
	}
	buf_add_text(text, options->reverses ? ". Each box is above its callers."
					     : ". Each box is above its caller.");
	if (flame->widest_left_out)
		buf_printf(text, " Boxes of up to %.3g%% are left out.",
			   100 * flame->widest_left_out);
	picture_remark(picture, buf_str(text));
	if (options->compares) {
		buf_printf(fresh_text(picture), "share grew, by up to %.1f points",
			   100 * flame->most_change);
		picture_key(picture, COLOUR_MORE, buf_str(text));
		picture_key(picture, COLOUR_SAME, STR("no change"));
		picture_key(picture, COLOUR_LESS, STR("share shrank"));
	}
	vec_foreach(box, &flame->boxes)
		kinds |= box->is_drawn && box->depth ? 1 << kind_of_box(flame, box) : 0;
	for (enum code_kind kind = 0; kind < CODE_KINDS && !options->compares; kind++)
		if (kinds & 1 << kind)
			picture_key(picture,
				    blend(code_kinds[kind].light, code_kinds[kind].dark, 0.5),
				    str_from(code_kinds[kind].label));
	picture_end_legend(picture);
}

static void draw_share_axis(struct picture *picture, const struct flame *flame)
{
	struct axis axis = { 0, 100, LEFT, LEFT + full_width(flame), OF_THINGS };
	const char *unit = meter_unit(&flame->stacks.meter);
	struct buf label = { 0 };

	buf_printf(&label, "%s of %s (%%), in the order of names",
		   flame->document.options->compares ? "mean of both shares" : "share",
		   meter_is_time(&flame->stacks.meter) ? "time"
		   : unit			       ? unit
						       : "samples");
	draw_x_axis(picture, &axis, picture->y, buf_text(&label));
	buf_free(&label);
}

static double y_of_depth(const struct flame *flame, double top, uint32_t depth)
{
	return top +
	       ROW_HEIGHT * (flame->document.options->reverses ? depth : flame->depth - depth);
}

static void draw_depth_axis(struct picture *picture, const struct flame *flame, double top)
{
	buf_add_text(&picture->body, "<g class=\"axis\">");
	draw_text(picture, LEFT - 6, top - 6, AT_END, LEFT, STR("depth"));
	for (uint32_t depth = 0; depth <= flame->depth; depth += flame->depth < 10 ? 1 : 5) {
		put_uint(fresh_text(picture), depth);
		draw_text(picture, LEFT - 6, y_of_depth(flame, top, depth) + 11.5, AT_END, LEFT,
			  buf_str(&picture->text));
	}
	close_group(picture);
}

static void write_flame(struct document *document)
{
	struct flame *flame = (struct flame *)document;
	struct picture picture =
		picture_begin(document, document->options->compares   ? "Flame graph of the change"
					: document->options->reverses ? "Reversed flame graph"
								      : "Flame graph");
	double top;

	choose_boxes(flame);
	vec_sort(&flame->boxes, compare_places);
	draw_heading(&picture, flame);
	top = picture.y + LINE_HEIGHT; /* room for the script's controls */
	draw_depth_axis(&picture, flame, top);
	buf_add_text(&picture.body, "<g id=\"frames\">\n");
	vec_foreach(box, &flame->boxes)
		if (box->is_drawn)
			draw_frame(&picture, flame, box, y_of_depth(flame, top, box->depth));
	close_group(&picture);
	picture.y = top + ROW_HEIGHT * (flame->depth + 1);
	draw_share_axis(&picture, flame);
	picture_end(&picture, document, str_from(flame_script));
}

static void release(struct document *document)
{
	struct flame *flame = (struct flame *)document;

	stacks_free(&flame->stacks);
	for (enum side side = NOW; side < SIDES; side++) {
		calltree_free(&flame->trees[side]);
		vec_free(&flame->children[side]);
	}
	vec_free(&flame->kinds_seen);
	vec_free(&flame->frames);
	vec_free(&flame->boxes);
}

const struct document_kind flame_plot = {
	.name = "flame",
	.takes = TAKES_BY | TAKES_REVERSE | TAKES_DIFF | TAKES_MIN_PERCENT,
	.key = "stack",
	.reads_folded = true,
	.size = sizeof(struct flame),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_flame,
	.release = release,
};
