#include <sys/param.h>

#include "kinds.h"
#include "picture.h"

const struct code_look code_looks[CODE_KINDS] = {
	[CODE_PLAIN] = { "function", 0xfbc75d, 0xf4874b, NULL },
	[CODE_LIBRARY] = { "in a library", 0xb5dd9a, 0x74bf83, NULL },
	[CODE_KERNEL] = { "in the kernel", 0xb0d0f2, 0x82aee6, NULL },
	[CODE_UNNAMED] = { "no name", 0xdcdee2, 0xbfc3ca, NULL },
	[CODE_DATA] = { "data", 0xe3c8f2, 0xc9a0e6, NULL },
	[CODE_PYTHON] = { "Python", 0x9be6e0, 0x4cc3c0, "[python]" },
	[CODE_JAVA] = { "Java", 0xf9bfd2, 0xee8aae, "[java]" },
};

static enum code_kind kind_of_object(struct str path)
{
	return str_is(path, "[kernel]") ? CODE_KERNEL
	       : is_library(path)	? CODE_LIBRARY
					: CODE_PLAIN;
}

static enum code_kind kind_of_source(const struct location *source)
{
	for (enum code_kind kind = 0; kind < CODE_KINDS; kind++)
		if (str_is(source->path, code_looks[kind].language))
			return kind;
	return CODE_PLAIN;
}

/* Where among the frames of @stack the one is that is at @index from the outermost. */
static size_t position_of(const struct kinds *kinds, const struct new_stack *stack, size_t index)
{
	return stack->tree->is_reversed ? kinds->frames.len - 1 - index : index;
}

static void note_kind(struct kinds *kinds, const struct new_stack *stack, size_t index,
		      enum code_kind kind)
{
	kinds->seen.at[kinds->frames.at[position_of(kinds, stack, index)]] |= (uint8_t)(1 << kind);
}

/* A name does not say where its code is, but the locations beside it do, if they pair up. */
static void note_objects(struct kinds *kinds, const struct new_stack *stack)
{
	struct str locations = stack->locations;
	size_t count = stack->by_count + 1 + stack->leaf_count;
	enum code_kind kind = CODE_PLAIN;

	for (size_t i = 0; i < locations.len; i++)
		count += locations.ptr[i] == ';';
	if (count != kinds->frames.len)
		return;
	for (size_t i = stack->by_count; locations.len; i++) {
		struct str text = str_cut(&locations, ';');
		struct location location;

		if (text.len && text.ptr[0] != '+' && location_parse(text, &location)) {
			if (location_is_source(&location))
				continue;
			kind = kind_of_object(location.path);
		}
		note_kind(kinds, stack, i, kind);
	}
}

static uint64_t language_key(size_t depth, frame_id frame)
{
	return (uint64_t)depth << 32 | frame;
}

static void note_languages(struct kinds *kinds, const struct new_stack *stack)
{
	struct str locations = stack->locations;

	for (size_t i = stack->by_count; i < kinds->frames.len && locations.len; i++) {
		size_t at = position_of(kinds, stack, i);
		frame_id frame = kinds->frames.at[at];
		struct location source;

		if (stack_take_source(&locations, calltree_name(stack->tree, frame), &source))
			idmap_put(&kinds->languages, language_key(at + 1, frame),
				  (void *)&code_looks[kind_of_source(&source)]);
	}
}

void kinds_note(struct kinds *kinds, const struct new_stack *stack)
{
	if (!stack->locations.len && !stack->leaf_count)
		return;
	while (kinds->seen.len < calltree_frame_count(stack->tree))
		vec_push(&kinds->seen, 0);
	calltree_stack(stack->tree, stack->number, &kinds->frames);
	note_objects(kinds, stack);
	note_languages(kinds, stack);
	for (size_t i = MIN(stack->leaf_count, kinds->frames.len); i; i--)
		note_kind(kinds, stack, kinds->frames.len - i, CODE_DATA);
}

enum code_kind kind_of_frame(const struct kinds *kinds, frame_id frame, struct str name,
			     size_t depth)
{
	unsigned int seen = frame < kinds->seen.len ? kinds->seen.at[frame] : 0;
	const struct code_look *language = idmap_get(&kinds->languages, language_key(depth, frame));
	struct location location;
	bool is_location = location_parse(name, &location);

	if (language)
		return (enum code_kind)(language - code_looks);
	if (is_location && location_is_source(&location))
		return kind_of_source(&location);
	if (depth && seen == 1 << CODE_DATA)
		return CODE_DATA;
	if (!depth || str_is(name, "-") || frame_is_unnamed(name) || is_location)
		return CODE_UNNAMED;
	/* The suffix is how other tools' folded stacks mark it. */
	if (seen == 1 << CODE_KERNEL || str_ends(name, "_[k]"))
		return CODE_KERNEL;
	return seen == 1 << CODE_LIBRARY ? CODE_LIBRARY : CODE_PLAIN;
}

void kinds_free(struct kinds *kinds)
{
	vec_free(&kinds->seen);
	idmap_clear(&kinds->languages, NULL);
	vec_free(&kinds->frames);
}
