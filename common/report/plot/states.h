/* Parting the stacks of pi-prof --wall by whether they ran, waited for a CPU or were blocked. */
#pragma once

#include <pi/report/calltree.h>

enum time_state { TIME_RUNNING, TIME_QUEUED, TIME_BLOCKED, TIME_STATES };

struct state_look {
	const char *label, *frame;
	uint32_t light, dark;
};

extern const struct state_look state_looks[TIME_STATES];

/* Empty when zeroed. */
struct states {
	unsigned int seen; /* a bit for each state */
	/* By the number of the stack, and only as far as the last that waited. */
	VEC(struct tally) queued, blocked;
};

/* Notes that a row of @event has added @tally to stack number @stack. */
void states_note(struct states *states, struct str event, size_t stack, struct tally tally);
/*
 * If the rows were of several states, gives each stack of @tree the frame of its state at the root,
 * and returns true. The other frames keep their numbers.
 */
bool states_part(const struct states *states, struct calltree *tree);
/* The state that has the frame @name. */
enum time_state state_of_frame(struct str name);
void states_free(struct states *states);
