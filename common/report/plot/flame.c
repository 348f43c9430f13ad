/* The flame graph: a box for each path of calls, as wide as its share of the weight. */
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/short-names.h>

#include "change.h"
#include "kinds.h"
#include "states.h"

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

enum side { NOW, BEFORE, SIDES };

struct box {
	struct str name;
	struct call_node nodes[SIDES]; /* zeroed where a side has no such path */
	double x, width;	       /* as shares of the whole */
	uint32_t depth;
	enum time_state state; /* if the flame has states */
	bool is_drawn;
};

struct flame {
	struct document document;
	struct stacks stacks;
	struct calltree trees[SIDES];
	int stack_loc_at;
	struct kinds kinds;
	struct states states;
	bool has_states; /* each has a tower and a colour of its own */

	VEC(struct box) boxes;
	struct call_nodes children[SIDES];
	uint32_t depth;
	double widest_left_out;
	struct weigher
		earlier_weigher; /* of an absolute comparison, once the earlier rows are read */
	bool has_parted_weighers;
	struct change change;
};

extern const char flame_script[];

/* Weights are compared only in one unit, so each side then has a weigher of its own. */
static void part_weighers(struct flame *flame)
{
	if (flame->document.is_baseline || flame->has_parted_weighers)
		return;
	flame->earlier_weigher = flame->stacks.weigher;
	flame->stacks.weigher = (struct weigher){ .wants_squares = true };
	flame->has_parted_weighers = true;
}

static bool begin_table(struct document *document, const struct input *input)
{
	struct flame *flame = (struct flame *)document;

	flame->trees[NOW].is_reversed = flame->trees[BEFORE].is_reversed =
		document->options->reverses;
	if (document->options->is_absolute) {
		flame->stacks.weigher.wants_squares = true;
		weigher_begin_run(&flame->stacks.weigher);
		part_weighers(flame);
	}
	flame->stack_loc_at = find_column(input, COL_STACK_LOC);
	return stacks_begin_table(&flame->stacks, input, &document->options->by) &&
	       key_columns_find(&flame->stacks.leaf, input, &document->options->leaf, "field");
}

static void add_row(struct document *document, const struct input *input)
{
	struct flame *flame = (struct flame *)document;
	size_t known = calltree_stack_count(&flame->trees[NOW]);

	if (stacks_add_row(&flame->stacks, input,
			   &flame->trees[document->is_baseline ? BEFORE : NOW]) &&
	    !document->options->compares)
		states_note(&flame->states, known_field(input, flame->stacks.weigher.event_at),
			    flame->stacks.last_stack, flame->stacks.last_tally);
	if (calltree_stack_count(&flame->trees[NOW]) > known)
		kinds_note(&flame->kinds,
			   &(struct new_stack){ &flame->trees[NOW], known, flame->stacks.by.len,
						flame->stacks.leaf_count,
						known_field(input, flame->stack_loc_at) });
}

static double share(const struct flame *flame, const struct box *box, enum side side)
{
	return share_of(box->nodes[side].total.weight, flame->trees[side].total.weight);
}

static struct sides sides_of(const struct box *box)
{
	return (struct sides){ box->nodes[NOW].total, box->nodes[BEFORE].total };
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
		child.width = flame->document.options->compares
				      ? change_width(&flame->change, sides_of(&child))
				      : share(flame, &child, NOW);
		child.state = parent.depth ? parent.state : state_of_frame(child.name);
		if (child.width >= least && child.depth <= DEPTH_MAX)
			vec_push(&flame->boxes, child);
		else
			flame->widest_left_out = MAX(flame->widest_left_out, child.width);
	}
}

static size_t size_of_box(const struct flame *flame, const struct box *box)
{
	size_t size = 0, described = 0;

	/* No character takes more than four bytes, and only these can grow in XML. */
	for (size_t i = 0; i < MIN(box->name.len, 4 * TIP_MAX); i++)
		size += strchr("<>&\xef\xbf", box->name.ptr[i]) ? 6 : 1;
	if (str_has(box->name, '<') || str_has(box->name, '('))
		described = strlen("<desc></desc>") + MIN(size, 6 * DESCRIPTION_MAX);
	return BOX_SIZE + described +
	       (box->width * full_width(flame) > 3 * CELL_WIDTH ? 2 * size : size);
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
			change_note(&flame->change, sides_of(box));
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
	return kind_of_frame(&flame->kinds, box->nodes[NOW].frame, box->name, box->depth);
}

static uint32_t colour_of_box(const struct flame *flame, const struct box *box)
{
	enum code_kind kind = kind_of_box(flame, box);
	uint32_t shade = 0;

	if (flame->document.options->compares)
		return change_colour(&flame->change, sides_of(box));
	/* Not hash_bytes(), so that a name has one shade in every picture. */
	for (size_t i = 0; i < box->name.len; i++)
		shade = (shade + (uint8_t)box->name.ptr[i]) * 2654435761u;
	if (flame->has_states && box->depth)
		return blend(state_looks[box->state].light, state_looks[box->state].dark,
			     (shade >> 24) / 255.0);
	return blend(code_looks[kind].light, code_looks[kind].dark, (shade >> 24) / 255.0);
}

