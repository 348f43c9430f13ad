/* What can be learnt from the runtime's machine code, which stripping leaves. */
#include <pi/arch/decoder.h>

#include "internal.h"

enum { FUNCTION_SIZE_MAX = 1 << 20, CALLERS_MAX = 1 << 16 };

/* Stands in the cache for a caller that was not found. */
#define NO_CALLER UINT64_MAX

struct operations {
	struct operation *at;
	size_t len, cap;
};

/* The register that the last instruction left an address in. AArch64 takes two to name one. */
struct partial {
	uint8_t reg;
	uint64_t address;
};

/* Appends the instructions of @function, as far as they can be decoded. */
static void decode(const struct go *go, const struct symbol *function, struct operations *all)
{
	const struct decoder *decoder = go->arch->decoder;
	struct operation operation;
	struct buf code = { 0 };

	if (!decoder || function->size > FUNCTION_SIZE_MAX)
		return;
	code.len = elf_file_read(go->file, function->address, buf_reserve(&code, function->size),
				 function->size);
	for (size_t at = 0;
	     at < code.len && decoder->describe(go->arch, str_skip(buf_str(&code), at),
						function->address + at, &operation);
	     at += operation.length)
		vec_push(all, operation);
	buf_free(&code);
}

/* The address that @sum comes to wherever it runs, or 0. */
static uint64_t fixed_address(const struct sum *sum, struct partial partial)
{
	if (sum->index != REGISTER_NONE)
		return 0;
	if (sum->base == REGISTER_NONE)
		return sum->is_address ? (uint64_t)sum->displacement : 0;
	return sum->base == partial.reg ? partial.address + (uint64_t)sum->displacement : 0;
}

/* Returns what @operation leaves for the next one. */
static struct partial add_references(struct references *found, const struct operation *operation,
				     struct partial before)
{
	struct reference reference = { .next = operation->address + operation->length };
	struct partial after = { REGISTER_NONE, 0 };

	if (operation->memory.form == OPERAND_PLAIN)
		reference.target = fixed_address(&operation->memory.sum, before);
	for (size_t i = 0; i < operation->effect_count; i++) {
		const struct effect *effect = &operation->effects[i];
		uint64_t address = fixed_address(&effect->sum, before);

		if (effect->kind == EFFECT_SUM && address) {
			reference.target = address;
			reference.is_call = operation->control == CONTROL_CALL;
			if (!reference.is_call)
				after = (struct partial){ effect->reg, address };
		}
	}
	if (!reference.target)
		return after;
	vec_push(found, reference);
	/* An access to a pair of words refers to both. */
	reference.target += sizeof(uint64_t);
	if (operation->memory.width == 2 * sizeof(uint64_t) && before.reg != REGISTER_NONE)
		vec_push(found, reference);
	return after;
}

void go_references(const struct go *go, const struct symbol *function, struct references *found)
{
	struct partial partial = { REGISTER_NONE, 0 };
	struct operations all = { 0 };

	found->len = 0;
	decode(go, function, &all);
	vec_foreach(operation, &all)
		partial = add_references(found, operation, partial);
	vec_free(&all);
}

/* The effect of @kind that @operation has on @reg, or NULL. */
static const struct effect *effect_on(const struct operation *operation, enum effect_kind kind,
				      uint8_t reg)
{
	for (size_t i = 0; i < operation->effect_count; i++)
		if (operation->effects[i].kind == kind && operation->effects[i].reg == reg)
			return &operation->effects[i];
	return NULL;
}

/*
 * These functions are written by hand, as runs of code that each end in a return. A run is away
 * from the first time that it sets the stack pointer from another register, up to the last.
 */
static enum standing find_standing(const struct arch *arch, const struct operations *all,
				   uint64_t address)
{
	enum standing standing = STANDING_AT_HOME;
	bool has_called = false, has_link = false;

	vec_foreach(operation, all) {
		const struct effect *move = effect_on(operation, EFFECT_SUM, arch->sp);
		bool switches = move && move->sum.base != arch->sp;

		if (operation->address + operation->length > address) {
			if (switches || standing < STANDING_AWAY)
				return standing;
			if (operation->control == CONTROL_END)
				return STANDING_AT_HOME;
		} else if (operation->control == CONTROL_END) {
			standing = STANDING_AT_HOME;
			has_called = has_link = false;
		} else {
			has_link |= effect_on(operation, EFFECT_LOAD, arch->return_column) != NULL;
			has_called |= operation->control == CONTROL_CALL;
			if (switches && standing == STANDING_AT_HOME)
				standing = has_called ? STANDING_SAVED : STANDING_AWAY;
			else if (move && has_link)
				standing = STANDING_FRAMELESS;
		}
	}
	return STANDING_UNKNOWN;
}

