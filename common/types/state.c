/* All that is known at one point of a function: its registers, and the words of its frame. */
#include <sys/param.h>

#include "analysis.h"

/* The oldest slot makes way for any more. */
enum { SLOTS_MAX = 64 };

struct state *state_new(const struct arch *arch)
{
	struct state *state =
		mem_zalloc(sizeof(*state) + arch->register_count * sizeof(*state->registers));

	state_clear(state, arch);
	return state;
}

void state_free(struct state *state)
{
	if (state)
		vec_free(&state->slots);
	free(state);
}

void state_clear(struct state *state, const struct arch *arch)
{
	state->slots.len = 0;
	state->escaped = INT64_MAX;
	for (size_t reg = 0; reg < arch->register_count; reg++)
		state->registers[reg] = holding_anything();
}

void state_copy(struct state *to, const struct state *from, const struct arch *arch)
{
	to->slots.len = 0;
	vec_foreach(slot, &from->slots)
		vec_push(&to->slots, *slot);
	to->escaped = from->escaped;
	memcpy(to->registers, from->registers, arch->register_count * sizeof(*to->registers));
}

const struct holding *state_slot(const struct state *state, int64_t offset)
{
	vec_foreach(slot, &state->slots)
		if (slot->offset == offset)
			return &slot->holding;
	return NULL;
}

void state_forget_slots(struct state *state, int64_t low, int64_t high)
{
	size_t kept = 0;

	vec_foreach(slot, &state->slots)
		if (slot->offset < low || slot->offset >= high)
			memmove(&state->slots.at[kept++], slot, sizeof(*slot));
	state->slots.len = kept;
}

void state_set_slot(struct state *state, int64_t offset, const struct holding *holding)
{
	if (!holding_is_informative(holding))
		return;
	if (state->slots.len == SLOTS_MAX)
		state_forget_slots(state, state->slots.at[0].offset, state->slots.at[0].offset + 1);
	vec_push(&state->slots, (struct slot){ offset, *holding });
}

void state_join(struct state *state, const struct state *other, const struct arch *arch)
{
	size_t kept = 0;

	for (size_t reg = 0; reg < arch->register_count; reg++)
		if (!holding_equal(&state->registers[reg], &other->registers[reg]))
			holding_join(&state->registers[reg], &other->registers[reg]);
	vec_foreach(slot, &state->slots) {
		const struct holding *theirs = state_slot(other, slot->offset);

		if (theirs && !holding_equal(&slot->holding, theirs))
			holding_join(&slot->holding, theirs);
		if (theirs && holding_is_informative(&slot->holding))
			memmove(&state->slots.at[kept++], slot, sizeof(*slot));
	}
	state->slots.len = kept;
	state->escaped = MIN(state->escaped, other->escaped);
}

bool state_equal(const struct state *a, const struct state *b, const struct arch *arch)
{
	if (a->escaped != b->escaped || a->slots.len != b->slots.len)
		return false;
	for (size_t reg = 0; reg < arch->register_count; reg++)
		if (!holding_equal(&a->registers[reg], &b->registers[reg]))
			return false;
	vec_foreach(slot, &a->slots) {
		const struct holding *theirs = state_slot(b, slot->offset);

		if (!theirs || !holding_equal(&slot->holding, theirs))
			return false;
	}
	return true;
}
