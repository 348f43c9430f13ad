/* The first rows of each interval, redrawn in place on a terminal, with keys to sort them. */
#pragma once

#include <pi/cli/cli.h>

/* A key that sorts downwards by a column. A list of them ends with a zeroed one. */
struct ranking_key {
	char letter;
	enum column_id column;
	const char *label;
};

struct ranking;

/*
 * Starts the live view of rows that have @columns, or returns NULL if there is no terminal to draw
 * on or a format was asked for. It takes over @columns. The other arguments must outlive it.
 */
struct ranking *ranking_open(const struct cli *cli, struct columns columns,
			     const struct ranking_key *keys);
/* Takes a row of the current interval, in place of writer_row(). */
void ranking_add(struct ranking *ranking, field_fn *field, void *row);
/* Shows the rows that were added since the last call. */
void ranking_end_interval(struct ranking *ranking);
/* Answers keys until that time of CLOCK_MONOTONIC. Returns false, sooner, if we should stop. */
bool ranking_wait_until(struct ranking *ranking, int64_t nanoseconds);
/* Erases the picture, and prints its table in the ordinary way. */
void ranking_close(struct ranking *ranking);
