#include "holding.h"

static void set_stride(struct holding *holding, int64_t stride)
{
	bool fits = magnitude(stride) <= STRIDE_MAX;

	holding->stride = fits ? (int32_t)stride : common_stride(magnitude(stride), 0);
	holding->is_pair &= fits && stride;
	holding->unknown = fits && stride ? holding->unknown : 0;
}

static void add_numbers(struct holding *sum, const struct holding *term)
{
	sum->first = (int64_t)((uint64_t)sum->first + term->first);
	sum->leap = MAX(sum->leap, term->leap);
	if (!sum->stride) {
		sum->unknown = term->unknown;
		sum->is_pair = term->is_pair;
	}
	if (!sum->stride || !term->stride || (sum->unknown && sum->unknown == term->unknown)) {
		set_stride(sum, (int64_t)sum->stride + term->stride);
	} else {
		sum->leap = (uint32_t)MAX(sum->leap,
					  MAX(magnitude(sum->stride), magnitude(term->stride)));
		sum->stride = common_stride(magnitude(sum->stride), magnitude(term->stride));
		sum->unknown = 0;
		sum->is_pair = false;
	}
}

static void move_pointees(struct pointees *pointees, const struct holding *by)
{
	uint8_t kept = 0;

	for (size_t i = 0; i < pointees->count; i++) {
		struct pointee pointee = pointees->at[i];
		bool becomes_pair = by->is_pair && !pointee.stride;
		int64_t low =
			(int64_t)((uint64_t)by->first + (by->is_pair ? MIN(by->stride, 0) : 0));

		pointee_widen(&pointee, by->stride);
		pointee_note_leap(&pointee, by->leap);
		pointee.is_pair |= becomes_pair;
		if (!__builtin_add_overflow(pointee.offset, low, &pointee.offset))
			pointees->at[kept++] = pointee;
	}
	pointees->count = kept;
}

/* Two pointers to one type are a whole number of elements apart. */
static struct holding difference(const struct holding *from, const struct holding *to)
{
	for (size_t i = from->pointees.count; i--;) {
		for (size_t j = 0; j < to->pointees.count; j++) {
			const struct pointee *a = &from->pointees.at[i], *b = &to->pointees.at[j];

			if (a->type->size && type_equal(a->type, b->type))
				return holding_of(
					HOLDS_NUMBER, (int64_t)a->offset - b->offset,
					common_stride(a->type->size,
						      common_stride(a->stride, b->stride)));
		}
	}
	return holding_of(HOLDS_DISTANCE, 0, 1);
}

void holding_narrow(struct holding *holding)
{
	if (holding_is_address(holding) || holding->kind == HOLDS_DISTANCE)
		*holding = holding_anything();
	holding->kind = HOLDS_NUMBER;
}

static struct holding scaled(const struct holding *term, int32_t scale)
{
	struct holding product = *term;

	holding_narrow(&product);
	product.first = (int64_t)((uint64_t)product.first * scale);
	product.leap = (uint32_t)MIN(product.leap * magnitude(scale), UINT32_MAX);
	set_stride(&product, (int64_t)product.stride * scale);
	return product;
}

static bool is_factor(const struct holding *holding)
{
	return holding_is_exact(holding, HOLDS_NUMBER) && holding->first == (int32_t)holding->first;
}

struct holding holding_product(const struct holding *a, const struct holding *b)
{
	if (is_factor(b))
		return scaled(a, (int32_t)b->first);
	return is_factor(a) ? scaled(b, (int32_t)a->first) : holding_of(HOLDS_NUMBER, 0, 1);
}

/* Whether subtracting @term from @sum may be taking one address from another. */
static bool gives_distance(const struct holding *sum, const struct holding *term)
{
	return holding_is_address(term) || term->kind == HOLDS_DISTANCE ||
	       (holding_is_address(sum) && term->kind == HOLDS_ANYTHING);
}

