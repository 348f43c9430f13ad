/* Abbreviations, and reading or skipping the entries that they describe. */
#include <sys/param.h>

#include "internal.h"

/* Go's own attribute, which libdw does not name. */
enum { DW_AT_GO_RUNTIME_TYPE = 0x2904 };

enum { SIZE_VARIES = UINT8_MAX, SPECS_MAX = UINT8_MAX };

struct spec {
	uint16_t form;
	uint8_t attribute, size;
	int32_t constant; /* of DW_FORM_implicit_const */
};

/* The shape of an entry. Units repeat the same few shapes, and so share them. */
struct abbrev {
	uint64_t present;
	uint16_t tag;  /* 0 only for the entry that ends a list of children */
	uint16_t size; /* of all its values, unless that varies */
	uint8_t spec_count;
	bool has_children, size_varies;
	struct spec specs[];
};

struct coded_abbrev {
	uint64_t code;
	const struct abbrev *abbrev;
};

/* In order of code. */
struct abbrevs {
	struct coded_abbrev *at;
	size_t len, cap;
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
		[DW_AT_alignment] = AT_ALIGNMENT,
		[DW_AT_decl_file] = AT_DECL_FILE,
		[DW_AT_decl_line] = AT_DECL_LINE,
		[DW_AT_call_file] = AT_CALL_FILE,
		[DW_AT_call_line] = AT_CALL_LINE,
		[DW_AT_language] = AT_LANGUAGE,
		[DW_AT_loclists_base] = AT_LOCLISTS_BASE,
		[DW_AT_frame_base] = AT_FRAME_BASE,
		[DW_AT_call_return_pc] = AT_RETURN_PC,
		[DW_AT_call_origin] = AT_ORIGIN,
		[DW_AT_noreturn] = AT_NORETURN,
	};

	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return AT_LINKAGE_NAME;
	case DW_AT_GNU_vector:
		return AT_IS_VECTOR;
	case DW_AT_GO_RUNTIME_TYPE:
		return AT_GO_DESCRIPTOR;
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

static void take_block(struct cursor *cursor, uint64_t size, struct form_value *value)
{
	value->bytes = cursor->at;
	value->number = cursor_skip(cursor, size) ? size : 0;
}

void take_form(struct cursor *cursor, struct encoding encoding, uint64_t form,
	       struct form_value *value)
{
	if (form == DW_FORM_indirect)
		form = take_uleb(cursor);
	*value = (struct form_value){ .form = (uint16_t)form };
	switch (form) {
	case DW_FORM_sdata:
		value->number = take_leb(cursor, true);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = take_uleb(cursor);
		break;
	case DW_FORM_string:
		value->bytes = (const uint8_t *)take_c_string(cursor);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		take_block(cursor, take_uleb(cursor), value);
		break;
	case DW_FORM_block1:
		take_block(cursor, take_byte(cursor), value);
		break;
	case DW_FORM_block2:
		take_block(cursor, take_uint(cursor, 2), value);
		break;
	case DW_FORM_block4:
		take_block(cursor, take_uint(cursor, 4), value);
		break;
	case DW_FORM_data16:
		cursor_skip(cursor, 16);
		break;
	default:
		if (form_size(form, encoding) == SIZE_VARIES)
			cursor_fail(cursor);
		else
			value->number = take_uint(cursor, form_size(form, encoding));
	}
}

/* Returns false at the end of the list. */
static inline bool take_spec(struct cursor *cursor, uint64_t *name, uint64_t *form,
			     int64_t *constant)
{
	*name = take_uleb(cursor);
	*form = take_uleb(cursor);
	*constant = *form == DW_FORM_implicit_const ? (int64_t)take_leb(cursor, true) : 0;
	return *name || *form;
}

