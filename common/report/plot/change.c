#include <math.h>

#include "change.h"

#define COLOUR_SAME 0xe9e9ec
#define COLOUR_MORE 0xf0614f
#define COLOUR_LESS 0x5b9be6

/* Both sides count, so that what has gone and what is new are both to be seen. */
double change_width(const struct change *change, struct sides box)
{
	const struct contrast *all = &change->contrast;
	decimal runs = (decimal)all->runs;

	if (change->is_absolute)
		return share_of(box.later.weight * runs + box.earlier.weight,
				all->later.weight * runs + all->earlier.weight);
	return (share_of(box.later.weight, all->later.weight) +
		share_of(box.earlier.weight, all->earlier.weight)) /
	       2;
}

static struct difference difference_of_box(const struct change *change, struct sides box)
{
	return difference_of(&change->contrast, &(struct history){ .sum = box.earlier }, box.later,
			     change->width);
}

/* Returns the growth of a share, or that of a weight if it is beyond chance. */
static double growth(const struct change *change, struct sides box)
{
	struct difference difference;

	if (!change->is_absolute)
		return share_of(box.later.weight, change->contrast.later.weight) -
		       share_of(box.earlier.weight, change->contrast.earlier.weight);
	difference = difference_of_box(change, box);
	return difference_is_real(&difference) ? real_of(difference.delta) : 0;
}

void change_note(struct change *change, struct sides box)
{
	change->most = fmax(change->most, fabs(growth(change, box)));
}

uint32_t change_colour(const struct change *change, struct sides box)
{
	double part = change->most > 0 ? growth(change, box) / change->most : 0;

	return blend(COLOUR_SAME, part > 0 ? COLOUR_MORE : COLOUR_LESS, fabs(part));
}

void put_change(struct buf *out, const struct change *change, struct sides box)
{
	const struct weigher *weigher = change->contrast.later_weigher;
	struct difference difference;

	if (!change->is_absolute) {
		buf_printf(out, ", was %.2f%% (%+.2f)",
			   100 * share_of(box.earlier.weight, change->contrast.earlier.weight),
			   100 * growth(change, box));
		return;
	}
	difference = difference_of_box(change, box);
	buf_add_text(out, ", was ");
	put_weight(out, weigher, real_of(difference.before));
	buf_add_text(out, difference.delta < 0 ? " (" : " (+");
	put_weight(out, weigher, real_of(difference.delta));
	buf_add_text(out, " \u00b1 ");
	put_weight(out, weigher, real_of(difference.margin));
	buf_add_char(out, ')');
}

void put_earlier_total(struct buf *out, const struct change *change)
{
	const struct contrast *all = &change->contrast;

	buf_add_text(out, "; before, ");
	if (all->runs == 1) {
		put_tally(out, all->earlier, all->earlier_weigher);
		return;
	}
	put_weight(out, all->earlier_weigher, real_of(all->earlier.weight) / (double)all->runs);
	buf_printf(out, " as the mean of %zu runs", all->runs);
}

void draw_change_keys(struct picture *picture, const struct change *change)
{
	struct buf *text = fresh_text(picture);

	if (change->is_absolute) {
		buf_add_text(text, "grew, by up to ");
		put_weight(text, change->contrast.later_weigher, change->most);
	} else {
		buf_printf(text, "share grew, by up to %.1f points", 100 * change->most);
	}
	picture_key(picture, COLOUR_MORE, buf_str(text));
	picture_key(picture, COLOUR_SAME,
		    change->is_absolute ? STR("within the sampling error") : STR("no change"));
	picture_key(picture, COLOUR_LESS,
		    change->is_absolute ? STR("shrank") : STR("share shrank"));
}