void holding_add(struct holding *sum, const struct holding *term, int32_t scale)
{
	struct holding other = scale == 1 ? *term : scaled(term, scale);
	bool has_distance = sum->kind == HOLDS_DISTANCE || other.kind == HOLDS_DISTANCE;

	if (scale == -1 && gives_distance(sum, term)) {
		*sum = difference(sum, term);
		return;
	}
	if ((holding_is_address(sum) || has_distance) && holding_is_address(&other)) {
		*sum = holding_anything();
		return;
	}
	if (has_distance) {
		*sum = holding_of(holding_is_address(sum) ? HOLDS_ANYTHING : HOLDS_DISTANCE, 0, 1);
		return;
	}
	if (holding_is_address(&other)) {
		struct holding number = *sum;

		*sum = other;
		other = number;
	}
	if (sum->kind == HOLDS_NUMBER)
		sum->kind = other.kind;
	move_pointees(&sum->pointees, &other);
	add_numbers(sum, &other);
}

void holding_mask(struct holding *holding, int64_t mask, bool is_and)
{
	uint64_t low_bit = magnitude(holding->stride) & -magnitude(holding->stride);
	uint64_t unset = (uint64_t)holding->first | low_bit;

	if (holding_is_address(holding) || holding->kind == HOLDS_DISTANCE) {
		/* What is left of an address may be its object, a page's header or a number. */
		*holding = holding_anything();
	} else if (!holding->stride) {
		holding->first = is_and ? holding->first & mask : holding->first | mask;
	} else if (is_and) {
		*holding =
			holding_of(mask < 0 ? holding->kind : HOLDS_NUMBER, 0,
				   common_stride(MAX(unset & -unset, mask & -(uint64_t)mask), 0));
	} else if ((uint64_t)mask < low_bit && !(holding->first & mask)) {
		/* LLVM adds with an or, where it knows that those bits are clear. */
		holding->first |= mask;
	} else {
		*holding = holding_of(holding->kind, 0, 1);
	}
}

/* Whether @stride moves from one whole object of @type to another. */
static bool steps_over(uint32_t stride, const struct type *type)
{
	return stride && type->size && stride % type->size == 0;
}

/* If @known and @learnt can be one place in one object, leaves the better of them in @learnt. */
static bool merge_pointees(const struct pointee *known, struct pointee *learnt)
{
	uint32_t stride = (uint32_t)common_stride(known->stride, learnt->stride);
	uint64_t apart = magnitude((int64_t)known->offset - learnt->offset);
	bool is_lone = known->is_lone && learnt->is_lone;
	bool may_be_head = known->may_be_head && learnt->may_be_head;

	if (known->grows_down != learnt->grows_down || known->is_table != learnt->is_table ||
	    known->is_pair != learnt->is_pair || (stride ? apart % stride : apart) ||
	    !type_equal(known->type, learnt->type))
		return false;
	/* A stride over whole objects shows that there is an array. Any other is only a doubt. */
	if (steps_over(learnt->stride, learnt->type)
		    ? steps_over(known->stride, known->type) && known->stride < learnt->stride
		    : steps_over(known->stride, known->type) || (!known->stride && learnt->stride))
		*learnt = *known;
	/* A longer stride may be that of an array of something that the object is a member of. */
	if (learnt->stride <= learnt->type->size)
		learnt->is_lone = is_lone;
	learnt->may_be_head = may_be_head;
	return true;
}

static void add_pointee(struct pointees *pointees, struct pointee learnt)
{
	size_t leaving = 0;

	while (leaving < pointees->count && !merge_pointees(&pointees->at[leaving], &learnt))
		leaving++;
	/* With no room, the oldest scalar makes way, or else the oldest of all. */
	if (leaving == POINTEES_MAX) {
		leaving = 0;
		for (size_t i = POINTEES_MAX; i--;)
			leaving = type_is_scalar(pointees->at[i].type) ? i : leaving;
	}
	if (leaving < pointees->count)
		memmove(&pointees->at[leaving], &pointees->at[leaving + 1],
			(--pointees->count - leaving) * sizeof(learnt));
	pointees->at[pointees->count++] = learnt;
}

