/*
 * What only a pass over every unit can tell: which variable has an address, where a type that one
 * unit only declares is defined, and which typedef names a struct.
 */
#include "internal.h"

enum { DEPTH_MAX = 64 };

#define WANTED_TAGS \
	(AGGREGATE_TAGS | TAG_BIT(DW_TAG_namespace) | TAG_BIT(DW_TAG_typedef) | \
	 TAG_BIT(DW_TAG_variable))

struct definition {
	struct entry entry;
	uint64_t size, line;
	bool is_ambiguous; /* two different types have its name */
};

struct static_variable {
	uint64_t address;
	size_t arrival;
	struct entry entry;
};

struct catalogue {
	VEC(struct static_variable) variables; /* in order of address */
	struct dict definitions;	       /* a struct definition by whole name */
	struct idmap aliases;		       /* a typedef's name by alias_key() */

	/* Each of these is from a pass of its own, which few runs need. */
	struct dict functions; /* their names */
	struct idmap go_types; /* a struct entry by the offset of the type's descriptor */
	bool has_functions, has_go_types;
};

/* The namespaces and classes around the entry that a pass has reached. */
struct scope_path {
	struct buf name;	/* such as "std::vector<int>::" */
	size_t ends[DEPTH_MAX]; /* how much of that holds the entries at each depth */
	uint32_t depth;		/* entries below this depth are in a function */
};

/* Finds the address only of a variable that is whole at one fixed address. */
static bool static_address(const struct die *die, uint64_t *address)
{
	struct cursor location;
	uint8_t operation;

	if (!die_block(die, AT_LOCATION, &location))
		return false;
	operation = take_byte(&location);
	if (operation == DW_OP_addr)
		*address = take_uint(&location, die->unit->encoding.address_size);
	else if ((operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index) ||
		 !unit_address(die->unit, take_uleb(&location), address))
		return false;
	return !cursor_left(&location) && !location.has_failed;
}

static void add_variable(struct catalogue *catalogue, const struct die *die)
{
	struct static_variable variable = { 0, catalogue->variables.len, die_entry(die) };

	if (static_address(die, &variable.address) && variable.address)
		vec_push(&catalogue->variables, variable);
}

/*
 * A struct with no tag, or with a private one such as _object, is known by its typedef. Returns 0
 * for any other type.
 */
static uint64_t alias_key(const struct die *type)
{
	const char *tag = die_string(type, AT_NAME);

	if (!tag_is_among(type->tag, AGGREGATE_TAGS | TAG_BIT(DW_TAG_enumeration_type)))
		return 0;
	if (!tag)
		return entry_key(die_entry(type));
	return tag[0] == '_' ? hash_bytes(short_enough(tag)) : 0;
}

static void add_alias(struct catalogue *catalogue, const struct die *alias)
{
	const char *name = die_string(alias, AT_NAME), *known;
	struct die type;
	uint64_t key;

	if (!name || !die_follow(alias, AT_TYPE, &type))
		return;
	if (die_has(&type, AT_SIGNATURE) && !die_follow(&type, AT_SIGNATURE, &type))
		return;
	key = alias_key(&type);
	known = idmap_get(&catalogue->aliases, key);
	if (key && (!known || (known[0] == '_' && name[0] != '_')))
		idmap_put(&catalogue->aliases, key, (void *)name);
}

static void add_definition(struct catalogue *catalogue, const struct die *die, struct str name)
{
	struct definition found = { .entry = die_entry(die) }, *known;

	if (die_has(die, AT_DECLARATION) || !die_number(die, AT_BYTE_SIZE, &found.size) ||
	    !debug_spend(die->unit->debug, name.len / sizeof(uint64_t)))
		return;
	die_number(die, AT_DECL_LINE, &found.line);
	known = (void *)dict_enter(&catalogue->definitions, name, sizeof(found))->value;
	if (!known->entry.unit)
		*known = found;
	/* In C, each file may have a struct of its own by one name. */
	known->is_ambiguous |= known->size != found.size ||
			       (die->unit->language == LANGUAGE_C && known->line != found.line);
}

static void put_whole_name(struct buf *out, const struct die *die)
{
	struct die named = *die;

	put_scopes(out, die);
	if (die_inherit(&named, AT_NAME))
		buf_add(out, short_enough(die_string(&named, AT_NAME)));
}

static void add_scope(struct catalogue *catalogue, struct scope_path *path, const struct die *die,
		      uint32_t depth)
{
	struct buf *name = &path->name;
	size_t start = name->len = path->ends[depth];

	if (depth == 1 && die_has(die, AT_ORIGIN))
		put_whole_name(name, die);
	else
		buf_add(name, short_enough(die_string(die, AT_NAME)));
	if (name->len > start && die->tag != DW_TAG_namespace)
		add_definition(catalogue, die, buf_str(name));
	if (!die->has_children || depth + 1 == DEPTH_MAX)
		return;
	if (name->len > start)
		buf_add_text(name, "::");
	path->depth = depth + 1;
	path->ends[path->depth] = name->len;
}

static void add_unit(struct catalogue *catalogue, struct unit *unit)
{
	struct unit_pass pass = { .unit = unit, .offset = unit->root };
	struct scope_path path = { .depth = 1 };
	uint32_t depth;
	struct die die;

	while (unit_pass_next(&pass, WANTED_TAGS, &die, &depth)) {
		if (die.tag == DW_TAG_variable) {
			add_variable(catalogue, &die);
		} else if (die.tag == DW_TAG_typedef) {
			if (depth == 1)
				add_alias(catalogue, &die);
		} else if (depth && depth <= path.depth) {
			path.depth = depth;
			add_scope(catalogue, &path, &die, depth);
		}
	}
	buf_free(&path.name);
}

