/* The timeline: a bar for each process under its parent, solid where no child of it was running. */
#include <sys/param.h>

#include <pi/report/lives.h>

#include "picture.h"

enum {
	BARS_DEFAULT = 400,
	ROW_HEIGHT = 15,
	INDENT = 9,
	INDENTS_MAX = 12,
	FIGURES_WIDTH = 132, /* of the duration and the status */
};

#define COLOUR_FAILED 0xd1242f

/* The processes of one command name. */
struct command {
	const char *name;
	double own_time; /* in nanoseconds */
	size_t count;
	uint32_t colour;
};

struct timeline {
	struct document document;
	struct lives lives;
	struct dict commands;
	bool *is_shown; /* for each life */
	size_t shown;
	int64_t start;
	struct axis axis;
};

/* Steps through the stretches of a life in which it had no child. */
struct stretch {
	int64_t from, to;
	const struct life *child;
};

static bool begin_table(struct document *document, const struct input *input)
{
	return lives_begin_table(&((struct timeline *)document)->lives, input);
}

static void add_row(struct document *document, const struct input *input)
{
	lives_add_row(&((struct timeline *)document)->lives, document, input,
		      &(struct life_event){ 0 });
}

static struct stretch first_stretch(const struct timeline *timeline, const struct life *life)
{
	return (struct stretch){ .to = MAX(life->start, timeline->start),
				 .child = life->first_child };
}

static bool next_stretch(const struct life *life, struct stretch *stretch)
{
	const struct life *child = stretch->child;

	for (stretch->from = stretch->to; child && child->start <= stretch->from;
	     child = child->next_sibling)
		stretch->from = MAX(stretch->from, child->end);
	stretch->child = child;
	stretch->to = child ? MIN(child->start, life->end) : life->end;
	return stretch->from < stretch->to;
}

static struct command *command_of(struct timeline *timeline, const struct life *life)
{
	struct str name = str_from(*life->comm ? life->comm : "[unknown]");
	struct dict_entry *entry = dict_enter(&timeline->commands, name, sizeof(struct command));
	struct command *command = (struct command *)entry->value;

	command->name = entry->key.ptr;
	return command;
}

static int compare_commands(const void *left, const void *right)
{
	const struct command *a = *(struct command *const *)left;
	const struct command *b = *(struct command *const *)right;

	return a->own_time != b->own_time ? COMPARE(b->own_time, a->own_time)
					  : strcmp(a->name, b->name);
}

static void draw_command_key(struct picture *picture, const struct command *command)
{
	struct buf *text = fresh_text(picture);

	buf_printf(text, "%s \u00d7%zu: ", command->name, command->count);
	put_quantity(text, command->own_time / NS_PER_SECOND, OF_SECONDS);
	picture_key(picture, command->colour, buf_str(text));
}

/* The commands with the most time of their own get the colours. */
static void draw_legend(struct picture *picture, struct timeline *timeline)
{
	struct command others = { .name = "others", .colour = COLOUR_GREY };
	VEC(struct command *) ranked = { 0 };
	size_t failures = 0;

	vec_foreach(life, &timeline->lives.all) {
		struct command *command = command_of(timeline, life);

		for (struct stretch own = first_stretch(timeline, life); next_stretch(life, &own);)
			command->own_time += (double)(own.to - own.from);
		if (!command->count++)
			vec_push(&ranked, command);
		failures += life_failed(life);
	}
	vec_sort(&ranked, compare_commands);
	for (size_t i = 0; i < ranked.len; i++) {
		ranked.at[i]->colour = i < PALETTE_SIZE ? palette_colour(i) : COLOUR_GREY;
		if (i < PALETTE_SIZE) {
			draw_command_key(picture, ranked.at[i]);
		} else {
			others.count += ranked.at[i]->count;
			others.own_time += ranked.at[i]->own_time;
		}
	}
	if (others.count)
		draw_command_key(picture, &others);
	buf_printf(fresh_text(picture), "failed \u00d7%zu", failures);
	if (failures)
		picture_key(picture, COLOUR_FAILED, buf_str(&picture->text));
	picture_end_legend(picture);
	vec_free(&ranked);
}