static void describe_shape(struct abbrev *abbrev, struct cursor cursor, struct encoding encoding)
{
	uint64_t name, form;
	int64_t constant;

	abbrev->tag = (uint16_t)take_uleb(&cursor);
	abbrev->has_children = take_byte(&cursor);
	while (take_spec(&cursor, &name, &form, &constant)) {
		struct spec spec = { (uint16_t)form, attribute_of(name), form_size(form, encoding),
				     (int32_t)constant };

		if (spec.constant != constant)
			spec.attribute = AT_OTHER;
		abbrev->present |= AT_BIT(spec.attribute);
		abbrev->size_varies |= spec.size == SIZE_VARIES;
		abbrev->size += spec.size;
		abbrev->specs[abbrev->spec_count++] = spec;
	}
}

/* Takes what follows an abbreviation's code. Returns NULL if that is damaged. */
static const struct abbrev *take_shape(struct cursor *cursor, const struct unit *unit)
{
	struct debug *debug = unit->debug;
	struct cursor start = *cursor;
	uint16_t tag = (uint16_t)take_uleb(cursor);
	struct dict_entry *entry;
	struct abbrev *abbrev;
	uint64_t name, form;
	size_t count = 0;
	int64_t constant;

	take_byte(cursor);
	while (count <= SPECS_MAX && take_spec(cursor, &name, &form, &constant))
		count++;
	if (cursor->has_failed || !tag || count > SPECS_MAX || !debug_spend(debug, count + 1))
		return NULL;
	entry = dict_enter(&debug->shapes[encoding_number(unit->encoding)],
			   str_between((const char *)start.at, (const char *)cursor->at),
			   sizeof(*abbrev) + count * sizeof(struct spec));
	abbrev = (struct abbrev *)entry->value;
	if (!abbrev->tag)
		describe_shape(abbrev, start, unit->encoding);
	return abbrev;
}

static int compare_codes(const void *a, const void *b)
{
	return COMPARE(((const struct coded_abbrev *)a)->code,
		       ((const struct coded_abbrev *)b)->code);
}

const struct abbrevs *abbrevs_of(struct unit *unit)
{
	struct debug *debug = unit->debug;
	uint64_t key = unit->abbrev_offset * ENCODINGS + encoding_number(unit->encoding), code;
	struct abbrevs *abbrevs = idmap_get(&debug->abbrevs, key);
	struct cursor cursor = cursor_at(debug->sections[DEBUG_ABBREV], unit->abbrev_offset);
	const struct abbrev *abbrev;
	bool is_in_order = true;

	if (abbrevs)
		return abbrevs;
	abbrevs = mem_zalloc(sizeof(*abbrevs));
	idmap_put(&debug->abbrevs, key, abbrevs);
	while ((code = take_uleb(&cursor)) && (abbrev = take_shape(&cursor, unit))) {
		vec_push(abbrevs, (struct coded_abbrev){ code, abbrev });
		is_in_order &= code == abbrevs->len;
	}
	vec_trim(abbrevs);
	if (!is_in_order)
		vec_sort(abbrevs, compare_codes);
	return abbrevs;
}

void abbrevs_free(void *abbrevs)
{
	vec_free((struct abbrevs *)abbrevs);
	free(abbrevs);
}

/* NULL at the end of the unit, or for a code that is unknown. */
static inline const struct abbrev *take_abbrev(struct cursor *cursor, const struct abbrevs *abbrevs)
{
	static const struct abbrev end_of_children;
	uint64_t code = take_uleb(cursor);
	size_t count;

	if (code - 1 < abbrevs->len && abbrevs->at[code - 1].code == code)
		return abbrevs->at[code - 1].abbrev;
	if (!code)
		return cursor->has_failed ? NULL : &end_of_children;
	count = count_at_or_below(abbrevs->at, abbrevs->len, sizeof(*abbrevs->at), code);
	return count && abbrevs->at[count - 1].code == code ? abbrevs->at[count - 1].abbrev : NULL;
}

/* The cursor is passed by value, so that a caller's can stay in registers. */
static struct cursor skip_varying(struct cursor cursor, const struct unit *unit,
				  const struct abbrev *abbrev)
{
	struct form_value unwanted;

	for (size_t i = 0; i < abbrev->spec_count; i++) {
		const struct spec *spec = &abbrev->specs[i];

		if (spec->size == SIZE_VARIES)
			take_form(&cursor, unit->encoding, spec->form, &unwanted);
		else
			cursor_skip(&cursor, spec->size);
	}
	return cursor;
}

