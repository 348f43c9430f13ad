/* From an offset in a type to the member there. */
#include "members.h"

/* An access this wide is by a vector register, which takes several members or elements at once. */
enum { VECTOR_WIDTH = 16 };
/* How far below its index an unrolled loop may reach. */
enum { FOLDED_INDEX_MAX = 16 };

struct walk {
	uint32_t width;
	uint32_t leap; /* that of the pointee, until an array accounts for it */
	unsigned int steps;
};

struct type *member_contents(const struct member *member)
{
	return stored_in(member->type);
}

/* The array that ends @type and may go on beyond it, or NULL. Older C gives that a length of 1. */
static struct type *open_end(struct type *type)
{
	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		const struct members *members;

		if (type->shape == SHAPE_ARRAY) {
			bool has_one = type->size && type->size == type_target(type)->size;

			return type->is_open_ended || has_one ? type : NULL;
		}
		members = type->shape == SHAPE_STRUCT ? type_members(type) : NULL;
		if (!members || !members->len)
			return NULL;
		type = members->at[members->len - 1].type;
	}
	return NULL;
}

static bool ends_open(struct type *type)
{
	return open_end(type);
}

bool member_is_touched(struct type *parent, const struct member *member, uint64_t offset,
		       uint32_t width)
{
	const struct members *members;

	/* A bit-field is read and written with all the others in its word. */
	if (offset < member->offset)
		return member->bits && member->offset - offset < width && width < VECTOR_WIDTH;
	if (offset - member->offset < member->size)
		return true;
	members = type_members(parent);
	return (parent->shape == SHAPE_UNION || member == &members->at[members->len - 1]) &&
	       ends_open(member->type);
}

/* A wider access to bytes is more likely to whatever has been cast onto them. */
static bool suits_elements(uint64_t size, uint32_t width)
{
	return size > 1 || width == 1 || width >= VECTOR_WIDTH;
}

/* Whether a stride through @array can be its index. */
static bool is_indexed_by(struct type *array, uint32_t stride, struct walk *walk)
{
	uint64_t size = type_target(array)->size;

	/* A step as long as the array is a choice between it and another member. */
	if (MAX(stride, walk->leap) >= array->size && !ends_open(array))
		return false;
	if (walk->leap % size == 0)
		walk->leap = 0;
	return stride % size == 0 && suits_elements(size, walk->width);
}

/*
 * Whether the access at @offset of @type is to a member, rather than to padding or across two. If
 * @stride is not 0, an array on the way must account for it, and @offset loses that array's index.
 */
static bool reaches_member(struct walk *walk, struct type *type, uint64_t *offset, uint32_t stride,
			   unsigned int depth)
{
	uint64_t within;

	if (depth == TYPE_DEPTH_MAX || walk->steps++ >= TYPE_STEPS_MAX)
		return false;
	if (type->shape == SHAPE_ARRAY && type_target(type)->size) {
		bool is_indexed = stride && is_indexed_by(type, stride, walk);
		uint64_t element = *offset - *offset % type_target(type)->size;

		within = *offset - element;
		if (!reaches_member(walk, stored_in(type_target(type)), &within,
				    is_indexed ? 0 : stride, depth + 1))
			return false;
		*offset = within + (is_indexed ? 0 : element);
		return true;
	}
	if (!type_is_aggregate(type))
		return !stride &&
		       (!type_is_scalar(type) || !*offset || *offset + walk->width <= type->size ||
			walk->width >= VECTOR_WIDTH);
	vec_foreach(member, type_members(type)) {
		if (!member_is_touched(type, member, *offset, walk->width))
			continue;
		if (member->bits && !stride)
			return true;
		within = *offset - member->offset;
		if (!member->bits &&
		    reaches_member(walk, member_contents(member), &within, stride, depth + 1)) {
			*offset = member->offset + within;
			return true;
		}
	}
	return false;
}

/* How an address moves within a type, as its pointee has it. */
struct steps {
	uint32_t stride, leap;
};

static const struct steps fixed;

static bool try_offset(struct type *type, int64_t offset, struct steps steps, struct field *field)
{
	struct walk walk = { .width = field->width, .leap = steps.leap };

	field->offset = (uint64_t)offset;
	return offset >= 0 && (field->offset < type->size || ends_open(type)) &&
	       reaches_member(&walk, type, &field->offset, steps.stride, 0);
}

/* Whether an index from @offset stays in the array that @field is in. */
static bool is_in_array_of(const struct field *field, int64_t offset, struct steps steps)
{
	struct field other = *field;

	return try_offset(field->type, offset, steps, &other) && other.offset == field->offset;
}

/* Whether @offset, in the midst of @field's array, is also where letters[c - 'a'] would put it. */
static bool may_be_by_character(const struct field *field, int64_t offset, struct steps steps)
{
	if (!is_in_array_of(field, offset - steps.stride, steps))
		return false;
	for (const char *first = " 0Aa"; *first; first++) {
		int64_t start = offset + *first * (int64_t)steps.stride;
		struct field later = *field;

		if (try_offset(field->type, start, steps, &later) &&
		    !is_in_array_of(&later, start - steps.stride, steps))
			return true;
	}
	return false;
}

