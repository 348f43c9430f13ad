/*
 * Where switches lead. The address of a table takes two instructions, and a compiler may move
 * either out of a loop or keep its result in the frame. So addresses are followed through the
 * function.
 *
 * A switch has the same table on every path to it. It is enough that one path shows an address, and
 * that none shows another.
 */
#include <sys/param.h>

#include "internal.h"

/* A register holds an address, or one of these. */
#define UNSEEN 0
#define SEVERAL UINT64_MAX

enum {
	ENTRIES_MAX = 1 << 16,
	BYTES_PER_READ = 512,
	/* A function that takes more work than this is not proven. */
	WORK_MAX = 1 << 24,
};

struct held_addresses {
	uint64_t in[REGISTER_FLAGS];
};

struct search {
	struct sweep *sweep;
	const struct elf_file *file;
	struct idmap joins; /* by address, the struct held_addresses that jumps bring there */
	struct idmap slots; /* by register and displacement, what the frame holds */
	/* What the jumps by a pointer bring to the labels that nothing else leads to. */
	struct held_addresses at_jumps;
	struct held_addresses now;
	size_t work;
	bool has_changed, is_settled;
};

static uint64_t either(uint64_t a, uint64_t b)
{
	return a == UNSEEN || a == b ? b : b == UNSEEN ? a : SEVERAL;
}

/* Returns whether that changed @to. */
static bool merge(struct held_addresses *to, const struct held_addresses *from)
{
	struct held_addresses before = *to;

	for (size_t reg = 0; reg < ARM64_SP; reg++)
		to->in[reg] = either(to->in[reg], from->in[reg]);
	return memcmp(&before, to, sizeof(before)) != 0;
}

static void jump_to(struct search *search, const struct step *target)
{
	struct held_addresses *join = idmap_get(&search->joins, target->address);

	if (!join) {
		join = mem_zalloc(sizeof(*join));
		idmap_put(&search->joins, target->address, join);
	}
	search->has_changed |= merge(join, &search->now);
}

static uint64_t value_of(const struct search *search, const struct sum *sum)
{
	uint64_t base = sum->base == REGISTER_NONE ? UNSEEN : search->now.in[sum->base];

	if (sum->is_address)
		return sum->displacement;
	if (sum->index != REGISTER_NONE)
		return UNSEEN;
	return base == UNSEEN || base == SEVERAL ? base : base + sum->displacement;
}

static void apply_effect(struct search *search, const struct effect *effect)
{
	const struct sum *sum = &effect->sum;
	bool is_word = effect->width == sizeof(uint64_t);
	bool is_slot = is_word && (sum->base == ARM64_SP || sum->base == ARM64_FP) &&
		       sum->index == REGISTER_NONE;
	uint64_t key = (uint64_t)sum->displacement << 8 | sum->base;
	uint64_t held = is_slot ? (uintptr_t)idmap_get(&search->slots, key) : UNSEEN;
	uint64_t *in = search->now.in;

	if (effect->kind == EFFECT_LOAD) {
		in[effect->reg] = held;
	} else if (effect->kind == EFFECT_EITHER) {
		in[effect->reg] = either(in[effect->reg], value_of(search, sum));
	} else if (effect->kind != EFFECT_STORE) {
		in[effect->reg] =
			effect->kind == EFFECT_SUM && is_word ? value_of(search, sum) : UNSEEN;
	} else if (is_slot && effect->reg != REGISTER_NONE &&
		   either(held, in[effect->reg]) != held) {
		idmap_put(&search->slots, key, (void *)(uintptr_t)either(held, in[effect->reg]));
		search->has_changed = true;
	}
}

static uint64_t case_of(const struct dispatch *dispatch, uint64_t table, const char *entry)
{
	uint64_t value = 0, sign = 1ULL << (8 * dispatch->entry.width - 1);

	memcpy(&value, entry, dispatch->entry.width);
	value = dispatch->is_signed ? (value ^ sign) - sign : value;
	return (dispatch->anchor ? dispatch->anchor : table) + (value << dispatch->shift);
}

/* Returns false if @address is outside the function, and so shows that a table has ended. */
static bool add_case(struct search *search, uint64_t address)
{
	struct step *step = idmap_get(&search->sweep->index, address);

	search->work++;
	if (step) {
		step->is_table_target = true;
		jump_to(search, step);
	}
	/* A case that cannot happen may be just past the last instruction. */
	return step || idmap_get(&search->sweep->index, address - WORD_SIZE);
}

