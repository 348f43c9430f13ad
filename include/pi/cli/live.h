/* pi-top's table on a terminal, redrawn while the rows come in. */
#pragma once

#include <pi/report/summary/results.h>

struct live;

/*
 * Starts the live view, or returns NULL if there is no terminal to draw on. The key that resets
 * replaces *@all. The arguments stay the caller's.
 */
struct live *live_open(struct query *query, const struct results *results,
		       const struct row_options *options, struct summary **all);
/* Takes note of a row that has been added to *@all. */
void live_add(struct live *live, const struct input *input);
/* Answers keys, and redraws if that is due. Returns false at the key to quit. */
bool live_tick(struct live *live);
/* Erases the table. */
void live_close(struct live *live);