static bool *shown_flag(const struct timeline *timeline, const struct life *life)
{
	return &timeline->is_shown[life - timeline->lives.all.at];
}

/* With its ancestors, if all fit. */
static void show(struct timeline *timeline, const struct life *life, size_t limit)
{
	size_t needed = timeline->shown;
	const struct life *above = life;

	if (*shown_flag(timeline, life))
		return;
	do {
		if (++needed > limit)
			return;
		above = above->parent;
	} while (above && !*shown_flag(timeline, above));
	timeline->shown = needed;
	for (; life != above; life = life->parent)
		*shown_flag(timeline, life) = true;
}

static int compare_lengths(const void *left, const void *right)
{
	const struct life *a = *(struct life *const *)left, *b = *(struct life *const *)right;
	int order = COMPARE(b->end - b->start, a->end - a->start);

	return order ? order : COMPARE(a, b);
}

/* Half of the bars go to the longest, then come failures, and then the next longest. */
static void choose_bars(struct timeline *timeline)
{
	uint64_t limit = timeline->document.options->limit;
	VEC(struct life *) ranked = { 0 };

	limit = limit ? limit : BARS_DEFAULT;
	timeline->is_shown = mem_zarray(timeline->lives.all.len, sizeof(bool));
	vec_foreach(life, &timeline->lives.all)
		vec_push(&ranked, life);
	vec_sort(&ranked, compare_lengths);
	vec_foreach(life, &ranked)
		show(timeline, *life, limit / 2);
	vec_foreach(life, &ranked)
		if (life_failed(*life))
			show(timeline, *life, limit);
	vec_foreach(life, &ranked)
		show(timeline, *life, limit);
	vec_free(&ranked);
}

/* One that was running for days before we watched must not squeeze the rest into a corner. */
static int64_t find_start(const struct lives *lives)
{
	int64_t start = lives->first_time;

	vec_foreach(life, &lives->all)
		if (!lives->has_starts)
			start = MIN(start, life->start);
	return start;
}

static double seconds_between(int64_t from, int64_t to)
{
	return (double)(to - from) / NS_PER_SECOND;
}

static void draw_span(struct picture *picture, const struct timeline *timeline, int64_t from,
		      int64_t to)
{
	double left = axis_place(&timeline->axis, MAX(seconds_between(timeline->start, from), 0));
	double right = axis_place(&timeline->axis, seconds_between(timeline->start, to));

	draw_box(picture, left, picture->y + 2, MAX(right - left, 1), ROW_HEIGHT - 4);
}

static void put_duration(struct buf *out, const struct life *life)
{
	buf_add_text(out, life->has_exit ? "" : ">");
	put_quantity(out, seconds_between(life->start, life->end), OF_SECONDS);
}

static struct str tip_of(struct picture *picture, const struct timeline *timeline,
			 const struct life *life)
{
	struct str machine = lives_machine(&timeline->lives, life->machine);
	struct buf *tip = fresh_text(picture);

	buf_printf(tip, "%s\npid %u", *life->args ? life->args : life->comm, life->pid);
	if (machine.len) {
		buf_add_text(tip, " on ");
		put_shown(tip, machine);
	}
	buf_add_text(tip, ", ");
	put_duration(tip, life);
	if (*life->status)
		buf_printf(tip, ", status %s", life->status);
	else if (!life->has_exit)
		buf_add_text(tip, ", no exit seen");
	return buf_str(tip);
}

/* Without the program's directory, which would leave no room for the arguments. */
static struct str label_of(const struct life *life)
{
	struct str args = str_from(*life->args ? life->args : life->comm), rest = args;
	struct str program = str_cut(&rest, ' ');

	return str_starts(program, "/") ? str_between(str_basename(program).ptr, str_end(args))
					: args;
}

