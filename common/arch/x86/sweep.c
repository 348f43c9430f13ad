/* Decoding a stretch of code from its start, into what it takes to follow its jumps. */
#include "internal.h"

struct sweeper {
	struct sweep *sweep;
	bool is_fixed;	      /* the file is loaded at its own addresses, so a number can be one */
	uint64_t own_ip;      /* what a call has just left in a register, or 0 */
	uint8_t on_stack;     /* the register that was just written to the top of the stack */
	VEC(int32_t) offsets; /* of each "lea" of 32-bit code, which may count from an anchor */
};

static uint8_t number_of(const struct instruction *instruction, ZydisRegister reg)
{
	return x86_register_number(instruction->arch, reg);
}

static uint8_t register_in(const struct instruction *instruction, int operand)
{
	return operand < instruction->info.operand_count_visible &&
			       instruction->operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? number_of(instruction, instruction->operands[operand].reg.value)
		       : REGISTER_NONE;
}

static enum passage passage_of(const struct instruction *instruction)
{
	switch (instruction->info.meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return PASSES_ON_IDLY;
	case ZYDIS_CATEGORY_CALL:
		return PASSES_BY_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return PASSES_BY_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
			       ? PASSES_BY_JUMP
			       : PASSES_BY_POINTER;
	case ZYDIS_CATEGORY_RET:
		return PASSES_NOWHERE;
	default:
		return instruction->info.mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       instruction->info.mnemonic == ZYDIS_MNEMONIC_INT3
			       ? PASSES_NOWHERE
			       : PASSES_ON;
	}
}

/* Sets the registers of a sum in memory. An index that is scaled is no base, and is left out. */
static void take_sum(const struct instruction *instruction, const ZydisDecodedOperand *memory,
		     struct step *step)
{
	step->from = number_of(instruction, memory->mem.base);
	step->other =
		memory->mem.scale == 1 ? number_of(instruction, memory->mem.index) : REGISTER_NONE;
	step->displacement = (int32_t)memory->mem.disp.value;
}

static enum move move_of_memory(const struct instruction *instruction, struct step *step)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	bool is_word = source->size == 8 * instruction->arch->word_size;
	bool is_entry = source->size == 32 && source->mem.base && source->mem.index;

	take_sum(instruction, source, step);
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		if (source->mem.base == ZYDIS_REGISTER_RIP)
			return MOVES_WORD;
		return step->other != REGISTER_NONE && !step->displacement ? MOVES_SUM
									   : MOVES_RESULT;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return is_entry ? MOVES_ENTRY : is_word ? MOVES_WORD : MOVES_RESULT;
	case ZYDIS_MNEMONIC_ADD:
		return is_entry && is_word ? MOVES_ENTRY_SUM : MOVES_RESULT;
	default:
		step->from = step->to;
		return is_word && instruction->info.meta.category == ZYDIS_CATEGORY_CMOV
			       ? MOVES_EITHER
			       : MOVES_RESULT;
	}
}

static enum move move_of(const struct instruction *instruction, struct step *step)
{
	ZydisMnemonic mnemonic = instruction->info.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_CDQE) {
		step->to = step->from = number_of(instruction, ZYDIS_REGISTER_RAX);
		return MOVES_COPY;
	}
	if (mnemonic == ZYDIS_MNEMONIC_MOV && step->has_slot && step->from != REGISTER_NONE)
		return MOVES_TO_SLOT;
	if (step->to == REGISTER_NONE || instruction->operands[0].size < 32)
		return MOVES_RESULT;
	if (mnemonic == ZYDIS_MNEMONIC_POP)
		return MOVES_WORD;
	if (instruction->info.operand_count_visible != 2)
		return MOVES_RESULT;
	if (instruction->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return move_of_memory(instruction, step);
	if (step->from == REGISTER_NONE)
		return mnemonic == ZYDIS_MNEMONIC_MOV ? MOVES_WORD : MOVES_RESULT;
	step->other = step->to;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return MOVES_COPY;
	case ZYDIS_MNEMONIC_ADD:
		return MOVES_SUM;
	case ZYDIS_MNEMONIC_XOR:
		return step->from == step->to ? MOVES_WORD : MOVES_RESULT;
	default:
		return instruction->info.meta.category == ZYDIS_CATEGORY_CMOV ? MOVES_EITHER
									      : MOVES_RESULT;
	}
}

static void note_operand(struct sweeper *sweeper, const struct instruction *instruction,
			 const ZydisDecodedOperand *operand, struct step *step)
{
	bool is_lea = instruction->info.mnemonic == ZYDIS_MNEMONIC_LEA;
	struct sweep *sweep = sweeper->sweep;
	ZyanU64 address;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		uint8_t number = number_of(instruction, operand->reg.value);

		if (number != REGISTER_NONE && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			step->written |= 1U << number;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
		if (sweeper->is_fixed && instruction->info.mnemonic != ZYDIS_MNEMONIC_CMP)
			vec_push(&sweep->mentions, operand->imm.value.u);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		   operand->mem.base != ZYDIS_REGISTER_RIP) {
		uint8_t base = number_of(instruction, operand->mem.base);

		if (!is_lea && !operand->mem.index &&
		    operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
		    (base == instruction->arch->sp || base == instruction->arch->fp)) {
			step->has_slot = true;
			step->displacement = (int32_t)operand->mem.disp.value;
		}
		if (is_lea && sweeper->is_fixed)
			vec_push(&sweep->mentions, operand->mem.disp.value);
		if (is_lea && instruction->arch == &arch_i386)
			vec_push(&sweeper->offsets, (int32_t)operand->mem.disp.value);
	} else if ((is_lea || operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) &&
		   ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->info, operand,
							 instruction->address, &address))) {
		step->target = address;
		if (is_lea) {
			vec_push(&sweep->anchors, address);
			vec_push(&sweep->mentions, address);
		}
	}
}

