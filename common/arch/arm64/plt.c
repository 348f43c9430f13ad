/*
 * The PLT stubs that AArch64 linkers write. Brackets mark what only some have.
 *
 *	[bti c]  adrp x16, slot  ldr x17, [x16, slot]  [add x16, x16, slot]
 *	[autia1716]  br x17  [nop]
 */
#include "word.h"

#define BTI_C 0xd503245fU
#define BR_X17 0xd61f0220U

/* Moves @at past the instruction there, if it matches. */
static bool accept(struct str code, size_t *at, uint32_t mask, uint32_t value)
{
	bool is_match = matches(word_at(code, *at), mask, value);

	*at += is_match ? WORD_SIZE : 0;
	return is_match;
}

struct plt_stub arm64_stub_at(struct str code, size_t at, uint64_t address, uint64_t got)
{
	struct plt_stub stub = { .address = address + at, .size = WORD_SIZE };
	size_t end = at;
	uint64_t slot;

	(void)got;
	accept(code, &end, UINT32_MAX, BTI_C);
	slot = adr_result(word_at(code, end), address + end) +
	       bits(word_at(code, end + WORD_SIZE), 21, 10) * sizeof(uint64_t);
	if (!accept(code, &end, 0x9f00001f, 0x90000010) || /* adrp x16 */
	    !accept(code, &end, 0xffc003ff, 0xf9400211))   /* ldr x17, [x16] */
		return stub;
	accept(code, &end, 0xffc003ff, 0x91000210); /* add x16, x16 */
	accept(code, &end, 0xffffffbf, 0xd503219f); /* autia1716 or autib1716 */
	if (!accept(code, &end, UINT32_MAX, BR_X17))
		return stub;
	while (accept(code, &end, UINT32_MAX, WORD_NOP))
		continue;
	stub.size = end - at;
	stub.slot = slot;
	return stub;
}
