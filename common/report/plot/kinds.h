/* What kind of code each box of a flame graph is, which gives it its colour. */
#pragma once

#include <pi/report/calltree.h>

enum code_kind {
	CODE_PLAIN,
	CODE_LIBRARY,
	CODE_KERNEL,
	CODE_UNNAMED,
	CODE_DATA,
	CODE_PYTHON,
	CODE_JAVA,
	CODE_KINDS,
};

struct code_look {
	const char *label;
	uint32_t light, dark;
	const char *language; /* as source locations have it, or NULL */
};

extern const struct code_look code_looks[CODE_KINDS];

/* Empty when zeroed. */
struct kinds {
	VEC(uint8_t) seen; /* for each frame, a bit for each kind of object that has it */
	/* The language of each box that has one. A name such as "read" may be native elsewhere. */
	struct idmap languages;
	struct frames frames;
};

/* A stack of a tree. Its frames of code come after those of --by, and before those of --leaf. */
struct new_stack {
	const struct calltree *tree;
	size_t number, by_count, leaf_count;
	struct str locations; /* of its code, or empty */
};

void kinds_note(struct kinds *kinds, const struct new_stack *stack);
/* The kind of the box that has @frame and its @name at @depth. The root is at depth 0. */
enum code_kind kind_of_frame(const struct kinds *kinds, frame_id frame, struct str name,
			     size_t depth);
void kinds_free(struct kinds *kinds);
