/* The effects of AArch64 instructions. A register that is written in any other way is erased. */
#include "internal.h"

enum { NONE = REGISTER_NONE, TEMPORARY = ARM64_PC, SCALE_SHIFT_MAX = 30 };
enum shift { LSL, LSR, ASR, ROR };

static struct sum plus(uint8_t reg, int64_t displacement)
{
	return (struct sum){ .base = reg, .index = NONE, .displacement = displacement };
}

static struct sum scaled_sum(uint8_t base, uint8_t index, int32_t scale)
{
	return (struct sum){ .base = base, .index = index, .scale = index == NONE ? 0 : scale };
}

static struct sum fixed(uint64_t address)
{
	return (struct sum){ NONE, NONE, true, 0, (int64_t)address };
}

/* A result for the zero register is thrown away. */
static void add_effect(struct operation *to, enum effect_kind kind, uint8_t reg, uint16_t width,
		       struct sum sum)
{
	if (reg != NONE || kind == EFFECT_STORE)
		to->effects[to->effect_count++] = (struct effect){ (uint8_t)kind, reg, width, sum };
}

static uint16_t width_of(uint32_t word)
{
	return bit(word, 31) ? 8 : 4;
}

/* Most instructions put their result in the register of their lowest field. */
static void assign(struct operation *to, uint32_t word, enum effect_kind kind, struct sum sum)
{
	add_effect(to, kind, register_or_none(word, RD), width_of(word), sum);
}

static void erase_result(struct operation *to, uint32_t word)
{
	to->erased |= bit_of_register(register_or_none(word, RD));
}

static void assign_number(struct operation *to, uint32_t word)
{
	assign(to, word, EFFECT_NUMBER, plus(NONE, 0));
}

/* A constant of 32 bits counts as signed, so that adding -1 is the same in both widths. */
static int64_t constant(uint32_t word, uint64_t value)
{
	return bit(word, 31) ? (int64_t)value : (int32_t)value;
}

static int sign_of(uint32_t word)
{
	return bit(word, 30) ? -1 : 1;
}

/* Those additions that can set the stack pointer do so unless they set the flags. */
static uint8_t result_or_sp(uint32_t word)
{
	return bit(word, 29) ? register_or_none(word, RD) : register_or_sp(word, RD);
}

static void relative_address(struct operation *to, uint32_t word)
{
	add_effect(to, EFFECT_SUM, register_or_none(word, RD), 8,
		   fixed(adr_result(word, to->address)));
}

static void add_immediate(struct operation *to, uint32_t word)
{
	int64_t term = bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);

	add_effect(to, EFFECT_SUM, result_or_sp(word), width_of(word),
		   plus(register_or_sp(word, RN), sign_of(word) * term));
}

static void erase_result_or_sp(struct operation *to, uint32_t word)
{
	to->erased |= REGISTER_BIT(register_or_sp(word, RD));
}

/* The constant of a logical instruction: a run of ones, rotated within an element that repeats. */
uint64_t arm64_bit_mask(uint32_t word)
{
	unsigned int code = (unsigned int)bit(word, 22) << 6 | (~bits(word, 15, 10) & 0x3f);
	unsigned int size = 1U << (31 - __builtin_clz(code | 1));
	unsigned int ones = bits(word, 15, 10) % size + 1, turn = bits(word, 21, 16) % size;
	uint64_t mask = UINT64_MAX >> (64 - ones);

	for (; size < 64; size *= 2)
		mask |= mask << size;
	return turn ? mask >> turn | mask << (64 - turn) : mask;
}

static void logical_immediate(struct operation *to, uint32_t word)
{
	enum { AND, ORR, EOR, ANDS } kind = bits(word, 30, 29);
	uint8_t result = kind == ANDS ? register_or_none(word, RD) : register_or_sp(word, RD);
	uint8_t source = register_or_none(word, RN);
	int64_t mask = constant(word, arm64_bit_mask(word));
	uint16_t width = width_of(word);

	if (source == NONE)
		add_effect(to, EFFECT_SUM, result, width,
			   plus(NONE, kind == ORR || kind == EOR ? mask : 0));
	else if (kind == EOR)
		to->erased |= bit_of_register(result);
	else if (kind != ORR && mask == UNTAGGED_BITS)
		add_effect(to, EFFECT_SUM, result, width, plus(source, 0));
	else
		add_effect(to, kind == ORR ? EFFECT_OR : EFFECT_AND, result, width,
			   plus(source, mask));
}

