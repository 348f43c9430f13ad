/*
 * Go's runtime returns plain pointers from the functions that allocate or that search a map. Their
 * first argument is the descriptor of a type, and DWARF says which type each descriptor is of.
 */
#include "analysis.h"

/* A map's descriptor points to that of its values in this word. */
enum { MAP_VALUE_WORD = 7 };

enum made { MAKES_ONE, MAKES_ARRAY, FINDS_VALUE };

static const struct {
	const char *prefix;
	enum made made;
} typed_calls[] = {
	{ "runtime.newobject", MAKES_ONE },    { "runtime.makeslice", MAKES_ARRAY },
	{ "runtime.mapaccess1", FINDS_VALUE }, { "runtime.mapaccess2", FINDS_VALUE },
	{ "runtime.mapassign", FINDS_VALUE },
};

/* The address from which DWARF measures the place of a descriptor, or UINT64_MAX. */
static uint64_t find_descriptors(struct elf_file *file)
{
	const struct symbols *symbols = elf_file_symbols(file);

	for (size_t i = 0; symbols && i < symbols->all.len; i++)
		if (str_is(symbols->all.at[i].name, "runtime.types"))
			return symbols->all.at[i].address;
	return UINT64_MAX;
}

static struct type *type_described_at(struct typing *typing, uint64_t descriptor)
{
	if (!typing->go_descriptors)
		typing->go_descriptors = find_descriptors(typing->file);
	return descriptor > typing->go_descriptors
		       ? debug_go_type(typing->debug, descriptor - typing->go_descriptors)
		       : NULL;
}

void learn_go_result(struct typing *typing, const struct type *callee,
		     const struct holding *argument, struct holding *result)
{
	uint64_t descriptor = (uint64_t)argument->first;
	struct pointee pointee;
	size_t i = 0;

	while (i < ARRAY_SIZE(typed_calls) && !str_starts(type_tag(callee), typed_calls[i].prefix))
		i++;
	if (i == ARRAY_SIZE(typed_calls) || !holding_is_exact(argument, HOLDS_STATIC))
		return;
	if (typed_calls[i].made == FINDS_VALUE)
		descriptor = pointers_at(typing->pointers,
					 descriptor + MAP_VALUE_WORD * typing->arch->word_size);
	pointee = (struct pointee){ type_described_at(typing, descriptor),
				    .is_lone = typed_calls[i].made != MAKES_ARRAY };
	if (!pointee.type || !pointee.type->size)
		return;
	pointee_widen(&pointee, pointee.is_lone ? 0 : (int64_t)pointee.type->size);
	holding_learn(result, pointee);
}
