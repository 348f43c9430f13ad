/* From a byte of a variable to the member that holds it. */
#include <limits.h>

#include "dwarf-internal.h"

/* Types can refer to themselves, and unions of unions multiply. */
enum { DEPTH_MAX = 64, STEPS_MAX = 100000 };
#define SIZE_UNKNOWN UINT64_MAX

struct variable {
	struct unit *unit;
	uint64_t entry;
};

struct walk {
	struct buf *path;
	unsigned int steps, depth;
};

/* Only a variable that is whole at one fixed address. */
static bool static_address(const struct die *die, uint64_t *address)
{
	struct scan location;
	uint8_t operation;

	if (!die_block(die, AT_LOCATION, &location))
		return false;
	operation = scan_byte(&location);
	if (operation == DW_OP_addr)
		*address = scan_uint(&location, die->unit->encoding.address_size);
	else if ((operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index) ||
		 !unit_address(die->unit, scan_uleb(&location), address))
		return false;
	return !scan_left(&location) && !location.has_failed;
}

/* Units do not say which data is theirs, so all must be read. */
static void index_variables(struct debug *debug)
{
	debug->has_indexed_variables = true;
	vec_foreach(linked, &debug->units) {
		struct unit *unit = unit_prepare(linked) ? unit_entries(linked) : NULL;
		uint64_t address;
		struct die die;

		for (uint64_t at = unit ? unit->root : 0;
		     unit && die_search(unit, at, DW_TAG_variable, AT_BIT(AT_LOCATION), &die);
		     at = die.next)
			if (static_address(&die, &address) &&
			    !idmap_get(&debug->variables, address))
				idmap_put(&debug->variables, address,
					  mem_dup(&(struct variable){ unit, die.offset },
						  sizeof(struct variable)));
	}
}

