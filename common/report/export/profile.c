#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>

#include "profile.h"

enum { RECENT_MAX = 1 << 18 };

/* Goes through the frames of a stack of locations. */
struct frame_walk {
	struct str rest, text;
	struct location location;
	uint32_t object; /* 0 where the frame is no location */
};

bool profile_begin_table(struct profile *profile, const struct input *input)
{
	int stack = find_column(input, COL_STACK), stack_loc = find_column(input, COL_STACK_LOC);
	int sym = find_column(input, COL_SYM), loc = find_column(input, COL_LOC);

	weigher_begin_table(&profile->weigher, input);
	idmap_clear(&profile->recent, NULL);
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
	uint32_t number =
		dict_number(&profile->object_numbers,
			    location_is_source(location) ? location->path : location->object);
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

static void advance(struct profile *profile, struct frame_walk *walk)
{
	const char *object = walk->location.object.ptr;

	if (!stack_next_frame(&walk->rest, &walk->text, &walk->location))
		walk->object = 0;
	else if (!walk->object || walk->location.object.ptr != object)
		walk->object = number_object(profile, &walk->location);
}

/* Appends @count sites, at most DICT_BATCH_MAX, to the current stack. */
static void append_sites(struct profile *profile, const struct profile_site *sites, size_t count)
{
	struct str keys[DICT_BATCH_MAX] = { 0 };
	uint32_t numbers[DICT_BATCH_MAX];

	for (size_t i = 0; i < count; i++)
		keys[i] = BYTES_OF(sites[i]);
	dict_enter_batch(&profile->site_numbers, keys, count, 0, numbers);
	vec_reserve(&profile->frames, profile->frames.len + count);
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == profile->sites.len)
			vec_push(&profile->sites, sites[i]);
		profile->frames.at[profile->frames.len++] = numbers[i];
	}
}

static void end_batch(struct profile *profile)
{
	struct str *keys = profile->batch.keys;
	size_t count = profile->batch.len;
	uint32_t numbers[DICT_BATCH_MAX];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		keys[i].ptr = i ? str_end(keys[i - 1]) : profile->batch.key_text.data;
	dict_enter_batch(&profile->function_numbers, keys, count, 0, numbers);
	for (size_t i = 0; i < count; i++) {
		struct profile_function *function = &profile->batch.functions[i];

		profile->batch.sites[i].function = numbers[i];
		if (numbers[i] < profile->functions.len)
			continue;
		profile->text.len = 0;
		put_shown_frame(&profile->text, str_skip(keys[i], sizeof(function->object)));
		function->name = number_scratch(profile);
		vec_push(&profile->functions, *function);
	}
	append_sites(profile, profile->batch.sites, count);
	profile->batch.len = profile->batch.key_text.len = 0;
}

/* Adds @site, in a function of @object. @name is empty for code that has only its location. */
static void add_site(struct profile *profile, struct profile_site site, struct str name,
		     uint32_t object, const struct location *location)
{
	struct buf *key = &profile->batch.key_text;
	size_t start = key->len, at = profile->batch.len++;

	buf_add(key, BYTES_OF(object));
	if (name.len) {
		buf_add(key, name);
	} else {
		buf_add(key, str_basename(location->path));
		put_location_value(key, location->value, location->is_file_offset);
	}
	profile->batch.keys[at].len = key->len - start;
	profile->batch.sites[at] = site;
	profile->batch.functions[at] =
		(struct profile_function){ .object = object, .is_named = name.len };
	if (profile->batch.len == DICT_BATCH_MAX)
		end_batch(profile);
}

/* The site of a source location. Its function is told from namesakes by its file. */
static struct profile_site source_site(struct profile *profile, const struct location *source)
{
	struct profile_site site = { .object = number_object(profile, source),
				     .line = (uint32_t)source->value };
	struct buf *key = &profile->key;

	key->len = 0;
	put_source_part(key, source->file);
	site.file = profile_intern(profile, buf_str(key));
	key->len = 0;
	buf_add(key, BYTES_OF(site.object));
	buf_add(key, source->object);
	site.function = dict_number(&profile->function_numbers, buf_str(key));
	if (site.function < profile->functions.len)
		return site;
	key->len = 0;
	put_source_part(key, source->function);
	vec_push(&profile->functions,
		 (struct profile_function){ profile_intern(profile, buf_str(key)), site.object,
					    true });
	return site;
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

static void add_source_site(struct profile *profile, const struct location *source)
{
	struct profile_site site;

	end_batch(profile);
	site = source_site(profile, source);
	append_sites(profile, &site, 1);
}

/*
 * Inlined calls have names and no locations. Where there are any, only the innermost name can be
 * paired with one, and a function must not be told apart by an object that it has only at times.
 */
static void add_sites(struct profile *profile, const struct input *input,
		      const struct profile_site *source_line)
{
	bool is_stack = input->columns.at[profile->at.names].type != TYPE_TEXT;
	struct str names = input->fields[profile->at.names];
	struct frame_walk walk = { .rest = input->fields[profile->at.locations] };
	bool pairs_up = !is_stack || names.ptr == walk.rest.ptr ||
			count_frames(names) == count_frames(walk.rest);
	struct str sources = pairs_up ? STR("") : walk.rest;
	struct location source;

	do {
		struct str name = str_cut(&names, is_stack ? ';' : '\t');
		struct profile_site site = names.len ? (struct profile_site){ 0 } : *source_line;

		if (pairs_up)
			advance(profile, &walk);
		while (!names.len && walk.rest.len)
			advance(profile, &walk);
		if (walk.object && location_is_source(&walk.location)) {
			add_source_site(profile, &walk.location);
			continue;
		}
		if (stack_take_source(&sources, name, &source)) {
			add_source_site(profile, &source);
			continue;
		}
		if (!name.len || field_is_unknown(name))
			name = walk.object ? STR("") : STR("[unknown]");
		else if (walk.object && str_equal(name, walk.text))
			name = STR("");
		site.object = walk.object;
		if (walk.object && !walk.location.is_file_offset)
			site.address = walk.location.value;
		add_site(profile, site, name,
			 !name.len || (pairs_up && profile->at.inlined < 0) ? walk.object : 0,
			 &walk.location);
	} while (names.len);
	end_batch(profile);
}

/* The formats have signed numbers of 64 bits. */
static bool fits(const struct profile *profile, const struct input *input, struct tally tally)
{
	tally_add(&tally, profile->total);
	if (MAX(tally.count, tally.weight) < INT64_MAX * DECIMAL_ONE)
		return true;
	diag_error("line %ju: it would take the total beyond 63 bits",
		   (uintmax_t)input->line_number);
	return false;
}

static size_t add_new_stack(struct profile *profile, const struct input *input, uint32_t line,
			    struct tally tally)
{
	struct profile_site source_line = { .line = line };

