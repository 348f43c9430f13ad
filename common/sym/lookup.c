/* From a name to its addresses. */
#include <pi/number.h>

#include "symbolizer.h"

/* "(int) const" is, but "(int)::count" goes on to name one of the function's statics. */
static bool is_parameters(struct str rest)
{
	size_t depth = 0;

	if (!str_starts(rest, "("))
		return false;
	do {
		depth += (rest.ptr[0] == '(') - (rest.ptr[0] == ')');
		rest = str_skip(rest, 1);
	} while (depth && rest.len);
	return !str_has(rest, ':');
}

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
		return !rest.len || is_parameters(rest);
	/* gcc numbers the statics of C functions. */
	return !symbol->is_code && str_strip_prefix(&rest, ".") && parse_uint(rest, &number);
}

static void look_in(struct symbolizer *symbolizer, struct module *module, uint64_t bias,
		    struct str name, struct addresses *found)
{
	for (enum name_source source = 0; source < NAME_SOURCES && !module->obstacle; source++) {
		const struct symbols *names = module_names(module, source);

		for (size_t i = 0; names && i < names->all.len; i++)
			if (has_name(symbolizer, &names->all.at[i], name))
				vec_push(found, names->all.at[i].address + bias);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void symbolizer_lookup(struct symbolizer *symbolizer, const char *path, pid_t pid, struct str name,
		       struct addresses *found)
{
	struct addresses all = { 0 };

	if (path) {
		look_in(symbolizer, spot_in_file(symbolizer, path, 0).module, 0, name, &all);
	} else {
		struct known_process *known = cached_process(symbolizer, pid);

		vec_foreach(map, &known->maps) {
			uint64_t bias;
			const struct object *object =
				space_load_at(&known->space, map->start, &bias);

			if (object)
				look_in(symbolizer, module_of_object(symbolizer, object, pid), bias,
					name, &all);
		}
	}
	vec_sort(&all, compare_addresses);
	for (size_t i = 0; i < all.len; i++)
		if (!i || all.at[i] != all.at[i - 1])
			vec_push(found, all.at[i]);
	vec_free(&all);
}
