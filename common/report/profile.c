#include <sys/param.h>

#include <pi/diag.h>
#include <pi/escape.h>

#include "profile.h"

/* Goes through the frames of a stack of locations. */
struct cursor {
	struct str rest, text;
	struct location location;
	uint32_t object; /* 0 where the frame is no location */
};

bool profile_begin_table(struct profile *profile, const struct input *input)
{
	int stack = find_column(input, COL_STACK), stack_loc = find_column(input, COL_STACK_LOC);
	int sym = find_column(input, COL_SYM), loc = find_column(input, COL_LOC);

	meter_begin_table(&profile->meter, input);
	profile->at.file = find_column(input, COL_FILE);
	profile->at.line = find_column(input, COL_LINE);
	profile->at.inlined = find_column(input, COL_INLINED);
	profile->at.time = find_column(input, COL_TIME);
	/* With no stack, the instruction is a stack of one frame. */
	if (stack >= 0 || stack_loc >= 0) {
		sym = stack;
		loc = stack_loc;
		profile->has_stacks = true;
	}
	profile->at.names = sym >= 0 ? sym : loc;
	profile->at.locations = loc >= 0 ? loc : sym;
	return profile->at.names >= 0 || require_column(input, COL_STACK) >= 0;
}

static text_id number_scratch(struct profile *profile)
{
	if (!profile->texts.entries.len)
		dict_number(&profile->texts, STR(""));
	return dict_number(&profile->texts, buf_str(&profile->text));
}

text_id profile_intern(struct profile *profile, struct str field)
{
	profile->text.len = 0;
	put_shown(&profile->text, field);
	return number_scratch(profile);
}

static uint32_t number_object(struct profile *profile, const struct location *location)
{
	uint32_t number = dict_number(&profile->object_numbers, location->object);
	struct profile_object object;

	if (number < profile->objects.len)
		return number;
	location_path(location, &profile->key);
	profile->text.len = 0;
	put_printable(&profile->text, buf_str(&profile->key));
	object.path = number_scratch(profile);
	/* The kernel's id is that of its boot, and a JIT's that of its process. */
	object.build_id = profile_intern(profile, str_starts(location->path, "/") ||
								  str_is(location->path, "[vdso]")
							  ? location->id
							  : STR(""));
	vec_push(&profile->objects, object);
	return number;
}

static void advance(struct profile *profile, struct cursor *cursor)
{
	const char *object = cursor->location.object.ptr;

	if (!stack_next_frame(&cursor->rest, &cursor->text, &cursor->location))
		cursor->object = 0;
	else if (!cursor->object || cursor->location.object.ptr != object)
		cursor->object = number_object(profile, &cursor->location);
}

/* @name is empty for code that has only its location. */
static uint32_t number_function(struct profile *profile, struct str name, uint32_t object,
				const struct location *location)
{
	struct buf *key = &profile->key;
	uint32_t number;

	key->len = 0;
	buf_add(key, BYTES_OF(object));
	if (name.len) {
		buf_add(key, name);
	} else {
		buf_add(key, str_basename(location->path));
		put_location_value(key, location->value, location->is_file_offset);
	}
	number = dict_number(&profile->function_numbers, buf_str(key));
	if (number < profile->functions.len)
		return number;
	profile->text.len = 0;
	put_shown_frame(&profile->text, str_skip(buf_str(key), sizeof(object)));
	vec_push(&profile->functions,
		 (struct profile_function){ number_scratch(profile), object, name.len });
	return number;
}

static size_t count_frames(struct str stack)
{
	size_t count = 0;

	do {
		str_cut(&stack, ';');
		count++;
	} while (stack.len);
	return count;
}

static void add_place(struct profile *profile, struct profile_place place)
{
	uint32_t number = dict_number(&profile->place_numbers, BYTES_OF(place));

	if (number == profile->places.len)
		vec_push(&profile->places, place);
	vec_push(&profile->frames, number);
}

/*
 * Inlined calls have names and no locations. Where there are any, only the innermost name can be
 * paired with one, and a function must not be told apart by an object that it has only at times.
 */
