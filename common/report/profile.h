/* Samples with all that the rows say of their frames, for the formats of other profilers. */
#pragma once

#include "document-internal.h"

/* Texts, objects, functions and places are numbered from 0. The first text is empty. */
typedef uint32_t text_id;

/* The first stands for an unknown one. */
struct profile_object {
	text_id path, build_id;
};

struct profile_function {
	text_id name;
	uint32_t object;
	bool is_named; /* else its name is only its location */
};

struct profile_place {
	uint64_t address; /* in the object, as nm has it, or 0 */
	uint32_t object, function;
	text_id file;
	uint32_t line;
};

/* Empty when zeroed. */
struct profile {
	VEC(struct profile_object) objects;
	VEC(struct profile_function) functions;
	VEC(struct profile_place) places;
	struct meter meter;
	bool has_stacks;
	int64_t first_time, last_time; /* or 0 */

	struct {
		int names, locations, file, line, inlined, time;
	} at;
	struct dict texts, object_numbers, function_numbers, place_numbers;
	struct calltree samples; /* each is its group, and then its places */
	struct frames frames;
	struct buf key, text;
};

/* Steps through the distinct samples. It starts zeroed, and frees itself at their end. */
struct profile_sample {
	uint32_t group;
	const frame_id *places; /* outermost first */
	size_t depth;
	/* Each is rounded so that the sums are. */
	uint64_t count, weight;

	size_t next;
	struct tally so_far;
	struct frames frames;
};

bool profile_begin_table(struct profile *profile, const struct input *input);
/* Samples of different groups are kept apart. Reports a bad row, and returns false. */
bool profile_add_row(struct profile *profile, const struct input *input, uint32_t group);
bool profile_next_sample(const struct profile *profile, struct profile_sample *sample);
/* The object that is no library and has the most weight in or under it, or 0. */
uint32_t profile_main_object(const struct profile *profile);
/* Numbers what put_shown() makes of @field. */
text_id profile_intern(struct profile *profile, struct str field);
void profile_free(struct profile *profile);

static inline struct str profile_text(const struct profile *profile, text_id text)
{
	return text ? profile->texts.entries.at[text]->key : STR("");
}