void holding_learn(struct holding *holding, struct pointee pointee)
{
	/* A null pointer may share its register with a counter that starts at 0. */
	if (holding_is_exact(holding, HOLDS_NUMBER))
		return;
	/* LLVM may describe a pointer to a member by a loop's index alone, without the base. */
	if (holding->kind == HOLDS_NUMBER && pointee.is_lone && type_is_scalar(pointee.type))
		return;
	if (holding->kind == HOLDS_NUMBER || holding->kind == HOLDS_DISTANCE)
		*holding = holding_anything();
	add_pointee(&holding->pointees, pointee);
}

static bool pointee_equal(const struct pointee *a, const struct pointee *b)
{
	return a->type == b->type && a->offset == b->offset && a->stride == b->stride &&
	       a->is_lone == b->is_lone && a->grows_down == b->grows_down &&
	       a->is_pair == b->is_pair && a->may_be_head == b->may_be_head &&
	       a->is_table == b->is_table && a->leap == b->leap;
}

static bool pointees_equal(const struct pointees *a, const struct pointees *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (!pointee_equal(&a->at[i], &b->at[i]))
			return false;
	return a->count == b->count;
}

/* Steps into @outer until it is of the type of @inner. */
static bool step_in_to(struct pointee *outer, const struct pointee *inner)
{
	for (int depth = 0; !type_equal(outer->type, inner->type); depth++)
		if (depth == TYPE_DEPTH_MAX || !pointee_step_in(outer))
			return false;
	return outer->grows_down == inner->grows_down && outer->is_table == inner->is_table;
}

/* Numbers of the form first + stride * k, where for a pair k is only 0 or 1. */
struct series {
	int64_t first;
	uint64_t stride;
	bool is_pair;
};

/* The least series that has all of @a and @b. Unless it is a pair, it starts where @a does. */
static struct series join_series(struct series a, struct series b)
{
	uint64_t apart = magnitude((int64_t)((uint64_t)a.first - b.first));
	uint64_t stride = common_stride(common_stride(a.stride, b.stride), apart);
	uint64_t low = MIN(a.first, b.first);
	bool is_pair = (a.is_pair || !a.stride) && (b.is_pair || !b.stride) && stride &&
		       a.first - low + a.stride <= stride && b.first - low + b.stride <= stride;

	return (struct series){ is_pair ? (int64_t)low : a.first, stride, is_pair };
}

/* What is true of both @a and @b, which are of one type. */
static struct pointee join_alike(struct pointee a, const struct pointee *b)
{
	struct series both = join_series((struct series){ a.offset, a.stride, a.is_pair },
					 (struct series){ b->offset, b->stride, b->is_pair });

	pointee_note_leap(&a, b->leap);
	pointee_note_leap(&a, magnitude((int64_t)a.offset - b->offset));
	a.offset = (int32_t)both.first;
	a.stride = (uint32_t)both.stride;
	a.is_pair = both.is_pair;
	a.is_lone &= b->is_lone;
	a.may_be_head |= b->may_be_head;
	return a;
}

/*
 * Finds the outermost type that both point into: a Base, where one is to a Derived and the other to
 * its sibling. That two structs both have a long at some offset shows nothing.
 */
static bool find_common(const struct pointee *a, const struct pointee *b, struct pointee *common)
{
	struct pointee in_a = *a, in_b;

	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		in_b = *b;
		if (step_in_to(&in_b, &in_a)) {
			bool is_member = (in_a.type != a->type && in_a.is_lone) ||
					 (in_b.type != b->type && in_b.is_lone);

			*common = join_alike(in_a, &in_b);
			common->is_lone |= is_member;
			return type_is_aggregate(in_a.type) || in_a.type == a->type ||
			       in_b.type == b->type;
		}
		if (!pointee_step_in(&in_a))
			break;
	}
	return false;
}

/* Whether @head is the links in a container itself, which stand for the end of @node's sequence. */
static bool is_head_of(const struct pointee *head, const struct pointee *node,
		       const struct pointee *links)
{
	return !node->offset && !node->stride && !links->offset && !links->stride &&
	       head->type != links->type && !type_equal(head->type, node->type) &&
	       !type_equal(links->type, node->type) && is_node(node->type) &&
	       !is_node(head->type) && head->type->size > links->type->size;
}

