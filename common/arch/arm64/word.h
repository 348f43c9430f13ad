/* An instruction is one 32-bit word. These take it apart. */
#pragma once

#include <pi/arch/arm64/arm64.h>

enum { WORD_SIZE = 4 };
#define WORD_NOP 0xd503201fU
#define WORD_SVC 0xd4000001U

/* The instruction at byte @at of @code. Past the end it is 0, which is no instruction. */
static inline uint32_t word_at(struct str code, size_t at)
{
	uint32_t word = 0;

	if (at < code.len && code.len - at >= sizeof(word))
		memcpy(&word, code.ptr + at, sizeof(word));
	return word;
}

/* Bits @high down to @low of @word, as the architecture's manual names a field. */
static inline uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return word >> low & UINT32_MAX >> (31 - (high - low));
}

static inline bool bit(uint32_t word, unsigned int number)
{
	return word >> number & 1;
}

/* Bits @high down to @low of @word, as a signed number. */
static inline int64_t signed_bits(uint32_t word, unsigned int high, unsigned int low)
{
	return (int32_t)(word << (31 - high)) >> (31 - (high - low));
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

/* A register's field names the stack pointer with 31, as DWARF does, or else the zero register. */
static inline uint8_t register_or_sp(uint32_t word, unsigned int low)
{
	return (uint8_t)bits(word, low + 4, low);
}

static inline uint8_t register_or_none(uint32_t word, unsigned int low)
{
	return register_or_sp(word, low) == ARM64_SP ? REGISTER_NONE : register_or_sp(word, low);
}

/* Where the fields of registers start. */
enum { RD = 0, RT = 0, RN = 5, RA = 10, RT2 = 10, RM = 16, RS = 16 };

static inline uint64_t bit_of_register(uint8_t reg)
{
	return reg == REGISTER_NONE ? 0 : REGISTER_BIT(reg);
}

static inline bool is_b(uint32_t word)
{
	return matches(word, 0xfc000000, 0x14000000);
}

static inline bool is_bl(uint32_t word)
{
	return matches(word, 0xfc000000, 0x94000000);
}

/* Finds where the b, bl, b.cond, cbz or tbz at @address leads. Returns false for any other. */
static inline bool branch_target(uint32_t word, uint64_t address, uint64_t *target)
{
	if (is_b(word) || is_bl(word))
		*target = address + signed_bits(word, 25, 0) * WORD_SIZE;
	else if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
		*target = address + signed_bits(word, 23, 5) * WORD_SIZE;
	else if (matches(word, 0x7e000000, 0x36000000))
		*target = address + signed_bits(word, 18, 5) * WORD_SIZE;
	else
		return false;
	return true;
}

static inline bool is_adr(uint32_t word)
{
	return matches(word, 0x9f000000, 0x10000000);
}

/* What the adr or adrp at @address puts in its register. */
static inline uint64_t adr_result(uint32_t word, uint64_t address)
{
	uint64_t distance = signed_bits(word, 23, 5) * 4 + bits(word, 30, 29);

	return bit(word, 31) ? (address & ~0xfffULL) + (distance << 12) : address + distance;
}

extern const struct decoder arm64_decoder;

/* frames.c: the frame_at() of the struct arch. */
bool arm64_frame_at(const struct elf_file *file, uint64_t address, struct frame_shape *frame);
/* plt.c: the stub_at() of the struct plt_format. */
struct plt_stub arm64_stub_at(struct str code, size_t at, uint64_t address, uint64_t got);
