/*
 * An instruction as text. Capstone gives that, but version 4 knows nothing after Armv8.0. So what
 * every server's code has of later versions is spelt here: atomics and pointer authentication.
 */
#include <inttypes.h>

#include <pi/base/config.h>

#include "internal.h"

static const struct {
	uint32_t word;
	char text[12];
} plain[] = {
	{ 0xd50320ff, "xpaclri" },   { 0xd503211f, "pacia1716" }, { 0xd503215f, "pacib1716" },
	{ 0xd503219f, "autia1716" }, { 0xd50321df, "autib1716" }, { 0xd503231f, "paciaz" },
	{ 0xd503233f, "paciasp" },   { 0xd503235f, "pacibz" },	  { 0xd503237f, "pacibsp" },
	{ 0xd503239f, "autiaz" },    { 0xd50323bf, "autiasp" },	  { 0xd50323df, "autibz" },
	{ 0xd50323ff, "autibsp" },   { 0xd503241f, "bti" },	  { 0xd503245f, "bti c" },
	{ 0xd503249f, "bti j" },     { 0xd50324df, "bti jc" },	  { 0xd65f0bff, "retaa" },
	{ 0xd65f0fff, "retab" },
};

static bool put_plain(struct buf *out, uint32_t word)
{
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (plain[i].word == word) {
			buf_add_text(out, plain[i].text);
			return true;
		}
	}
	return false;
}

static void put_register(struct buf *out, unsigned int number, bool is_wide)
{
	buf_add_char(out, is_wide ? 'x' : 'w');
	if (number == ARM64_SP)
		buf_add_text(out, "zr, ");
	else
		buf_printf(out, "%u, ", number);
}

/* Appends what follows the stem of an atomic's name. @size is the logarithm of its registers'. */
static void put_suffix(struct buf *out, bool acquires, bool releases, unsigned int size)
{
	buf_printf(out, "%s%s%s ", acquires ? "a" : "", releases ? "l" : "",
		   size == 0   ? "b"
		   : size == 1 ? "h"
			       : "");
}

static void put_compare_and_swap(struct buf *out, uint32_t word)
{
	bool is_pair = !bit(word, 23);
	unsigned int size = is_pair ? 2U + bit(word, 30) : bits(word, 31, 30);

	buf_add_text(out, is_pair ? "casp" : "cas");
	put_suffix(out, bit(word, 22), bit(word, 15), size);
	for (unsigned int i = 0; i <= is_pair; i++)
		put_register(out, register_or_sp(word, RS) + i, size == 3);
	for (unsigned int i = 0; i <= is_pair; i++)
		put_register(out, register_or_sp(word, RT) + i, size == 3);
}

static void put_operation(struct buf *out, uint32_t word)
{
	static const char names[][5] = {
		"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"
	};
	unsigned int size = bits(word, 31, 30);
	bool is_swap = bit(word, 15);
	/* One that throws the old value away is called a store. */
	bool has_result = is_swap || bit(word, 23) || register_or_none(word, RT) != REGISTER_NONE;

	buf_add_text(out, is_swap ? "swp" : has_result ? "ld" : "st");
	buf_add_text(out, is_swap ? "" : names[bits(word, 14, 12)]);
	put_suffix(out, bit(word, 23), bit(word, 22), size);
	put_register(out, register_or_sp(word, RS), size == 3);
	if (has_result)
		put_register(out, register_or_sp(word, RT), size == 3);
}

static bool put_atomic(struct buf *out, uint32_t word)
{
	if (matches(word, 0x3fa07c00, 0x08a07c00) || matches(word, 0xbfa17c01, 0x08207c00)) {
		put_compare_and_swap(out, word);
	} else if (matches(word, 0x3f208c00, 0x38200000) || matches(word, 0x3f20fc00, 0x38208000)) {
		put_operation(out, word);
	} else if (matches(word, 0x3ffffc00, 0x38bfc000)) {
		buf_add_text(out, "ldapr");
		put_suffix(out, false, false, bits(word, 31, 30));
		put_register(out, register_or_sp(word, RT), bits(word, 31, 30) == 3);
	} else {
		return false;
	}
	buf_printf(out, "[%s]", arch_arm64.register_names[register_or_sp(word, RN)]);
	return true;
}

/* The page of an adrp is left out, since whatever starts there is seldom what it is for. */
static uint64_t target_of(uint32_t word, uint64_t address)
{
	struct transfer transfer;
	uint64_t target = 0;

	if (is_adr(word))
		return adr_result(word, address);
	if (arm64_transfer(word, &transfer) && transfer.addressing == AT_LITERAL)
		return address + transfer.offset;
	branch_target(word, address, &target);
	return target;
}

size_t arm64_disassemble(const struct arch *arch, struct str bytes, uint64_t address,
			 struct buf *out, uint64_t *target)
{
	uint32_t word = word_at(bytes, 0);

	(void)arch;
	*target = 0;
	if (bytes.len < WORD_SIZE || address % WORD_SIZE)
		return 0;
	if (!put_plain(out, word) && !put_atomic(out, word) &&
	    !(HAS_CAPSTONE && capstone_put(out, word, address)))
		buf_printf(out, ".inst 0x%08" PRIx32, word);
	*target = target_of(word, address);
	return WORD_SIZE;
}
