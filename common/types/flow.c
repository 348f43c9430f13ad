/* Following what the registers hold through a function, until no block's result changes. */
#include <sys/param.h>

#include <pi/unwind/rules.h>

#include "analysis.h"

enum {
	/* After this many runs of a block its result may only lose knowledge, so that they end. */
	FREE_RUNS = 6,
	WORK_PER_INSTRUCTION = 64,
	WORK_FOR_FREE = 4096,
};

/* Where a frame is taken to go on once the stack pointer has been aligned. */
#define ALIGNED_FRAME (-(1LL << 40))

struct block_result {
	struct state *state; /* at its end, or NULL until it has been run */
	unsigned int runs;
	bool is_stale;
};

struct flow {
	struct analysis *analysis;
	const struct arch *arch;
	struct block_result *results;
	struct state *state;
	uint32_t unknowns; /* the last that was given out */
	uint64_t work;
	/*
	 * At first a list may be known only as it starts out, empty. A load through that null then
	 * gives a null, the one result that does not erase the type which is learnt later.
	 */
	bool is_hopeful, has_hoped;
};

static void set_register(struct flow *flow, uint8_t reg, struct holding holding)
{
	if (holding.stride && !holding.unknown)
		holding.unknown = ++flow->unknowns;
	flow->state->registers[reg] = holding;
}

/* Where the code does not show how deep the stack is, the unwind tables do. */
static void recover_frame(struct flow *flow, uint32_t at)
{
	const struct analysis *analysis = flow->analysis;
	int32_t offset;
	uint8_t reg;

	if (!holding_is_exact(&flow->state->registers[flow->arch->sp], HOLDS_FRAME) &&
	    cfi_frame_address(analysis->typing->file, flow->arch, analysis->code.at[at].address,
			      &reg, &offset))
		set_register(flow, reg, holding_of(HOLDS_FRAME, -(int64_t)offset, 0));
}

static bool is_frame_register(const struct flow *flow, uint8_t reg, const struct holding *holding)
{
	const struct arch *arch = flow->arch;

	return reg == arch->sp ||
	       (reg == arch->fp && holding_is_exact(holding, HOLDS_FRAME) &&
		(!arch->frame_record.ends_frame || holding->first >= -2 * arch->word_size));
}

static void apply_seeds(struct flow *flow, uint32_t at)
{
	const struct analysis *analysis = flow->analysis;

	for (uint32_t i = analysis->first_seed[at]; i < analysis->first_seed[at + 1]; i++) {
		const struct seed *seed = &analysis->seeds.at[i];
		struct holding *holding = &flow->state->registers[seed->reg];

		if (!is_frame_register(flow, seed->reg, holding))
			holding_learn(holding, seed->pointee);
		flow->work++;
	}
}

static void store(struct flow *flow, const struct effect *effect, const struct holding *address)
{
	struct state *state = flow->state;
	int64_t offset = address->first;

	if (address->kind != HOLDS_FRAME || offset < 2 * ALIGNED_FRAME || offset > -ALIGNED_FRAME)
		return;
	state_forget_slots(state, offset - flow->arch->word_size + 1,
			   address->stride ? INT64_MAX : offset + effect->width);
	if (!address->stride && effect->reg != REGISTER_NONE &&
	    effect->width == flow->arch->word_size)
		state_set_slot(state, offset, &state->registers[effect->reg]);
}

static struct holding compute(struct flow *flow, uint32_t at, const struct effect *effect)
{
	struct holding result;

	if (effect->kind == EFFECT_NUMBER)
		return holding_of(HOLDS_NUMBER, 0, 1);
	if (effect->kind == EFFECT_FLAG)
		return (struct holding){ .kind = HOLDS_NUMBER, .stride = 1, .is_pair = true };
	if (effect->kind == EFFECT_PRODUCT)
		return holding_product(&flow->state->registers[effect->sum.base],
				       &flow->state->registers[effect->sum.index]);
	if (effect->kind == EFFECT_AND || effect->kind == EFFECT_OR) {
		result = flow->state->registers[effect->sum.base];
		if (effect->reg == flow->arch->sp && result.kind == HOLDS_FRAME)
			return holding_of(HOLDS_FRAME, ALIGNED_FRAME, 0);
		holding_mask(&result, effect->sum.displacement, effect->kind == EFFECT_AND);
		return result;
	}
	result = evaluate(flow->analysis, flow->state, &effect->sum);
	if (effect->kind == EFFECT_LOAD && flow->is_hopeful && holding_is_null(&result)) {
		flow->has_hoped = true;
		return holding_of(HOLDS_NUMBER, 0, 0);
	}
	if (effect->kind == EFFECT_LOAD)
		return effect->width == flow->arch->word_size
			       ? load_word(flow->analysis, flow->state, at, &result)
			       : holding_anything();
	if (effect->kind == EFFECT_EITHER)
		holding_join(&result, &flow->state->registers[effect->reg]);
	return result;
}

