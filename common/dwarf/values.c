/* What the values of attributes stand for: strings, numbers, addresses and other entries. */
#include "internal.h"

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

bool die_number(const struct die *die, enum attribute attribute, uint64_t *number)
{
	switch (die_form(die, attribute)) {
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

bool unit_address(const struct unit *unit, uint64_t index, uint64_t *address)
{
	unit = linked_unit(unit);
	return table_entry(unit->debug->sections[DEBUG_ADDR], unit->addr_base, index,
			   unit->encoding.address_size, address);
}

bool die_address(const struct die *die, enum attribute attribute, uint64_t *address)
{
	switch (die_form(die, attribute)) {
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

bool die_block(const struct die *die, enum attribute attribute, struct cursor *block)
{
	const struct form_value *value = &die->values[attribute];

	if (!die_has(die, attribute) || !value->bytes)
		return false;
	*block = (struct cursor){ value->bytes, value->bytes + value->number, false };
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

	switch (die_form(die, attribute)) {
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
		return read_in(debug, (uintptr_t)idmap_get(&debug->signatures, number), to);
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

bool die_inherit(struct die *die, enum attribute attribute)
{
	for (int i = 0; i < ORIGINS_MAX && !die_has(die, attribute); i++)
		if (!die_follow(die, AT_ORIGIN, die))
			return false;
	return die_has(die, attribute);
}
