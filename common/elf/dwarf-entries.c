/* Abbreviations, and reading or skipping the entries that they describe. */
#include "dwarf-internal.h"

enum { SIZE_VARIES = UINT8_MAX, SPECS_MAX = UINT8_MAX };

struct spec {
	uint16_t form;
	uint8_t attribute, size;
	int32_t constant; /* of DW_FORM_implicit_const */
};

struct abbrev {
	uint64_t code;
	uint32_t first_spec, present;
	uint16_t tag;
	uint16_t size; /* of all its values, unless that varies */
	uint8_t spec_count;
	bool has_children, size_varies;
};

struct abbrevs {
	VEC(struct abbrev) all; /* in order of code */
	VEC(struct spec) specs;
};

static uint8_t attribute_of(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_name] = AT_NAME,
		[DW_AT_linkage_name] = AT_LINKAGE_NAME,
		[DW_AT_abstract_origin] = AT_ORIGIN,
		[DW_AT_specification] = AT_ORIGIN,
		[DW_AT_low_pc] = AT_LOW_PC,
		[DW_AT_high_pc] = AT_HIGH_PC,
		[DW_AT_ranges] = AT_RANGES,
		[DW_AT_stmt_list] = AT_STMT_LIST,
		[DW_AT_comp_dir] = AT_COMP_DIR,
		[DW_AT_str_offsets_base] = AT_STR_OFFSETS_BASE,
		[DW_AT_addr_base] = AT_ADDR_BASE,
		[DW_AT_rnglists_base] = AT_RNGLISTS_BASE,
		[DW_AT_dwo_name] = AT_SPLIT_NAME,
		[DW_AT_location] = AT_LOCATION,
		[DW_AT_type] = AT_TYPE,
		[DW_AT_signature] = AT_SIGNATURE,
		[DW_AT_declaration] = AT_DECLARATION,
		[DW_AT_byte_size] = AT_BYTE_SIZE,
		[DW_AT_bit_size] = AT_BIT_SIZE,
		[DW_AT_bit_offset] = AT_BIT_OFFSET,
		[DW_AT_data_bit_offset] = AT_DATA_BIT_OFFSET,
		[DW_AT_data_member_location] = AT_MEMBER_LOCATION,
		[DW_AT_count] = AT_COUNT,
		[DW_AT_lower_bound] = AT_LOWER_BOUND,
		[DW_AT_upper_bound] = AT_UPPER_BOUND,
	};

	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return AT_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return AT_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return AT_SPLIT_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return AT_SPLIT_NAME;
	case DW_AT_GNU_dwo_id:
		return AT_SPLIT_ID;
	default:
		return name < sizeof(standard) ? standard[name] : AT_OTHER;
	}
}

static uint8_t form_size(uint64_t form, struct encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_flag:
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return encoding.offset_size;
	default:
		return SIZE_VARIES;
	}
}

static void scan_block(struct scan *scan, uint64_t size, struct form_value *value)
{
	value->bytes = scan->at;
	value->number = scan_skip(scan, size) ? size : 0;
}

void scan_form(struct scan *scan, struct encoding encoding, uint64_t form, struct form_value *value)
{
	if (form == DW_FORM_indirect)
		form = scan_uleb(scan);
	*value = (struct form_value){ .form = (uint16_t)form };
	switch (form) {
	case DW_FORM_sdata:
		value->number = scan_leb(scan, true);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = scan_uleb(scan);
		break;
	case DW_FORM_string:
		value->bytes = (const uint8_t *)scan_string(scan);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		scan_block(scan, scan_uleb(scan), value);
		break;
	case DW_FORM_block1:
		scan_block(scan, scan_byte(scan), value);
		break;
	case DW_FORM_block2:
		scan_block(scan, scan_uint(scan, 2), value);
		break;
	case DW_FORM_block4:
		scan_block(scan, scan_uint(scan, 4), value);
		break;
	case DW_FORM_data16:
		scan_skip(scan, 16);
		break;
	default:
		if (form_size(form, encoding) == SIZE_VARIES)
			scan_fail(scan);
		else
			value->number = scan_uint(scan, form_size(form, encoding));
	}
}

static void scan_specs(struct scan *scan, struct encoding encoding, struct abbrevs *abbrevs,
		       struct abbrev *abbrev)
{
	for (;;) {
		uint64_t name = scan_uleb(scan), form = scan_uleb(scan);
		int64_t constant =
			form == DW_FORM_implicit_const ? (int64_t)scan_leb(scan, true) : 0;
		struct spec spec = { (uint16_t)form, attribute_of(name), form_size(form, encoding),
				     (int32_t)constant };

		if (!name && !form)
			return;
		if (abbrev->spec_count++ == SPECS_MAX)
			scan_fail(scan);
		if (spec.constant != constant)
			spec.attribute = AT_OTHER;
		abbrev->present |= AT_BIT(spec.attribute);
		abbrev->size_varies |= spec.size == SIZE_VARIES;
		abbrev->size += spec.size;
		vec_push(&abbrevs->specs, spec);
	}
}

static int compare_codes(const void *a, const void *b)
{
	return COMPARE(((const struct abbrev *)a)->code, ((const struct abbrev *)b)->code);
}

