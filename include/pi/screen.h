/*
 * A picture that is redrawn at the foot of the terminal that the rows go to, and keys from there.
 * What other programs print scrolls by above it. The terminal is given back at any exit, at any
 * signal that can be caught, and for as long as we are stopped or in the background.
 */
#pragma once

#include <pi/str.h>

struct screen_size {
	size_t width, height; /* the most that a picture may take */
};

/* Whether the rows go to our controlling terminal, and that can move its cursor. */
bool screen_open(void);
/* Whether the user's locale is a UTF-8 one. */
bool screen_has_unicode(void);
struct screen_size screen_size(void);
/* Shows @lines, each of which ends in a newline. Does nothing in the background. */
void screen_draw(struct str lines);
/* The next key that was typed since a picture has been on show, or 0. It never waits. */
char screen_key(void);
/* Erases the picture and gives the terminal back, until the next. Safe in a signal handler. */
void screen_release(void);
