/* Types, made from their entries on first use. */
#include <limits.h>
#include <sys/param.h>

#include "internal.h"

/* In a malformed file, types can contain themselves. */
enum { DEPTH_MAX = 64, MEMBERS_MAX = 1 << 16 };
#define TYPE_SIZE_MAX (1ULL << 48)

#define ALIAS_TAGS \
	(TAG_BIT(DW_TAG_typedef) | TAG_BIT(DW_TAG_const_type) | TAG_BIT(DW_TAG_volatile_type) | \
	 TAG_BIT(DW_TAG_restrict_type))

struct stored_type {
	struct type type; /* first, so that a type leads here */
	struct debug *debug;
	struct entry entry;    /* its definition; the unit is NULL for void */
	struct entry spelling; /* of a scalar: the typedef or qualifier that it was reached by */
	const char *tag;
	uint32_t alignment;

	/* Found on first use. */
	struct type *target;
	const char *name;
	bool has_members, has_virtual_base;
	struct members members;
};

struct type_store {
	struct idmap by_entry; /* several entries may lead to one type */
	VEC(struct stored_type *) all;
	struct dict names;
	struct stored_type nothing;
	unsigned int depth; /* of the calls that are making types now */
};

static struct stored_type *stored(const struct type *type)
{
	return (struct stored_type *)type;
}

static struct type_store *store_of(struct debug *debug)
{
	if (!debug->types) {
		debug->types = mem_zalloc(sizeof(*debug->types));
		debug->types->nothing = (struct stored_type){ .debug = debug, .tag = "void" };
	}
	return debug->types;
}

static bool read_entry(struct entry entry, struct die *die)
{
	return entry.unit && die_read(entry.unit, entry.offset, die);
}

/* Steps past one typedef, qualifier or stand-in for a type unit. Sets @is_void if there is none. */
static bool step_inward(struct die *die, bool *is_void)
{
	bool is_alias = tag_is_among(die->tag, ALIAS_TAGS) || die->tag == DW_TAG_atomic_type;

	if (!is_alias && !die_has(die, AT_SIGNATURE))
		return false;
	*is_void = is_alias ? !die_inherit(die, AT_TYPE) || !die_follow(die, AT_TYPE, die)
			    : !die_follow(die, AT_SIGNATURE, die);
	return !*is_void;
}

static void measure_array(struct type *array, struct die range)
{
	uint64_t size = type_target(array)->size;

	for (bool more = die_to_child(&range); more && array->dimensions < DEPTH_MAX;
	     more = die_to_sibling(&range)) {
		uint64_t count = 0, lower = 0, upper;

		die_number(&range, AT_LOWER_BOUND, &lower);
		if (!die_number(&range, AT_COUNT, &count) &&
		    die_number(&range, AT_UPPER_BOUND, &upper))
			count = upper - lower + 1;
		array->is_open_ended |= __builtin_mul_overflow(size, count, &size) || !count;
		array->dimensions++;
	}
	/* Rust and Go give the size of an array that is truly empty. */
	array->is_open_ended &=
		range.unit->language != LANGUAGE_RUST && range.unit->language != LANGUAGE_GO;
	if (!array->size && !array->is_open_ended)
		array->size = size;
}

static enum shape shape_of(const struct die *die)
{
	switch (die->tag) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_ptr_to_member_type:
	case DW_TAG_unspecified_type:
		return SHAPE_NUMBER;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return SHAPE_POINTER;
	case DW_TAG_array_type:
		return SHAPE_ARRAY;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return die_has(die, AT_BYTE_SIZE) ? SHAPE_STRUCT : SHAPE_OPAQUE;
	case DW_TAG_union_type:
		return die_has(die, AT_BYTE_SIZE) ? SHAPE_UNION : SHAPE_OPAQUE;
	case DW_TAG_subroutine_type:
	case DW_TAG_subprogram:
		return SHAPE_FUNCTION;
	default:
		return SHAPE_OPAQUE;
	}
}

