/* A unit's functions, indexed at its first hit, and a function's inlined calls, at its own. */
#include "dwarf-internal.h"

enum { DEPTH_MAX = 512 };
#define NO_CALL UINT32_MAX

struct call {
	uint64_t entry;
	uint32_t caller; /* the inlined call that it is within, or NO_CALL */
};

struct function {
	uint64_t entry;
	bool is_indexed;
	VEC(struct call) calls; /* each after its caller */
	struct spans code;	/* to the index of a call */
};

struct functions {
	VEC(struct function) all;
	struct spans code;
};

static struct functions *index_functions(struct unit *unit)
{
	struct functions *functions = mem_zalloc(sizeof(*functions));
	struct die die;

	/* They can be anywhere: a lambda's is inside a type inside another function. */
	for (uint64_t at = unit->root;
	     die_search(unit, at, DW_TAG_subprogram, AT_BIT(AT_LOW_PC) | AT_BIT(AT_RANGES), &die);
	     at = die.next) {
		size_t before = functions->code.len;

		die_add_ranges(&die, &functions->code, functions->all.len);
		if (functions->code.len > before)
			vec_push(&functions->all, (struct function){ .entry = die.offset });
	}
	spans_sort(&functions->code, NULL, NULL);
	return functions;
}

static void index_calls(struct unit *unit, struct function *function)
{
	uint32_t callers[DEPTH_MAX] = { NO_CALL };
	size_t depth = 0;
	struct die die;
	bool goes_on = die_read(unit, function->entry, &die) && die_to_child(&die);

	function->is_indexed = true;
	while (goes_on && (die.tag || depth)) {
		uint32_t caller = callers[depth];

		if (die.tag == DW_TAG_inlined_subroutine) {
			vec_push(&function->calls, (struct call){ die.offset, caller });
			caller = (uint32_t)function->calls.len - 1;
			die_add_ranges(&die, &function->code, caller);
		}
		/* A nested function's calls are its own. */
		if (die.tag == DW_TAG_subprogram || (die.has_children && depth + 1 == DEPTH_MAX)) {
			goes_on = die_skip_children(&die);
			continue;
		}
		if (die.has_children)
			callers[++depth] = caller;
		depth -= !die.tag;
		goes_on = die_read(unit, die.next, &die);
	}
	spans_sort(&function->code, NULL, NULL);
}

void functions_free(struct functions *functions)
{
	if (!functions)
		return;
	vec_foreach(function, &functions->all) {
		vec_free(&function->calls);
		spans_free(&function->code);
	}
	vec_free(&functions->all);
	spans_free(&functions->code);
	free(functions);
}

static void add_callers(struct unit *unit, const struct function *function, uint32_t index,
			struct inline_chain *chain)
{
	const struct call *call = &function->calls.at[index];
	struct die die;

	if (call->caller != NO_CALL)
		add_callers(unit, function, call->caller, chain);
	if (die_read(unit, call->entry, &die))
		vec_push(chain, die_names(&die));
}

bool debug_inlines(struct debug *debug, uint64_t address, struct inline_chain *chain)
{
	struct unit *linked = debug_unit_of_code(debug, address);
	struct unit *unit = linked ? unit_entries(linked) : NULL;
	struct function *function;
	const struct span *span;

	chain->len = 0;
	if (!unit)
		return !linked;
	if (!unit->functions)
		unit->functions = index_functions(unit);
	span = spans_find(&unit->functions->code, address, NULL);
	if (!span)
		return true;
	function = &unit->functions->all.at[span->value];
	if (!function->is_indexed)
		index_calls(unit, function);
	span = spans_find_greatest(&function->code, address);
	if (span)
		add_callers(unit, function, (uint32_t)span->value, chain);
	return true;
}
