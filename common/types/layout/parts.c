/* A struct's members as parts that do not overlap. */
#include <sys/param.h>

#include "internal.h"

enum { DEPTH_MAX = 32, PARTS_MAX = 4096, STEPS_MAX = 100000, ALIGNMENT_MAX = 1 << 20 };

struct listing {
	struct layout *layout;
	struct buf prefix; /* the name of the Rust variant whose members these are */
	unsigned int steps;
	bool has_virtual_base;
};

static uint32_t lowest_bit(uint64_t number)
{
	return (uint32_t)(number ? MIN(number & -number, ALIGNMENT_MAX) : ALIGNMENT_MAX);
}

/*
 * DWARF states only an alignment that the source asks for. No type's exceeds what its size allows.
 */
static uint32_t alignment_of(struct listing *listing, struct type *type, unsigned int depth)
{
	uint32_t alignment = 1;

	if (type_stated_alignment(type))
		return lowest_bit(type_stated_alignment(type));
	if (depth == DEPTH_MAX || listing->steps++ >= STEPS_MAX || type->shape == SHAPE_OPAQUE)
		return sizeof(uint64_t);
	if (type->is_vector)
		return lowest_bit(type->size);
	if (type->shape == SHAPE_ARRAY)
		return alignment_of(listing, type_target(type), depth + 1);
	if (!type_is_aggregate(type))
		return MIN(lowest_bit(type->size), 2 * sizeof(uint64_t));
	vec_foreach(member, type_members(type)) {
		uint32_t own = member->alignment ? lowest_bit(member->alignment)
						 : alignment_of(listing, member->type, depth + 1);

		alignment = MAX(alignment, own);
	}
	return MIN(alignment, lowest_bit(type->size));
}

static void add_part(struct listing *listing, const struct member *member, uint64_t offset,
		     bool is_inherited)
{
	struct str own = str_from(member->role == MEMBER_TAG ? "(tag)" : member->name);
	uint32_t alignment = member->alignment ? lowest_bit(member->alignment)
					       : alignment_of(listing, member->type, 0);
	struct part part = { .offset = offset, .size = member->size, .alignment = alignment };
	struct buf name = { 0 };

	/* A small struct at the start is how C inherits, and casts may rely on its place. */
	if (is_inherited || str_starts(own, "_vptr") ||
	    (!offset && member->type->shape == SHAPE_STRUCT &&
	     member->size <= CACHE_LINE_BYTES / 2 && !type_is_of_library(member->type)))
		part.freedom = PART_STAYS_FIRST;
	/* A member of a packed struct is no better aligned than its offset. */
	if (!member->bits)
		part.alignment =
			MIN(alignment, MIN(lowest_bit(offset), lowest_bit(listing->layout->size)));
	buf_add(&name, buf_str(&listing->prefix));
	buf_add(&name, str_starts(own, "_vptr") ? STR("_vptr") : own.len ? own : STR("(base)"));
	for (int i = 0; i < member->type->dimensions; i++)
		buf_add_text(&name, "[]");
	buf_text(&name);
	part.name = name.data;
	vec_push(&listing->layout->parts, part);
}

/* A class with a virtual base starts with a vtable's pointer, which DWARF may give to that base. */
static void add_shared_vptr(struct listing *listing, uint64_t start)
{
	struct part vptr = { .offset = start, .freedom = PART_STAYS_FIRST };

	listing->has_virtual_base = true;
	vptr.size = sizeof(uint64_t);
	vec_foreach(part, &listing->layout->parts) {
		if (part->offset == start)
			return;
		/* In 32-bit code, the next member comes sooner. */
		if (part->offset > start)
			vptr.size = MIN(vptr.size, part->offset - start);
	}
	vptr.name = str_dup(STR("_vptr"));
	vptr.alignment = (uint32_t)vptr.size;
	vec_push(&listing->layout->parts, vptr);
}