static void describe(struct stored_type *made, const struct die *die)
{
	struct type *type = &made->type;
	struct die origin = *die;
	uint64_t alignment = 0;

	made->entry = die_entry(die);
	made->tag = die_inherit(&origin, AT_NAME) ? die_string(&origin, AT_NAME) : NULL;
	die_number(die, AT_ALIGNMENT, &alignment);
	made->alignment = (uint32_t)alignment;
	type->shape = shape_of(die);
	if (!die_number(die, AT_BYTE_SIZE, &type->size) && type_is_scalar(type))
		type->size = die->tag == DW_TAG_enumeration_type ? type_target(type)->size
								 : die->unit->encoding.address_size;
	if (die->tag == DW_TAG_ptr_to_member_type && type_target(type)->shape == SHAPE_FUNCTION)
		type->size = 2 * die->unit->encoding.address_size;
	if (type->shape == SHAPE_ARRAY)
		measure_array(type, *die);
	if (type->size > TYPE_SIZE_MAX)
		type->size = 0;
	type->is_reference = type->shape == SHAPE_POINTER && (die->tag != DW_TAG_pointer_type ||
							      (made->tag && made->tag[0] == '&'));
	type->is_vector = die_has(die, AT_IS_VECTOR) || (die->unit->language == LANGUAGE_RUST &&
							 str_starts(type_tag(type), "__m"));
	origin = *die;
	type->never_returns = type->shape == SHAPE_FUNCTION && die_inherit(&origin, AT_NORETURN);
}

/* A scalar has a type for each spelling, so that it can be shown by its typedef. */
static struct stored_type *make_type(struct debug *debug, const struct die *spelling)
{
	struct type_store *store = store_of(debug);
	struct die die = *spelling;
	struct stored_type *made;
	bool is_void = false;
	uint64_t key;

	for (int i = 0; i < DEPTH_MAX && step_inward(&die, &is_void); i++)
		;
	if (is_void)
		return &store->nothing;
	if (tag_is_among(die.tag, AGGREGATE_TAGS) && !die_has(&die, AT_BYTE_SIZE))
		catalogue_define(debug, &die);
	key = entry_key(die_entry(&die));
	made = idmap_get(&store->by_entry, key);
	if (made && !type_is_scalar(&made->type))
		return made;
	made = mem_zalloc(sizeof(*made));
	vec_push(&store->all, made);
	made->debug = debug;
	made->spelling = die_entry(spelling);
	describe(made, &die);
	if (!type_is_scalar(&made->type))
		idmap_put(&store->by_entry, key, made);
	return made;
}

struct type *type_from(struct debug *debug, const struct die *die)
{
	struct type_store *store = store_of(debug);
	uint64_t key = entry_key(die_entry(die));
	struct stored_type *type = idmap_get(&store->by_entry, key);

	if (type || store->depth == DEPTH_MAX)
		return type ? &type->type : &store->nothing.type;
	store->depth++;
	type = make_type(debug, die);
	store->depth--;
	idmap_put(&store->by_entry, key, type);
	return &type->type;
}

struct type *type_of(struct debug *debug, const struct die *die)
{
	struct die type = *die;

	return die_inherit(&type, AT_TYPE) && die_follow(&type, AT_TYPE, &type)
		       ? type_from(debug, &type)
		       : &store_of(debug)->nothing.type;
}

struct type *type_target(struct type *type)
{
	struct stored_type *self = stored(type);
	struct die die;

	if (!self->target)
		self->target = read_entry(self->entry, &die) ? type_of(self->debug, &die)
							     : &store_of(self->debug)->nothing.type;
	return self->target;
}

/* Fails for a virtual base, whose place is an expression to be run. */
static bool find_start(const struct die *member, uint64_t *start)
{
	struct cursor expression;

	*start = 0;
	if (!die_block(member, AT_MEMBER_LOCATION, &expression))
		return !die_has(member, AT_MEMBER_LOCATION) ||
		       die_number(member, AT_MEMBER_LOCATION, start);
	if (take_byte(&expression) != DW_OP_plus_uconst)
		return false;
	*start = take_uleb(&expression);
	return !cursor_left(&expression);
}

