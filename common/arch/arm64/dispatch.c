/*
 * The instructions of a switch. Compilers emit each of these forms as one piece:
 *
 *	ldrb w0, [table, index]   adr x1, anchor            add x0, x1, w0, sxtb 2     (gcc)
 *	adr x1, anchor            ldrb w0, [table, index]   add x1, x1, x0, lsl 2      (clang)
 *	ldrsw x0, [table, index]  add x1, table, x0                                    (old clang)
 *
 * An entry has 1, 2 or 4 bytes. Nothing marks the end of a table.
 */
#include "internal.h"

enum { LOOK_BACK_MAX = 24 };
enum condition { HIGHER_OR_SAME = 2, LOWER, HIGHER = 8, LOWER_OR_SAME };

/* Whether step @at loads an entry into @reg. */
static bool loads_entry(const struct sweep *sweep, size_t at, uint8_t reg,
			struct dispatch *dispatch)
{
	struct transfer *entry = &dispatch->entry;

	dispatch->load = at;
	return arm64_transfer(sweep->words.at[at], entry) && entry->loads && entry->count == 1 &&
	       entry->data[0] == reg && entry->index != REGISTER_NONE &&
	       entry->width == 1U << entry->shift && entry->width <= sizeof(uint32_t);
}

/* Whether step @at puts an anchor in @reg. */
static bool sets_anchor(const struct sweep *sweep, size_t at, uint8_t reg,
			struct dispatch *dispatch)
{
	uint32_t word = sweep->words.at[at];

	dispatch->anchor = adr_result(word, sweep->steps.at[at].address);
	return is_adr(word) && register_or_none(word, RD) == reg;
}

bool find_dispatch(const struct sweep *sweep, size_t at, struct dispatch *dispatch)
{
	uint32_t word = at >= 2 && at < sweep->words.len ? sweep->words.at[at] : 0;
	uint8_t base = register_or_none(word, RN), term = register_or_none(word, RM);
	const struct transfer *entry = &dispatch->entry;

	dispatch->sum = at;
	if (base == term || base == REGISTER_NONE || term == REGISTER_NONE ||
	    register_or_none(word, RD) == REGISTER_NONE)
		return false;
	if (matches(word, 0xffe09c00, 0x8b208800)) {
		dispatch->shift = 2;
		dispatch->is_signed = true;
		return sets_anchor(sweep, at - 1, base, dispatch) &&
		       loads_entry(sweep, at - 2, term, dispatch) &&
		       entry->shift == bits(word, 14, 13);
	}
	if (!matches(word, 0xffe0f400, 0x8b000000) || !loads_entry(sweep, at - 1, term, dispatch) ||
	    (entry->is_signed && bit(sweep->words.at[at - 1], 22)))
		return false;
	dispatch->shift = (uint8_t)bits(word, 15, 10);
	dispatch->is_signed = entry->is_signed;
	if (entry->base == base) {
		dispatch->anchor = 0;
		return entry->width == sizeof(uint32_t);
	}
	return sets_anchor(sweep, at - 2, base, dispatch) && register_or_none(word, RD) == base;
}

/* The only step that leads directly to @step, or NULL. */
static const struct step *sole_way_in(const struct sweep *sweep, const struct step *step)
{
	const struct step *way =
		step > sweep->steps.at && step_can_go_on(step - 1) ? step - 1 : NULL;

	for (size_t i = 0; step->is_direct_target && i < sweep->steps.len; i++) {
		const struct step *jump = &sweep->steps.at[i];

		if (jump->target != step->address)
			continue;
		if (way)
			return NULL;
		way = jump;
	}
	return way;
}

static bool keeps_flags(uint32_t word)
{
	bool is_data =
		matches(word, 0x1c000000, 0x10000000) || matches(word, 0x0e000000, 0x0a000000);
	struct transfer transfer;

	/* Bit 29 means something else in adr, orr and movk. */
	return (is_data && !bit(word, 29)) || matches(word, 0x1f000000, 0x10000000) ||
	       matches(word, 0x7f000000, 0x2a000000) || matches(word, 0x7f800000, 0x72800000) ||
	       (arm64_transfer(word, &transfer) && transfer.addressing == AT_SUM);
}

/* For a b.cond that was taken or not, 1 if it shows "at most", 0 if "below", and otherwise -1. */
static int slack_of(uint32_t word, bool is_taken)
{
	enum condition shown = bits(word, 3, 0) ^ !is_taken;

	return shown == LOWER_OR_SAME ? 1 : shown == LOWER ? 0 : -1;
}

uint64_t dispatch_limit(const struct sweep *sweep, const struct dispatch *dispatch)
{
	const struct step *step = &sweep->steps.at[dispatch->load], *way;
	uint8_t index = dispatch->entry.index;
	int slack = -1;

	for (int i = 0; i < LOOK_BACK_MAX && (way = sole_way_in(sweep, step)); i++, step = way) {
		uint32_t word = sweep->words.at[way - sweep->steps.at];

		if (way->passage == PASSES_BY_CALL)
			break;
		if (way->written >> index & 1) {
			if (matches(word, 0x7f800000, 0x12000000)) /* and */
				return (uint32_t)arm64_bit_mask(word) + 1ULL;
			if (way->move != MOVES_COPY)
				break;
			index = way->from;
		} else if (matches(word, 0xff000010, 0x54000000)) {
			slack = slack < 0 ? slack_of(word, way + 1 != step) : slack;
		} else if (slack >= 0 && matches(word, 0x7fc00000, 0x71000000) && /* cmp */
			   register_or_sp(word, RN) == index) {
			return bits(word, 21, 10) + slack;
		} else if (!keeps_flags(word)) {
			slack = -1;
		}
	}
	return 0;
}
