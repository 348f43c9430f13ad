/*
 * Walking a std::map or a std::list is done by a few functions inside libstdc++, which seldom has
 * DWARF. Their parameters and the nodes' links are fixed by its ABI, so they are described here.
 */
#include "analysis.h"

static const struct known_function {
	const char *prefix; /* of its mangled name */
	bool is_of_list;
	uint8_t first, count; /* which of its arguments point to nodes */
} known_functions[] = {
	{ "_ZSt18_Rb_tree_incrementP", false, 0, 1 },
	{ "_ZSt18_Rb_tree_decrementP", false, 0, 1 },
	{ "_ZSt29_Rb_tree_insert_and_rebalancebP", false, 1, 3 },
	{ "_ZSt28_Rb_tree_rebalance_for_eraseP", false, 0, 2 },
	{ "_ZNSt8__detail15_List_node_base7_M_hookE", true, 0, 2 },
	{ "_ZNSt8__detail15_List_node_base9_M_unhookE", true, 0, 1 },
	{ "_ZNSt8__detail15_List_node_base11_M_transferE", true, 0, 3 },
};

static const struct known_function *find_known(const struct symbol *function)
{
	/* A name with a suffix is of a clone, whose parameters may differ. */
	for (size_t i = 0; i < ARRAY_SIZE(known_functions) && function; i++)
		if (str_starts(function->name, known_functions[i].prefix) &&
		    !str_has(function->name, '.'))
			return &known_functions[i];
	return NULL;
}

bool typing_knows(const struct symbol *function)
{
	return find_known(function);
}

/* Returns the type of a pointer to a node. */
static struct type *make_node(struct typing *typing, bool is_of_list)
{
	static const char *const tree[] = { "_M_color", "_M_parent", "_M_left", "_M_right", NULL };
	static const char *const list[] = { "_M_next", "_M_prev", NULL };
	const uint64_t word = typing->arch->word_size;
	struct type *node = type_make(
		typing->debug, SHAPE_STRUCT, (is_of_list ? 2 : 4) * word,
		is_of_list ? "std::__detail::_List_node_base" : "std::_Rb_tree_node_base", NULL);
	struct type *pointer = type_make(typing->debug, SHAPE_POINTER, word, NULL, node);
	struct type *colour = type_make(typing->debug, SHAPE_NUMBER, sizeof(uint32_t),
					"std::_Rb_tree_color", NULL);
	const char *const *names = is_of_list ? list : tree;

	for (size_t i = 0; names[i]; i++) {
		struct type *type = is_of_list || i ? pointer : colour;

		type_add_member(node, (struct member){ names[i], type, .offset = i * word,
						       .size = type->size });
	}
	return pointer;
}

void describe_known_function(struct analysis *analysis, const struct symbol *function)
{
	const struct known_function *known = find_known(function);
	const struct calling_convention *calls = analysis->arch->calls;
	struct local argument = { .code = { function->address, function->address },
				  .type = make_node(analysis->typing, known->is_of_list) };

	vec_push(&analysis->info.code,
		 (struct address_range){ function->address, function->address + function->size });
	for (int i = known->first; i < known->first + known->count && i < calls->argument_count;
	     i++) {
		argument.reg = calls->arguments[i];
		vec_push(&analysis->info.locals, argument);
	}
}

void learn_next_node(const struct type *callee, const struct holding *node, struct holding *result)
{
	struct str name = type_tag(callee);

	if (!str_is(name, "_Rb_tree_increment") && !str_is(name, "_Rb_tree_decrement"))
		return;
	for (size_t i = 0; i < node->pointees.count; i++) {
		const struct pointee *from = &node->pointees.at[i];

		if (!from->offset && !from->stride && is_node(from->type))
			holding_learn(result, (struct pointee){ from->type, .is_lone = true,
								.may_be_head = true });
	}
}
