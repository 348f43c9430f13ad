/* What the kinds of document share: taking fields from rows, and weighing samples. */
#pragma once

#include <pi/calltree.h>
#include <pi/document.h>

/* As a key of a dict. It must have no padding. */
#define BYTES_OF(object) ((struct str){ (const char *)&(object), sizeof(object) })

/* document.c */

/* Writes document->out, if enough has gathered there. */
void document_spill(struct document *document);

/* The index of a column, or -1. */
int find_column(const struct input *input, enum column_id id);
/* The same, but reports that it is missing and what adds it. */
int require_column(const struct input *input, enum column_id id);
int require_named_column(const struct input *input, const char *name);

/* Columns whose fields together name something. */
struct key_columns {
	int *at;
	size_t len, cap;
};

/* Those of @names, or if there are none, as many of the words in @defaults as the input has. */
bool key_columns_find(struct key_columns *key, const struct input *input, const struct words *names,
		      const char *defaults);
/* Appends the fields that are known, with blanks between them, and ids after their names. */
void put_key(struct buf *out, const struct key_columns *key, const struct input *input);

/* Empty where it is unknown, or @at is -1. */
struct str known_field(const struct input *input, int at);
/* These report a field that is not what they read. Times are in nanoseconds. */
bool read_time(const struct input *input, int at, int64_t *time);
bool read_id(const struct input *input, int at, uint32_t *id);

/* By the look of its path. */
bool is_library(struct str path);

/* Appends the text that a field stands for, with only what cannot be printed left escaped. */
void put_shown(struct buf *out, struct str field);
/* The same for a frame's name, in which a semicolon is coded. */
void put_shown_frame(struct buf *out, struct str name);
/* The same for a command line, with its secrets masked if that was asked for. */
void put_shown_args(struct buf *out, const struct document *document, struct str field);

/* meter.c: weighs rows, and learns what the weights are of. Empty when zeroed. */

struct meter {
	struct weighing weighing;
	int event_at;
	struct buf event; /* that of the last row, where it has been judged */
	struct buf unit;
	bool is_mixed;
};

void meter_begin_table(struct meter *meter, const struct input *input);
/* Reports a bad row, such as one that weighs less than nothing, and returns false. */
bool meter_weigh(struct meter *meter, const struct input *input, struct tally *tally);
/* A plural, such as "nanoseconds" or "cycles". NULL where rows weigh just their count. */
const char *meter_unit(const struct meter *meter);
bool meter_is_time(const struct meter *meter);
void meter_free(struct meter *meter);
bool event_is_clock(struct str event);

/* stacks.c: the stack column, under a frame for each column of --by. Empty when zeroed. */

struct stacks {
	struct meter meter;
	struct key_columns by;
	int stack_at;
	struct buf scratch;
};

bool stacks_begin_table(struct stacks *stacks, const struct input *input, const struct words *by);
/* Adds the current row to @tree, or reports why not. */
void stacks_add_row(struct stacks *stacks, const struct input *input, struct calltree *tree);
void stacks_free(struct stacks *stacks);
