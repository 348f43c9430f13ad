/* The effects of x86 instructions. A register that is written in any other way is erased. */
#include "internal.h"

struct translation {
	const struct instruction *instruction;
	struct operation *operation;
	uint8_t temporary;
	uint16_t word;
};

static struct sum sum_of_register(uint8_t reg, int64_t displacement)
{
	return (struct sum){ .base = reg, .index = REGISTER_NONE, .displacement = displacement };
}

static struct sum scaled_sum(uint8_t base, uint8_t index, int32_t scale)
{
	return (struct sum){ .base = base, .index = index, .scale = scale };
}

static void add_effect(struct translation *to, enum effect_kind kind, uint8_t reg, uint16_t width,
		       struct sum sum)
{
	struct operation *operation = to->operation;

	operation->effects[operation->effect_count++] =
		(struct effect){ (uint8_t)kind, reg, width, sum };
	if (kind != EFFECT_STORE && reg != REGISTER_NONE)
		operation->erased &= ~REGISTER_BIT(reg);
}

/* A write to 8 or 16 bits keeps the rest of a register, so only wider ones are followed. */
static uint8_t whole_register(const struct translation *to, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
		       ? x86_register_number(to->instruction->arch, operand->reg.value)
		       : REGISTER_NONE;
}

/* Whether @operand is the low 8 or 16 bits of a general register. */
static bool is_low_part(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size < 32 &&
	       (operand->reg.value < ZYDIS_REGISTER_AH || operand->reg.value > ZYDIS_REGISTER_BH);
}

static struct sum sum_of_memory(const struct translation *to, const ZydisDecodedOperand *operand)
{
	const struct instruction *instruction = to->instruction;
	struct sum sum = { .base = x86_register_number(instruction->arch, operand->mem.base),
			   .index = x86_register_number(instruction->arch, operand->mem.index),
			   .is_address = operand->mem.base == ZYDIS_REGISTER_RIP,
			   .scale = operand->mem.scale,
			   .displacement = operand->mem.disp.value };

	if (sum.is_address)
		sum.displacement += instruction->address + instruction->info.length;
	return sum;
}

static enum operand_form form_of(const struct instruction *instruction,
				 const ZydisDecodedOperand *operand)
{
	if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return OPERAND_THREAD_LOCAL;
	if (!x86_is_plain_sum(instruction, operand) ||
	    instruction->info.address_width != 8 * instruction->arch->word_size)
		return OPERAND_UNTOLD;
	return instruction->info.meta.category == ZYDIS_CATEGORY_STRINGOP ? OPERAND_SWEEP
									  : OPERAND_PLAIN;
}

/* Describes the first access, which is the explicit one, and notes the registers written. */
static void note_operands(struct translation *to)
{
	const struct instruction *instruction = to->instruction;
	ZydisInstructionCategory category = instruction->info.meta.category;
	struct memory_operand *memory = &to->operation->memory;

	for (int i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_written) {
			uint8_t reg = x86_register_number(instruction->arch, operand->reg.value);

			to->operation->erased |= reg == REGISTER_NONE ? 0 : REGISTER_BIT(reg);
		} else if (!x86_touches_memory(instruction, operand)) {
			continue;
		} else if (memory->form == OPERAND_NONE) {
			*memory = (struct memory_operand){ (uint8_t)form_of(instruction, operand),
							   operand->actions &
								   ZYDIS_OPERAND_ACTION_MASK_READ,
							   is_written, operand->size / 8,
							   sum_of_memory(to, operand) };
			if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
			    (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_CALL))
				memory->sum.displacement = -(int64_t)memory->width;
		} else if (category == ZYDIS_CATEGORY_STRINGOP) {
			memory->form = OPERAND_UNTOLD;
		}
	}
}

/* Sets @value to what @operand holds, and loads it into the temporary if it is in memory. */
static bool fetch(struct translation *to, const ZydisDecodedOperand *operand, struct sum *value)
{
	const struct memory_operand *memory = &to->operation->memory;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		*value = sum_of_register(REGISTER_NONE, operand->imm.value.s);
		return true;
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && memory->form == OPERAND_PLAIN) {
		add_effect(to, EFFECT_LOAD, to->temporary, memory->width, memory->sum);
		*value = sum_of_register(to->temporary, 0);
		return true;
	}
	*value = sum_of_register(whole_register(to, operand), 0);
	return value->base != REGISTER_NONE;
}

