/*
 * A picture that is redrawn at the foot of the terminal that the rows go to, and keys from there.
 * What other programs print scrolls by above it. The terminal is given back at any exit, at any
 * signal that can be caught, and for as long as we are stopped or in the background.
 */
#pragma once

#include <pi/base/str.h>

struct screen_size {
	size_t width, height; /* the most that a picture may take */
};

/*
 * Prepares to draw. Returns false unless the rows go to our controlling terminal, and that can move
 * its cursor.
 */
bool screen_open(void);
/* Whether the user's locale is a UTF-8 one. */
bool screen_has_unicode(void);
struct screen_size screen_size(void);
/*
 * Shows a line of @status above the lines of @table. Does nothing in the background. The picture
 * never shrinks, so that its head does not jump about: *@height has its most lines so far.
 */
void screen_draw_table(const char *status, struct str table, size_t *height);
/* Returns the next key that was typed while a picture was on show, or 0. It never waits. */
char screen_key(void);
/*
 * Erases the picture and restores the terminal, until the next picture. It is safe in a
 * signal handler.
 */
void screen_release(void);
