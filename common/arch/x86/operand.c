/* From an instruction's memory operands, and sampled registers, to addresses. */
#include "internal.h"

enum { DIRECTION_FLAG = 1 << 10 };

static bool writes_register(const struct instruction *instruction, uint8_t reg, int operand_count)
{
	for (int i = 0; i < operand_count && reg != REGISTER_NONE; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    x86_register_number(instruction->arch, operand->reg.value) == reg)
			return true;
	}
	return false;
}

bool x86_is_repeated(const struct instruction *instruction)
{
	return instruction->info.meta.category == ZYDIS_CATEGORY_STRINGOP &&
	       (instruction->info.attributes &
		(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
}

bool x86_touches_memory(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = instruction->info.meta.category;

	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
	       category != ZYDIS_CATEGORY_NOP && category != ZYDIS_CATEGORY_WIDENOP &&
	       category != ZYDIS_CATEGORY_PREFETCH && category != ZYDIS_CATEGORY_PREFETCHWT1;
}

bool x86_is_plain_sum(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB || instruction->info.address_width == 16 ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		/* A bit number in a register may reach far beyond the operand. */
		return instruction->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	case ZYDIS_MNEMONIC_TILELOADD:
	case ZYDIS_MNEMONIC_TILELOADDT1:
	case ZYDIS_MNEMONIC_TILESTORED:
	case ZYDIS_MNEMONIC_XLAT:
	case ZYDIS_MNEMONIC_ENTER:
		return false;
	default:
		return true;
	}
}

/* Whether the bytes that it touches depend on a mask, which a sample does not hold. */
static bool is_partial(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_MASKMOVQ:
	case ZYDIS_MNEMONIC_MASKMOVDQU:
	case ZYDIS_MNEMONIC_VMASKMOVDQU:
	case ZYDIS_MNEMONIC_VMASKMOVPS:
	case ZYDIS_MNEMONIC_VMASKMOVPD:
	case ZYDIS_MNEMONIC_VPMASKMOVD:
	case ZYDIS_MNEMONIC_VPMASKMOVQ:
		return true;
	default:
		/* The width of a gather is that of one element, whatever its mask. */
		return info->meta.category == ZYDIS_CATEGORY_XSAVE ||
		       info->meta.category == ZYDIS_CATEGORY_XSAVEOPT ||
		       (info->avx.mask.reg > ZYDIS_REGISTER_K0 &&
			operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB);
	}
}

/* Allows for what the instruction does to its own address registers, or gives the address up. */
static void allow_for_effects(const struct instruction *instruction,
			      const ZydisDecodedOperand *memory, enum moment moment,
			      struct operand *operand)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	bool is_hidden = memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	bool pushes = info->meta.category == ZYDIS_CATEGORY_PUSH ||
		      info->meta.category == ZYDIS_CATEGORY_CALL;
	bool pops = info->meta.category == ZYDIS_CATEGORY_POP;
	uint8_t sp = instruction->arch->sp;
	int64_t slot = operand->width;

	if ((pushes || pops) && operand->base == sp) {
		/* "push X" finds X before the stack moves, and "pop X" after. */
		if (moment == BEFORE_IT)
			operand->displacement += pushes && is_hidden  ? -slot
						 : pops && !is_hidden ? slot
								      : 0;
		else
			operand->displacement += pushes && !is_hidden ? slot
						 : pops && is_hidden  ? -slot
								      : 0;
		operand->is_computable &=
			moment == BEFORE_IT ||
			!writes_register(instruction, sp, info->operand_count_visible);
	} else if (moment == BEFORE_IT) {
		return;
	} else if (info->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		operand->base = sp;
		operand->displacement = -slot;
	} else if (info->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		/* A repeated one that has ended may have had a count of 0, and touched nothing. */
		operand->step = (uint8_t)operand->width;
		operand->is_computable &= !x86_is_repeated(instruction);
	} else {
		operand->has_lost_index =
			writes_register(instruction, operand->index, info->operand_count);
		/*
		 * With a scale of 1, the index is as likely as the base to have been the pointer.
		 */
		operand->is_computable &=
			!writes_register(instruction, operand->base, info->operand_count) &&
			(!operand->has_lost_index || operand->scale > 1);
	}
}

size_t x86_operands(const struct instruction *instruction, enum moment moment,
		    struct operand *operands)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	uint8_t sp = instruction->arch->sp;
	size_t count = 0;

	for (int i = 0; i < info->operand_count && count < 2; i++) {
		const ZydisDecodedOperand *memory = &instruction->operands[i];
		bool is_relative;

		if (!x86_touches_memory(instruction, memory))
			continue;
		is_relative = memory->mem.base == ZYDIS_REGISTER_RIP ||
			      memory->mem.base == ZYDIS_REGISTER_EIP;
		operands[count] = (struct operand){
			.is_store = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
			.is_locked = (info->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
				     info->mnemonic == ZYDIS_MNEMONIC_XCHG,
			.is_computable = x86_is_plain_sum(instruction, memory),
			.is_relative = is_relative,
			.is_partial = is_partial(instruction, memory),
			.has_short_address =
				info->address_width == 32 &&
				x86_register_number(instruction->arch, memory->mem.base) != sp,
			.base = x86_register_number(instruction->arch, memory->mem.base),
			.index = x86_register_number(instruction->arch, memory->mem.index),
			.scale = memory->mem.scale,
			.width = memory->size / 8,
			.displacement = memory->mem.disp.value + (is_relative ? info->length : 0),
		};
		allow_for_effects(instruction, memory, moment, &operands[count++]);
	}
	return count;
}

static bool add_register(const struct registers *registers, uint8_t reg, uint64_t scale,
			 uint64_t *sum)
{
	if (reg == REGISTER_NONE)
		return true;
	*sum += register_get(registers, reg) * scale;
	return register_is_known(registers, reg);
}

struct decoded_access x86_evaluate(const struct operand *operand, uint64_t ip,
				   const struct registers *registers)
{
	struct decoded_access access = { .ip = ip,
					 .width = operand->is_partial ? 0 : operand->width,
					 .is_store = operand->is_store,
					 .is_locked = operand->is_locked };
	uint64_t address = operand->displacement + (operand->is_relative ? ip : 0);
	uint64_t mask = operand->has_short_address ? UINT32_MAX : registers->word_mask;

	if (!operand->is_computable || !register_is_known(registers, REGISTER_FLAGS) ||
	    !add_register(registers, operand->base, 1, &address))
		return access;
	if (operand->has_lost_index) {
		access.base = address & mask;
		access.pointer = operand->base == REGISTER_NONE
					 ? access.base
					 : registers->value[operand->base] & mask;
		access.scale = operand->scale;
	} else if (add_register(registers, operand->index, operand->scale, &address)) {
		bool is_downwards = registers->value[REGISTER_FLAGS] & DIRECTION_FLAG;

		access.addr =
			(is_downwards ? address + operand->step : address - operand->step) & mask;
	}
	return access;
}