const struct abbrevs *abbrevs_of(struct unit *unit)
{
	struct debug *debug = unit->debug;
	struct encoding encoding = unit->encoding;
	/* The sizes of forms depend on the encoding. */
	uint64_t key = unit->abbrev_offset << 16 | (encoding.version == 2) << 8 |
		       encoding.address_size << 4 | encoding.offset_size;
	struct abbrevs *abbrevs = idmap_get(&debug->abbrevs, key);
	struct scan scan = scan_from(debug->sections[DEBUG_ABBREV], unit->abbrev_offset);
	bool is_in_order = true;

	if (abbrevs)
		return abbrevs;
	abbrevs = mem_zalloc(sizeof(*abbrevs));
	idmap_put(&debug->abbrevs, key, abbrevs);
	for (uint64_t code; (code = scan_uleb(&scan));) {
		struct abbrev abbrev = { .code = code, .first_spec = (uint32_t)abbrevs->specs.len };

		abbrev.tag = (uint16_t)scan_uleb(&scan);
		abbrev.has_children = scan_byte(&scan);
		scan_specs(&scan, encoding, abbrevs, &abbrev);
		if (scan.has_failed || !debug_spend(debug, abbrev.spec_count + 1))
			break;
		vec_push(&abbrevs->all, abbrev);
		is_in_order &= code == abbrevs->all.len;
	}
	if (!is_in_order)
		vec_sort(&abbrevs->all, compare_codes);
	return abbrevs;
}

void abbrevs_free(void *abbrevs)
{
	vec_free(&((struct abbrevs *)abbrevs)->all);
	vec_free(&((struct abbrevs *)abbrevs)->specs);
	free(abbrevs);
}

/* NULL at the end of the unit, or for a code that is unknown. */
static inline const struct abbrev *scan_abbrev(struct scan *scan, const struct abbrevs *abbrevs)
{
	static const struct abbrev end_of_children;
	uint64_t code = scan_uleb(scan);
	size_t count = code;

	if (!code)
		return scan->has_failed ? NULL : &end_of_children;
	if (code > abbrevs->all.len || abbrevs->all.at[code - 1].code != code)
		count = count_at_or_below(abbrevs->all.at, abbrevs->all.len, sizeof(struct abbrev),
					  code);
	return count && abbrevs->all.at[count - 1].code == code ? &abbrevs->all.at[count - 1]
								: NULL;
}

static inline void skip_values(struct scan *scan, const struct unit *unit,
			       const struct abbrev *abbrev)
{
	struct form_value unwanted;

	if (!abbrev->size_varies) {
		scan_skip(scan, abbrev->size);
		return;
	}
	for (size_t i = 0; i < abbrev->spec_count; i++) {
		const struct spec *spec = &unit->abbrevs->specs.at[abbrev->first_spec + i];

		if (spec->size == SIZE_VARIES)
			scan_form(scan, unit->encoding, spec->form, &unwanted);
		else
			scan_skip(scan, spec->size);
	}
}

static struct scan scan_entries(const struct unit *unit, uint64_t offset)
{
	return scan_from((struct str){ unit->debug->sections[DEBUG_INFO].ptr, unit->end },
			 offset >= unit->root ? offset : UINT64_MAX);
}

bool die_read(struct unit *unit, uint64_t offset, struct die *die)
{
	struct scan scan = scan_entries(unit, offset);
	const struct abbrev *abbrev = unit->abbrevs ? scan_abbrev(&scan, unit->abbrevs) : NULL;

	if (!abbrev)
		return false;
	for (size_t i = 0; i < abbrev->spec_count; i++) {
		const struct spec *spec = &unit->abbrevs->specs.at[abbrev->first_spec + i];
		struct form_value *value = &die->values[spec->attribute];

		if (spec->size == SIZE_VARIES)
			scan_form(&scan, unit->encoding, spec->form, value);
		else
			*value = (struct form_value){ spec->form,
						      spec->size ? scan_uint(&scan, spec->size)
								 : (uint64_t)spec->constant,
						      NULL };
	}
	die->unit = unit;
	die->offset = offset;
	die->next = unit->end - scan_left(&scan);
	die->tag = abbrev->tag;
	die->has_children = abbrev->has_children;
	die->present = abbrev->present;
	return !scan.has_failed;
}

bool die_search(struct unit *unit, uint64_t offset, uint16_t tag, uint32_t attributes,
		struct die *die)
{
	struct scan scan = scan_entries(unit, offset);

	for (const struct abbrev *abbrev; (abbrev = scan_abbrev(&scan, unit->abbrevs));) {
		if (abbrev->tag == tag && (abbrev->present & attributes))
			return die_read(unit, offset, die);
		skip_values(&scan, unit, abbrev);
		offset = unit->end - scan_left(&scan);
	}
	return false;
}

bool die_to_child(struct die *die)
{
	return die->has_children && die_read(die->unit, die->next, die) && die->tag;
}

bool die_skip_children(struct die *die)
{
	struct scan scan = scan_entries(die->unit, die->next);

	for (size_t depth = die->has_children; depth;) {
		const struct abbrev *abbrev = scan_abbrev(&scan, die->unit->abbrevs);

		if (!abbrev)
			return false;
		depth = abbrev->code ? depth + abbrev->has_children : depth - 1;
		skip_values(&scan, die->unit, abbrev);
	}
	return die_read(die->unit, die->unit->end - scan_left(&scan), die);
}

bool die_to_sibling(struct die *die)
{
	return die_skip_children(die) && die->tag;
}
