/* From what is known of an address to what lies there. */
#include "analysis.h"

/* Finds the static variable that holds @address, an ELF address of the code's file. */
static bool find_static(const struct typing *typing, uint64_t address, const char **name,
			struct pointee *pointee)
{
	struct variable variable;
	uint64_t offset;

	if (!debug_variable(typing->debug, address + typing->shift, &variable))
		return false;
	offset = address + typing->shift - variable.address;
	*name = variable.name;
	*pointee = (struct pointee){ variable.type, (int32_t)offset, .is_lone = true };
	return offset < variable.type->size && offset <= INT32_MAX;
}

static struct holding static_address(const struct typing *typing, uint64_t address)
{
	struct holding holding = holding_of(HOLDS_STATIC, (int64_t)address, 0);
	struct pointee pointee;
	const char *name;

	if (find_static(typing, address, &name, &pointee))
		holding_learn(&holding, pointee);
	return holding;
}

static bool is_one_variable(const struct typing *typing, uint64_t address, uint64_t other)
{
	struct pointee pointee;
	const char *name;

	return find_static(typing, address, &name, &pointee) &&
	       other - (address - pointee.offset) < pointee.type->size;
}

/* If @sum has led from @anchor to another variable, gives it that variable's type. */
static void follow_anchor(const struct typing *typing, const struct holding *anchor,
			  struct holding *sum)
{
	struct holding stride = *sum;

	if (anchor->kind != HOLDS_STATIC || sum->kind != HOLDS_STATIC ||
	    anchor->first == sum->first || is_one_variable(typing, anchor->first, sum->first))
		return;
	*sum = static_address(typing, sum->first);
	stride.kind = HOLDS_NUMBER;
	stride.first = stride.pointees.count = 0;
	holding_add(sum, &stride, 1);
}

struct holding evaluate(struct analysis *analysis, const struct state *state, const struct sum *sum)
{
	const struct typing *typing = analysis->typing;
	struct holding total = sum->base == REGISTER_NONE ? holding_of(HOLDS_NUMBER, 0, 0)
							  : state->registers[sum->base];
	uint64_t displacement = sum->displacement;
	struct holding term = holding_of(HOLDS_NUMBER, sum->displacement, 0);

	if (sum->index != REGISTER_NONE)
		holding_add(&total, &state->registers[sum->index], sum->scale);
	if (sum->is_address ||
	    (displacement >= typing->lowest_address && !holding_is_address(&total) &&
	     elf_file_segment(typing->file, displacement)))
		term = static_address(typing, displacement);
	if (displacement)
		holding_add(&total, &term, 1);
	if (typing->arch->has_anchors && sum->base != REGISTER_NONE)
		follow_anchor(typing, &state->registers[sum->base], &total);
	if (typing->arch->has_anchors && sum->index != REGISTER_NONE)
		follow_anchor(typing, &state->registers[sum->index], &total);
	return total;
}

/* The locals that are in the frame just before one instruction runs. */
struct frame_search {
	const struct analysis *analysis;
	const struct state *state;
	uint64_t address; /* of the instruction */
	const struct span *span;
};

/* Finds the next local that holds the byte at @offset from the frame address, or NULL. */
static const struct local *next_local(struct frame_search *search, const struct holding *offset,
				      struct pointee *pointee)
{
	const struct analysis *analysis = search->analysis;

	while ((search->span = spans_find(&analysis->in_memory, search->address, search->span))) {
		const struct local *local = &analysis->info.locals.at[search->span->value];
		uint64_t into = (uint64_t)offset->first - local->offset;

		if (local->reg != FRAME_ADDRESS) {
			if (local->reg >= analysis->arch->register_count ||
			    !holding_is_exact(&search->state->registers[local->reg], HOLDS_FRAME))
				continue;
			into -= search->state->registers[local->reg].first;
		}
		if (into >= (local->piece_size ? local->piece_size : local->type->size) ||
		    into + local->piece_offset > INT32_MAX)
			continue;
		*pointee = (struct pointee){ local->type, (int32_t)(into + local->piece_offset),
					     .is_lone = true };
		pointee_widen(pointee, offset->stride);
		return local;
	}
	return NULL;
}