enum standing go_standing_at(struct go *go, const struct symbol *function, uint64_t address)
{
	uintptr_t known = (uintptr_t)idmap_get(&go->standings, address);
	struct operations all = { 0 };

	if (!known) {
		if (go->standings.len == CALLERS_MAX)
			idmap_clear(&go->standings, NULL);
		decode(go, function, &all);
		known = find_standing(go->arch, &all, address) + 1;
		idmap_put(&go->standings, address, (void *)known);
		vec_free(&all);
	}
	return (enum standing)(known - 1);
}

/* The function that is called just before the return address @outer, if that call is direct. */
static bool find_called(const struct go *go, uint64_t outer, struct symbol *called)
{
	struct references references = { 0 };
	struct symbol caller;
	uint64_t target = 0;

	if (go_function_at(go->file, outer - 1, &caller))
		go_references(go, &caller, &references);
	vec_foreach(reference, &references)
		if (reference->is_call && reference->next == outer)
			target = reference->target;
	vec_free(&references);
	return target && go_function_at(go->file, target, called);
}

/* A closure is named after the function that makes it, as in "runtime.gcStart.func2". */
static bool find_maker(const struct go *go, const struct symbol *closure, struct symbol *maker)
{
	const char *suffix = memrchr(closure->name.ptr, '.', closure->name.len);

	return suffix && str_starts(str_between(suffix, str_end(closure->name)), ".func") &&
	       go_function_named(go->file, str_between(closure->name.ptr, suffix), maker);
}

/* A function is passed either by its address, or by that of a constant that holds its address. */
static bool stands_for(const struct go *go, uint64_t target, uint64_t function)
{
	uint64_t word = 0;

	elf_file_read(go->file, target, &word, sizeof(word));
	return target == function || word == function;
}

/*
 * Returns the return address of the one call from @caller to @callee, the start of @caller if there
 * are several, or 0. If @passed is not 0, only calls after a mention of that function count.
 */
static uint64_t find_call(const struct go *go, const struct symbol *caller, uint64_t callee,
			  uint64_t passed)
{
	struct references references = { 0 };
	uint64_t found = 0, count = 0;
	bool was_mentioned = false;

	go_references(go, caller, &references);
	vec_foreach(reference, &references) {
		if (!reference->is_call) {
			was_mentioned |= passed && stands_for(go, reference->target, passed);
		} else if (reference->target == callee) {
			if (was_mentioned || !passed) {
				found = reference->next;
				count++;
			}
			was_mentioned = false;
		}
	}
	vec_free(&references);
	return count > 1 ? caller->address : found;
}

static uint64_t find_missing_caller(const struct go *go, uint64_t frameless,
				    const struct symbol *inner, uint64_t outer)
{
	struct symbol caller;
	uint64_t found = 0;

	if (find_called(go, outer, &caller)) {
		found = inner->address ? find_call(go, &caller, frameless, inner->address) : 0;
		found = found ? found : find_call(go, &caller, frameless, 0);
	}
	if (!found && inner->address && find_maker(go, inner, &caller))
		found = find_call(go, &caller, frameless, inner->address);
	return found;
}

uint64_t go_missing_caller(struct go *go, uint64_t frameless, uint64_t inner, uint64_t outer)
{
	struct symbol function = { 0 }, called = { 0 };
	uint64_t key, found;

	go_function_at(go->file, frameless, &function);
	go_function_at(go->file, inner, &called);
	key = hash_bytes(
		(struct str){ (const char *)(uint64_t[]){ function.address, called.address, outer },
			      3 * sizeof(uint64_t) });
	found = (uintptr_t)idmap_get(&go->callers, key);
	if (!found) {
		if (go->callers.len == CALLERS_MAX)
			idmap_clear(&go->callers, NULL);
		found = find_missing_caller(go, function.address, &called, outer);
		idmap_put(&go->callers, key, (void *)(uintptr_t)(found ? found : NO_CALLER));
	}
	return found == NO_CALLER ? 0 : found;
}
