/* A unit's functions, indexed at its first hit, and a function's inlined calls, at its own. */
#include <sys/param.h>

#include "internal.h"

enum { DEPTH_BITS = 9, DEPTH_MAX = 1 << DEPTH_BITS, RANGE_MAX = UINT32_MAX >> DEPTH_BITS };

/*
 * One range of the code of an inlined call. Large programs have millions, so it has only the low
 * bits of the address, which is enough within one function. A call with no code has an empty one.
 */
struct call {
	uint32_t start;
	uint32_t entry; /* its distance from the function's */
	unsigned int size : 32 - DEPTH_BITS;
	unsigned int depth : DEPTH_BITS; /* how many calls it is within */
};

struct function {
	uint64_t entry;
	struct call *calls; /* each after its caller; NULL until they are indexed */
	size_t call_count;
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
	vec_trim(&functions->all);
	vec_trim(&functions->code);
	spans_sort(&functions->code, NULL, NULL);
	return functions;
}

struct new_call {
	struct debug *debug;
	uint64_t text_end;
	struct call call;
};

static void add_call_range(struct address_range code, struct cursor none, void *context)
{
	struct new_call *adding = context;

	(void)none;
	code.end = MIN(code.end, adding->text_end);
	for (; code.start < code.end && debug_spend(adding->debug, 1);
	     code.start += adding->call.size) {
		adding->call.start = (uint32_t)code.start;
		adding->call.size = MIN(code.end - code.start, RANGE_MAX) & RANGE_MAX;
		vec_push(&adding->debug->new_calls, adding->call);
	}
}

/* Leaves the calls of the function at @entry in the debug information's new_calls. */
static void find_calls(struct unit *unit, uint64_t entry)
{
	const uint64_t tags = TAG_BIT(DW_TAG_inlined_subroutine) | TAG_BIT(DW_TAG_subprogram);
	uint32_t levels[DEPTH_MAX]; /* how deep among the entries each of the open calls is */
	uint32_t depth = 0, level, nested_level = UINT32_MAX;
	struct unit_pass pass;
	struct die die;

	unit->debug->new_calls.len = 0;
	if (!die_read(unit, entry, &die) || !die.has_children)
		return;
	pass = (struct unit_pass){ .unit = unit, .offset = die.next, .depth = 1, .least_depth = 1 };
	while (unit_pass_next(&pass, tags, &die, &level) && die.offset - entry <= UINT32_MAX) {
		struct new_call adding = { .debug = unit->debug,
					   .text_end = linked_unit(unit)->debug->text.end };

		/* A nested function's calls are its own. */
		if (pass.dip > nested_level)
			continue;
		nested_level = die.tag == DW_TAG_subprogram ? level : UINT32_MAX;
		while (depth && levels[depth - 1] >= pass.dip)
			depth--;
		if (die.tag != DW_TAG_inlined_subroutine || depth == DEPTH_MAX)
			continue;
		adding.call = (struct call){ .entry = (uint32_t)(die.offset - entry),
					     .depth = depth % DEPTH_MAX };
		die_each_range(&die, add_call_range, &adding);
		if (!adding.call.size && die.has_children)
			vec_push(&unit->debug->new_calls, adding.call);
		levels[depth++] = level;
	}
}

static void index_calls(struct unit *unit, struct function *function)
{
	const struct debug *debug = unit->debug;

	if (function->calls)
		return;
	find_calls(unit, function->entry);
	function->call_count = debug->new_calls.len;
	function->calls = mem_dup(debug->new_calls.at, debug->new_calls.len * sizeof(struct call));
}

void functions_free(struct functions *functions)
{
	if (!functions)
		return;
	vec_foreach(function, &functions->all)
		free(function->calls);
	vec_free(&functions->all);
	spans_free(&functions->code);
	free(functions);
}

static struct inlined_call read_call(struct entry entry)
{
	struct inlined_call call = { .id = entry_key(entry) };
	uint64_t line = 0;
	struct die die;

	if (!die_read(entry.unit, entry.offset, &die))
		return call;
	if (die_number(&die, AT_CALL_FILE, &call.file))
		die_number(&die, AT_CALL_LINE, &line);
	call.line = (uint32_t)line;
	call.names = die_names(&die);
	return call;
}

/* Makes @chain of the last call that has code at @address, and of the calls that it is within. */
static void fill_chain(struct unit *unit, const struct function *function, uint64_t address,
		       struct inline_chain *chain)
{
	const struct call *call = function->calls + function->call_count;
	size_t earlier = chain->len, depth;
	uint64_t offsets[DEPTH_MAX];

	chain->len = 0;
	while (call > function->calls && (uint32_t)address - call[-1].start >= call[-1].size)
		call--;
	if (call == function->calls)
		return;
	chain->len = call[-1].depth + 1;
	vec_reserve(chain, chain->len);
	for (depth = chain->len; depth && call-- > function->calls;) {
		if (call->depth >= depth)
			continue;
		offsets[--depth] = function->entry + call->entry;
		__builtin_prefetch((const void *)entry_key((struct entry){ unit, offsets[depth] }));
	}
	for (; depth < chain->len; depth++) {
		struct entry entry = { unit, offsets[depth] };

		if (depth >= earlier || chain->at[depth].id != entry_key(entry))
			chain->at[depth] = read_call(entry);
	}
}

