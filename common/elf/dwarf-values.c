/* What the values of attributes stand for: strings, addresses, other entries and ranges. */
#include "dwarf-internal.h"

/* An inlined instance, its abstract origin, that one's declaration; LTO adds more. */
enum { ORIGINS_MAX = 8 };

static const char *string_at(const struct debug *debug, enum debug_section section, uint64_t offset)
{
	return debug && offset < debug->sections[section].len
		       ? debug->sections[section].ptr + offset
		       : NULL;
}

const char *form_string(const struct unit *unit, const struct form_value *value)
{
	const struct debug *debug = unit->debug;
	uint64_t offset;

	switch (value->form) {
	case DW_FORM_string:
		return (const char *)value->bytes;
	case DW_FORM_strp:
		return string_at(debug, DEBUG_STR, value->number);
	case DW_FORM_line_strp:
		return string_at(debug, DEBUG_LINE_STR, value->number);
	case DW_FORM_GNU_strp_alt:
		return string_at(debug->common, DEBUG_STR, value->number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return table_entry(debug->sections[DEBUG_STR_OFFSETS], unit->str_offsets_base,
				   value->number, unit->encoding.offset_size, &offset)
			       ? string_at(debug, DEBUG_STR, offset)
			       : NULL;
	default:
		return NULL;
	}
}

const char *die_string(const struct die *die, enum attribute attribute)
{
	return die_has(die, attribute) ? form_string(die->unit, &die->values[attribute]) : NULL;
}

static uint16_t form_of(const struct die *die, enum attribute attribute)
{
	return die_has(die, attribute) ? die->values[attribute].form : 0;
}

bool die_number(const struct die *die, enum attribute attribute, uint64_t *number)
{
	switch (form_of(die, attribute)) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_udata:
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
	case DW_FORM_sec_offset:
		*number = die->values[attribute].number;
		return true;
	default:
		return false;
	}
}

/* A split unit has no addresses of its own: they are with its skeleton, in the linked file. */
static const struct unit *linked_unit(const struct unit *unit)
{
	return unit->skeleton ? unit->skeleton : unit;
}

bool unit_address(const struct unit *unit, uint64_t index, uint64_t *address)
{
	unit = linked_unit(unit);
	return table_entry(unit->debug->sections[DEBUG_ADDR], unit->addr_base, index,
			   unit->encoding.address_size, address);
}

bool die_address(const struct die *die, enum attribute attribute, uint64_t *address)
{
	switch (form_of(die, attribute)) {
	case DW_FORM_addr:
		*address = die->values[attribute].number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return unit_address(die->unit, die->values[attribute].number, address);
	default:
		return false;
	}
}

bool die_block(const struct die *die, enum attribute attribute, struct scan *block)
{
	const struct form_value *value = &die->values[attribute];

	if (!die_has(die, attribute) || !value->bytes)
		return false;
	*block = (struct scan){ value->bytes, value->bytes + value->number, false };
	return true;
}

static bool read_in(struct debug *debug, uint64_t offset, struct die *die)
{
	struct unit *unit = debug ? debug_unit_at(debug, offset) : NULL;

	return unit && unit_prepare(unit) && die_read(unit, offset, die);
}

bool die_follow(const struct die *die, enum attribute attribute, struct die *to)
{
	uint64_t number = die_has(die, attribute) ? die->values[attribute].number : 0;
	struct debug *debug = die->unit->debug;

	switch (form_of(die, attribute)) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		return die_read(die->unit, die->unit->offset + number, to);
	case DW_FORM_ref_addr:
		return read_in(debug, number, to);
	case DW_FORM_GNU_ref_alt:
		return read_in(debug->common, number, to);
	case DW_FORM_ref_sig8:
		return read_in(debug, (uintptr_t)idmap_get(&debug->types, number), to);
	default:
		return false;
	}
}

struct function_names die_names(const struct die *die)
{
	struct function_names names = { 0 };
	struct die origin;

