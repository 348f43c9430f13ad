/* A field as text: the members from its variable or type down to its bytes. */
#include <limits.h>

#include "members.h"

struct path_walk {
	struct buf *out;
	uint32_t width;
	/* A static variable's path has every member. Any other leaves out a library's wrapping. */
	bool is_verbatim;
	unsigned int steps, depth;
};

/* Whether @type is a scalar, or a library's wrapping of one, as an atomic or a smart pointer is. */
static bool is_wrapper(struct type *type)
{
	if (type->shape == SHAPE_STRUCT && (!type_tag(type).len || !type_is_of_library(type)))
		return false;
	for (int depth = 0; depth < TYPE_DEPTH_MAX && !type_is_scalar(type); depth++) {
		const struct member *only = NULL;

		if (type->shape != SHAPE_STRUCT || type->size > sizeof(uint64_t))
			return false;
		vec_foreach(member, type_members(type)) {
			if (member->role == MEMBER_TAG && member->size == type->size)
				return true;
			if (member->size && only)
				return false;
			only = member->size ? member : only;
		}
		if (!only)
			return false;
		type = member_contents(only);
	}
	return true;
}

static void put_within(struct path_walk *walk, struct type *type, uint64_t offset);

/* Appends "|" and the path from @member on. Returns false, with nothing, for a case's padding. */
static bool put_member(struct path_walk *walk, const struct member *member, uint64_t offset)
{
	struct type *type = walk->is_verbatim ? member->type : member_contents(member);
	struct str name = { member->name, strnlen(member->name, NAME_MAX) };
	size_t start = walk->out->len, named;

	/* Each compiler adds the class's name to it in a way of its own. */
	if (!walk->is_verbatim && str_starts(name, "_vptr"))
		name = STR("_vptr");
	buf_add_char(walk->out, '|');
	buf_add(walk->out, name);
	named = walk->out->len;
	if (!member->bits &&
	    (walk->is_verbatim || member->role == MEMBER_VARIANT || !is_wrapper(type)))
		put_within(walk, type, offset);
	if (member->role == MEMBER_VARIANT && walk->out->len == named)
		walk->out->len = start;
	return walk->out->len > start;
}

/* Appends "|" and the path for each member that holds @offset, and returns how many do. */
static size_t put_members(struct path_walk *walk, struct type *parent, uint64_t offset)
{
	bool is_tag = false;
	size_t count = 0;

	walk->depth++;
	vec_foreach(member, type_members(parent)) {
		if (walk->depth >= TYPE_DEPTH_MAX || walk->steps++ >= TYPE_STEPS_MAX)
			break;
		if (!member_is_touched(parent, member, offset, walk->width))
			continue;
		if (member->role == MEMBER_TAG)
			is_tag = true;
		else if (member->name)
			count += put_member(walk, member, offset - member->offset);
		else if (type_is_aggregate(member->type))
			/* Those of a base class or an anonymous member are written as its own. */
			count += put_members(walk, member->type, offset - member->offset);
	}
	walk->depth--;
	/* A tag may hide in values that a case's own member never has. */
	if (is_tag && !count)
		buf_add_text(walk->out, "|(tag)");
	return count ? count : is_tag;
}

static void put_aggregate(struct path_walk *walk, struct type *type, uint64_t offset)
{
	struct buf *out = walk->out, members = { 0 };
	size_t count;

	walk->out = &members;
	count = put_members(walk, type, offset);
	walk->out = out;
	if (count) {
		buf_add_text(out, count > 1 ? ".{" : ".");
		buf_add(out, str_skip(buf_str(&members), 1));
		buf_fill(out, '}', count > 1);
	}
	buf_free(&members);
}

static void put_within(struct path_walk *walk, struct type *type, uint64_t offset)
{
	struct type *element;

	if (type_is_aggregate(type))
		put_aggregate(walk, type, offset);
	if (type->shape != SHAPE_ARRAY || walk->depth >= TYPE_DEPTH_MAX)
		return;
	for (int i = 0; i < type->dimensions; i++)
		buf_add_text(walk->out, "[]");
	element = walk->is_verbatim ? type_target(type) : stored_in(type_target(type));
	walk->depth++;
	if (element->size && (walk->is_verbatim || !is_wrapper(element)))
		put_within(walk, element, offset % type_target(type)->size);
	walk->depth--;
}

struct field field_of_element(struct field field)
{
	for (int depth = 0; depth < TYPE_DEPTH_MAX && field.type->shape == SHAPE_ARRAY; depth++) {
		field.type = type_target(field.type);
		field.offset = field.type->size ? field.offset % field.type->size : 0;
		field.type = stored_in(field.type);
	}
	return field;
}

static bool put_one_path(struct buf *out, const struct field *field)
{
	struct path_walk walk = { out, field->is_static ? 1 : field->width, field->is_static, 0,
				  0 };
	struct field root = field->variable ? *field : field_of_element(*field);

	buf_add_text(out, field->variable ? field->variable : type_name(root.type));
	if (!field->variable && !type_is_aggregate(root.type))
		buf_add_text(out, "[]");
	else if (!field->variable || field->is_static || !is_wrapper(root.type))
		put_within(&walk, root.type, root.offset);
	return walk.steps < TYPE_STEPS_MAX;
}

/* Appends two paths from one root as "Node.{left|right}". */
static void put_either(struct buf *out, struct str first, struct str second)
{
	size_t shared = 0;

	for (size_t at = 0; at < MIN(first.len, second.len) && first.ptr[at] == second.ptr[at] &&
			    (first.ptr[at] != '{' || !shared || first.ptr[at - 1] != '.');
	     at++)
		shared = first.ptr[at] == '.' ? at + 1 : shared;
	buf_printf(out, "%.*s{%.*s|%.*s}", (int)shared, first.ptr, STR_ARG(str_skip(first, shared)),
		   STR_ARG(str_skip(second, shared)));
}

bool put_field_path(struct buf *out, const struct field *field)
{
	struct buf first = { 0 }, second = { 0 };
	struct field other = *field;
	bool is_whole;

	if (!field->alternative)
		return put_one_path(out, field);
	other.offset += field->alternative;
	is_whole = put_one_path(&first, field) && put_one_path(&second, &other);
	if (str_equal(buf_str(&first), buf_str(&second)))
		buf_add(out, buf_str(&first));
	else
		put_either(out, buf_str(&first), buf_str(&second));
	buf_free(&first);
	buf_free(&second);
	return is_whole;
}

bool field_of_variable(struct debug *debug, uint64_t address, uint64_t offset, struct field *field)
{
	struct variable variable;

	if (!debug_variable(debug, address, &variable) || variable.address != address)
		return false;
	*field = (struct field){ variable.name, true, variable.type, offset, 1, 0 };
	return true;
}