static void place_bits(struct member *member, const struct die *die, uint64_t bits)
{
	uint64_t word_size = member->size, bit = 0;

	/* The old way counts from the top of the word that the field is in. */
	die_number(die, AT_BYTE_SIZE, &word_size);
	if (die_number(die, AT_BIT_OFFSET, &bit))
		bit = word_size * CHAR_BIT - bit - bits;
	die_number(die, AT_DATA_BIT_OFFSET, &bit);
	bit += member->offset * CHAR_BIT;
	member->offset = bit / CHAR_BIT;
	member->first_bit = bit % CHAR_BIT;
	member->bits = (uint8_t)bits;
	member->size = howmany(member->first_bit + member->bits, CHAR_BIT);
}

/* C++ gives an empty class one byte, which other members may share. */
static bool is_empty_class(struct type *type)
{
	if (type->shape != SHAPE_STRUCT || type->size != 1)
		return false;
	vec_foreach(member, type_members(type))
		if (member->size)
			return false;
	return true;
}

static void add_member(struct stored_type *parent, const struct die *die, enum member_role role)
{
	struct member member = { .name = die_string(die, AT_NAME), .role = role };
	uint64_t bits, alignment = 0;

	if (die_has(die, AT_DECLARATION))
		return;
	if (!find_start(die, &member.offset)) {
		parent->has_virtual_base |= role == MEMBER_BASE;
		return;
	}
	member.type = type_of(parent->debug, die);
	member.size = is_empty_class(member.type) ? 0 : member.type->size;
	if (die_number(die, AT_BIT_SIZE, &bits))
		place_bits(&member, die, bits);
	die_number(die, AT_ALIGNMENT, &alignment);
	member.alignment = (uint32_t)alignment;
	if (member.offset <= TYPE_SIZE_MAX)
		vec_push(&parent->members, member);
}

static void add_members(struct stored_type *parent, struct die child, enum member_role role)
{
	for (bool more = die_to_child(&child); more && parent->members.len < MEMBERS_MAX;
	     more = die_to_sibling(&child)) {
		if (child.tag == DW_TAG_member || child.tag == DW_TAG_formal_parameter)
			add_member(parent, &child, role);
		else if (child.tag == DW_TAG_inheritance)
			add_member(parent, &child, MEMBER_BASE);
		else if (child.tag == DW_TAG_variant_part && role == MEMBER_DATA)
			add_members(parent, child, MEMBER_TAG);
		else if (child.tag == DW_TAG_variant && role == MEMBER_TAG)
			add_members(parent, child, MEMBER_VARIANT);
	}
}

/* A member whose class no unit defines has no size. It is taken to last until the next one. */
static void extend_opaque_members(struct stored_type *parent)
{
	struct members *members = &parent->members;

	for (size_t i = 0; i < members->len; i++) {
		struct member *member = &members->at[i];
		uint64_t end = i + 1 < members->len && parent->type.shape == SHAPE_STRUCT
				       ? member[1].offset
				       : parent->type.size;
		bool is_opaque = member->type->shape == SHAPE_OPAQUE ||
				 (member->type->shape == SHAPE_ARRAY &&
				  type_target(member->type)->shape == SHAPE_OPAQUE);

		if (is_opaque && !member->size && end > member->offset)
			member->size = end - member->offset;
	}
}

const struct members *type_members(struct type *type)
{
	struct stored_type *self = stored(type);
	struct type_store *store = store_of(self->debug);
	struct die die;

	if (self->has_members || store->depth == DEPTH_MAX || !read_entry(self->entry, &die))
		return &self->members;
	self->has_members = true;
	store->depth++;
	add_members(self, die, MEMBER_DATA);
	extend_opaque_members(self);
	store->depth--;
	return &self->members;
}

bool type_has_virtual_base(struct type *type)
{
	type_members(type);
	return stored(type)->has_virtual_base;
}

struct type *type_argument(struct type *type)
{
	struct die child;

	for (bool more = read_entry(stored(type)->entry, &child) && die_to_child(&child); more;
	     more = die_to_sibling(&child))
		if (child.tag == DW_TAG_template_type_parameter)
			return type_of(stored(type)->debug, &child);
	return NULL;
}

uint32_t type_stated_alignment(const struct type *type)
{
	return stored(type)->alignment;
}

struct str type_tag(const struct type *type)
{
	return short_enough(stored(type)->tag);
}

