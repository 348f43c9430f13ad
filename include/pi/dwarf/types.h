/*
 * The types that DWARF describes, without their typedefs and qualifiers. Each part of one is read
 * when it is first asked for. They all belong to the debug information that they came from.
 */
#pragma once

#include <pi/dwarf/debug.h>

enum shape {
	SHAPE_OPAQUE, /* void, or a type that is declared and never defined */
	SHAPE_NUMBER,
	SHAPE_POINTER,
	SHAPE_ARRAY,
	SHAPE_STRUCT, /* also a class, and an enum of Rust's */
	SHAPE_UNION,
	SHAPE_FUNCTION,
};

struct type {
	enum shape shape;
	uint64_t size;	    /* in bytes; 0 where it is unknown */
	uint8_t dimensions; /* of an array */
	bool is_open_ended; /* an array whose length is not given */
	bool is_vector;	    /* what one SIMD register holds */
	bool is_reference;  /* a pointer that cannot be indexed */
	bool never_returns; /* a function */
};

enum member_role {
	MEMBER_DATA,
	MEMBER_BASE,	/* a base class */
	MEMBER_VARIANT, /* a case of a Rust enum: a struct that lies over the whole enum */
	MEMBER_TAG,	/* what tells a Rust enum's cases apart */
};

struct member {
	const char *name; /* NULL for a base, a tag and an anonymous member */
	struct type *type;
	enum member_role role;
	/* The bytes that it has. An open-ended array and an empty class have none. */
	uint64_t offset, size;
	uint8_t first_bit, bits; /* of a bit-field, counted from that offset; otherwise 0 */
	uint32_t alignment;	 /* if the source asks for one, or 0 */
};

struct members {
	struct member *at;
	size_t len, cap;
};

static inline bool type_is_aggregate(const struct type *type)
{
	return type->shape == SHAPE_STRUCT || type->shape == SHAPE_UNION;
}

static inline bool type_is_scalar(const struct type *type)
{
	return type->shape == SHAPE_NUMBER || type->shape == SHAPE_POINTER;
}

/* What a pointer points to, an array's element, or what a function returns. Never NULL. */
struct type *type_target(struct type *type);
/*
 * The members of a struct or union in the order of their declaration, or a function's parameters.
 * A virtual base is left out, since its place is known only at run time.
 */
const struct members *type_members(struct type *type);
/* Whether a class itself names a virtual base. */
bool type_has_virtual_base(struct type *type);
/* The first argument of a template that is a type, or NULL. */
struct type *type_argument(struct type *type);
/* The alignment that the source asks for, or 0. */
uint32_t type_stated_alignment(const struct type *type);

/* The name as DWARF has it, without namespaces or classes. Empty if there is none. */
struct str type_tag(const struct type *type);
#define ANONYMOUS_TYPE "(anonymous)"
/* The whole name that people know it by, such as "std::vector<int>", "PyObject" or "char*". */
const char *type_name(struct type *type);
/* Whether @a and @b are the same type, though different units may describe them. */
bool type_equal(struct type *a, struct type *b);

/*
 * Makes a type that no DWARF describes, to belong to @debug. @name is its whole name, and @target
 * is what a pointer points to. Either may be NULL.
 */
struct type *type_make(struct debug *debug, enum shape shape, uint64_t size, const char *name,
		       struct type *target);
/* Adds a member to a type from type_make(). */
void type_add_member(struct type *type, struct member member);

struct variable {
	const char *name;
	struct type *type;
	uint64_t address;
};

/* Finds the static variable that starts nearest at or below @address. It may end before that. */
bool debug_variable(struct debug *debug, uint64_t address, struct variable *variable);
/* The struct, class or union with that whole name, or NULL. */
struct type *debug_type_named(struct debug *debug, struct str name);
/* Like debug_type_named(), in the debug information that @known is from. */
struct type *type_named_beside(const struct type *known, struct str name);
/* The Go type whose descriptor lies at @offset from the symbol runtime.types, or NULL. */
struct type *debug_go_type(struct debug *debug, uint64_t offset);
