/* Lines from a descriptor, with some sight of those to come. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include <pi/str.h>

struct lines {
	int fd;
	bool (*wait)(int fd);
	uint64_t number; /* of the line last taken */
	uint64_t reads;

	struct buf text;
	size_t last, next; /* where the line last taken begins, and the one after it */
	bool at_end;
	FILE *held; /* what has been read since lines_hold() */
	uint64_t held_from;
	bool replaying;
};

enum line_result { LINE_END, LINE_OK, LINE_TOO_LONG };

/* Takes a line, without its line end. It is good until the next call of any of these. */
enum line_result lines_next(struct lines *lines, struct str *line);
/* Puts back the line just taken. */
void lines_unget(struct lines *lines);
/*
 * The line @ahead places after the next, without taking any. Unless @patient, it gives up if
 * input is slow to come.
 */
bool lines_peek(struct lines *lines, size_t ahead, bool patient, struct str *line);

/* After lines_hold(), lines_replay() goes back to that place, however much came between. */
bool lines_hold(struct lines *lines);
void lines_replay(struct lines *lines);
void lines_free(struct lines *lines);
