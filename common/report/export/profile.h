/* Samples with all that the rows say of their frames, for the formats of other profilers. */
#pragma once

#include <pi/report/document-kind.h>

/* Texts, objects, functions and sites are numbered from 0. The first text is empty. */
typedef uint32_t text_id;

/* A program or library. Object 0 stands for an unknown one. */
struct profile_object {
	text_id path, build_id;
};

struct profile_function {
	text_id name;
	uint32_t object;
	bool is_named; /* else its name is only its location */
};

/* An instruction in a function, with its line if that is known. */
struct profile_site {
	uint64_t address; /* in the object, as nm has it, or 0 */
	uint32_t object, function;
	text_id file;
	uint32_t line;
};

/* Empty when zeroed. */
struct profile {
	VEC(struct profile_object) objects;
	VEC(struct profile_function) functions;
	VEC(struct profile_site) sites;
	struct weigher weigher;
	struct tally total;
	bool has_stacks;
	int64_t first_time, last_time; /* or 0 */

	struct {
		int names, locations, file, line, inlined, time;
	} at;
	struct dict texts, object_numbers, function_numbers, site_numbers;
	struct calltree samples; /* their frames are sites */
	struct idmap recent; /* a stack's number plus one, by a hash of the fields that gave it */
	size_t last_stack;   /* that of the last good row */
	struct tally last_tally;
	struct frames frames;
	struct buf key, text;
	/* A stack's frames wait here, so that their functions and sites are fetched together. */
	struct {
		size_t len;
		struct profile_site sites[DICT_BATCH_MAX];
		struct profile_function functions[DICT_BATCH_MAX]; /* with no names yet */
		struct str keys[DICT_BATCH_MAX]; /* until the end, only the lengths */
		struct buf key_text;
	} batch;
	/* So do the rows of known stacks. */
	struct {
		size_t len;
		size_t stacks[DICT_BATCH_MAX];
		struct tally tallies[DICT_BATCH_MAX];
	} repeats;
};

/* Steps through the distinct stacks. It starts zeroed, and frees itself at their end. */
struct weighed_stack {
	const frame_id *sites; /* outermost first */
	size_t depth;
	uint64_t count, weight; /* by add_rounded() */

	size_t next;
	struct tally so_far;
	struct frames frames;
};

bool profile_begin_table(struct profile *profile, const struct input *input);
/* Adds the current row. Reports a bad row, and returns false. */
bool profile_add_row(struct profile *profile, const struct input *input);
/* Call it after the last row, and before the stacks are read. */
void profile_finish(struct profile *profile);
bool profile_next_stack(const struct profile *profile, struct weighed_stack *sample);
/* Adds @more to @total. Returns it so rounded that the results add up to the total, rounded. */
uint64_t add_rounded(decimal *total, decimal more);
/* The object that is no library and has the most weight in or under it, or 0. */
uint32_t profile_main_object(const struct profile *profile);
/* Returns the number of the text that put_shown() makes of @field. */
text_id profile_intern(struct profile *profile, struct str field);
void profile_free(struct profile *profile);

static inline struct str profile_text(const struct profile *profile, text_id text)
{
	return text ? profile->texts.entries.at[text]->key : STR("");
}
