/* The structs that samples touch, member by member, and better orders for those members. */
#pragma once

#include <pi/arch/arch.h>
#include <pi/base/hash.h>
#include <pi/base/number.h>
#include <pi/types/field.h>

struct heat {
	decimal count, weight, store_weight;
};

/* A member, or several that share bytes, as those of a union and bit-fields do. */
struct part {
	char *name; /* such as "price", "owner[]" or "{ready|busy}" */
	uint64_t offset, size;
	uint32_t alignment;
	enum { PART_MOVES, PART_STAYS_FIRST, PART_STAYS_LAST } freedom;
	uint32_t section; /* how often the source has padded or aligned to a new line before it */
	struct heat heat;

	uint64_t writers; /* a bit for each thread that stores to it, by the thread's number */
	bool has_rival_writers; /* two threads store to it in one object */
};

/* A struct as it was declared. It keeps nothing of the debug information that it came from. */
struct layout {
	const char *name;
	char *tag; /* the name without namespaces or typedefs */
	uint64_t size;
	uint32_t alignment;
	bool is_incidental;	/* a library's own type, not the user's to change */
	bool is_rigid;		/* its members cannot be put in another order */
	VEC(struct part) parts; /* in order of offset */
	struct heat heat;

	struct idmap visits;	    /* a struct visit by block of code */
	struct idmap clashes;	    /* a struct clash by pair of parts */
	uint64_t neighbour_clashes; /* between threads that use different objects in one line */
};

/* One sampled access. What the row does not say is 0. */
struct layout_sample {
	struct touch touch;
	decimal count, weight;
	bool is_store;
	uint64_t process, thread; /* numbers that tell them apart */
	uint64_t address;
	int64_t time;
};

/* Empty when zeroed. */
struct layouts {
	struct dict by_name;
	VEC(struct layout *) all;
	struct heat total, in_structs;

	struct idmap thread_numbers;
	struct recent_use *recent;
	uint64_t turns;
};

/* Counts @sample in the total, and for every struct that it is in, however deep. */
void layouts_add(struct layouts *layouts, const struct layout_sample *sample);
/*
 * The layout of @type, which is made if it is new. NULL if it is no struct or union. A struct that
 * has no name takes that of its @variable, which may be NULL.
 */
struct layout *layouts_enter(struct layouts *layouts, struct type *type, const char *variable);
/* Puts the hottest first. */
void layouts_sort(struct layouts *layouts);
void layouts_free(struct layouts *layouts);
/* Whether @name is the layout's, with or without its namespaces and template arguments. */
bool layout_has_name(const struct layout *layout, struct str name);

/* A part at an offset. */
struct placement {
	const struct part *part;
	uint64_t offset;
};

/* An order of a struct's parts. */
struct arrangement {
	VEC(struct placement) parts; /* in order of offset */
	uint64_t size;
	/* If so, the gaps between parts are meant, and must be declared as padding. */
	bool keeps_threads_apart;
	/* The cache lines that hot members are in, and those that a function touches on average. */
	uint64_t hot_lines;
	double lines_per_function;
};

/* Fills in @arrangement, which must be zeroed, with the order that @layout has now. */
void arrange_as_declared(const struct layout *layout, struct arrangement *arrangement);
/*
 * Fills in @arrangement, which must be zeroed, with a better order than the @declared one. Returns
 * false if there is none.
 */
bool arrange_better(const struct layout *layout, const struct arrangement *declared,
		    struct arrangement *arrangement);