static void add_common(struct pointees *both, const struct pointee *a, const struct pointee *b)
{
	struct pointee common;

	if (!find_common(a, b, &common))
		return;
	add_pointee(both, common);
	if (is_head_of(a, b, &common) || is_head_of(b, a, &common))
		add_pointee(both, (struct pointee){ is_node(a->type) ? a->type : b->type,
						    .is_lone = true, .may_be_head = true });
}

/* Whether @holding is to a scalar that is a member of a struct, and in no array there. */
static bool is_to_member(const struct holding *holding, struct type *scalar)
{
	for (size_t i = 0; i < holding->pointees.count; i++) {
		struct pointee inner = holding->pointees.at[i];

		if (type_is_aggregate(inner.type) &&
		    step_in_to(&inner, &(struct pointee){ .type = scalar }) && inner.is_lone &&
		    !inner.offset)
			return true;
	}
	return false;
}

/* Whether two static or stack addresses are known to lie in one variable. */
static bool share_variable(const struct holding *a, const struct holding *b)
{
	for (size_t i = 0; i < a->pointees.count; i++)
		for (size_t j = 0; j < b->pointees.count; j++)
			if (a->pointees.at[i].type == b->pointees.at[j].type &&
			    a->pointees.at[i].type->shape == SHAPE_ARRAY &&
			    (uint64_t)a->first - a->pointees.at[i].offset ==
				    (uint64_t)b->first - b->pointees.at[j].offset)
				return true;
	return a->first == b->first;
}

static struct pointees join_pointees(const struct holding *a, const struct holding *b)
{
	struct pointees both = { 0 };

	if (holding_is_null(a))
		return b->pointees;
	if (holding_is_null(b) || pointees_equal(&a->pointees, &b->pointees))
		return a->pointees;
	for (size_t i = 0; i < a->pointees.count; i++)
		for (size_t j = 0; j < b->pointees.count; j++)
			add_common(&both, &a->pointees.at[i], &b->pointees.at[j]);
	/* The place of a link may be in a table or in a node, so it is of no array. */
	for (struct pointee *common = both.at; common < both.at + both.count; common++)
		if (type_is_scalar(common->type) &&
		    (is_to_member(a, common->type) || is_to_member(b, common->type)))
			*common = (struct pointee){ common->type, .is_lone = true };
	return both;
}

void holding_forget_unknown(struct holding *holding)
{
	if (holding->is_pair && holding->stride < 0)
		holding->first = (int64_t)((uint64_t)holding->first + holding->stride);
	holding->stride = abs(holding->stride);
	holding->unknown = 0;
}

static struct series series_of(struct holding holding)
{
	holding_forget_unknown(&holding);
	return (struct series){ holding.first, holding.stride, holding.is_pair };
}

void holding_join(struct holding *holding, const struct holding *other)
{
	struct pointees pointees = join_pointees(holding, other);
	struct series both = join_series(series_of(*holding), series_of(*other));
	uint32_t leap = MAX(holding->leap, other->leap);
	bool is_located = holding->kind == HOLDS_STATIC || holding->kind == HOLDS_FRAME;

	if (holding->kind == HOLDS_DISTANCE || other->kind == HOLDS_DISTANCE) {
		*holding = holding_of(HOLDS_DISTANCE, 0, 1);
	} else if (holding->kind != other->kind || holding->kind == HOLDS_ANYTHING ||
		   (is_located && !share_variable(holding, other))) {
		*holding = holding_anything();
	} else {
		*holding = holding_of(holding->kind, both.first, (int32_t)both.stride);
		holding->is_pair = both.is_pair;
		holding->leap = leap;
	}
	holding->pointees = pointees;
}

bool holding_equal(const struct holding *a, const struct holding *b)
{
	return a->kind == b->kind && a->first == b->first && a->stride == b->stride &&
	       a->is_pair == b->is_pair && pointees_equal(&a->pointees, &b->pointees);
}