/* Visits the units of @debug or, with @only_types, those that no skeleton leads to. */
static void visit_units(struct catalogue *catalogue, struct debug *debug, bool only_types,
			void (*visit)(struct catalogue *catalogue, struct unit *unit))
{
	if (!debug)
		return;
	vec_foreach(linked, &debug->units) {
		bool is_wanted = !only_types || linked->type_entry;
		struct unit *unit = is_wanted && unit_prepare(linked) ? unit_entries(linked) : NULL;

		if (unit)
			visit(catalogue, unit);
	}
}

/* Of the entries for one address, the first comes last, where a search finds it. */
static int compare_variables(const void *a, const void *b)
{
	const struct static_variable *x = a, *y = b;

	return x->address != y->address ? COMPARE(x->address, y->address)
					: COMPARE(y->arrival, x->arrival);
}

static struct catalogue *catalogue_of(struct debug *debug)
{
	struct catalogue *catalogue = debug->catalogue;

	if (catalogue)
		return catalogue;
	catalogue = debug->catalogue = mem_zalloc(sizeof(*catalogue));
	visit_units(catalogue, debug, false, add_unit);
	visit_units(catalogue, debug->common, false, add_unit);
	visit_units(catalogue, debug->package, true, add_unit);
	vec_foreach(split, &debug->splits)
		visit_units(catalogue, *split, true, add_unit);
	vec_sort(&catalogue->variables, compare_variables);
	return catalogue;
}

bool catalogue_find(struct debug *debug, struct str name, struct die *die)
{
	const struct definition *found = dict_get(&catalogue_of(debug)->definitions, name);

	return found && !found->is_ambiguous &&
	       die_read(found->entry.unit, found->entry.offset, die);
}

bool catalogue_define(struct debug *debug, struct die *die)
{
	struct buf name = { 0 };
	bool is_found;

	put_whole_name(&name, die);
	is_found = catalogue_find(debug, buf_str(&name), die);
	buf_free(&name);
	return is_found;
}

const char *catalogue_alias(struct debug *debug, const struct die *die)
{
	uint64_t key = alias_key(die);

	return key && die_is_global(die) ? idmap_get(&catalogue_of(debug)->aliases, key) : NULL;
}

bool catalogue_variable(struct debug *debug, uint64_t address, struct die *die, uint64_t *start)
{
	const struct catalogue *catalogue = catalogue_of(debug);
	size_t count = count_at_or_below(catalogue->variables.at, catalogue->variables.len,
					 sizeof(struct static_variable), address);
	const struct static_variable *variable;

	if (!count)
		return false;
	variable = &catalogue->variables.at[count - 1];
	*start = variable->address;
	return die_read(variable->entry.unit, variable->entry.offset, die);
}

static void add_functions(struct catalogue *catalogue, struct unit *unit)
{
	struct die die;

	for (uint64_t at = unit->root;
	     die_search(unit, at, DW_TAG_subprogram, AT_BIT(AT_NAME), &die); at = die.next)
		if (!die_has(&die, AT_DECLARATION))
			dict_intern(&catalogue->functions, short_enough(die_string(&die, AT_NAME)));
}

bool debug_defines_function(struct debug *debug, struct str name)
{
	struct catalogue *catalogue = catalogue_of(debug);

	if (!catalogue->has_functions)
		visit_units(catalogue, debug, false, add_functions);
	catalogue->has_functions = true;
	return dict_get(&catalogue->functions, name);
}

static void add_go_types(struct catalogue *catalogue, struct unit *unit)
{
	const uint64_t tags = TAG_BIT(DW_TAG_base_type) | TAG_BIT(DW_TAG_pointer_type) |
			      TAG_BIT(DW_TAG_array_type) | TAG_BIT(DW_TAG_structure_type);
	struct unit_pass pass = { .unit = unit, .offset = unit->root };
	uint64_t offset;
	uint32_t depth;
	struct die die;

	while (unit->language == LANGUAGE_GO && unit_pass_next(&pass, tags, &die, &depth)) {
		struct entry *entry;

		if (!die_address(&die, AT_GO_DESCRIPTOR, &offset) || !offset ||
		    idmap_get(&catalogue->go_types, offset))
			continue;
		entry = mem_zalloc(sizeof(*entry));
		*entry = die_entry(&die);
		idmap_put(&catalogue->go_types, offset, entry);
	}
}

bool catalogue_go_type(struct debug *debug, uint64_t offset, struct die *die)
{
	struct catalogue *catalogue = catalogue_of(debug);
	const struct entry *entry;

	if (!catalogue->has_go_types)
		visit_units(catalogue, debug, false, add_go_types);
	catalogue->has_go_types = true;
	entry = idmap_get(&catalogue->go_types, offset);
	return entry && die_read(entry->unit, entry->offset, die);
}

void catalogue_free(struct catalogue *catalogue)
{
	if (!catalogue)
		return;
	vec_free(&catalogue->variables);
	dict_clear(&catalogue->definitions, NULL);
	dict_clear(&catalogue->functions, NULL);
	idmap_clear(&catalogue->aliases, NULL);
	idmap_clear(&catalogue->go_types, free);
	free(catalogue);
}
