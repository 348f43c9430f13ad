/*
 * Lists of ranges of code. A list of locations is one of those with an expression for each range.
 */
#include "internal.h"

struct list {
	const struct unit *unit;
	struct cursor items;
	bool has_expressions;
	uint64_t base;
	range_visitor *visit;
	void *context;
};

/* Takes the range's expression, if there is one. Returns whether to go on. */
static bool take_item(struct list *list, uint64_t start, uint64_t end)
{
	struct cursor *items = &list->items;
	uint64_t size = !list->has_expressions		    ? 0
			: list->unit->encoding.version >= 5 ? take_uleb(items)
							    : take_uint(items, 2);
	struct cursor expression = take_part(items, size);

	if (!items->has_failed && debug_is_live(linked_unit(list->unit)->debug, start))
		list->visit((struct address_range){ start, end }, expression, list->context);
	else
		list->unit->debug->discarded_ranges++;
	return debug_spend(list->unit->debug, 1) && !items->has_failed;
}

/* Before DWARF 5, each item is a pair of addresses. */
static void walk_pairs(struct list *list)
{
	size_t size = list->unit->encoding.address_size;

	for (;;) {
		uint64_t start = take_uint(&list->items, size), end = take_uint(&list->items, size);

		if (list->items.has_failed || (!start && !end))
			return;
		if (start == UINT64_MAX >> (64 - 8 * size))
			list->base = end;
		else if (!take_item(list, list->base + start, list->base + end))
			return;
	}
}

static uint64_t take_address(struct list *list, bool is_index)
{
	uint64_t address = 0;

	if (!is_index)
		return take_uint(&list->items, list->unit->encoding.address_size);
	if (!unit_address(list->unit, take_uleb(&list->items), &address))
		cursor_fail(&list->items);
	return address;
}

/* Returns a DW_RLE_ code. Those of locations are the same, but for one more in their middle. */
static uint8_t take_kind(struct list *list)
{
	uint8_t kind = take_byte(&list->items);

	if (!list->has_expressions || kind < DW_LLE_default_location)
		return kind;
	return kind == DW_LLE_default_location ? DW_RLE_end_of_list : kind - 1;
}

/* In DWARF 5, and in the split locations that led to it, each item starts with its kind. */
static void walk_kinds(struct list *list)
{
	struct cursor *items = &list->items;
	uint64_t start, end;

	for (;;) {
		uint8_t kind = take_kind(list);
		bool is_index = kind < DW_RLE_offset_pair;

		switch (kind) {
		case DW_RLE_base_address:
		case DW_RLE_base_addressx:
			list->base = take_address(list, is_index);
			if (!debug_spend(list->unit->debug, 1))
				return;
			continue;
		case DW_RLE_start_end:
		case DW_RLE_startx_endx:
			start = take_address(list, is_index);
			end = take_address(list, is_index);
			break;
		case DW_RLE_start_length:
		case DW_RLE_startx_length:
			start = take_address(list, is_index);
			end = start + (list->unit->encoding.version >= 5 ? take_uleb(items)
									 : take32(items));
			break;
		case DW_RLE_offset_pair:
			start = list->base + take_uleb(items);
			end = list->base + take_uleb(items);
			break;
		default:
			return;
		}
		if (!take_item(list, start, end))
			return;
	}
}

/* Walks the DWARF 5 list that @attribute gives, by its offset or by its index in a table. */
static void walk_section(struct list *list, const struct die *die, enum attribute attribute,
			 enum debug_section section, uint64_t table)
{
	struct str lists = die->unit->debug->sections[section];
	uint64_t offset;

	if (!die_number(die, attribute, &offset)) {
		if (!table_entry(lists, table, die->values[attribute].number,
				 die->unit->encoding.offset_size, &offset))
			return;
		offset += table;
	}
	list->items = cursor_at(lists, offset);
	walk_kinds(list);
}

void die_each_range(const struct die *die, range_visitor *visit, void *context)
{
	const struct unit *unit = die->unit, *linked = linked_unit(unit);
	struct list list = {
		unit, cursor_of(STR("")), false, linked->base_address, visit, context
	};
	uint64_t start, end, offset;

	if (die_has(die, AT_RANGES) && unit->encoding.version >= 5) {
		walk_section(&list, die, AT_RANGES, DEBUG_RNGLISTS, unit->rnglists_base);
	} else if (die_number(die, AT_RANGES, &offset)) {
		list.items = cursor_at(linked->debug->sections[DEBUG_RANGES],
				       offset + (unit->skeleton ? linked->split_ranges_base : 0));
		walk_pairs(&list);
	} else if (die_address(die, AT_LOW_PC, &start)) {
		if (die_address(die, AT_HIGH_PC, &end))
			take_item(&list, start, end);
		else if (die_number(die, AT_HIGH_PC, &offset))
			take_item(&list, start, start + offset);
	}
}

struct labelled_spans {
	struct spans *spans;
	uint64_t value;
};

static void add_span(struct address_range code, struct cursor expression, void *context)
{
	const struct labelled_spans *to = context;

	(void)expression;
	spans_add(to->spans, code.start, code.end, to->value);
}

void die_add_ranges(const struct die *die, struct spans *spans, uint64_t value)
{
	die_each_range(die, add_span, &(struct labelled_spans){ spans, value });
}

void die_each_location(const struct die *die, range_visitor *visit, void *context)
{
	const struct unit *unit = die->unit;
	struct list list = { unit, { 0 }, true, linked_unit(unit)->base_address, visit, context };
	uint64_t offset = 0;

	if (!die_number(die, AT_LOCATION, &offset) &&
	    die_form(die, AT_LOCATION) != DW_FORM_loclistx)
		return;
	if (unit->encoding.version >= 5) {
		walk_section(&list, die, AT_LOCATION, DEBUG_LOCLISTS, unit->loclists_base);
		return;
	}
	list.items = cursor_at(unit->debug->sections[DEBUG_LOC], unit->loclists_base + offset);
	if (unit->skeleton)
		walk_kinds(&list);
	else
		walk_pairs(&list);
}
