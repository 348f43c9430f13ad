/* From a name to its addresses. */
#include <pi/base/number.h>
#include <pi/base/short-names.h>

#include "symbolizer.h"

static bool has_name(struct symbolizer *symbolizer, const struct symbol *symbol, struct str name)
{
	struct str whole = demangle(symbol->name, &symbolizer->demangled), rest;
	uint64_t number;

	if (str_equal(symbol->name, name))
		return true;
	if (whole.len < name.len || !str_equal((struct str){ whole.ptr, name.len }, name))
		return false;
	rest = str_skip(whole, name.len);
	if (name_is_mangled(symbol->name))
		return is_end_of_name(rest);
	/* gcc numbers the statics of C functions. */
	return !symbol->is_code && str_strip_prefix(&rest, ".") && parse_uint(rest, &number);
}

struct match {
	uint64_t address, size;
	uint64_t room; /* the bytes from it to the end of its segment */
};

/* A search for the symbols that have a name. */
struct lookup {
	struct symbolizer *symbolizer;
	struct str name;
	bool is_literal; /* whether only the linker's spelling counts, which is far quicker */
	VEC(struct match) matches;
};

static void look_in(struct lookup *lookup, struct module *module, uint64_t bias)
{
	for (enum name_source source = 0; source < NAME_SOURCES && !module->obstacle; source++) {
		const struct symbols *names = module_names(module, source);

		for (size_t i = 0; names && i < names->all.len; i++) {
			const struct symbol *symbol = &names->all.at[i];
			const struct elf_segment *segment;

			if (lookup->is_literal
				    ? !str_equal(symbol->name, lookup->name)
				    : !has_name(lookup->symbolizer, symbol, lookup->name))
				continue;
			segment = elf_file_segment(module->file, symbol->address);
			vec_push(&lookup->matches,
				 (struct match){ symbol->address + bias, symbol->size,
						 segment ? segment->address + segment->memory_size -
								   symbol->address
							 : 0 });
		}
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct match *)a)->address, ((const struct match *)b)->address);
}

/* Adds the matches in the file at @path or else in process @pid, and sorts them. */
static void look_up(struct lookup *lookup, const char *path, pid_t pid)
{
	struct symbolizer *symbolizer = lookup->symbolizer;

	if (path) {
		look_in(lookup, spot_in_file(symbolizer, path, 0).module, 0);
	} else {
		struct known_process *known = cached_process(symbolizer, pid);

		vec_foreach(map, &known->maps) {
			uint64_t bias;
			const struct object *object =
				space_load_at(&known->space, map->start, &bias);

			if (object)
				look_in(lookup, module_of_object(symbolizer, object, pid), bias);
		}
	}
	vec_sort(&lookup->matches, compare_addresses);
}

void symbolizer_lookup(struct symbolizer *symbolizer, const char *path, pid_t pid, struct str name,
		       struct addresses *found)
{
	struct lookup lookup = { .symbolizer = symbolizer, .name = name };

	look_up(&lookup, path, pid);
	vec_foreach(match, &lookup.matches)
		if (match == lookup.matches.at || match->address != match[-1].address)
			vec_push(found, match->address);
	vec_free(&lookup.matches);
}

bool symbol_offset_parse(struct str text, struct symbol_offset *parsed)
{
	const char *plus = text.len ? memrchr(text.ptr, '+', text.len) : NULL;
	struct str numbers;

	if (!plus || plus == text.ptr)
		return false;
	*parsed = (struct symbol_offset){ .name = str_between(text.ptr, plus) };
	numbers = str_between(plus + 1, str_end(text));
	return parse_uint_or_hex(str_cut(&numbers, '/'), &parsed->offset) &&
	       (!numbers.len || parse_uint_or_hex(numbers, &parsed->size));
}

const char *symbolizer_resolve(struct symbolizer *symbolizer, const char *path, pid_t pid,
			       struct symbol_offset text, uint64_t *address, bool *is_inside)
{
	struct lookup lookup = { .symbolizer = symbolizer, .name = text.name, .is_literal = true };
	const struct match *chosen = NULL;
	const char *why = NULL;

	look_up(&lookup, path, pid);
	lookup.is_literal = false;
	if (!lookup.matches.len)
		look_up(&lookup, path, pid);
	vec_foreach(match, &lookup.matches) {
		if (text.size && text.size != match->size)
			continue;
		if (chosen && chosen->address != match->address)
			why = "several symbols have that name";
		chosen = match;
	}
	if (!chosen)
		why = lookup.matches.len ? "the symbol has another size"
					 : "no symbol has that name";
	else if (!why && text.offset >= chosen->room)
		why = "the offset is too large";
	*address = why ? 0 : chosen->address + text.offset;
	*is_inside = !why && text.offset < chosen->size;
	vec_free(&lookup.matches);
	return why;
}