static void apply_effect(struct flow *flow, uint32_t at, const struct effect *effect)
{
	struct state *state = flow->state;
	const struct holding *sp = &state->registers[flow->arch->sp];
	struct holding result;

	if (effect->kind == EFFECT_STORE) {
		result = evaluate(flow->analysis, state, &effect->sum);
		store(flow, effect, &result);
		return;
	}
	result = compute(flow, at, effect);
	/* Code that is not position-independent has its static addresses in 32 bits. */
	if (effect->width < flow->arch->word_size &&
	    (result.kind != HOLDS_STATIC || effect->width < sizeof(uint32_t)))
		holding_narrow(&result);
	if (is_frame_register(flow, effect->reg, &result)) {
		result.pointees.count = 0;
	} else if (result.kind == HOLDS_FRAME) {
		/* Go's check for room works out an address below the stack. */
		if (sp->kind != HOLDS_FRAME || result.first >= sp->first)
			state->escaped = MIN(state->escaped, result.first);
		learn_local(flow->analysis, state, at, &result);
	}
	set_register(flow, effect->reg, result);
}

/* The function that a call is to, by DWARF, or by the type or address in the temporary. */
static struct type *find_callee(const struct flow *flow, uint32_t at)
{
	const struct holding *target = &flow->state->registers[flow->arch->ip];
	const struct typing *typing = flow->analysis->typing;

	if (flow->analysis->callees[at])
		return flow->analysis->callees[at];
	if (holding_is_exact(target, HOLDS_STATIC))
		return debug_function_type(typing->debug, target->first + typing->shift);
	return target->pointees.count == 1 && target->pointees.at[0].type->shape == SHAPE_FUNCTION
		       ? target->pointees.at[0].type
		       : NULL;
}

static struct holding call_result(const struct flow *flow, struct type *callee)
{
	const struct calling_convention *calls = flow->arch->calls;
	const struct holding *registers = flow->state->registers;
	enum language language = flow->analysis->info.language;
	struct holding result = holding_anything();
	struct type *type = callee ? type_target(callee) : NULL;
	struct pointees pointees = { 0 };

	/* C++ returns a smart pointer in memory, and the register then points to that. */
	if (type && type->size == flow->arch->word_size &&
	    (type->shape == SHAPE_POINTER || language == LANGUAGE_RUST))
		pointees_at(type, 0, flow->arch->word_size, &pointees);
	for (size_t i = 0; i < pointees.count; i++)
		holding_learn(&result, pointees.at[i]);
	/* Go passes its first argument in the register of the result. */
	if (callee && language == LANGUAGE_GO)
		learn_go_result(flow->analysis->typing, callee, &registers[calls->result], &result);
	else if (callee && calls->argument_count)
		learn_next_node(callee, &registers[calls->arguments[0]], &result);
	return result;
}

static void erase(struct flow *flow, uint64_t registers)
{
	for (uint8_t reg = 0; reg < flow->arch->register_count; reg++)
		if (registers & REGISTER_BIT(reg))
			set_register(flow, reg, holding_anything());
}

static void apply_call(struct flow *flow, uint32_t at)
{
	struct holding result = call_result(flow, find_callee(flow, at));
	struct state *state = flow->state;
	const struct holding *sp = &state->registers[flow->arch->sp];

	state_forget_slots(state, state->escaped, INT64_MAX);
	if (sp->kind == HOLDS_FRAME)
		state_forget_slots(state, INT64_MIN, sp->first);
	erase(flow, registers_written(flow->analysis, at));
	set_register(flow, flow->arch->calls->result, result);
	if (at + 1 < flow->analysis->code.len)
		recover_frame(flow, at + 1);
}