static void put_label(struct buf *out, struct str name)
{
	struct location location;
	bool is_location = location_parse(name, &location);

	if (str_is(name, "-")) {
		buf_add_text(out, "[unknown]");
	} else if (is_location && location_is_source(&location)) {
		put_shown_frame(out, location.function);
		put_source_line(out, (uint32_t)location.value);
	} else if (is_location && location.path.ptr[0] == '/') {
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
	put_tally(tip, box->nodes[NOW].total, &flame->stacks.weigher);
	if (!flame->change.is_absolute)
		buf_printf(tip, ", %.2f%%", 100 * share(flame, box, NOW));
	if (flame->document.options->compares)
		put_change(tip, &flame->change, sides_of(box));
	open_group(picture, colour_of_box(flame, box), buf_str(tip));
	draw_box(picture, x, y, width, ROW_HEIGHT - 1);
	tip->len = label_len;
	shorten_names(tip, 0);
	draw_text(picture, x + 3, y + 11.5, AT_START, width - 5, buf_str(tip));
	/* The script needs the short name when it widens the box. */
	if (tip->len != label_len)
		describe_group(picture, buf_str(tip));
	close_group(picture);
}

static void draw_heading(struct picture *picture, const struct flame *flame)
{
	const struct document_options *options = flame->document.options;
	struct buf *text = fresh_text(picture);
	unsigned int kinds = 0;

	put_tally(text, flame->trees[NOW].total, &flame->stacks.weigher);
	if (options->compares)
		put_earlier_total(text, &flame->change);
	buf_add_text(text, options->reverses ? ". Each box is above its callers."
					     : ". Each box is above its caller.");
	if (flame->widest_left_out > 0)
		buf_printf(text, " Boxes of up to %.3g%% are left out.",
			   100 * flame->widest_left_out);
	picture_remark(picture, buf_str(text));
	if (options->compares)
		draw_change_keys(picture, &flame->change);
	for (enum time_state state = 0; state < TIME_STATES && flame->has_states; state++)
		if (flame->states.seen & 1 << state)
			picture_key(picture,
				    blend(state_looks[state].light, state_looks[state].dark, 0.5),
				    str_from(state_looks[state].label));
	vec_foreach(box, &flame->boxes)
		kinds |= box->is_drawn && box->depth && !flame->has_states
				 ? 1 << kind_of_box(flame, box)
				 : 0;
	for (enum code_kind kind = 0; kind < CODE_KINDS && !options->compares; kind++)
		if (kinds & 1 << kind)
			picture_key(picture,
				    blend(code_looks[kind].light, code_looks[kind].dark, 0.5),
				    str_from(code_looks[kind].label));
	picture_end_legend(picture);
}

static void draw_share_axis(struct picture *picture, const struct flame *flame)
{
	struct axis axis = { 0, 100, LEFT, LEFT + full_width(flame), OF_THINGS };
	const char *unit = weigher_unit(&flame->stacks.weigher);
	struct buf label = { 0 };

	buf_printf(&label, "%s of %s (%%), in the order of names",
		   flame->change.is_absolute	       ? "both sides' sum"
		   : flame->document.options->compares ? "mean of both shares"
						       : "share",
		   weigher_is_time(&flame->stacks.weigher) ? "time"
		   : unit				   ? unit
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

static void draw_flame(struct flame *flame)
{
	struct document *document = &flame->document;
	struct picture picture =
		picture_begin(document, document->options->compares   ? "Flame graph of the change"
					: document->options->reverses ? "Reversed flame graph"
								      : "Flame graph");
	double top;

	flame->has_states = states_part(&flame->states, &flame->trees[NOW]);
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

static void write_flame(struct document *document)
{
	struct flame *flame = (struct flame *)document;
	const struct weigher *later = &flame->stacks.weigher;
	bool is_absolute = document->options->is_absolute;

	flame->change = (struct change){
		.contrast = { flame->has_parted_weighers ? &flame->earlier_weigher : later, later,
			      flame->trees[BEFORE].total, flame->trees[NOW].total,
			      document->baseline_runs },
		.is_absolute = is_absolute,
		.width = margin_width(1),
	};
	if (is_absolute && !flame->trees[NOW].total.weight)
		diag_error("the input has nothing to compare");
	else if (!is_absolute || contrast_check_units(&flame->earlier_weigher, later))
		draw_flame(flame);
}

static void release(struct document *document)
{
	struct flame *flame = (struct flame *)document;

	stacks_free(&flame->stacks);
	states_free(&flame->states);
	weigher_free(&flame->earlier_weigher);
	for (enum side side = NOW; side < SIDES; side++) {
		calltree_free(&flame->trees[side]);
		vec_free(&flame->children[side]);
	}
	kinds_free(&flame->kinds);
	vec_free(&flame->boxes);
}

const struct document_kind flame_plot = {
	.name = "flame",
	.takes = TAKES_BY | TAKES_LEAF | TAKES_REVERSE | TAKES_DIFF | TAKES_MIN_PERCENT,
	.key = "stack",
	.reads_folded = true,
	.size = sizeof(struct flame),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_flame,
	.release = release,
};