static inline void skip_values(struct cursor *cursor, const struct unit *unit,
			       const struct abbrev *abbrev)
{
	if (abbrev->size_varies)
		*cursor = skip_varying(*cursor, unit, abbrev);
	else
		cursor_skip(cursor, abbrev->size);
}

static struct cursor entries_at(const struct unit *unit, uint64_t offset)
{
	return cursor_at((struct str){ unit->debug->sections[DEBUG_INFO].ptr, unit->end },
			 offset >= unit->root ? offset : UINT64_MAX);
}

bool die_read(struct unit *unit, uint64_t offset, struct die *die)
{
	struct cursor cursor = entries_at(unit, offset);
	const struct abbrev *abbrev = unit->abbrevs ? take_abbrev(&cursor, unit->abbrevs) : NULL;

	if (!abbrev)
		return false;
	for (size_t i = 0; i < abbrev->spec_count; i++) {
		const struct spec *spec = &abbrev->specs[i];
		struct form_value *value = &die->values[spec->attribute];

		if (spec->size == SIZE_VARIES)
			take_form(&cursor, unit->encoding, spec->form, value);
		else
			*value = (struct form_value){ spec->form,
						      spec->size ? take_uint(&cursor, spec->size)
								 : (uint64_t)spec->constant,
						      NULL };
	}
	die->unit = unit;
	die->offset = offset;
	die->next = unit->end - cursor_left(&cursor);
	die->tag = abbrev->tag;
	die->has_children = abbrev->has_children;
	die->present = abbrev->present;
	return !cursor.has_failed;
}

bool die_search(struct unit *unit, uint64_t offset, uint16_t tag, uint64_t attributes,
		struct die *die)
{
	struct cursor cursor = entries_at(unit, offset);

	for (const struct abbrev *abbrev; (abbrev = take_abbrev(&cursor, unit->abbrevs));) {
		if (abbrev->tag == tag && (abbrev->present & attributes))
			return die_read(unit, offset, die);
		skip_values(&cursor, unit, abbrev);
		offset = unit->end - cursor_left(&cursor);
	}
	return false;
}

bool unit_pass_next(struct unit_pass *pass, uint64_t tags, struct die *die, uint32_t *depth)
{
	struct unit *unit = pass->unit;
	struct cursor cursor = entries_at(unit, pass->offset);

	pass->dip = pass->depth;
	for (const struct abbrev *abbrev; (abbrev = take_abbrev(&cursor, unit->abbrevs));) {
		*depth = pass->depth;
		pass->dip = MIN(pass->dip, *depth);
		pass->depth += abbrev->tag ? abbrev->has_children : -1U;
		if (pass->depth < pass->least_depth)
			return false;
		if (tag_is_among(abbrev->tag, tags)) {
			if (!die_read(unit, pass->offset, die))
				return false;
			pass->offset = die->next;
			return true;
		}
		skip_values(&cursor, unit, abbrev);
		pass->offset = unit->end - cursor_left(&cursor);
	}
	return false;
}

bool die_to_child(struct die *die)
{
	return die->has_children && die_read(die->unit, die->next, die) && die->tag;
}

bool die_skip_children(struct die *die)
{
	struct cursor cursor = entries_at(die->unit, die->next);

	for (size_t depth = die->has_children; depth;) {
		const struct abbrev *abbrev = take_abbrev(&cursor, die->unit->abbrevs);

		if (!abbrev)
			return false;
		depth = abbrev->tag ? depth + abbrev->has_children : depth - 1;
		skip_values(&cursor, die->unit, abbrev);
	}
	return die_read(die->unit, die->unit->end - cursor_left(&cursor), die);
}

bool die_to_sibling(struct die *die)
{
	return die_skip_children(die) && die->tag;
}