static void move_wide(struct operation *to, uint32_t word)
{
	enum { MOVN, MOVZ = 2, MOVK } kind = bits(word, 30, 29);
	unsigned int shift = 16 * bits(word, 22, 21);
	uint64_t value = (uint64_t)bits(word, 20, 5) << shift;
	uint8_t result = register_or_none(word, RD);

	if (kind == MOVK) {
		assign(to, word, EFFECT_AND, plus(result, constant(word, ~(0xffffULL << shift))));
		assign(to, word, EFFECT_OR, plus(result, constant(word, value)));
	} else {
		assign(to, word, EFFECT_SUM,
		       plus(NONE, constant(word, kind == MOVN ? ~value : value)));
	}
}

/* sbfm, bfm and ubfm, which are also the shifts by a constant and the extensions. */
static void bitfield(struct operation *to, uint32_t word)
{
	unsigned int right = bits(word, 21, 16), top = bits(word, 15, 10);
	unsigned int left = 8U * width_of(word) - right;
	uint8_t source = register_or_none(word, RN);

	if (bit(word, 29))
		erase_result(to, word);
	else if (top < right && left <= SCALE_SHIFT_MAX)
		assign(to, word, EFFECT_SUM, scaled_sum(NONE, source, 1 << left));
	else if (!right && top == 31)
		add_effect(to, EFFECT_SUM, register_or_none(word, RD), 4, plus(source, 0));
	else
		assign_number(to, word);
}

static void add_shifted(struct operation *to, uint32_t word)
{
	uint8_t term = register_or_none(word, RM);
	unsigned int amount = bits(word, 15, 10);

	if (amount && (bits(word, 23, 22) != LSL || amount > SCALE_SHIFT_MAX)) {
		add_effect(to, EFFECT_NUMBER, TEMPORARY, width_of(word), plus(NONE, 0));
		term = TEMPORARY;
		amount = 0;
	}
	assign(to, word, EFFECT_SUM,
	       scaled_sum(register_or_none(word, RN), term, sign_of(word) * (1 << amount)));
}

static void add_extended(struct operation *to, uint32_t word)
{
	uint16_t term_width = (uint16_t)(1U << bits(word, 14, 13));
	uint8_t term = register_or_none(word, RM);

	if (term_width < 8) {
		add_effect(to, EFFECT_SUM, TEMPORARY, term_width, plus(term, 0));
		term = TEMPORARY;
	}
	add_effect(to, EFFECT_SUM, result_or_sp(word), width_of(word),
		   scaled_sum(register_or_sp(word, RN), term,
			      sign_of(word) * (1 << bits(word, 12, 10))));
}

static void move(struct operation *to, uint32_t word)
{
	assign(to, word, EFFECT_SUM, plus(register_or_none(word, RM), 0));
}

/* mvn: one less than the negative. */
static void move_inverted(struct operation *to, uint32_t word)
{
	struct sum sum = scaled_sum(NONE, register_or_none(word, RM), -1);

	sum.displacement = -1;
	assign(to, word, EFFECT_SUM, sum);
}

/* csel and csinc, which is also cset. */
static void choose(struct operation *to, uint32_t word)
{
	uint8_t first = register_or_none(word, RN), second = register_or_none(word, RM);

	if (bit(word, 10) && first == NONE && second == NONE) {
		assign(to, word, EFFECT_FLAG, plus(NONE, 0));
		return;
	}
	add_effect(to, EFFECT_SUM, TEMPORARY, width_of(word), plus(second, bit(word, 10)));
	assign(to, word, EFFECT_SUM, plus(first, 0));
	assign(to, word, EFFECT_EITHER, plus(TEMPORARY, 0));
}

/* madd and msub, and their long forms. They index an array whose elements have an odd size. */
static void multiply_and_add(struct operation *to, uint32_t word)
{
	struct sum factors = scaled_sum(register_or_none(word, RN), register_or_none(word, RM), 1);

	if (factors.base == NONE || factors.index == NONE)
		add_effect(to, EFFECT_SUM, TEMPORARY, width_of(word), plus(NONE, 0));
	else
		add_effect(to, EFFECT_PRODUCT, TEMPORARY, width_of(word), factors);
	assign(to, word, EFFECT_SUM,
	       scaled_sum(register_or_none(word, RA), TEMPORARY, bit(word, 15) ? -1 : 1));
}

static void no_effect(struct operation *to, uint32_t word)
{
	(void)to;
	(void)word;
}

