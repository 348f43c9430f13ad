/* Reading lines from a descriptor, with a way to look ahead. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include <pi/base/str.h>

struct lines {
	int fd;
	bool (*wait)(int fd);
	uint64_t number; /* of the line last taken */
	uint64_t reads;

	struct buf text;
	size_t last, next; /* where the line last taken begins, and the one after it */
	bool at_end;
	FILE *held;
	uint64_t held_from;
	bool replaying;
};

enum line_result { LINE_END, LINE_OK, LINE_TOO_LONG };

/* Takes a line, without its line end. It is good until @lines is next used. */
enum line_result lines_next(struct lines *lines, struct str *line);
/* Reports the line just taken, for which lines_next() gave LINE_TOO_LONG. */
void lines_report_too_long(const struct lines *lines);
/* What has been read and not yet taken. It may end in part of a line. */
struct str lines_untaken(const struct lines *lines);
/* Puts back the line just taken. */
void lines_unget(struct lines *lines);
/*
 * Gives the line that is @ahead lines after the next one, without taking any. Unless @patient, it
 * gives up if input is slow to come.
 */
bool lines_peek(struct lines *lines, size_t ahead, bool patient, struct str *line);

/* Marks the next line, and keeps all that follows in a temporary file. Reports a failure. */
bool lines_hold(struct lines *lines);
/* Goes back to the line that lines_hold() marked. */
void lines_replay(struct lines *lines);
void lines_free(struct lines *lines);