/*
 * The access is at an index into an array inside @type. Compilers fold the 1 of a[i - 1] into the
 * offset, which then lies in the member before. If that is an array too, it could be either.
 */
static bool try_inner_array(struct type *type, int64_t offset, struct steps steps,
			    struct field *field)
{
	const int64_t stride = steps.stride;
	struct field other = *field;

	if (!try_offset(type, offset, steps, field))
		return try_offset(type, offset + stride, steps, field);
	for (int64_t distance = stride; distance <= FOLDED_INDEX_MAX * stride; distance += stride) {
		if (try_offset(type, offset + distance, steps, &other) &&
		    other.offset != field->offset)
			return false;
		/* An offset that is nearer to its own array's start belongs to that one. */
		if (!is_in_array_of(field, offset - distance, steps))
			break;
	}
	return !may_be_by_character(field, offset, steps);
}

/* The access is to one of two members, or to one of two elements of an array. */
static bool try_pair(struct type *type, int64_t offset, uint32_t distance, struct field *field)
{
	const struct steps steps = { distance, 0 };
	struct field second = *field;

	if (try_inner_array(type, offset, steps, &second) && try_offset(type, offset, steps, field))
		return true;
	if (!try_offset(type, offset, fixed, field) ||
	    !try_offset(type, offset + distance, fixed, &second))
		return false;
	field->alternative = distance;
	return true;
}

static int64_t modulo(int64_t value, uint64_t size)
{
	return (value % (int64_t)size + (int64_t)size) % (int64_t)size;
}

/* A pointer to a scalar is to an array of them. An index in bytes has a stride of 1. */
static bool scalar_field(const struct pointee *pointee, struct type *type, struct field *field)
{
	uint32_t stride = pointee->stride;
	int64_t offset = pointee->is_lone && stride > type->size ? modulo(pointee->offset, stride)
			 : pointee->is_lone && !stride		 ? pointee->offset
						       : modulo(pointee->offset, type->size);

	if (stride % type->size && (stride != 1 || field->width != type->size))
		return false;
	return suits_elements(type->size, field->width) && try_offset(type, offset, fixed, field);
}

/*
 * An array of 1 at the end of @type may be just that. A stride of whole structs can then be through
 * an array of them, where the access is to another member than @field.
 */
static bool may_be_other_member(struct type *type, const struct pointee *pointee,
				const struct field *field)
{
	const struct type *array = open_end(type);
	struct field other = *field;

	return array && !array->is_open_ended && array->size < type->size &&
	       pointee->stride % type->size == 0 &&
	       try_offset(type, modulo(pointee->offset, type->size), fixed, &other) &&
	       other.offset != field->offset;
}

bool pointee_field(const struct pointee *pointee, uint32_t width, struct field *field)
{
	struct type *type = stored_in(pointee->type);
	uint32_t stride = pointee->stride;

	*field = (struct field){ .type = type, .width = width };
	if (pointee->is_table)
		return false;
	if (pointee->grows_down)
		return pointee->offset < 0 && stride % type->size == 0 &&
		       try_offset(type, modulo(pointee->offset, type->size), fixed, field);
	if (type_is_scalar(type))
		return type->size && scalar_field(pointee, type, field);
	if (!type_is_aggregate(type) && type->shape != SHAPE_ARRAY)
		return false;
	/* Beyond its end lies a derived class or a header as often as another element. */
	if (!stride)
		return try_offset(type, pointee->offset, fixed, field);
	if (pointee->is_pair && try_pair(type, pointee->offset, stride, field))
		return true;
	if (try_inner_array(type, pointee->offset, (struct steps){ stride, pointee->leap }, field))
		return !may_be_other_member(type, pointee, field);
	return type->size && stride % type->size == 0 &&
	       try_offset(type, modulo(pointee->offset, pointee->is_lone ? stride : type->size),
			  fixed, field);
}

struct pointer_search {
	struct walk walk;
	struct pointee pointee; /* its type is NULL until a pointer is found */
	struct pointee elements;
	bool is_contested; /* the members of a union point to different types */
};

/* What is known on the way down to a pointer. */
struct surroundings {
	struct pointee elements; /* of the container that the pointer is in, if any */
	bool is_into_array;
};

/* Whether @type is a SIMD vector, or a struct of nothing else. */
static bool is_vector(struct type *type)
{
	const struct members *members = type->shape == SHAPE_STRUCT ? type_members(type) : NULL;

	return type->is_vector || (members && members->len == 1 && members->at[0].type->is_vector);
}

static void note_pointer(struct pointer_search *search, struct type *pointer,
			 struct surroundings around)
{
	struct pointee pointee = { .type = type_target(pointer), .is_lone = pointer->is_reference };