/* Makes @value the contents of the first operand. */
static void assign(struct translation *to, struct sum value)
{
	const ZydisDecodedOperand *operand = &to->instruction->operands[0];
	const struct memory_operand *memory = &to->operation->memory;
	uint8_t reg = whole_register(to, operand);

	if (reg != REGISTER_NONE) {
		add_effect(to, EFFECT_SUM, reg, operand->size / 8, value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && memory->form == OPERAND_PLAIN) {
		if (value.base == REGISTER_NONE || value.index != REGISTER_NONE ||
		    value.displacement) {
			add_effect(to, EFFECT_SUM, to->temporary, memory->width, value);
			value.base = to->temporary;
		}
		add_effect(to, EFFECT_STORE, value.base, memory->width, memory->sum);
	}
}

/* The first operand times @factor, plus @term. */
static void scale_and_add(struct translation *to, int64_t factor, int64_t term)
{
	struct sum value;

	if (factor != (int32_t)factor || !fetch(to, &to->instruction->operands[0], &value))
		return;
	if (factor != 1)
		value = scaled_sum(REGISTER_NONE, value.base, (int32_t)factor);
	value.displacement = term;
	assign(to, value);
}

static void add_or_subtract(struct translation *to, int sign)
{
	const ZydisDecodedOperand *operands = to->instruction->operands;
	struct sum left, right;

	if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		scale_and_add(to, 1, sign * operands[1].imm.value.s);
	else if (fetch(to, &operands[0], &left) && fetch(to, &operands[1], &right))
		assign(to, scaled_sum(left.base, right.base, sign));
}

static void translate_stack(struct translation *to, uint8_t reg)
{
	const struct instruction *instruction = to->instruction;
	const struct arch *arch = instruction->arch;
	struct sum top = sum_of_register(arch->sp, 0), value = { .base = REGISTER_NONE };

	if (instruction->info.operand_width != 8 * to->word || reg == arch->sp)
		return;
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		fetch(to, &instruction->operands[0], &value);
		add_effect(to, EFFECT_SUM, arch->sp, to->word,
			   sum_of_register(arch->sp, -to->word));
		add_effect(to, EFFECT_STORE, value.base, to->word, top);
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		add_effect(to, EFFECT_SUM, arch->sp, to->word, sum_of_register(arch->fp, 0));
		add_effect(to, EFFECT_LOAD, arch->fp, to->word, top);
		break;
	default:
		if (reg != REGISTER_NONE)
			add_effect(to, EFFECT_LOAD, reg, to->word, top);
	}
	add_effect(to, EFFECT_SUM, arch->sp, to->word, sum_of_register(arch->sp, to->word));
}

static void translate_exchange(struct translation *to)
{
	const ZydisDecodedOperand *operands = to->instruction->operands;
	uint8_t second = whole_register(to, &operands[1]);
	uint16_t width = operands[1].size / 8;
	struct sum first;

	if (second == REGISTER_NONE || !fetch(to, &operands[0], &first))
		return;
	if (first.base != to->temporary)
		add_effect(to, EFFECT_SUM, to->temporary, width, first);
	assign(to, sum_of_register(second, 0));
	add_effect(to, EFFECT_SUM, second, width, sum_of_register(to->temporary, 0));
}

/* Instructions whose result is followed only if it goes to @reg, a whole register. */
static void translate_into(struct translation *to, uint8_t reg)
{
	const ZydisDecodedInstruction *info = &to->instruction->info;
	const ZydisDecodedOperand *operands = to->instruction->operands;
	bool has_constant = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	uint16_t width = operands[0].size / 8;
	struct sum value;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		assign(to, sum_of_memory(to, &operands[1]));
		break;
	case ZYDIS_MNEMONIC_MOVSXD:
		if (fetch(to, &operands[1], &value))
			add_effect(to, EFFECT_SUM, reg, sizeof(uint32_t), value);
		break;
	case ZYDIS_MNEMONIC_CDQE:
		add_effect(to, EFFECT_SUM, reg, sizeof(uint32_t), sum_of_register(reg, 0));
		break;
	case ZYDIS_MNEMONIC_XOR:
		if (whole_register(to, &operands[1]) == reg)
			assign(to, sum_of_register(REGISTER_NONE, 0));
		break;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
		if (has_constant)
			add_effect(to,
				   info->mnemonic == ZYDIS_MNEMONIC_AND ? EFFECT_AND : EFFECT_OR,
				   reg, width, sum_of_register(reg, operands[1].imm.value.s));
		break;
	case ZYDIS_MNEMONIC_IMUL:
		if (info->operand_count_visible == 3 && fetch(to, &operands[1], &value))
			assign(to, scaled_sum(REGISTER_NONE, value.base,
					      (int32_t)operands[2].imm.value.s));
		else if (info->operand_count_visible == 2)
			add_effect(to, EFFECT_NUMBER, reg, width, sum_of_register(reg, 0));
		break;
	case ZYDIS_MNEMONIC_MOVZX:
		add_effect(to, is_low_part(&operands[1]) ? EFFECT_SUM : EFFECT_NUMBER, reg,
			   operands[1].size / 8,
			   sum_of_register(is_low_part(&operands[1])
						   ? x86_register_number(to->instruction->arch,
									 operands[1].reg.value)
						   : reg,
					   0));
		break;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SHR:
		add_effect(to, EFFECT_NUMBER, reg, width, sum_of_register(reg, 0));
		break;
	default:
		if (info->meta.category == ZYDIS_CATEGORY_CMOV && fetch(to, &operands[1], &value))
			add_effect(to, EFFECT_EITHER, reg, width, value);
	}
}