static void direct_branch(struct operation *to, uint32_t word)
{
	uint64_t target = 0;

	branch_target(word, to->address, &target);
	if (is_bl(word)) {
		to->control = CONTROL_CALL;
		add_effect(to, EFFECT_SUM, TEMPORARY, 8, fixed(target));
	} else {
		to->control = is_b(word) ? CONTROL_JUMP : CONTROL_BRANCH;
		to->target = target;
	}
}

/* br, blr and ret, with or without authentication. Each leaves its goal in the temporary. */
static void indirect_branch(struct operation *to, uint32_t word)
{
	enum { BR, BLR, RET } kind = bits(word, 23, 21);
	bool is_signed_return = kind == RET && bit(word, 11);

	to->control = kind == BR ? CONTROL_COMPUTED_JUMP : kind == BLR ? CONTROL_CALL : CONTROL_END;
	if (kind <= RET)
		add_effect(to, EFFECT_SUM, TEMPORARY, 8,
			   plus(is_signed_return ? ARM64_LR : register_or_none(word, RN), 0));
}

static void trap(struct operation *to, uint32_t word)
{
	(void)word;
	to->control = CONTROL_END;
}

static void system_call(struct operation *to, uint32_t word)
{
	(void)word;
	to->erased = REGISTER_BIT(0);
}

/* Some hints sign or authenticate the address in x17 or in the link register. */
static void hint(struct operation *to, uint32_t word)
{
	enum { XPACLRI = 7, FIRST_1716, FIRST_LR = 24, CHKFEAT = 40 };
	unsigned int number = bits(word, 11, 5);

	if (word == WORD_NOP)
		to->control = CONTROL_PADDING;
	else if (number == XPACLRI || (number & ~7U) == FIRST_LR)
		to->erased = REGISTER_BIT(ARM64_LR);
	else if ((number & ~7U) == FIRST_1716)
		to->erased = REGISTER_BIT(17);
	else if (number == CHKFEAT)
		to->erased = REGISTER_BIT(16);
}

/* The first that matches counts. Loads and stores are in transfer.c. */
static const struct {
	uint32_t mask, value;
	void (*translate)(struct operation *to, uint32_t word);
} classes[] = {
	/* With a constant */
	{ 0x1f000000, 0x10000000, relative_address },
	{ 0x1f800000, 0x11000000, add_immediate },
	{ 0x1fc00000, 0x11800000, erase_result_or_sp }, /* addg and subg */
	{ 0x1f800000, 0x12000000, logical_immediate },
	{ 0x1f800000, 0x12800000, move_wide },
	{ 0x1f800000, 0x13000000, bitfield },
	{ 0x1c000000, 0x10000000, erase_result },
	/* With registers */
	{ 0x7fe0ffe0, 0x2a0003e0, move },
	{ 0x7fe0ffe0, 0x2a2003e0, move_inverted },
	{ 0x1f200000, 0x0b000000, add_shifted },
	{ 0x1f200000, 0x0b200000, add_extended },
	{ 0x7fe00800, 0x1a800000, choose },
	{ 0x7f400000, 0x1b000000, multiply_and_add },
	{ 0x7f000000, 0x1b000000, assign_number },	/* smulh and umulh */
	{ 0xffe0fc00, 0x9ac01000, erase_result_or_sp }, /* irg */
	{ 0x7fe0c800, 0x1ac00800, assign_number },	/* udiv, sdiv, asrv and rorv */
	{ 0x7fe0f800, 0x1ac02000, assign_number },	/* lslv and lsrv */
	{ 0x1fe00000, 0x1a400000, no_effect },		/* ccmp and ccmn */
	{ 0x1fe00c00, 0x1a000400, no_effect },		/* rmif */
	{ 0x1fe03c00, 0x1a000800, no_effect },		/* setf */
	{ 0x0e000000, 0x0a000000, erase_result },
	/* Branches and the system */
	{ 0x7c000000, 0x14000000, direct_branch },
	{ 0x7c000000, 0x34000000, direct_branch },
	{ 0xff000000, 0x54000000, direct_branch },
	{ 0xfe000000, 0xd6000000, indirect_branch },
	{ 0xffe0001f, 0xd4000001, system_call },
	{ 0xff000000, 0xd4000000, trap },
	{ 0xffff0000, 0x00000000, trap }, /* udf */
	{ 0xfffff01f, 0xd503201f, hint },
	{ 0xffe00000, 0xd5000000, no_effect },	  /* barriers, msr and sys */
	{ 0xffe00000, 0xd5200000, erase_result }, /* mrs and sysl */
	/* Floating point and NEON, of which few write a general register */
	{ 0x5f26fc00, 0x1e220000, no_effect },	  /* scvtf and ucvtf */
	{ 0x5f27fc00, 0x1e270000, no_effect },	  /* fmov to a vector register */
	{ 0x5f20fc00, 0x1e200000, erase_result }, /* fmov and the conversions from one */
	{ 0x5f3e0000, 0x1e180000, erase_result }, /* fcvtzs and fcvtzu to fixed point */
	{ 0xbfe0ec00, 0x0e002c00, erase_result }, /* smov and umov */
	{ 0x0e000000, 0x0e000000, no_effect },
	/* SVE */
	{ 0xffa0f000, 0x04205000, erase_result_or_sp }, /* addvl and addpl */
	{ 0xff20f000, 0x04205000, erase_result },	/* rdvl */
	{ 0xff20e000, 0x0420e000, erase_result },	/* counts of elements */
	{ 0xff2ee000, 0x0520a000, erase_result },	/* lasta, clasta and their like */
	{ 0xff38c000, 0x25208000, erase_result },	/* cntp */
	{ 0xff38f800, 0x25288800, erase_result },	/* incp and its like */
	{ 0x9e000000, 0x04000000, no_effect },
};

