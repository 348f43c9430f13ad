#include <pi/source/units.h>

#include "states.h"

const struct state_look state_looks[TIME_STATES] = {
	[TIME_RUNNING] = { "running", "[running]", 0xfbc75d, 0xf6a04f },
	[TIME_QUEUED] = { "waiting for a CPU", "[waiting for a CPU]", 0xf2a3b3, 0xe8738c },
	[TIME_BLOCKED] = { "blocked", "[blocked]", 0xb0d0f2, 0x82aee6 },
};

void states_note(struct states *states, struct str event, size_t stack, struct tally tally)
{
	if (!event_is_wait(event)) {
		states->seen |= 1 << TIME_RUNNING;
		return;
	}
	while (states->queued.len <= stack) {
		vec_push(&states->queued, (struct tally){ 0 });
		vec_push(&states->blocked, (struct tally){ 0 });
	}
	if (str_is(event, RUNQUEUE_EVENT)) {
		states->seen |= 1 << TIME_QUEUED;
		tally_add(&states->queued.at[stack], tally);
	} else {
		states->seen |= 1 << TIME_BLOCKED;
		tally_add(&states->blocked.at[stack], tally);
	}
}

bool states_part(const struct states *states, struct calltree *tree)
{
	struct frames frames = { 0 };
	struct calltree parted;
	frame_id roots[TIME_STATES];

	if (__builtin_popcount(states->seen) < 2)
		return false;
	parted = (struct calltree){ .names = tree->names };
	tree->names = (struct dict){ 0 };
	for (enum time_state state = 0; state < TIME_STATES; state++)
		roots[state] = dict_number(&parted.names, str_from(state_looks[state].frame));
	for (size_t stack = 0; stack < calltree_stack_count(tree); stack++) {
		struct tally parts[TIME_STATES] = { calltree_stack(tree, stack, &frames) };

		if (stack < states->queued.len) {
			parts[TIME_QUEUED] = states->queued.at[stack];
			parts[TIME_BLOCKED] = states->blocked.at[stack];
		}
		parts[TIME_RUNNING].count -= parts[TIME_QUEUED].count + parts[TIME_BLOCKED].count;
		parts[TIME_RUNNING].weight -=
			parts[TIME_QUEUED].weight + parts[TIME_BLOCKED].weight;
		vec_push(&frames, FRAME_NONE);
		memmove(frames.at + 1, frames.at, (frames.len - 1) * sizeof(*frames.at));
		for (enum time_state state = 0; state < TIME_STATES; state++) {
			frames.at[0] = roots[state];
			if (parts[state].weight)
				calltree_add_frames(&parted, &frames, parts[state]);
		}
	}
	calltree_free(tree);
	*tree = parted;
	vec_free(&frames);
	return true;
}

enum time_state state_of_frame(struct str name)
{
	enum time_state state = TIME_STATES - 1;

	while (state && !str_is(name, state_looks[state].frame))
		state--;
	return state;
}

void states_free(struct states *states)
{
	vec_free(&states->queued);
	vec_free(&states->blocked);
}