static void add_places(struct profile *profile, const struct input *input,
		       const struct profile_place *source_line)
{
	bool is_stack = input->columns.at[profile->at.names].type != TYPE_TEXT;
	struct str names = input->fields[profile->at.names];
	struct cursor cursor = { .rest = input->fields[profile->at.locations] };
	bool pairs_up = !is_stack || count_frames(names) == count_frames(cursor.rest);

	do {
		struct str name = str_cut(&names, is_stack ? ';' : '\t');
		struct profile_place place = names.len ? (struct profile_place){ 0 } : *source_line;

		if (pairs_up)
			advance(profile, &cursor);
		while (!names.len && cursor.rest.len)
			advance(profile, &cursor);
		if (!name.len || field_is_unknown(name))
			name = cursor.object ? STR("") : STR("[unknown]");
		else if (cursor.object && str_equal(name, cursor.text))
			name = STR("");
		place.object = cursor.object;
		if (cursor.object && !cursor.location.is_file_offset)
			place.address = cursor.location.value;
		place.function = number_function(
			profile, name,
			!name.len || (pairs_up && profile->at.inlined < 0) ? cursor.object : 0,
			&cursor.location);
		add_place(profile, place);
	} while (names.len);
}

/* The formats have signed numbers of 64 bits. */
static bool fits(const struct profile *profile, const struct input *input, struct tally tally)
{
	tally_add(&tally, profile->samples.total);
	if (MAX(tally.count, tally.weight) < INT64_MAX * DECIMAL_ONE)
		return true;
	diag_error("line %ju: it would take the total beyond 63 bits",
		   (uintmax_t)input->line_number);
	return false;
}

bool profile_add_row(struct profile *profile, const struct input *input, uint32_t group)
{
	struct profile_place source_line = { 0 };
	struct tally tally;
	int64_t time = 0;

	if ((known_field(input, profile->at.time).len &&
	     !read_time(input, profile->at.time, &time)) ||
	    (known_field(input, profile->at.line).len &&
	     !read_id(input, profile->at.line, &source_line.line)) ||
	    !meter_weigh(&profile->meter, input, &tally) || !fits(profile, input, tally))
		return false;
	if (time && (!profile->first_time || time < profile->first_time))
		profile->first_time = time;
	profile->last_time = MAX(profile->last_time, time);
	if (!profile->objects.len)
		number_object(profile, &(struct location){ STR(""), STR(""), STR(""), 0, false });
	source_line.file = profile_intern(profile, known_field(input, profile->at.file));
	profile->frames.len = 0;
	vec_push(&profile->frames, group);
	add_places(profile, input, &source_line);
	calltree_add_frames(&profile->samples, &profile->frames, tally);
	return true;
}

static uint64_t rounded(decimal value)
{
	return (uint64_t)((value + DECIMAL_ONE / 2) / DECIMAL_ONE);
}

bool profile_next_sample(const struct profile *profile, struct profile_sample *sample)
{
	struct tally before = sample->so_far;

	if (sample->next == calltree_stack_count(&profile->samples)) {
		vec_free(&sample->frames);
		return false;
	}
	tally_add(&sample->so_far,
		  calltree_stack(&profile->samples, sample->next++, &sample->frames));
	sample->count = rounded(sample->so_far.count) - rounded(before.count);
	sample->weight = rounded(sample->so_far.weight) - rounded(before.weight);
	sample->group = sample->frames.at[0];
	sample->places = sample->frames.at + 1;
	sample->depth = sample->frames.len - 1;
	return true;
}

uint32_t profile_main_object(const struct profile *profile)
{
	struct {
		uint64_t weight;
		size_t last_sample;
	} *objects = mem_zarray(profile->objects.len, sizeof(*objects));
	uint32_t heaviest = 0;

	for (struct profile_sample sample = { 0 }; profile_next_sample(profile, &sample);) {
		for (size_t i = 0; i < sample.depth; i++) {
			uint32_t object = profile->places.at[sample.places[i]].object;

			if (objects[object].last_sample != sample.next)
				objects[object].weight += sample.weight;
			objects[object].last_sample = sample.next;
		}
	}
	for (uint32_t i = 1; i < profile->objects.len; i++) {
		struct str path = profile_text(profile, profile->objects.at[i].path);

		if (str_starts(path, "/") && !is_library(path) &&
		    (!heaviest || objects[i].weight > objects[heaviest].weight))
			heaviest = i;
	}
	free(objects);
	return heaviest;
}

void profile_free(struct profile *profile)
{
	vec_free(&profile->objects);
	vec_free(&profile->functions);
	vec_free(&profile->places);
	meter_free(&profile->meter);
	dict_clear(&profile->texts, NULL);
	dict_clear(&profile->object_numbers, NULL);
	dict_clear(&profile->function_numbers, NULL);
	dict_clear(&profile->place_numbers, NULL);
	calltree_free(&profile->samples);
	vec_free(&profile->frames);
	buf_free(&profile->key);
	buf_free(&profile->text);
}
