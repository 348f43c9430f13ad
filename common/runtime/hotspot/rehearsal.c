/*
 * Running generated code in our heads. It has no unwind tables, and a sample can catch it with half
 * a frame. But its own instructions say how it would finish that frame, or take it down again.
 *
 * Every path keeps the stack in order, so any will do. A branch is taken if it leads forwards,
 * which gets out of loops and past the checks that guard rare cases.
 */
#include "internal.h"

/* Stores that are further than this from the stack pointer are not to the present frame. */
enum { FRAME_REACH = 64 << 10 };
/* An instruction may store this far below the stack pointer, and then move that down. */
enum { PUSH_REACH = 512 };

void rehearsal_begin(struct rehearsal *rehearsal, const struct runtime_walk *walk)
{
	rehearsal->registers = *walk->registers;
	rehearsal->stack = walk->stack;
	rehearsal->store_count = 0;
}

static size_t find_store(const struct rehearsal *rehearsal, uint64_t address)
{
	size_t i = 0;

	while (i < rehearsal->store_count && rehearsal->stores[i].address != address)
		i++;
	return i;
}

bool rehearsal_read(const struct rehearsal *rehearsal, uint64_t address, uint64_t *word)
{
	size_t i = find_store(rehearsal, address);

	if (i == rehearsal->store_count)
		return stack_read_word(rehearsal->stack, rehearsal->registers.arch, address, word);
	*word = rehearsal->stores[i].value;
	return rehearsal->stores[i].is_known;
}

static bool add_register(const struct registers *registers, uint8_t number, int64_t scale,
			 uint64_t *total)
{
	if (number == REGISTER_NONE)
		return true;
	*total += register_get(registers, number) * (uint64_t)scale;
	return register_is_known(registers, number);
}

/* Returns false if there is no room to remember it. */
static bool store(struct rehearsal *rehearsal, uint64_t address, uint8_t number)
{
	const struct registers *registers = &rehearsal->registers;
	size_t i = find_store(rehearsal, address);
	bool is_known = number != REGISTER_NONE && register_is_known(registers, number);

	if (address + PUSH_REACH - register_get(registers, registers->arch->sp) > FRAME_REACH)
		return true;
	if (i == REHEARSED_STORES_MAX)
		return false;
	rehearsal->store_count += i == rehearsal->store_count;
	rehearsal->stores[i] =
		(struct rehearsed_store){ address, is_known ? registers->value[number] : 0,
					  is_known };
	return true;
}

/* Only whole words are followed, since nothing smaller is a part of a frame. */
static bool apply(struct rehearsal *rehearsal, const struct effect *effect)
{
	struct registers *registers = &rehearsal->registers;
	const struct sum *sum = &effect->sum;
	uint64_t value = effect->kind == EFFECT_AND ? 0 : (uint64_t)sum->displacement;
	bool is_known = effect->width == WORD && add_register(registers, sum->base, 1, &value) &&
			add_register(registers, sum->index, sum->scale, &value);

	if (effect->kind == EFFECT_STORE)
		return !is_known || store(rehearsal, value, effect->reg);
	if (effect->kind == EFFECT_AND)
		value &= (uint64_t)sum->displacement;
	else if (effect->kind == EFFECT_LOAD)
		is_known = is_known && rehearsal_read(rehearsal, value, &value);
	else if (effect->kind != EFFECT_SUM)
		is_known = false;
	if (effect->reg == REGISTER_NONE)
		return true;
	if (is_known)
		register_set(registers, effect->reg, value);
	else
		register_forget(registers, effect->reg);
	return true;
}

/* Where a jump by a register leads, or 0. Only AArch64 needs such jumps to reach a known place. */
static uint64_t computed_target(const struct registers *registers, const struct operation *jump)
{
	const struct effect *effect = &jump->effects[0];

	return registers->arch->has_link_register && jump->effect_count &&
			       effect->kind == EFFECT_SUM && effect->sum.base != REGISTER_NONE
		       ? register_get(registers, effect->sum.base)
		       : 0;
}

enum course rehearse(struct rehearsal *rehearsal, struct jvm *jvm, struct blob *blob)
{
	struct registers *registers = &rehearsal->registers;
	const struct arch *arch = registers->arch;
	uint64_t ip = register_get(registers, arch->ip), next;
	struct operation operation;

	if (!blob_operation(jvm, blob, arch, ip, &operation))
		return COURSE_IS_LOST;
	/* Of the instructions that end a path, only a return reads the stack or a register. */
	if (operation.control == CONTROL_END)
		return operation.memory.loads || computed_target(registers, &operation)
			       ? COURSE_LEAVES
			       : COURSE_IS_LOST;
	if (operation.control == CONTROL_COMPUTED_JUMP) {
		rehearsal->target = computed_target(registers, &operation);
		if (rehearsal->target < blob->code.start || rehearsal->target >= blob->code.end)
			return operation.memory.loads ? COURSE_JUMPS_BY_MEMORY
						      : COURSE_JUMPS_BY_REGISTER;
		register_set(registers, arch->ip, rehearsal->target);
		return COURSE_GOES_ON;
	}
	next = ip + operation.length;
	if (operation.control == CONTROL_JUMP ||
	    (operation.control == CONTROL_BRANCH && operation.target > ip))
		next = operation.target;
	if (operation.control != CONTROL_CALL && (next < blob->code.start || next > blob->code.end))
		return COURSE_LEAVES;
	for (size_t i = 0; i < operation.effect_count; i++)
		if (!apply(rehearsal, &operation.effects[i]))
			return COURSE_IS_LOST;
	registers->known &=
		operation.control == CONTROL_CALL ? arch->calls->preserved : ~operation.erased;
	register_set(registers, arch->ip, next);
	return operation.control == CONTROL_CALL ? COURSE_CALLS : COURSE_GOES_ON;
}