/* Of the variables that share a place, the largest is the object, and the others are its parts. */
static const struct local *find_local(const struct analysis *analysis, const struct state *state,
				      uint32_t at, const struct holding *offset,
				      struct pointee *pointee)
{
	struct frame_search search = { analysis, state, analysis->code.at[at].address, NULL };
	const struct local *best = NULL;
	struct pointee found;

	for (const struct local *local; (local = next_local(&search, offset, &found));) {
		if (best &&
		    (local->type->size != best->type->size ? local->type->size < best->type->size
							   : local > best))
			continue;
		best = local;
		*pointee = found;
	}
	return best;
}

void learn_local(struct analysis *analysis, const struct state *state, uint32_t at,
		 struct holding *address)
{
	const struct local *local;
	struct pointee pointee;

	if (address->kind != HOLDS_FRAME || address->pointees.count)
		return;
	local = find_local(analysis, state, at, address, &pointee);
	if (local && !local->piece_size)
		holding_learn(address, pointee);
}

static void learn_pointer_in(struct holding *word, const struct pointee *container, uint32_t size)
{
	struct pointees found = { 0 };
	struct field field;

	if (container->is_table)
		found.at[found.count++] =
			(struct pointee){ container->type, .is_lone = true, .may_be_head = true };
	else if (pointee_field(container, size, &field))
		pointees_at(field.type, field.offset, size, &found);
	for (size_t i = 0; i < found.count; i++)
		holding_learn(word, found.at[i]);
}

/* Whether @field of a container's node is in the base class that has its links. */
static bool is_link(const struct field *field)
{
	const struct members *members = type_members(field->type);

	return members->len && field->offset < members->at[0].size;
}

/* A pointer to a scalar is to an array only if it is indexed or moved, or is to characters. */
static bool may_be_member(const struct pointee *pointee, const struct field *field)
{
	return type_is_scalar(field->type) && !pointee->stride &&
	       (pointee->is_lone || (!pointee->offset && field->type->size > 1));
}

/* Below the control bytes of Rust's hash table lie its buckets, and no more such bytes. */
static bool is_below_control_bytes(const struct pointees *all, const struct pointee *pointee)
{
	if (pointee->grows_down || pointee->offset >= 0 || pointee->type->size != 1)
		return false;
	for (size_t i = 0; i < all->count; i++)
		if (all->at[i].grows_down)
			return true;
	return false;
}

/*
 * Chooses among what @address points into. The outermost type says most, and a pointer to a scalar
 * says least, since it may be to any member. Returns NULL, or why there is no answer.
 */
static const char *choose_field(const struct holding *address, uint32_t width, struct field *best)
{
	const char *why =
		address->pointees.count ? "outside the pointer's type" : "untyped pointer";
	struct field fields[POINTEES_MAX];
	size_t count = 0;

	*best = (struct field){ 0 };
	for (size_t i = 0; i < address->pointees.count; i++) {
		const struct pointee *pointee = &address->pointees.at[i];
		struct field *field = &fields[count];

		if (!pointee_field(pointee, width, field) ||
		    (pointee->may_be_head && is_link(field)) ||
		    is_below_control_bytes(&address->pointees, pointee))
			continue;
		if (type_is_aggregate(field_of_element(*field).type)) {
			*field = field_of_element(*field);
			count++;
		} else if (may_be_member(pointee, field)) {
			why = "pointer to one scalar";
		} else if (!best->type || field_of_element(*best).type->size != width) {
			*best = *field;
		}
	}
	for (size_t i = 0; i < count; i++) {
		size_t contained = 0;

		while (contained < count && field_contains(&fields[i], &fields[contained]))
			contained++;
		*best = fields[i];
		if (contained == count)
			return NULL;
	}
	if (count)
		best->type = NULL;
	return count ? "conflicting types" : best->type ? NULL : why;
}