static void translate_data(struct translation *to)
{
	const ZydisDecodedOperand *operands = to->instruction->operands;
	uint8_t reg = to->instruction->info.operand_count ? whole_register(to, &operands[0])
							  : REGISTER_NONE;
	struct sum value;

	switch (to->instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		if (fetch(to, &operands[1], &value))
			assign(to, value);
		break;
	case ZYDIS_MNEMONIC_ADD:
		add_or_subtract(to, 1);
		break;
	case ZYDIS_MNEMONIC_SUB:
		add_or_subtract(to, -1);
		break;
	case ZYDIS_MNEMONIC_INC:
		scale_and_add(to, 1, 1);
		break;
	case ZYDIS_MNEMONIC_DEC:
		scale_and_add(to, 1, -1);
		break;
	case ZYDIS_MNEMONIC_NEG:
		scale_and_add(to, -1, 0);
		break;
	case ZYDIS_MNEMONIC_NOT:
		scale_and_add(to, -1, -1);
		break;
	case ZYDIS_MNEMONIC_SHL:
		if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		    operands[1].imm.value.u < 31)
			scale_and_add(to, 1LL << operands[1].imm.value.u, 0);
		break;
	case ZYDIS_MNEMONIC_XCHG:
		translate_exchange(to);
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		translate_stack(to, reg);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		translate_stack(to, REGISTER_NONE);
		break;
	default:
		/* A compiler either clears the rest of a flag's register, or never looks at it. */
		if (to->instruction->info.meta.category == ZYDIS_CATEGORY_SETCC &&
		    is_low_part(operands))
			add_effect(to, EFFECT_FLAG,
				   x86_register_number(to->instruction->arch, operands->reg.value),
				   1, (struct sum){ 0 });
		else if (reg != REGISTER_NONE)
			translate_into(to, reg);
	}
}

/* Returns whether the first operand is a target that is relative to the instruction. */
static bool find_target(const struct instruction *instruction, uint64_t *target)
{
	const ZydisDecodedOperand *operand = &instruction->operands[0];

	if (!instruction->info.operand_count_visible ||
	    operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !operand->imm.is_relative)
		return false;
	*target = instruction->address + instruction->info.length + operand->imm.value.u;
	return true;
}

static enum control translate_call(struct translation *to)
{
	struct sum callee = sum_of_register(REGISTER_NONE, 0);
	uint64_t target;

	if (find_target(to->instruction, &target))
		callee = (struct sum){ REGISTER_NONE, REGISTER_NONE, true, 0, (int64_t)target };
	else
		fetch(to, &to->instruction->operands[0], &callee);
	add_effect(to, EFFECT_SUM, to->temporary, to->word, callee);
	to->operation->erased = 0;
	return CONTROL_CALL;
}

static enum control translate(struct translation *to)
{
	const ZydisDecodedInstruction *info = &to->instruction->info;
	uint64_t *target = &to->operation->target;

	switch (info->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return translate_call(to);
	case ZYDIS_CATEGORY_COND_BR:
		return find_target(to->instruction, target) ? CONTROL_BRANCH : CONTROL_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return find_target(to->instruction, target) ? CONTROL_JUMP : CONTROL_COMPUTED_JUMP;
	case ZYDIS_CATEGORY_RET:
		return CONTROL_END;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return CONTROL_PADDING;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		/* The kernel's answer is no operand. Both ABIs give that register the number 0. */
		to->operation->erased |= REGISTER_BIT(RAX);
		return info->mnemonic == ZYDIS_MNEMONIC_INT3 ? CONTROL_END : CONTROL_NEXT;
	default:
		translate_data(to);
		return info->mnemonic == ZYDIS_MNEMONIC_UD2 || info->mnemonic == ZYDIS_MNEMONIC_HLT
			       ? CONTROL_END
			       : CONTROL_NEXT;
	}
}

static bool has_store(const struct operation *operation)
{
	for (size_t i = 0; i < operation->effect_count; i++)
		if (operation->effects[i].kind == EFFECT_STORE)
			return true;
	return false;
}

bool x86_describe(const struct arch *arch, struct str bytes, uint64_t address,
		  struct operation *operation)
{
	struct instruction instruction;
	struct translation to = { &instruction, operation, arch->ip, arch->word_size };
	const struct memory_operand *memory = &operation->memory;

	/* The operands that an instruction lacks are then unused ones. */
	instruction.operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	if (!x86_decode_bytes(arch, bytes, address, &instruction))
		return false;
	*operation = (struct operation){ .address = address, .length = instruction.info.length };
	note_operands(&to);
	operation->control = (uint8_t)translate(&to);
	if (memory->stores && memory->form != OPERAND_THREAD_LOCAL && !has_store(operation) &&
	    operation->control != CONTROL_CALL && operation->effect_count < EFFECTS_MAX)
		add_effect(&to, EFFECT_STORE, REGISTER_NONE,
			   memory->form == OPERAND_PLAIN ? memory->width : UINT16_MAX, memory->sum);
	return true;
}
