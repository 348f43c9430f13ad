/*
 * Compilers and linkers keep one copy of functions whose code is identical. DWARF then describes
 * that copy as just one of them, though it runs for them all, each with its own types.
 */
#include <pi/base/number.h>

#include "module.h"

enum { ALIASES_MAX = 16 };

/* Without any suffix of the compiler's own, such as ".localalias" or ".lto_priv.0". */
static struct str source_name(struct str name)
{
	/* A legacy Rust name has ".." for "::". */
	for (size_t at = 1; at + 1 < name.len; at++)
		if (name.ptr[at] == '.' && name.ptr[at - 1] != '.' && name.ptr[at + 1] != '.')
			return (struct str){ name.ptr, at };
	return name;
}

/* The variants of a C++ constructor read alike. So do Rust's instances of a generic function. */
static bool are_variants(struct str a, struct str b)
{
	struct buf first = { 0 }, second = { 0 };
	bool are_alike = !memmem(a.ptr, a.len, "17h", 3) &&
			 str_equal(demangle(a, &first), demangle(b, &second));

	buf_free(&first);
	buf_free(&second);
	return are_alike;
}

/* In C, a name may be a mere alias. It is a function of its own only if DWARF defines it. */
static bool is_function(struct module *module, struct str name)
{
	return name_is_mangled(name) || debug_defines_function(module->debug, name);
}

static bool has_several_functions(struct module *module, uint64_t address)
{
	struct str names[ALIASES_MAX], first = { 0 };
	bool has_aliases = false;
	size_t count = 0;

	for (enum name_source source = NAMES_OF_FILE; source <= NAMES_OF_DEBUG_FILE; source++) {
		const struct symbols *symbols =
			source == NAMES_OF_PLT ? NULL : module_names(module, source);

		for (const struct span *span = NULL;
		     symbols && count < ALIASES_MAX &&
		     (span = spans_find(&symbols->index, address, span));) {
			const struct symbol *alias = &symbols->all.at[span->value];

			if (alias->address == address && alias->size)
				names[count++] = source_name(alias->name);
		}
	}
	for (size_t i = 1; i < count; i++)
		has_aliases |= !str_equal(names[0], names[i]);
	for (size_t i = 0; i < count && has_aliases; i++) {
		if (!is_function(module, names[i]))
			continue;
		if (first.len && !str_equal(first, names[i]) && !are_variants(first, names[i]))
			return true;
		first = names[i];
	}
	return false;
}

bool module_is_folded(struct module *module, const struct symbol *function)
{
	static bool answers[] = { false, true };
	bool *answer = idmap_get(&module->folding, function->address);

	if (!answer) {
		answer = &answers[debug_has_rivals(module->debug,
						   function->address + module->debug_shift) ||
				  has_several_functions(module, function->address)];
		idmap_put(&module->folding, function->address, answer);
	}
	return *answer;
}

/* gcc gives no linkage name to a function that is local to its unit. */
static bool is_symbol_of(struct str symbol, struct function_names names)
{
	struct str plain = str_from(names.in_source);
	struct buf part = { 0 };
	bool has_part;

	symbol = source_name(symbol);
	if (names.for_linker && str_equal(symbol, source_name(str_from(names.for_linker))))
		return true;
	if (!name_is_mangled(symbol))
		return str_equal(symbol, plain);
	if (names.for_linker)
		return are_variants(symbol, str_from(names.for_linker));
	plain = str_cut(&plain, '<');
	put_uint(&part, plain.len);
	buf_add(&part, plain);
	has_part = plain.len && memmem(symbol.ptr, symbol.len, part.data, part.len);
	buf_free(&part);
	return has_part;
}

/* Returns NULL if no other name of the code of @function is that of what DWARF describes. */
static const struct symbol *find_described(struct module *module, const struct symbols *symbols,
					   const struct symbol *function)
{
	uint64_t address = function->address + module->debug_shift;
	struct str own = source_name(function->name);
	struct function_names described = { 0 };

	for (const struct span *span = NULL;
	     symbols && (span = spans_find(&symbols->index, function->address, span));) {
		const struct symbol *alias = &symbols->all.at[span->value];

		if (alias->address != function->address || !alias->size ||
		    str_equal(source_name(alias->name), own) || are_variants(alias->name, own))
			continue;
		if (!described.in_source && !described.for_linker)
			described = debug_function(module->debug, address);
		if ((!described.in_source && !described.for_linker) || is_symbol_of(own, described))
			return function;
		if (is_symbol_of(alias->name, described))
			return name_is_mangled(own) || debug_has_twin(module->debug, address, own)
				       ? alias
				       : function;
	}
	return NULL;
}

const struct symbol *module_described_alias(struct module *module, const struct symbol *function)
{
	const struct symbol *alias;
	uint64_t address;

	if (!function->is_code || !function->size || !module_debug(module))
		return function;
	address = function->address + module->debug_shift;
	/* A compiler leaves each global function of C an address of its own. */
	if (!function->is_local && !name_is_mangled(function->name) &&
	    !debug_linker_may_have_folded(module->debug, address))
		return function;
	alias = idmap_get(&module->described, function->address);
	if (alias)
		return alias->size == function->size ? alias : function;
	/* gold drops the symbol of a static function that it folds, but keeps its DWARF. */
	if (debug_has_rivals(module->debug, address))
		debug_prefer_rival(module->debug, address, is_symbol_of, function->name);
	alias = find_described(module, module_names(module, NAMES_OF_FILE), function);
	if (!alias && !elf_file_has_section(module->file, ".symtab"))
		alias = find_described(module, module_names(module, NAMES_OF_DEBUG_FILE), function);
	if (!alias)
		alias = function;
	idmap_put(&module->described, function->address, (void *)alias);
	return alias;
}

struct debug *module_debug_at(struct module *module, uint64_t address)
{
	struct debug *debug = module_debug(module);
	const struct symbol *function =
		debug && debug_has_rivals(debug, address + module->debug_shift)
			? module_symbol(module, address)
			: NULL;

	if (function)
		module_described_alias(module, function);
	return debug;
}