	/* A pointer to a vector is a cast over memory of some other type. */
	search->is_contested |= is_vector(pointee.type);
	for (int i = 0; i < TYPE_DEPTH_MAX && pointee.type->shape == SHAPE_ARRAY; i++) {
		pointee = (struct pointee){ .type = type_target(pointee.type) };
		around.is_into_array = true;
	}
	pointee_widen(&pointee, around.is_into_array ? (int64_t)pointee.type->size : 0);
	search->is_contested |=
		search->pointee.type && !type_equal(search->pointee.type, pointee.type);
	search->pointee = pointee;
	search->elements = around.elements;
}

static void find_pointer(struct pointer_search *search, struct type *type, uint64_t offset,
			 struct surroundings around, unsigned int depth)
{
	if (depth == TYPE_DEPTH_MAX || search->walk.steps++ >= TYPE_STEPS_MAX)
		return;
	if (type->shape == SHAPE_POINTER && !offset && type->size == search->walk.width)
		note_pointer(search, type, around);
	if (type->shape == SHAPE_ARRAY && type_target(type)->size)
		find_pointer(search, stored_in(type_target(type)), offset % type_target(type)->size,
			     around, depth + 1);
	if (!type_is_aggregate(type))
		return;
	container_elements(type, &around.elements);
	vec_foreach(member, type_members(type)) {
		struct surroundings within = around;

		if (member->bits || !member_is_touched(type, member, offset, 1))
			continue;
		within.is_into_array = points_into_array(type, member);
		/* The pointers in a node's value are not the container's. */
		if (member_contents(member) != member->type && around.elements.may_be_head)
			within.elements.type = NULL;
		find_pointer(search, member_contents(member), offset - member->offset, within,
			     depth + 1);
	}
}

void pointees_at(struct type *type, uint64_t offset, uint32_t word_size, struct pointees *found)
{
	struct pointer_search search = { .walk.width = word_size };
	const struct pointee *elements = &search.elements;
	struct field links = { 0 };
	struct type *target;

	find_pointer(&search, stored_in(type), offset, (struct surroundings){ 0 }, 0);
	target = search.pointee.type;
	if (!target || search.is_contested || found->count + 2 > POINTEES_MAX)
		return;
	/* Above the buckets of a hash table are its control bytes, which the pointer declares. */
	if (target->shape != SHAPE_OPAQUE && (!elements->type || elements->may_be_head ||
					      (elements->grows_down && target->size == 1)))
		found->at[found->count++] = search.pointee;
	if (!elements->type)
		return;
	/* A container's other pointers are not its links, but its buckets are a table of those. */
	search.elements.is_table = elements->may_be_head && target->shape == SHAPE_POINTER;
	links.type = elements->is_table ? type_target(target) : target;
	if (!elements->may_be_head ||
	    field_contains(&(struct field){ .type = elements->type }, &links))
		found->at[found->count++] = *elements;
}

static bool has_part(struct walk *walk, struct type *type, uint64_t offset,
		     const struct field *part, unsigned int depth)
{
	if (type_equal(type, part->type))
		return offset == part->offset;
	if (depth == TYPE_DEPTH_MAX || walk->steps++ >= TYPE_STEPS_MAX)
		return false;
	if (type->shape == SHAPE_ARRAY && type_target(type)->size)
		return has_part(walk, stored_in(type_target(type)),
				offset % type_target(type)->size, part, depth + 1);
	if (!type_is_aggregate(type))
		return false;
	vec_foreach(member, type_members(type))
		if (member_is_touched(type, member, offset, 1) &&
		    has_part(walk, member_contents(member), offset - member->offset, part,
			     depth + 1))
			return true;
	return false;
}

bool field_contains(const struct field *outer, const struct field *inner)
{
	return outer->alternative == inner->alternative &&
	       has_part(&(struct walk){ 0 }, outer->type, outer->offset, inner, 0);
}

bool pointee_step_in(struct pointee *pointee)
{
	struct type *type = stored_in(pointee->type);
	const struct member *holder = NULL;

	if (pointee->offset < 0 || pointee->grows_down || pointee->is_table)
		return false;
	if (type->shape == SHAPE_ARRAY && type_target(type)->size) {
		if ((uint64_t)pointee->offset >= type->size && !ends_open(type))
			return false;
		pointee->offset = (int32_t)(pointee->offset % type_target(type)->size);
		pointee->type = stored_in(type_target(type));
		pointee->is_lone = false;
		return true;
	}
	if (!type_is_aggregate(type))
		return false;
	vec_foreach(member, type_members(type)) {
		if (member->bits || !member_is_touched(type, member, pointee->offset, 1))
			continue;
		if (holder)
			return false;
		holder = member;
	}
	if (!holder)
		return false;
	pointee->type = member_contents(holder);
	pointee->offset -= (int32_t)holder->offset;
	pointee->is_lone = true;
	return true;
}