struct functions *functions_of(struct unit *unit)
{
	if (!unit->functions)
		unit->functions = index_functions(unit);
	return unit->functions;
}

/* Returns NULL if no function of @unit has code at @address. */
static struct function *function_at(struct unit *unit, uint64_t address)
{
	const struct span *span = spans_find(&functions_of(unit)->code, address, NULL);

	return span ? &unit->functions->all.at[span->value] : NULL;
}

bool function_entry_at(struct debug *debug, uint64_t address, struct die *die)
{
	struct unit *linked = debug_unit_of_code(debug, address);
	struct unit *unit = linked ? unit_entries(linked) : NULL;
	const struct function *function = unit ? function_at(unit, address) : NULL;

	return function && die_read(unit, function->entry, die);
}

bool debug_covers(struct debug *debug, uint64_t address)
{
	return debug_unit_of_code(debug, address);
}

struct function_names debug_function(struct debug *debug, uint64_t address)
{
	struct die die;

	return function_entry_at(debug, address, &die) ? die_names(&die)
						       : (struct function_names){ 0 };
}

bool debug_has_rivals(struct debug *debug, uint64_t address)
{
	const struct span *claim = NULL;
	uint64_t unit = 0;

	while (debug->has_repeated_code && (claim = spans_find(&debug->code, address, claim)) &&
	       claim->value != unit)
		unit = claim->value;
	return claim;
}

void debug_prefer_rival(struct debug *debug, uint64_t address,
			bool (*is_called)(struct str name, struct function_names rival),
			struct str name)
{
	struct unit *linked = debug_unit_of_code(debug, address);
	struct unit *unit = linked ? unit_entries(linked) : NULL;
	struct span *first;
	struct spans *code;
	struct die die;

	if (!unit || !function_at(unit, address))
		return;
	code = &unit->functions->code;
	first = &code->at[spans_find(code, address, NULL) - code->at];
	for (size_t i = (size_t)(first - code->at) + 1; i--;) {
		struct span *rival = &code->at[i];
		uint64_t index = rival->value;

		if (rival->start != first->start || rival->end != first->end)
			return;
		if (die_read(unit, unit->functions->all.at[index].entry, &die) &&
		    is_called(name, die_names(&die))) {
			rival->value = first->value;
			first->value = index;
			return;
		}
	}
}

static bool unit_defines(struct unit *unit, struct str name)
{
	struct die die;

	for (uint64_t at = unit->root;
	     die_search(unit, at, DW_TAG_subprogram, AT_BIT(AT_NAME), &die); at = die.next)
		if (!die_has(&die, AT_DECLARATION) &&
		    str_equal(str_from(die_string(&die, AT_NAME)), name))
			return true;
	return false;
}

/* lld marks what it folds as discarded. gold leaves each function its claim to the code. */
bool debug_linker_may_have_folded(struct debug *debug, uint64_t address)
{
	const struct span *claim = spans_find(&debug->code, address, NULL);

	return claim && (debug->has_discarded_code || spans_find(&debug->code, address, claim));
}

bool debug_has_twin(struct debug *debug, uint64_t address, struct str name)
{
	const struct span *span = NULL;
	struct die die;

	/*
	 * An assembler describes every alias as a function, and says of none where it is declared.
	 */
	if (!function_entry_at(debug, address, &die) || !die_inherit(&die, AT_DECL_LINE))
		return false;
	if (debug->has_discarded_code)
		return debug_defines_function(debug, name);
	while ((span = spans_find(&debug->code, address, span))) {
		struct unit *unit = unit_entries(&debug->units.at[debug->units.len - span->value]);

		if (unit && unit_defines(unit, name))
			return true;
	}
	return false;
}

bool debug_inlines(struct debug *debug, uint64_t address, struct inline_chain *chain)
{
	struct unit *linked = debug_unit_of_code(debug, address);
	struct unit *unit = linked ? unit_entries(linked) : NULL;
	struct function *function = unit ? function_at(unit, address) : NULL;

	if (!function) {
		chain->len = 0;
		return unit || !linked;
	}
	index_calls(unit, function);
	fill_chain(unit, function, address, chain);
	return true;
}

bool unit_add_call_boundaries(struct unit *linked, struct addresses *boundaries)
{
	struct unit *unit = unit_entries(linked);

	if (!unit)
		return false;
	spans_add_boundaries(&functions_of(unit)->code, boundaries);
	vec_foreach(part, &unit->functions->code) {
		struct function *function = &unit->functions->all.at[part->value];

		index_calls(unit, function);
		if (!debug_spend(unit->debug, function->call_count))
			return false;
		for (size_t i = 0; i < function->call_count; i++) {
			const struct call *call = &function->calls[i];
			uint64_t start =
				part->start + (int32_t)(call->start - (uint32_t)part->start);

			if (start < part->end && start + call->size > part->start) {
				vec_push(boundaries, start);
				vec_push(boundaries, start + call->size);
			}
		}
	}
	return true;
}