struct holding load_word(struct analysis *analysis, const struct state *state, uint32_t at,
			 const struct holding *address)
{
	struct frame_search search = { analysis, state, analysis->code.at[at].address, NULL };
	const struct typing *typing = analysis->typing;
	const struct holding *slot =
		holding_is_exact(address, HOLDS_FRAME) ? state_slot(state, address->first) : NULL;
	struct holding word = slot ? *slot : holding_anything();
	uint32_t size = analysis->arch->word_size;
	struct pointee local;
	uint64_t target;

	if (holding_is_exact(address, HOLDS_STATIC) &&
	    pointers_is_fixed(typing->pointers, address->first) &&
	    (target = pointers_at(typing->pointers, address->first)))
		return static_address(typing, target);
	for (size_t i = 0; i < address->pointees.count; i++)
		learn_pointer_in(&word, &address->pointees.at[i], size);
	while (address->kind == HOLDS_FRAME && next_local(&search, address, &local))
		learn_pointer_in(&word, &local, size);
	return word;
}

/* Names the access by its variable, if its address is of the stack or of static data. */
static bool find_variable(const struct analysis *analysis, const struct state *state, uint32_t at,
			  const struct holding *address, struct field *field)
{
	uint32_t width = analysis->code.at[at].memory.width;
	const struct local *local = NULL;
	const char *name = NULL;
	struct pointee pointee;

	if (address->kind == HOLDS_STATIC &&
	    find_static(analysis->typing, address->first, &name, &pointee))
		pointee_widen(&pointee, address->stride);
	else if (address->kind == HOLDS_FRAME &&
		 (local = find_local(analysis, state, at, address, &pointee)))
		name = local->name;
	else
		return false;
	/* A stride that no array within the variable explains leads to other variables. */
	if (!name || !pointee.type->size ||
	    (pointee.stride && pointee.stride % pointee.type->size == 0) ||
	    !pointee_field(&pointee, width, field))
		return false;
	field->variable = name;
	field->is_static = !local;
	return true;
}

/*
 * An index from the second element on looks just like one into a payload that follows a header.
 * Take it for a payload if the function has a pointer of a type that fits, and DWARF has lost that.
 */
static void drop_headers(const struct analysis *analysis, struct pointees *pointees)
{
	uint8_t kept = 0;

	for (size_t i = 0; i < pointees->count; i++) {
		const struct pointee *pointee = &pointees->at[i];
		bool is_header = false;

		if (pointee->stride && pointee->type->size &&
		    pointee->offset >= (int64_t)pointee->type->size &&
		    pointee->stride % pointee->type->size == 0)
			vec_foreach(lost, &analysis->info.lost_targets)
				is_header |= (*lost)->size == pointee->stride &&
					     !type_equal(*lost, pointee->type);
		if (!is_header)
			pointees->at[kept++] = *pointee;
	}
	pointees->count = kept;
}

struct touch find_touch(struct analysis *analysis, const struct state *state, uint32_t at)
{
	static const char *const obstacles[] = {
		[OPERAND_NONE] = "no memory access",
		[OPERAND_THREAD_LOCAL] = "thread-local storage",
		[OPERAND_UNTOLD] = "no single address",
	};
	const struct memory_operand *memory = &analysis->code.at[at].memory;
	struct touch touch = { .loads = memory->loads, .stores = memory->stores };
	struct holding address;

	touch.why = obstacles[memory->form];
	if (touch.why)
		return touch;
	address = evaluate(analysis, state, &memory->sum);
	if (memory->form == OPERAND_SWEEP)
		holding_add(&address,
			    &(struct holding){ .kind = HOLDS_NUMBER, .stride = memory->width }, 1);
	if (find_variable(analysis, state, at, &address, &touch.field))
		return touch;
	drop_headers(analysis, &address.pointees);
	touch.why = choose_field(&address, memory->width, &touch.field);
	if (touch.why && address.kind == HOLDS_FRAME)
		touch.why = "unnamed stack slot";
	else if (touch.why && address.kind == HOLDS_STATIC)
		touch.why = "unnamed static data";
	return touch;
}