	if (!profile->objects.len)
		number_object(profile, &(struct location){
					       .object = STR(""), .path = STR(""), .id = STR("") });
	source_line.file = profile_intern(profile, known_field(input, profile->at.file));
	profile->frames.len = 0;
	add_sites(profile, input, &source_line);
	return calltree_add_frames(&profile->samples, &profile->frames, tally);
}

void profile_finish(struct profile *profile)
{
	for (size_t i = 0; i < profile->repeats.len; i++)
		calltree_add_again(&profile->samples, profile->repeats.stacks[i],
				   profile->repeats.tallies[i]);
	profile->repeats.len = 0;
}

static size_t repeat_stack(struct profile *profile, size_t stack, struct tally tally)
{
	if (profile->repeats.len == DICT_BATCH_MAX)
		profile_finish(profile);
	profile->repeats.stacks[profile->repeats.len] = stack;
	profile->repeats.tallies[profile->repeats.len++] = tally;
	__builtin_prefetch(&profile->samples.tallies.at[stack]);
	return stack;
}

/*
 * Fields that came lately are not taken apart again. The hash is seeded, so they are taken for
 * others less than once in 2^44 rows.
 */
static size_t add_stack(struct profile *profile, const struct input *input, uint32_t line,
			struct tally tally)
{
	const uint64_t parts[] = {
		hash_bytes(input->fields[profile->at.names]),
		profile->at.locations == profile->at.names
			? 0
			: hash_bytes(input->fields[profile->at.locations]),
		hash_bytes(known_field(input, profile->at.file)),
		line,
	};
	uint64_t hash = hash_bytes(BYTES_OF(parts));
	size_t stack = (uintptr_t)idmap_get(&profile->recent, hash);

	if (stack)
		return repeat_stack(profile, stack - 1, tally);
	if (profile->recent.len == RECENT_MAX)
		idmap_clear(&profile->recent, NULL);
	stack = add_new_stack(profile, input, line, tally);
	idmap_put(&profile->recent, hash, (void *)(uintptr_t)(stack + 1));
	return stack;
}

bool profile_add_row(struct profile *profile, const struct input *input)
{
	uint32_t line = 0;
	struct tally tally;
	int64_t time = 0;

	if ((known_field(input, profile->at.time).len &&
	     !read_time(input, profile->at.time, &time)) ||
	    (known_field(input, profile->at.line).len &&
	     !read_id(input, profile->at.line, &line)) ||
	    !weigher_weigh(&profile->weigher, input, &tally) || !fits(profile, input, tally))
		return false;
	if (time && (!profile->first_time || time < profile->first_time))
		profile->first_time = time;
	profile->last_time = MAX(profile->last_time, time);
	profile->last_stack = add_stack(profile, input, line, tally);
	profile->last_tally = tally;
	tally_add(&profile->total, tally);
	return true;
}

static uint64_t rounded(decimal value)
{
	return (uint64_t)((value + DECIMAL_ONE / 2) / DECIMAL_ONE);
}

uint64_t add_rounded(decimal *total, decimal more)
{
	uint64_t before = rounded(*total);

	return rounded(*total += more) - before;
}

bool profile_next_stack(const struct profile *profile, struct weighed_stack *sample)
{
	struct tally tally;

	if (sample->next == calltree_stack_count(&profile->samples)) {
		vec_free(&sample->frames);
		return false;
	}
	tally = calltree_stack(&profile->samples, sample->next++, &sample->frames);
	sample->count = add_rounded(&sample->so_far.count, tally.count);
	sample->weight = add_rounded(&sample->so_far.weight, tally.weight);
	sample->sites = sample->frames.at;
	sample->depth = sample->frames.len;
	return true;
}

uint32_t profile_main_object(const struct profile *profile)
{
	struct {
		uint64_t weight;
		size_t last_sample;
	} *objects = mem_zarray(profile->objects.len, sizeof(*objects));
	uint32_t heaviest = 0;

	for (struct weighed_stack sample = { 0 };
	     profile->objects.len > 1 && profile_next_stack(profile, &sample);) {
		for (size_t i = 0; i < sample.depth; i++) {
			uint32_t object = profile->sites.at[sample.sites[i]].object;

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
	vec_free(&profile->sites);
	weigher_free(&profile->weigher);
	dict_clear(&profile->texts, NULL);
	dict_clear(&profile->object_numbers, NULL);
	dict_clear(&profile->function_numbers, NULL);
	dict_clear(&profile->site_numbers, NULL);
	idmap_clear(&profile->recent, NULL);
	calltree_free(&profile->samples);
	vec_free(&profile->frames);
	buf_free(&profile->batch.key_text);
	buf_free(&profile->key);
	buf_free(&profile->text);
}