	for (int i = 0; i < ORIGINS_MAX; i++, die = &origin) {
		if (!names.in_source)
			names.in_source = die_string(die, AT_NAME);
		if (!names.for_linker)
			names.for_linker = die_string(die, AT_LINKAGE_NAME);
		if ((names.in_source && names.for_linker) || !die_follow(die, AT_ORIGIN, &origin))
			break;
	}
	return names;
}

struct range_list {
	const struct unit *unit;
	struct spans *spans;
	uint64_t value, base;
};

/* Returns whether to go on. */
static bool add_range(const struct range_list *list, uint64_t start, uint64_t end)
{
	struct debug *debug = linked_unit(list->unit)->debug;

	if (debug_is_live(debug, start))
		spans_add(list->spans, start, end, list->value);
	return debug_spend(list->unit->debug, 1);
}

static void add_old_ranges(struct range_list *list, struct scan scan)
{
	size_t size = list->unit->encoding.address_size;

	for (;;) {
		uint64_t start = scan_uint(&scan, size), end = scan_uint(&scan, size);

		if (scan.has_failed || (!start && !end))
			return;
		if (start == UINT64_MAX >> (64 - 8 * size))
			list->base = end;
		else if (!add_range(list, list->base + start, list->base + end))
			return;
	}
}

static uint64_t scan_address(struct scan *scan, const struct unit *unit, bool is_index)
{
	uint64_t address = 0;

	if (!is_index)
		return scan_uint(scan, unit->encoding.address_size);
	if (!unit_address(unit, scan_uleb(scan), &address))
		scan_fail(scan);
	return address;
}

static void add_ranges(struct range_list *list, struct scan scan)
{
	uint64_t start, end;

	do {
		uint8_t kind = scan_byte(&scan);
		bool is_index = kind < DW_RLE_offset_pair;

		switch (kind) {
		case DW_RLE_base_address:
		case DW_RLE_base_addressx:
			start = end = list->base = scan_address(&scan, list->unit, is_index);
			break;
		case DW_RLE_start_end:
		case DW_RLE_startx_endx:
			start = scan_address(&scan, list->unit, is_index);
			end = scan_address(&scan, list->unit, is_index);
			break;
		case DW_RLE_start_length:
		case DW_RLE_startx_length:
			start = scan_address(&scan, list->unit, is_index);
			end = start + scan_uleb(&scan);
			break;
		case DW_RLE_offset_pair:
			start = list->base + scan_uleb(&scan);
			end = list->base + scan_uleb(&scan);
			break;
		default:
			return;
		}
	} while (!scan.has_failed && add_range(list, start, end));
}

void die_add_ranges(const struct die *die, struct spans *spans, uint64_t value)
{
	const struct unit *unit = die->unit, *linked = linked_unit(unit);
	struct range_list list = { unit, spans, value, linked->base_address };
	struct str lists = unit->debug->sections[DEBUG_RNGLISTS];
	uint64_t start, end, offset;

	if (form_of(die, AT_RANGES) == DW_FORM_rnglistx) {
		if (table_entry(lists, unit->rnglists_base, die->values[AT_RANGES].number,
				unit->encoding.offset_size, &offset))
			add_ranges(&list, scan_from(lists, unit->rnglists_base + offset));
	} else if (die_number(die, AT_RANGES, &offset)) {
		if (unit->encoding.version >= 5)
			add_ranges(&list, scan_from(lists, offset));
		else
			add_old_ranges(
				&list,
				scan_from(
					linked->debug->sections[DEBUG_RANGES],
					offset + (unit->skeleton ? linked->split_ranges_base : 0)));
	} else if (die_address(die, AT_LOW_PC, &start)) {
		if (die_address(die, AT_HIGH_PC, &end))
			add_range(&list, start, end);
		else if (die_number(die, AT_HIGH_PC, &offset))
			add_range(&list, start, start + offset);
	}
}