static void list_members(struct listing *listing, struct type *type, uint64_t start,
			 bool is_inherited, unsigned int depth)
{
	size_t prefix_len = listing->prefix.len, first = listing->layout->parts.len;

	vec_foreach(member, type_members(type)) {
		uint64_t offset = start + member->offset;
		bool is_open = member_is_touched(type, member,
						 MAX(type->size, member->offset + member->size), 1);

		if (listing->layout->parts.len == PARTS_MAX || listing->steps++ >= STEPS_MAX)
			return;
		if (!member->size && !is_open)
			continue;
		if ((member->name && member->role != MEMBER_VARIANT) ||
		    !type_is_aggregate(member->type) || depth == DEPTH_MAX) {
			add_part(listing, member, offset, is_inherited);
			if (is_open)
				listing->layout->parts.at[listing->layout->parts.len - 1].freedom =
					PART_STAYS_LAST;
			continue;
		}
		if (member->role == MEMBER_VARIANT && member->name)
			buf_printf(&listing->prefix, "%s.", member->name);
		listing->layout->is_rigid |= member->role == MEMBER_VARIANT;
		list_members(listing, member->type, offset,
			     is_inherited || member->role == MEMBER_BASE, depth + 1);
		listing->prefix.len = prefix_len;
	}
	/* An anonymous union moves as a whole, with its padding. */
	if (depth && type->shape == SHAPE_UNION && first < listing->layout->parts.len) {
		struct part *part = &listing->layout->parts.at[first];

		if (part->offset == start)
			part->size = MAX(part->size, type->size);
	}
	if (type_has_virtual_base(type))
		add_shared_vptr(listing, start);
}

/* Keeps the order of declaration among parts that start together. */
static void sort_parts(struct layout *layout)
{
	struct part *parts = layout->parts.at;

	for (size_t i = 1; i < layout->parts.len; i++) {
		struct part moving = parts[i];
		size_t at = i;

		for (; at && parts[at - 1].offset > moving.offset; at--)
			parts[at] = parts[at - 1];
		parts[at] = moving;
	}
}

static void merge_overlaps(struct layout *layout)
{
	struct part *parts = layout->parts.at;
	size_t kept = 0;

	for (size_t first = 0, end; first < layout->parts.len; first = end) {
		struct part merged = parts[first];
		struct buf name = { 0 };

		for (end = first + 1;
		     end < layout->parts.len && parts[end].offset < merged.offset + merged.size;
		     end++) {
			merged.size = MAX(merged.size,
					  parts[end].offset + parts[end].size - merged.offset);
			merged.alignment = MAX(merged.alignment, parts[end].alignment);
			merged.freedom = MAX(merged.freedom, parts[end].freedom);
		}
		for (size_t i = first; i < end && end - first > 1; i++) {
			buf_printf(&name, "%c%s%s", i == first ? '{' : '|', parts[i].name,
				   i + 1 == end ? "}" : "");
			free(parts[i].name);
		}
		if (name.len) {
			buf_text(&name);
			merged.name = name.data;
		}
		parts[kept++] = merged;
	}
	layout->parts.len = kept;
}

/* DWARF does not say where each virtual base lies, but they follow the last member. */
static void add_virtual_bases(struct layout *layout)
{
	const struct part *last = &layout->parts.at[layout->parts.len - 1];
	struct part rest = { .offset = last->offset + last->size, .freedom = PART_STAYS_LAST };

	if (rest.offset >= layout->size)
		return;
	rest.name = str_dup(STR("(virtual bases)"));
	rest.size = layout->size - rest.offset;
	rest.alignment = MIN(lowest_bit(rest.offset), layout->alignment);
	vec_push(&layout->parts, rest);
}

/* Go calls its padding _. */
static bool is_named_as_padding(const char *name)
{
	return strcasestr(name, "pad") || !strcmp(name, "_") || str_starts(str_from(name), "_[");
}

static void number_sections(struct layout *layout)
{
	uint32_t section = 0;

	vec_foreach(part, &layout->parts) {
		section += part->alignment >= CACHE_LINE_BYTES ||
			   (part->size >= CACHE_LINE_BYTES / 2 && is_named_as_padding(part->name));
		part->section = section;
	}
}

void layout_describe(struct layout *layout, struct type *type)
{
	struct listing listing = { .layout = layout };

	layout->tag = str_dup(type_tag(type));
	layout->size = type->size;
	layout->alignment = alignment_of(&listing, type, 0);
	layout->is_incidental = type_is_of_library(type);
	layout->is_rigid = type->shape == SHAPE_UNION;
	list_members(&listing, type, 0, false, 0);
	sort_parts(layout);
	merge_overlaps(layout);
	if (listing.has_virtual_base)
		add_virtual_bases(layout);
	number_sections(layout);
	buf_free(&listing.prefix);
}

uint32_t layout_part_at(const struct layout *layout, uint64_t offset, uint32_t width)
{
	uint32_t low = 0, high = (uint32_t)layout->parts.len;

	/* The first part that ends after the offset. */
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		const struct part *part = &layout->parts.at[middle];

		if (part->offset + part->size > offset || part->freedom == PART_STAYS_LAST)
			high = middle;
		else
			low = middle + 1;
	}
	return low < layout->parts.len && layout->parts.at[low].offset < offset + width
		       ? low
		       : (uint32_t)layout->parts.len;
}