static void draw_bar(struct picture *picture, struct timeline *timeline, const struct life *life,
		     size_t depth)
{
	const struct axis *axis = &timeline->axis;
	uint32_t colour = life_failed(life) ? COLOUR_FAILED : command_of(timeline, life)->colour;
	double x = MARGIN + INDENT * (double)MIN(depth, INDENTS_MAX), y = picture->y + 11;
	double pixel = (axis->high - axis->low) / (axis->to - axis->from);

	open_group(picture, blend(colour, 0xffffff, 0.7), tip_of(picture, timeline, life));
	draw_text(picture, x, y, AT_START, axis->from - x - 8, label_of(life));
	draw_span(picture, timeline, life->start, life->end);
	open_group(picture, colour, STR(""));
	for (struct stretch own = first_stretch(timeline, life); next_stretch(life, &own);)
		if (!life->first_child || seconds_between(own.from, own.to) >= pixel / 2)
			draw_span(picture, timeline, own.from, own.to);
	close_group(picture);
	put_duration(fresh_text(picture), life);
	draw_text(picture, axis->to + 68, y, AT_END, 66, buf_str(&picture->text));
	if (life_failed(life)) {
		buf_printf(fresh_text(picture), is_digit(*life->status) ? "exit %s" : "%s",
			   life->status);
		buf_add_text(&picture->body, "<g class=\"failed\">");
		draw_text(picture, axis->to + 76, y, AT_START, FIGURES_WIDTH - 68,
			  buf_str(&picture->text));
		close_group(picture);
	}
	close_group(picture);
	picture->y += ROW_HEIGHT;
}

static void draw_remark(struct picture *picture, const struct timeline *timeline)
{
	size_t count = timeline->lives.all.len;
	struct buf *text = fresh_text(picture);

	buf_printf(text, "%zu process%s", count, count == 1 ? "" : "es");
	if (count) {
		buf_add_text(text, " in ");
		put_quantity(text, seconds_between(timeline->start, timeline->lives.last_time),
			     OF_SECONDS);
		buf_add_text(text, " from ");
		put_utc(text, timeline->start);
	}
	buf_add_text(text, ". A bar is pale while a child runs, and the legend adds up the rest.");
	if (timeline->shown < count)
		buf_printf(text, " %zu short ones are left out.", count - timeline->shown);
	picture_remark(picture, buf_str(text));
}

static void write_timeline(struct document *document)
{
	struct timeline *timeline = (struct timeline *)document;
	struct picture picture = picture_begin(document, "Processes over time");
	size_t depth = 0;
	double top, end;

	lives_settle(&timeline->lives);
	timeline->start = find_start(&timeline->lives);
	timeline->axis = (struct axis){
		.high = MAX(seconds_between(timeline->start, timeline->lives.last_time), 1e-6),
		.from = picture.width * 0.32,
		.to = picture.width - MARGIN - FIGURES_WIDTH,
		.quantity = OF_SECONDS,
	};
	choose_bars(timeline);
	draw_remark(&picture, timeline);
	draw_legend(&picture, timeline);

	/* The grid goes first, so that it lies under the bars. */
	top = picture.y;
	picture.y += ROW_HEIGHT * (double)timeline->shown;
	draw_x_axis(&picture, &timeline->axis, top, "time");
	end = picture.y;
	picture.y = top;
	buf_add_text(&picture.body, "<g id=\"bars\">\n");
	for (struct life *life = timeline->lives.first_root; life; life = life_next(life, &depth))
		if (*shown_flag(timeline, life))
			draw_bar(&picture, timeline, life, depth);
	close_group(&picture);
	picture.y = end;
	picture_end(&picture, document, STR(""));
}

static void release(struct document *document)
{
	struct timeline *timeline = (struct timeline *)document;

	lives_free(&timeline->lives);
	dict_clear(&timeline->commands, NULL);
	free(timeline->is_shown);
}

const struct document_kind timeline_plot = {
	.name = "timeline",
	.takes = TAKES_LIMIT,
	.key = "action",
	.size = sizeof(struct timeline),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_timeline,
	.release = release,
};
