/* How the boxes of a flame graph have changed: in their shares, or in their weights. */
#pragma once

#include <pi/report/difference.h>

#include "picture.h"

struct change {
	struct contrast contrast;
	bool is_absolute;
	double width; /* of a margin, in standard errors */
	double most;  /* the greatest change of any box that has been noted */
};

/* What a box has on each side. The earlier is the sum over the runs. */
struct sides {
	struct tally later, earlier;
};

/* Returns the share of the picture's width that a box gets. */
double change_width(const struct change *change, struct sides box);
/* Takes note of a box that is to be drawn. Call it for all of them before asking for a colour. */
void change_note(struct change *change, struct sides box);
uint32_t change_colour(const struct change *change, struct sides box);
/* Appends what the box was before, to follow its tally. */
void put_change(struct buf *out, const struct change *change, struct sides box);
/* Appends what there was before in all, to follow the tally of the whole. */
void put_earlier_total(struct buf *out, const struct change *change);
void draw_change_keys(struct picture *picture, const struct change *change);