/* 32-bit code finds its GOT by a call, which tells it where it is, and then adds the distance. */
static void note_anchor(struct sweeper *sweeper, const struct instruction *instruction,
			const struct step *step)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];

	if (sweeper->own_ip && instruction->info.mnemonic == ZYDIS_MNEMONIC_ADD &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && step->to != instruction->arch->sp)
		vec_push(&sweeper->sweep->anchors,
			 (uint32_t)(sweeper->own_ip + source->imm.value.u));
	if (step->passage == PASSES_BY_CALL && instruction->arch == &arch_i386)
		sweeper->own_ip = step->address + step->length;
	else if (instruction->info.mnemonic != ZYDIS_MNEMONIC_POP)
		sweeper->own_ip = 0;
}

/* A return to an address that was just put on the stack is a jump. */
static void note_thunk(struct sweeper *sweeper, const struct instruction *instruction,
		       struct step *step)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];

	if (instruction->info.meta.category == ZYDIS_CATEGORY_RET &&
	    sweeper->on_stack != REGISTER_NONE) {
		step->passage = PASSES_BY_POINTER;
		step->from = sweeper->on_stack;
		sweeper->sweep->has_thunk = true;
	}
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_PUSH)
		sweeper->on_stack = register_in(instruction, 0);
	else if (instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
		 first->type == ZYDIS_OPERAND_TYPE_MEMORY && !first->mem.disp.value &&
		 number_of(instruction, first->mem.base) == instruction->arch->sp)
		sweeper->on_stack = register_in(instruction, 1);
	else
		sweeper->on_stack = REGISTER_NONE;
}

static void add_step(struct sweeper *sweeper, const struct instruction *instruction)
{
	struct step step = { .address = instruction->address,
			     .length = instruction->info.length,
			     .passage = (uint8_t)passage_of(instruction),
			     .to = register_in(instruction, 0),
			     .from = register_in(instruction, 1),
			     .other = REGISTER_NONE };

	for (int i = 0; i < instruction->info.operand_count; i++)
		note_operand(sweeper, instruction, &instruction->operands[i], &step);
	if (step.passage == PASSES_BY_POINTER)
		step.from = step.to;
	else
		step.move = (uint8_t)move_of(instruction, &step);
	note_anchor(sweeper, instruction, &step);
	note_thunk(sweeper, instruction, &step);
	vec_push(&sweeper->sweep->steps, step);
}

static bool sweep_range(struct sweep *sweep, const struct elf_file *file,
			struct address_range range)
{
	struct sweeper sweeper = { .sweep = sweep,
				   .is_fixed = file->segments.len && file->segments.at[0].address,
				   .on_stack = REGISTER_NONE };
	char *bytes = mem_resize(NULL, range.end - range.start, 1);
	size_t size = elf_file_read(file, range.start, bytes, range.end - range.start), at = 0;
	const struct arch *arch = arch_of_file(file);
	struct instruction instruction;

	for (; at < size && x86_decode_bytes(arch, (struct str){ bytes + at, size - at },
					     range.start + at, &instruction);
	     at += instruction.info.length)
		add_step(&sweeper, &instruction);
	/* Labels count from the GOT, which is the first anchor. */
	for (size_t i = 0; sweep->anchors.len && i < sweeper.offsets.len; i++)
		vec_push(&sweep->mentions,
			 (uint32_t)(sweep->anchors.at[0] + sweeper.offsets.at[i]));
	vec_free(&sweeper.offsets);
	free(bytes);
	return at == range.end - range.start;
}

/* Finds the jumps and calls with a distance of 32 bits. */
static void add_jumps(struct entrances *entrances, struct str code, uint64_t address)
{
	enum opcode { OP_ESCAPE = 0x0f, OP_BRANCHES = 0x80, OP_CALL = 0xe8, OP_JUMP = 0xe9 };
	const uint8_t *bytes = (const uint8_t *)code.ptr;
	int32_t distance;

	for (size_t at = 0; at + 1 + sizeof(distance) <= code.len; at++) {
		if (bytes[at] != OP_CALL && bytes[at] != OP_JUMP &&
		    !(at && bytes[at - 1] == OP_ESCAPE && (bytes[at] & 0xf0) == OP_BRANCHES))
			continue;
		memcpy(&distance, bytes + at + 1, sizeof(distance));
		entrances_add(entrances, address + at + 1 + sizeof(distance) + distance);
	}
}

static size_t length_at(const struct elf_file *file, uint64_t address)
{
	struct instruction instruction;

	return x86_decode(file, address, &instruction) ? instruction.info.length : 0;
}

const struct flow_rules x86_flow_rules = {
	.sweep = sweep_range,
	.accept_switches = x86_accept_switches,
	.add_jumps = add_jumps,
	.short_jump_reach = 130,
	.length_at = length_at,
};