/* The first typedef of a scalar that means something outside its own class or header, or NULL. */
static const char *public_typedef(const struct stored_type *scalar)
{
	bool is_void, more;
	struct die die;

	more = read_entry(scalar->spelling, &die);
	for (int i = 0; more && i < DEPTH_MAX; i++, more = step_inward(&die, &is_void)) {
		const char *name = die.tag == DW_TAG_typedef ? die_string(&die, AT_NAME) : NULL;

		if (name && !str_starts(short_enough(name), "__") && die_is_global(&die))
			return name;
	}
	return NULL;
}

static void put_type_name(struct buf *out, struct stored_type *self, unsigned int depth)
{
	struct type *type = &self->type;
	const char *alias = type_is_scalar(type) ? public_typedef(self) : NULL;
	struct die die;
	bool has_entry = read_entry(self->entry, &die);

	if (!alias && has_entry)
		alias = catalogue_alias(self->debug, &die);
	if (alias) {
		buf_add(out, short_enough(alias));
	} else if (type->shape == SHAPE_FUNCTION) {
		buf_add_text(out, "(function)");
	} else if (self->tag) {
		if (has_entry && type->shape != SHAPE_POINTER)
			put_scopes(out, &die);
		buf_add(out, type_tag(type));
	} else if ((type->shape == SHAPE_POINTER || type->shape == SHAPE_ARRAY) &&
		   depth < DEPTH_MAX) {
		put_type_name(out, stored(type_target(type)), depth + 1);
		buf_add_text(out, type->shape == SHAPE_ARRAY ? "[]"
				  : type->is_reference	     ? "&"
							     : "*");
	} else {
		buf_add_text(out, ANONYMOUS_TYPE);
	}
}

const char *type_name(struct type *type)
{
	struct stored_type *self = stored(type);
	struct buf name = { 0 };

	if (!self->name) {
		put_type_name(&name, self, 0);
		self->name = dict_intern(&store_of(self->debug)->names, buf_str(&name));
		buf_free(&name);
	}
	return self->name;
}

bool type_equal(struct type *a, struct type *b)
{
	for (int i = 0; i < DEPTH_MAX && a != b; i++, a = type_target(a), b = type_target(b)) {
		if (a->shape != b->shape || a->size != b->size)
			return false;
		if (a->shape == SHAPE_NUMBER)
			return str_equal(type_tag(a), type_tag(b));
		/* Names are interned. Those of two anonymous structs say nothing. */
		if (a->shape != SHAPE_POINTER && a->shape != SHAPE_ARRAY)
			return str_equal(type_tag(a), type_tag(b)) &&
			       type_name(a) == type_name(b) && type_name(a)[0] != '(';
	}
	return a == b;
}

struct type *type_make(struct debug *debug, enum shape shape, uint64_t size, const char *name,
		       struct type *target)
{
	struct stored_type *made = mem_zalloc(sizeof(*made));

	*made = (struct stored_type){ .type = { .shape = shape, .size = size },
				      .debug = debug,
				      .tag = name,
				      .target = target };
	vec_push(&store_of(debug)->all, made);
	return &made->type;
}

void type_add_member(struct type *type, struct member member)
{
	vec_push(&stored(type)->members, member);
}

bool debug_variable(struct debug *debug, uint64_t address, struct variable *variable)
{
	struct die die;

	if (!catalogue_variable(debug, address, &die, &variable->address))
		return false;
	variable->name = die_names(&die).in_source;
	variable->type = type_of(debug, &die);
	return variable->name;
}

struct type *debug_type_named(struct debug *debug, struct str name)
{
	struct die die;

	return catalogue_find(debug, name, &die) ? type_from(debug, &die) : NULL;
}

struct type *debug_go_type(struct debug *debug, uint64_t offset)
{
	struct die die;

	return catalogue_go_type(debug, offset, &die) ? type_from(debug, &die) : NULL;
}

struct type *type_named_beside(const struct type *known, struct str name)
{
	return debug_type_named(stored(known)->debug, name);
}

void type_store_free(struct type_store *store)
{
	if (!store)
		return;
	vec_foreach(type, &store->all) {
		vec_free(&(*type)->members);
		free(*type);
	}
	vec_free(&store->all);
	idmap_clear(&store->by_entry, NULL);
	dict_clear(&store->names, NULL);
	free(store);
}
