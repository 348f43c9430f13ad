#include <pi/escape.h>

#include "formats.h"

static void put_string(struct buf *out, struct str text)
{
	buf_add_char(out, '"');
	while (text.len) {
		uint8_t byte = text.ptr[0];
		size_t len = utf8_length(text);

		if (!len) {
			/* JSON cannot hold the byte, so it keeps the escape that a field has. */
			buf_add(out, STR("\\\\x"));
			put_hex_bytes(out, &byte, 1);
			len = 1;
		} else if (byte == '"' || byte == '\\' || byte == '\t' || byte == '\n') {
			buf_add_char(out, '\\');
			buf_add_char(out, (char)(byte == '\t' ? 't' : byte == '\n' ? 'n' : byte));
		} else if (byte < ' ' || byte == 0x7f ||
			   (byte == 0xc2 && (uint8_t)text.ptr[1] < 0xa0)) {
			buf_add(out, STR("\\u00"));
			put_hex_bytes(out, (const uint8_t *)&text.ptr[len - 1], 1);
		} else {
			buf_add(out, (struct str){ text.ptr, len });
		}
		text = str_skip(text, len);
	}
	buf_add_char(out, '"');
}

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
		put_string(out, str_from(column->name));
		buf_add_char(out, ':');
		if (field_is_unknown(field))
			buf_add(out, STR("null"));
		else if (column->type >= TYPE_MIXED && column->type != TYPE_ADDRESS &&
			 is_json_number(field) &&
			 (column->type != TYPE_MIXED || !is_likely_text(field)))
			buf_add(out, field);
		else
			put_string(out, unescape(field, scratch));
	}
	buf_add(out, STR("}\n"));
}