static bool is_alias(uint16_t tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static bool is_aggregate(uint16_t tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* The type of @die, under any typedefs and qualifiers. */
static bool type_of(const struct die *die, struct die *type)
{
	for (int i = 0; i < DEPTH_MAX; i++, die = type) {
		enum attribute link = die_has(die, AT_SIGNATURE) ? AT_SIGNATURE
				      : die_has(die, AT_TYPE)	 ? AT_TYPE
								 : AT_ORIGIN;

		if (!die_follow(die, link, type))
			return false;
		if (link != AT_ORIGIN && !is_alias(type->tag) && !die_has(type, AT_SIGNATURE))
			return true;
	}
	return false;
}

/* Counts its dimensions, and returns how many elements it has. */
static uint64_t measure_array(const struct die *array, size_t *dimensions)
{
	struct die range = *array;
	uint64_t total = 1;

	*dimensions = 0;
	for (bool more = die_to_child(&range); more && *dimensions < DEPTH_MAX;
	     more = die_to_sibling(&range)) {
		uint64_t count = SIZE_UNKNOWN, lower = 0, upper;

		die_number(&range, AT_LOWER_BOUND, &lower);
		if (!die_number(&range, AT_COUNT, &count) &&
		    die_number(&range, AT_UPPER_BOUND, &upper))
			count = upper - lower + 1;
		if (__builtin_mul_overflow(total, count, &total))
			total = SIZE_UNKNOWN;
		++*dimensions;
	}
	return total;
}

static uint64_t size_of(const struct die *type, unsigned int depth)
{
	uint64_t size, count;
	struct die inner;
	size_t dimensions;

	if (die_number(type, AT_BYTE_SIZE, &size))
		return size;
	switch (type->tag) {
	case DW_TAG_array_type:
		count = measure_array(type, &dimensions);
		return depth == DEPTH_MAX || !type_of(type, &inner) ||
				       __builtin_mul_overflow(count, size_of(&inner, depth + 1),
							      &size)
			       ? SIZE_UNKNOWN
			       : size;
	case DW_TAG_ptr_to_member_type:
		return type->unit->encoding.address_size *
		       (type_of(type, &inner) && inner.tag == DW_TAG_subroutine_type ? 2 : 1);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type:
		return type->unit->encoding.address_size;
	default:
		return SIZE_UNKNOWN;
	}
}

/* Fails for a virtual base, whose place is known only at run time. */
static bool member_start(const struct die *member, uint64_t *start)
{
	struct scan expression;

	*start = 0;
	if (!die_block(member, AT_MEMBER_LOCATION, &expression))
		return !die_has(member, AT_MEMBER_LOCATION) ||
		       die_number(member, AT_MEMBER_LOCATION, start);
	if (scan_byte(&expression) != DW_OP_plus_uconst)
		return false;
	*start = scan_uleb(&expression);
	return !scan_left(&expression);
}

/* Whether byte @offset of its parent is in @member, and if so which of its own bytes that is. */
static bool member_holds(const struct die *member, const struct die *type, uint64_t *offset)
{
	uint64_t start, size = size_of(type, 0), bits, bit = 0;

	if (!member_start(member, &start))
		return false;
	if (die_number(member, AT_BIT_SIZE, &bits)) {
		/* The old way counts from the top of the word that the field is in. */
		die_number(member, AT_BYTE_SIZE, &size);
		if (die_number(member, AT_BIT_OFFSET, &bit))
			bit = size * CHAR_BIT - bit - bits;
		die_number(member, AT_DATA_BIT_OFFSET, &bit);
		bit += start * CHAR_BIT;
		start = bit / CHAR_BIT;
		size = (bit % CHAR_BIT + bits + CHAR_BIT - 1) / CHAR_BIT;
	} else if (size == SIZE_UNKNOWN && type->tag != DW_TAG_array_type) {
		/* A class that is only declared here. An array of no size takes what remains. */
		size = 1;
	}
	if (*offset < start || *offset - start >= size)
		return false;
	*offset -= start;
	return true;
}

static void put_path(struct walk *walk, const struct die *type, uint64_t offset);

/* Appends "|" and the path for each member that holds @offset, and returns how many do. */
static size_t put_members(struct walk *walk, const struct die *parent, uint64_t offset)
{
	struct die member = *parent, type;
	size_t count = 0;

	walk->depth++;
	for (bool more = walk->depth < DEPTH_MAX && die_to_child(&member);
	     more && walk->steps++ < STEPS_MAX; more = die_to_sibling(&member)) {
		const char *name = die_string(&member, AT_NAME);
		uint64_t within = offset;

		if ((member.tag != DW_TAG_member && member.tag != DW_TAG_inheritance) ||
		    die_has(&member, AT_DECLARATION) || !type_of(&member, &type) ||
		    !member_holds(&member, &type, &within))
			continue;
		if (name) {
			buf_add_char(walk->path, '|');
			buf_add(walk->path, (struct str){ name, strnlen(name, NAME_MAX) });
			put_path(walk, &type, within);
			count++;
		} else if (is_aggregate(type.tag)) {
			/* Those of a base class or an anonymous member are written as its own. */
			count += put_members(walk, &type, within);
		}
	}
	walk->depth--;
	return count;
}

static void put_aggregate(struct walk *walk, const struct die *type, uint64_t offset)
{
	struct buf *path = walk->path, members = { 0 };
	size_t count;

	walk->path = &members;
	count = put_members(walk, type, offset);
	walk->path = path;
	if (count) {
		buf_add_text(path, count > 1 ? ".{" : ".");
		buf_add(path, str_skip(buf_str(&members), 1));
		buf_fill(path, '}', count > 1);
	}
	buf_free(&members);
}

static void put_path(struct walk *walk, const struct die *type, uint64_t offset)
{
	struct die element;
	size_t dimensions;
	uint64_t size;

	if (is_aggregate(type->tag))
		put_aggregate(walk, type, offset);
	if (type->tag != DW_TAG_array_type || walk->depth >= DEPTH_MAX)
		return;
	for (measure_array(type, &dimensions); dimensions; dimensions--)
		buf_add_text(walk->path, "[]");
	size = type_of(type, &element) ? size_of(&element, 0) : 0;
	walk->depth++;
	if (size && size != SIZE_UNKNOWN)
		put_path(walk, &element, offset % size);
	walk->depth--;
}

bool debug_field(struct debug *debug, uint64_t address, uint64_t offset, struct buf *path)
{
	struct walk walk = { .path = path };
	const struct variable *variable;
	struct die die, type;
	const char *name;

	if (!debug->has_indexed_variables)
		index_variables(debug);
	variable = idmap_get(&debug->variables, address);
	if (!variable || !die_read(variable->unit, variable->entry, &die))
		return false;
	name = die_names(&die).in_source;
	if (!name || !type_of(&die, &type))
		return false;
	buf_add_text(path, name);
	put_path(&walk, &type, offset);
	return walk.steps < STEPS_MAX;
}
