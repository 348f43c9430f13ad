/* Decoding a stretch of code into what it takes to follow its jumps. */
#include "internal.h"

static enum passage passage_of(const struct operation *operation, uint32_t word)
{
	static const uint8_t passages[] = {
		[CONTROL_NEXT] = PASSES_ON,	 [CONTROL_PADDING] = PASSES_ON_IDLY,
		[CONTROL_CALL] = PASSES_BY_CALL, [CONTROL_BRANCH] = PASSES_BY_BRANCH,
		[CONTROL_JUMP] = PASSES_BY_JUMP, [CONTROL_COMPUTED_JUMP] = PASSES_BY_POINTER,
		[CONTROL_END] = PASSES_NOWHERE,
	};

	/* A ret by any register but the link register is a jump in disguise. */
	if (matches(word, 0xfffffc1f, 0xd65f0000) && register_or_sp(word, RN) != ARM64_LR)
		return PASSES_BY_POINTER;
	return passages[operation->control];
}

static uint32_t registers_written(const struct operation *operation)
{
	uint64_t written = operation->erased;

	for (size_t i = 0; i < operation->effect_count; i++)
		if (operation->effects[i].kind != EFFECT_STORE)
			written |= REGISTER_BIT(operation->effects[i].reg);
	return (uint32_t)written;
}

static enum move move_of_transfer(const struct transfer *transfer, struct step *step)
{
	bool has_first = transfer->data[0] != REGISTER_NONE;

	if (!transfer->count || transfer->width != transfer->count * sizeof(uint64_t))
		return MOVES_RESULT;
	step->has_slot = (transfer->base == ARM64_SP || transfer->base == ARM64_FP) &&
			 transfer->index == REGISTER_NONE;
	step->displacement = transfer->offset + (has_first ? 0 : (int32_t)sizeof(uint64_t));
	step->to = step->from = transfer->data[has_first ? 0 : transfer->count - 1];
	step->other = transfer->data[1];
	step->is_pair = has_first && transfer->count == 2 && step->other != REGISTER_NONE;
	if (step->to == REGISTER_NONE)
		return MOVES_RESULT;
	return transfer->loads ? MOVES_WORD : step->has_slot ? MOVES_TO_SLOT : MOVES_RESULT;
}

static enum move move_of(const struct operation *operation, uint32_t word, struct step *step)
{
	const struct effect *effect = &operation->effects[0];
	const struct sum *sum = &effect->sum;
	struct transfer transfer;

	if (arm64_transfer(word, &transfer))
		return move_of_transfer(&transfer, step);
	step->to = register_or_none(word, RD);
	if (step->to == REGISTER_NONE)
		return MOVES_RESULT;
	if (matches(word, 0xffe00c00, 0x9a800000)) { /* csel */
		uint8_t first = register_or_sp(word, RN), second = register_or_sp(word, RM);

		step->from = first == step->to ? second : first;
		return first == step->to || second == step->to ? MOVES_EITHER : MOVES_RESULT;
	}
	if (operation->effect_count != 1 || effect->kind != EFFECT_SUM || effect->reg != step->to ||
	    sum->index != REGISTER_NONE)
		return MOVES_RESULT;
	step->from = sum->base;
	return sum->base == REGISTER_NONE ? MOVES_WORD
	       : sum->displacement	  ? MOVES_RESULT
					  : MOVES_COPY;
}

/* Returns false for a branch that we do not know, which may lead anywhere. */
static bool add_step(struct sweep *sweep, uint32_t word, uint64_t address)
{
	struct step step = { .address = address, .length = WORD_SIZE };
	struct operation operation;
	bool is_known = arm64_translate(word, address, &operation);

	step.passage = (uint8_t)passage_of(&operation, word);
	step.written = registers_written(&operation);
	branch_target(word, address, &step.target);
	if (step.passage == PASSES_BY_POINTER)
		step.from = register_or_sp(word, RN);
	else
		step.move = (uint8_t)move_of(&operation, word, &step);
	vec_push(&sweep->steps, step);
	vec_push(&sweep->words, word);
	return is_known || !matches(word, 0x7e000000, 0x74000000);
}

static bool is_anchor_of_switch(const struct sweep *sweep, size_t at)
{
	struct dispatch dispatch;

	for (size_t sum = at + 1; sum <= at + 2; sum++)
		if (find_dispatch(sweep, sum, &dispatch) && dispatch.anchor &&
		    dispatch.load == (sum == at + 1 ? at - 1 : at + 1))
			return true;
	return false;
}

/* An add goes with the last adrp of its register. switches.c finds those that are further apart. */
static void add_mentions(struct sweep *sweep, size_t first)
{
	uint64_t pages[ARM64_PC] = { 0 };

	for (size_t at = first; at < sweep->steps.len; at++) {
		uint64_t address = sweep->steps.at[at].address;
		uint32_t word = sweep->words.at[at];

		if (is_adr(word) && !is_anchor_of_switch(sweep, at))
			vec_push(&sweep->mentions, adr_result(word, address));
		if (matches(word, 0xffc00000, 0x91000000) && pages[register_or_sp(word, RN)])
			vec_push(&sweep->mentions,
				 pages[register_or_sp(word, RN)] + bits(word, 21, 10));
		for (uint32_t left = sweep->steps.at[at].written; left; left &= left - 1)
			pages[__builtin_ctz(left)] = matches(word, 0x9f000000, 0x90000000)
							     ? adr_result(word, address)
							     : 0;
	}
}

/* Data among the code does no harm: it is never run, and cannot put the sweep out of step. */
static bool sweep_range(struct sweep *sweep, const struct elf_file *file,
			struct address_range range)
{
	size_t size = range.end - range.start, first = sweep->steps.len;
	struct buf code = { 0 };
	bool is_whole;

	code.len = elf_file_read(file, range.start, buf_reserve(&code, size), size);
	is_whole = code.len == size && range.start % WORD_SIZE == 0;
	for (size_t at = 0; at + WORD_SIZE <= code.len; at += WORD_SIZE)
		is_whole &= add_step(sweep, word_at(buf_str(&code), at), range.start + at);
	add_mentions(sweep, first);
	buf_free(&code);
	return is_whole;
}

static void add_jumps(struct entrances *entrances, struct str code, uint64_t address)
{
	uint64_t target;

	for (size_t at = -address % WORD_SIZE; at < code.len; at += WORD_SIZE)
		if (branch_target(word_at(code, at), address + at, &target))
			entrances_add(entrances, target);
}

const struct flow_rules arm64_flow_rules = {
	.sweep = sweep_range,
	.accept_switches = arm64_accept_switches,
	.add_jumps = add_jumps,
};

void arm64_find_tables(const struct elf_file *file, struct address_range range,
		       struct jump_tables *tables)
{
	struct sweep sweep = { 0 };

	sweep_range(&sweep, file, range);
	sweep_index(&sweep);
	arm64_accept_switches(&sweep, file);
	vec_foreach(step, &sweep.steps)
		if (step->is_table_target)
			vec_push(&tables->cases, step->address);
	vec_foreach(mention, &sweep.mentions)
		vec_push(&tables->addresses, *mention);
	sweep_free(&sweep);
}
