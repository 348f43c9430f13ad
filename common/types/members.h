/* Looking into types: which member an offset falls in, and what may be loaded from there. */
#pragma once

#include <sys/param.h>

#include <pi/types/field.h>

/* Types can contain themselves in a malformed file, and unions of unions multiply. */
enum { TYPE_DEPTH_MAX = 64, TYPE_STEPS_MAX = 100000 };

/* One thing that an address is known to point into. */
struct pointee {
	struct type *type;
	/* The address is the object's, plus the offset, plus any multiple of the stride. */
	int32_t offset;
	uint32_t stride;
	uint32_t leap; /* the longest step in the stride, other than over whole objects */
	/* The multiple is only 0 or 1, as after a choice between a left and a right child. */
	bool is_pair;
	/* The object may be a member of another, so its neighbours need not be of its type. */
	bool is_lone;
	/* An array of the type ends at offset 0, as the buckets of Rust's hash table do. */
	bool grows_down;
	/*
	 * A container's node, or else its head, which has only the links that a node starts with.
	 */
	bool may_be_head;
	/* The address is not of such a node, but of a table of pointers to them. */
	bool is_table;
};

#define POINTEES_MAX 4
#define STRIDE_MAX (1 << 27)

struct pointees {
	uint8_t count;
	struct pointee at[POINTEES_MAX];
};

/* The greatest stride that reaches every multiple of both @a and @b, up to a limit. */
static inline int32_t common_stride(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return (int32_t)(a <= STRIDE_MAX ? a : MIN(a & -a, STRIDE_MAX));
}

static inline uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static inline void pointee_note_leap(struct pointee *pointee, uint64_t leap)
{
	if (!pointee->type->size || leap % pointee->type->size)
		pointee->leap = (uint32_t)MAX(pointee->leap, MIN(leap, UINT32_MAX));
}

/* Lets the address of @pointee be further on by any multiple of @stride. */
static inline void pointee_widen(struct pointee *pointee, int64_t stride)
{
	pointee_note_leap(pointee, magnitude(stride));
	pointee->is_pair &= !stride;
	pointee->stride = common_stride(pointee->stride, magnitude(stride));
}

/* members.c */

/* Whether an access of @width bytes through @pointee is surely to one @field of its type. */
bool pointee_field(const struct pointee *pointee, uint32_t width, struct field *field);
/* Appends what the word at @offset of @type points to, if that is a pointer to a known type. */
void pointees_at(struct type *type, uint64_t offset, uint32_t word_size, struct pointees *found);
/* Whether @outer is the same access as @inner, in the same type or in one around it. */
bool field_contains(const struct field *outer, const struct field *inner);
/* Steps @pointee into the one member or element that holds its offset, if there is just one. */
bool pointee_step_in(struct pointee *pointee);

/* libraries.c: what the standard libraries' own types do not say */

/* The type that @type is raw storage for, or else @type. */
struct type *stored_in(struct type *type);
/* Whether @type is a node of a container, which starts with a base class that has its links. */
bool is_node(struct type *type);
/* Whether @member of @parent is known to point into an array, as the end of a vector does. */
bool points_into_array(const struct type *parent, const struct member *member);
/*
 * If @container keeps its elements behind a pointer of another type, or at an offset from it, sets
 * @elements to what that pointer leads to.
 */
bool container_elements(struct type *container, struct pointee *elements);
