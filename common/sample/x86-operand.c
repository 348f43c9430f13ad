/* From an instruction's memory operands, and sampled registers, to addresses. */
#include <asm/perf_regs.h>

#include "x86.h"

enum { NO_REGISTER = -1, DIRECTION_FLAG = 1 << 10 };

static int8_t sampled_register(ZydisRegister reg)
{
	static const int8_t first_eight[] = { PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX,
					      PERF_REG_X86_BX, PERF_REG_X86_SP, PERF_REG_X86_BP,
					      PERF_REG_X86_SI, PERF_REG_X86_DI };

	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	if (reg < ZYDIS_REGISTER_R8)
		return first_eight[reg - ZYDIS_REGISTER_RAX];
	return (int8_t)(PERF_REG_X86_R8 + (reg - ZYDIS_REGISTER_R8));
}

static bool writes_register(const struct instruction *instruction, int8_t reg, int operand_count)
{
	for (int i = 0; i < operand_count && reg != NO_REGISTER; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    sampled_register(operand->reg.value) == reg)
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

static bool touches_memory(const struct instruction *instruction,
			   const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = instruction->info.meta.category;

	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
	       category != ZYDIS_CATEGORY_NOP && category != ZYDIS_CATEGORY_WIDENOP &&
	       category != ZYDIS_CATEGORY_PREFETCH && category != ZYDIS_CATEGORY_PREFETCHWT1;
}

/* Whether the address is the base, index and displacement, and nothing else. */
static bool is_plain_sum(const struct instruction *instruction, const ZydisDecodedOperand *operand)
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
	case ZYDIS_MNEMONIC_XLAT:
	case ZYDIS_MNEMONIC_ENTER:
		return false;
	default:
		return true;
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
	int64_t slot = operand->width;

	if ((pushes || pops) && operand->base == PERF_REG_X86_SP) {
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
			!writes_register(instruction, PERF_REG_X86_SP, info->operand_count_visible);
	} else if (moment == BEFORE_IT) {
		return;
	} else if (info->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		operand->base = PERF_REG_X86_SP;
		operand->displacement = -slot;
	} else if (info->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		/* A repeated one that has ended may have had a count of 0, and touched nothing. */
		operand->step = (uint8_t)operand->width;
		operand->is_computable &= !x86_is_repeated(instruction);
	} else {
		operand->is_computable &=
			!writes_register(instruction, operand->base, info->operand_count) &&
			!writes_register(instruction, operand->index, info->operand_count);
	}
}

size_t x86_operands(const struct instruction *instruction, enum moment moment,
		    struct operand *operands)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	size_t count = 0;

	for (int i = 0; i < info->operand_count && count < 2; i++) {
		const ZydisDecodedOperand *memory = &instruction->operands[i];
		bool is_relative;

		if (!touches_memory(instruction, memory))
			continue;
		is_relative = memory->mem.base == ZYDIS_REGISTER_RIP ||
			      memory->mem.base == ZYDIS_REGISTER_EIP;
		operands[count] = (struct operand){
			.op = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_STORE
										: ACCESS_LOAD,
			.is_locked = (info->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
				     info->mnemonic == ZYDIS_MNEMONIC_XCHG,
			.is_computable = is_plain_sum(instruction, memory),
			.is_relative = is_relative,
			.is_32bit = info->address_width == 32 &&
				    sampled_register(memory->mem.base) != PERF_REG_X86_SP,
			.base = sampled_register(memory->mem.base),
			.index = sampled_register(memory->mem.index),
			.scale = memory->mem.scale,
			.width = memory->size / 8,
			.displacement = memory->mem.disp.value + (is_relative ? info->length : 0),
		};
		allow_for_effects(instruction, memory, moment, &operands[count++]);
	}
	return count;
}

static bool add_register(const struct record *record, int8_t reg, uint64_t scale, uint64_t *sum)
{
	uint64_t value = 0;

	if (reg != NO_REGISTER && !record_user_register(record, reg, &value))
		return false;
	*sum += value * scale;
	return true;
}

struct access x86_evaluate(const struct operand *operand, uint64_t ip, const struct record *record)
{
	struct access access = {
		.op = operand->op,
		.ip = ip,
		.width = operand->width,
		.lock = operand->is_locked ? LOCK_HELD : LOCK_NOT_HELD,
	};
	uint64_t address = operand->displacement + (operand->is_relative ? ip : 0), flags;

	if (!operand->is_computable || !record_user_register(record, PERF_REG_X86_FLAGS, &flags) ||
	    !add_register(record, operand->base, 1, &address) ||
	    !add_register(record, operand->index, operand->scale, &address))
		return access;
	address += flags & DIRECTION_FLAG ? operand->step : -(uint64_t)operand->step;
	access.addr = operand->is_32bit || record->sample.regs_abi == PERF_SAMPLE_REGS_ABI_32
			      ? (uint32_t)address
			      : address;
	return access;
}
