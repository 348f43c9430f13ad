/* Drawing in SVG, from the top down. Texts are those that put_shown() makes. */
#pragma once

#include <pi/report/document-kind.h>

/* The font is monospaced, so that we know what fits without measuring it. */
#define CELL_WIDTH 6.65
#define MARGIN 12.0
#define LINE_HEIGHT 16.0
#define TIP_MAX 2000 /* characters in a line of a tooltip */
#define DESCRIPTION_MAX 160

#define COLOUR_GREY 0xb4b8bf

struct picture {
	struct buf body;
	struct buf text; /* scratch, for anyone's use */
	double width;
	double y;     /* how far down it has come */
	double key_x; /* where the legend's next key goes, or 0 if it has none yet */
};

enum anchor { AT_START, AT_MIDDLE, AT_END };

/* picture.c */

/* Draws the title: the user's, or else @title. */
struct picture picture_begin(const struct document *document, const char *title);
/* Draws a remark, on as many lines as it takes. */
void picture_remark(struct picture *picture, struct str text);
/* Draws a key of the legend. Call picture_end_legend() after the last. */
void picture_key(struct picture *picture, uint32_t colour, struct str label);
void picture_end_legend(struct picture *picture);
/* Appends the picture to the document, and frees it. @script may be empty. */
void picture_end(struct picture *picture, struct document *document, struct str script);

/* Draws as much of @text as fits in @room pixels. @y is its baseline. */
void draw_text(struct picture *picture, double x, double y, enum anchor anchor, double room,
	       struct str text);
/* A rectangle of no style of its own, which takes its colour from its group. */
void draw_box(struct picture *picture, double x, double y, double width, double height);
/* Opens a group of that colour, which close_group() ends. Unless empty, @tip is its tooltip. */
void open_group(struct picture *picture, uint32_t colour, struct str tip);
/* Gives the open group a text that is not drawn, cut to DESCRIPTION_MAX characters. */
void describe_group(struct picture *picture, struct str text);
void close_group(struct picture *picture);

/* Empties the picture's scratch text, and returns it. */
struct buf *fresh_text(struct picture *picture);
double text_width(struct str text);
/* Appends @value with at most @places decimals, and no more than it needs. */
void put_real(struct buf *out, double value, int places);
#define PALETTE_SIZE 10
/* Returns a colour for @number. The first PALETTE_SIZE numbers have distinct ones. */
uint32_t palette_colour(size_t number);
/* The colour that lies @share of the way from @from to @to. */
uint32_t blend(uint32_t from, uint32_t to, double share);

/* axis.c */

enum quantity { OF_THINGS, OF_BYTES, OF_SECONDS };

/* Maps values from @low to @high onto pixels from @from to @to. */
struct axis {
	double low, high, from, to;
	enum quantity quantity;
};

static inline double axis_place(const struct axis *axis, double value)
{
	return axis->from +
	       (value - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

/* Returns the unit of the axis's ticks, such as "ms". */
const char *axis_unit(const struct axis *axis);
/* Widens the values to the nearest ticks. */
void axis_round(struct axis *axis);
/* Draws ticks and a label with the unit below the picture's y, and grid lines up to @top. */
void draw_x_axis(struct picture *picture, const struct axis *axis, double top, const char *label);
/* Draws ticks to the left of @left, @label above them, and grid lines. */
void draw_y_axis(struct picture *picture, const struct axis *axis, double left, double right,
		 struct str label);
/* Appends @value to three digits, with its unit, as in "1.25 MiB". */
void put_quantity(struct buf *out, double value, enum quantity quantity);
/* Appends @weight in the unit of @weigher, as in "12.0 ms". */
void put_weight(struct buf *out, const struct weigher *weigher, double weight);
/* Appends a count and its weight, as in "12 samples, 12.0 ms". */
void put_tally(struct buf *out, struct tally tally, const struct weigher *weigher);
void put_utc(struct buf *out, int64_t nanoseconds);

/* Returns @part divided by @whole, or 0 if @whole is 0. */
static inline double share_of(decimal part, decimal whole)
{
	return whole ? (double)part / (double)whole : 0;
}