/* Sets the state to what holds on every way into @block that has been run so far. */
static void enter_block(struct flow *flow, uint32_t index)
{
	const struct block *block = &flow->analysis->blocks.at[index];
	bool is_set = block->is_root || index == flow->analysis->entry;

	state_clear(flow->state, flow->arch);
	if (index == flow->analysis->entry)
		flow->state->registers[flow->arch->sp] =
			holding_of(HOLDS_FRAME, flow->arch->calls->stack_at_entry, 0);
	vec_foreach(predecessor, &block->predecessors) {
		const struct state *theirs = flow->results[*predecessor].state;

		if (theirs)
			(is_set ? state_join : state_copy)(flow->state, theirs, flow->arch);
		is_set |= theirs != NULL;
		flow->work++;
	}
	for (uint8_t reg = 0; reg < flow->arch->register_count; reg++)
		set_register(flow, reg, flow->state->registers[reg]);
	if (block->first < block->end)
		recover_frame(flow, block->first);
}

/* If @touches is not NULL, it gets what each of the block's instructions touches. */
static void run_block(struct flow *flow, uint32_t index, struct touch *touches)
{
	const struct block *block = &flow->analysis->blocks.at[index];

	enter_block(flow, index);
	for (uint32_t at = block->first; at < block->end; at++) {
		const struct operation *operation = &flow->analysis->code.at[at];

		apply_seeds(flow, at);
		if (touches)
			touches[at] = find_touch(flow->analysis, flow->state, at);
		for (size_t i = 0; i < operation->effect_count; i++)
			apply_effect(flow, at, &operation->effects[i]);
		if (operation->control == CONTROL_CALL)
			apply_call(flow, at);
		else if (operation->erased)
			erase(flow, operation->erased);
		flow->work++;
	}
	flow->state->registers[flow->arch->ip] = holding_anything();
	for (uint8_t reg = 0; reg < flow->arch->register_count; reg++)
		holding_forget_unknown(&flow->state->registers[reg]);
	vec_foreach(slot, &flow->state->slots)
		holding_forget_unknown(&slot->holding);
}

/* Runs a block again. If its result changes, so may those of the blocks that it leads to. */
static void refresh_block(struct flow *flow, uint32_t index)
{
	struct block_result *result = &flow->results[index];

	result->is_stale = false;
	run_block(flow, index, NULL);
	if (!result->state) {
		result->state = state_new(flow->arch);
	} else {
		if (++result->runs >= FREE_RUNS) {
			struct state *earlier = state_new(flow->arch);

			state_copy(earlier, result->state, flow->arch);
			state_join(earlier, flow->state, flow->arch);
			state_free(flow->state);
			flow->state = earlier;
		}
		if (state_equal(result->state, flow->state, flow->arch))
			return;
	}
	state_copy(result->state, flow->state, flow->arch);
	vec_foreach(successor, &flow->analysis->blocks.at[index].successors)
		flow->results[*successor].is_stale = true;
}

/* Runs every block, and then those whose inputs have changed. Fails if that is too much work. */
static bool settle(struct flow *flow)
{
	const struct analysis *analysis = flow->analysis;
	uint64_t work_max =
		WORK_FOR_FREE + WORK_PER_INSTRUCTION * (analysis->code.len + analysis->seeds.len);
	bool is_settled = false;

	vec_foreach(index, &analysis->order)
		flow->results[*index].is_stale = true;
	while (!is_settled && flow->work < work_max) {
		is_settled = true;
		vec_foreach(index, &analysis->order) {
			if (!flow->results[*index].is_stale)
				continue;
			refresh_block(flow, *index);
			is_settled = false;
		}
	}
	return is_settled;
}

bool flow_run(struct analysis *analysis, struct touch *touches)
{
	struct flow flow = { .analysis = analysis,
			     .arch = analysis->arch,
			     .results = mem_zarray(analysis->blocks.len, sizeof(*flow.results)),
			     .state = state_new(analysis->arch),
			     .is_hopeful = true };
	bool is_settled = settle(&flow);

	/* A null that is left may be a slot that was changed unseen, so no hope is kept. */
	flow.is_hopeful = false;
	if (is_settled && flow.has_hoped)
		is_settled = settle(&flow);
	for (size_t at = 0; at < analysis->code.len; at++)
		touches[at] = (struct touch){ .why = "unreachable code" };
	for (size_t i = 0; is_settled && i < analysis->order.len; i++)
		run_block(&flow, analysis->order.at[i], touches);
	for (size_t i = 0; i < analysis->blocks.len; i++)
		state_free(flow.results[i].state);
	state_free(flow.state);
	free(flow.results);
	return is_settled;
}