/* With no limit, it reads while the entries can be a table's. Too far costs a few samples. */
static bool read_table(struct search *search, const struct dispatch *dispatch, uint64_t table)
{
	uint64_t limit = dispatch_limit(search->sweep, dispatch), width = dispatch->entry.width;
	bool has_limit = limit && limit <= ENTRIES_MAX;
	uint64_t size = width * (has_limit ? limit : ENTRIES_MAX), done = 0;
	char entries[BYTES_PER_READ];
	size_t got;

	search->work += search->sweep->steps.len / 8;
	while (done < size && (got = elf_file_read(search->file, table + done, entries,
						   MIN(size - done, sizeof(entries)))) >= width)
		for (size_t at = 0; at + width <= got; at += width, done += width)
			if (!add_case(search, case_of(dispatch, table, entries + at)) && !has_limit)
				return done;
	return done;
}

/* Follows the switch, if any, whose entry step @at loads. */
static void follow_switch(struct search *search, size_t at)
{
	struct dispatch dispatch;

	for (size_t sum = at + 1; sum <= at + 2; sum++) {
		uint64_t table;

		if (!find_dispatch(search->sweep, sum, &dispatch) || dispatch.load != at)
			continue;
		table = search->now.in[dispatch.entry.base];
		if (table != UNSEEN && table != SEVERAL && read_table(search, &dispatch, table) &&
		    search->is_settled)
			search->sweep->steps.at[sum].move = MOVES_WORD;
	}
}

/* An add that completes an address gives a plain word, and may take the address of a label. */
static void note_address(struct search *search, struct step *step, uint32_t word)
{
	uint64_t value = search->now.in[register_or_sp(word, RD)];

	if (!matches(word, 0xffc00000, 0x91000000) || step->to == REGISTER_NONE ||
	    value == UNSEEN || value == SEVERAL)
		return;
	vec_push(&search->sweep->mentions, value);
	step->move = MOVES_WORD;
}

static void enter_step(struct search *search, const struct step *step)
{
	const struct held_addresses *join = idmap_get(&search->joins, step->address);

	if (step == search->sweep->steps.at || step[-1].address + WORD_SIZE != step->address)
		search->now = (struct held_addresses){ 0 };
	else if (!step_can_go_on(step - 1))
		search->now = step->is_direct_target || step->is_table_target ||
					      step->passage == PASSES_ON_IDLY
				      ? (struct held_addresses){ 0 }
				      : search->at_jumps;
	if (join)
		merge(&search->now, join);
}

static void run_step(struct search *search, size_t at)
{
	struct step *step = &search->sweep->steps.at[at];
	const struct step *target = sweep_target(search->sweep, step);
	uint32_t word = search->sweep->words.at[at];
	struct dispatch dispatch;
	struct operation operation;

	enter_step(search, step);
	follow_switch(search, at);
	arm64_translate(word, step->address, &operation);
	for (size_t i = 0; i < operation.effect_count; i++)
		apply_effect(search, &operation.effects[i]);
	/* Across a call, gcc uses any register that it knows the callee to leave alone. */
	if (step->passage == PASSES_BY_CALL)
		operation.erased = REGISTER_BIT(0) | REGISTER_BIT(ARM64_LR);
	for (uint64_t left = operation.erased; left; left &= left - 1)
		search->now.in[__builtin_ctzll(left)] = UNSEEN;
	if (search->is_settled)
		note_address(search, step, word);
	if (target && step->passage != PASSES_BY_CALL)
		jump_to(search, target);
	if (step->passage == PASSES_BY_POINTER && !find_dispatch(search->sweep, at - 1, &dispatch))
		search->has_changed |= merge(&search->at_jumps, &search->now);
}

static bool run_steps(struct search *search)
{
	search->has_changed = false;
	for (size_t at = 0; at < search->sweep->steps.len && ++search->work < WORK_MAX; at++)
		run_step(search, at);
	return search->work < WORK_MAX;
}

bool arm64_accept_switches(struct sweep *sweep, const struct elf_file *file)
{
	struct search search = { .sweep = sweep, .file = file };
	bool is_done;

	while (run_steps(&search) && search.has_changed)
		continue;
	search.is_settled = true;
	is_done = run_steps(&search);
	idmap_clear(&search.joins, free);
	idmap_clear(&search.slots, NULL);
	return is_done;
}