static struct sum sum_of_transfer(const struct transfer *transfer, uint64_t address)
{
	struct sum sum = scaled_sum(transfer->base, transfer->index, 1 << transfer->shift);

	sum.displacement = transfer->offset;
	return transfer->addressing == AT_LITERAL ? fixed(address + transfer->offset) : sum;
}

static void move_data(struct operation *to, const struct transfer *transfer, struct sum place)
{
	uint16_t width = transfer->width / transfer->count;
	/* A load that overwrites the base must come last. */
	bool is_reversed = transfer->count == 2 && transfer->data[0] == transfer->base;

	for (unsigned int i = 0; i < transfer->count; i++) {
		unsigned int part = is_reversed ? 1 - i : i;
		struct sum sum = place;

		sum.displacement += part * width;
		add_effect(to, transfer->loads ? EFFECT_LOAD : EFFECT_STORE, transfer->data[part],
			   width, sum);
		to->erased &= transfer->loads ? ~bit_of_register(transfer->data[part]) : UINT64_MAX;
	}
}

static void translate_transfer(struct operation *to, const struct transfer *transfer)
{
	bool is_plain = transfer->addressing == AT_SUM || transfer->addressing == AT_LITERAL;
	struct sum place = sum_of_transfer(transfer, to->address);
	struct sum stepped = scaled_sum(transfer->base, transfer->stepper, 1);
	bool steps_first = transfer->step && transfer->offset;

	to->erased = transfer->written;
	if (transfer->loads || transfer->stores)
		to->memory = (struct memory_operand){ is_plain ? OPERAND_PLAIN : OPERAND_UNTOLD,
						      transfer->loads, transfer->stores,
						      transfer->width, place };
	stepped.displacement = transfer->step;
	if (steps_first) {
		add_effect(to, EFFECT_SUM, transfer->base, 8, stepped);
		place.displacement = 0;
	}
	if (transfer->count)
		move_data(to, transfer, place);
	else if (transfer->stores)
		add_effect(to, EFFECT_STORE, NONE, is_plain ? transfer->width : UINT16_MAX, place);
	if (transfer_steps(transfer) && !steps_first)
		add_effect(to, EFFECT_SUM, transfer->base, 8, stepped);
}

bool arm64_translate(uint32_t word, uint64_t address, struct operation *operation)
{
	struct transfer transfer;

	*operation = (struct operation){ .address = address, .length = WORD_SIZE };
	if (arm64_transfer(word, &transfer)) {
		translate_transfer(operation, &transfer);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (matches(word, classes[i].mask, classes[i].value)) {
			classes[i].translate(operation, word);
			return true;
		}
	}
	operation->erased = REGISTER_BIT(ARM64_PC) - 1;
	return false;
}

/* Instructions cannot fall out of step, so one that we do not know hides nothing after it. */
bool arm64_describe(const struct arch *arch, struct str bytes, uint64_t address,
		    struct operation *operation)
{
	(void)arch;
	if (bytes.len < WORD_SIZE || address % WORD_SIZE)
		return false;
	arm64_translate(word_at(bytes, 0), address, operation);
	return true;
}
