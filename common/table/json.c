#include <pi/base/escape.h>

#include "formats.h"

/* Addresses are strings: most readers of JSON would round a number above 2^53. */
static bool is_json_number(struct str field)
{
	decimal ignored;

	if (!parse_decimal(field, &ignored))
		return false;
	str_strip_prefix(&field, "-");
	return is_digit(field.ptr[0]) && is_digit(field.ptr[field.len - 1]) &&
	       (field.ptr[0] != '0' || field.len == 1 || field.ptr[1] == '.');
}

/* As a number, the version 1.10 would read back as 1.1. Our own seconds have six decimals. */
static bool is_likely_text(struct str field)
{
	struct str decimals = field;

	str_cut(&decimals, '.');
	return str_is(field, "-0") || (str_ends(decimals, "0") && decimals.len != 6);
}

void json_put_row(struct buf *out, const struct columns *columns, struct str row,
		  struct buf *scratch)
{
	vec_foreach(column, columns) {
		struct str field = str_cut(&row, '\t');

		buf_add_char(out, column == columns->at ? '{' : ',');
		put_json_string(out, str_from(column->name));
		buf_add_char(out, ':');
		if (field_is_unknown(field))
			buf_add(out, STR("null"));
		else if (column->type >= TYPE_MIXED && column->type != TYPE_ADDRESS &&
			 is_json_number(field) &&
			 (column->type != TYPE_MIXED || !is_likely_text(field)))
			buf_add(out, field);
		else
			put_json_string(out, unescape(field, scratch));
	}
	buf_add(out, STR("}\n"));
}
