/* The functions of a process's code objects: their names, and their tables of lines. */
#include "internal.h"

enum { FUNCTION_BYTES_MAX = 64 << 20 };

/* Appends a str's characters of @width bytes each. Bytes that a path could not decode come back. */
static void put_utf8(struct buf *out, struct str characters, size_t width)
{
	enum { ESCAPED_BYTES = 0xdc80 };

	for (; width && characters.len >= width; characters = str_skip(characters, width)) {
		uint32_t point = 0;
		int following;

		memcpy(&point, characters.ptr, width);
		if (point < 0x80 || point - ESCAPED_BYTES < 0x80) {
			buf_add_char(out, (char)point);
			continue;
		}
		following = 1 + (point >= 0x800) + (point >= 0x10000);
		buf_add_char(out, (char)(0xff80 >> following | point >> 6 * following));
		while (following--)
			buf_add_char(out, (char)(0x80 | (point >> 6 * following & 0x3f)));
	}
}

static void free_function(void *value)
{
	struct python_function *function = value;

	buf_free(&function->label);
	buf_free(&function->lines);
	free(function);
}

void python_learn_function(struct python *python, struct str record)
{
	struct buf texts[PYTHON_TEXTS] = { 0 };
	struct python_function *function;
	struct python_code code;

	if (record.len < sizeof(code))
		return;
	memcpy(&code, record.ptr, sizeof(code));
	record = str_skip(record, sizeof(code));
	if (idmap_get(&python->functions, code.stamp) ||
	    (uint64_t)code.size[PYTHON_NAME] + code.size[PYTHON_FILE] + code.size[PYTHON_LINES] !=
		    record.len ||
	    code.width[PYTHON_NAME] > sizeof(uint32_t) ||
	    code.width[PYTHON_FILE] > sizeof(uint32_t))
		return;
	for (int kind = PYTHON_NAME; kind <= PYTHON_FILE; kind++) {
		put_utf8(&texts[kind], (struct str){ record.ptr, code.size[kind] },
			 code.width[kind]);
		record = str_skip(record, code.size[kind]);
	}
	function = mem_zalloc(sizeof(*function));
	put_source_function(&function->label, "python", buf_str(&texts[PYTHON_NAME]),
			    buf_str(&texts[PYTHON_FILE]));
	buf_add(&function->lines, record);
	function->first_line = function->last_line = code.first_line;
	function->last_position = -1;
	/* From 3.13, a frame of this code checks what a class's __init__ has returned. */
	function->is_hidden = str_is(buf_str(&function->label), "[python]__init__@__init__");
	idmap_put(&python->functions, code.stamp, function);
	python->function_bytes += sizeof(*function) + function->label.cap + function->lines.cap;
	buf_free(&texts[PYTHON_NAME]);
	buf_free(&texts[PYTHON_FILE]);
}

void python_forget_functions(struct python *python)
{
	idmap_clear(&python->functions, free_function);
	python->function_bytes = 0;
}

void python_trim_functions(struct python *python)
{
	if (python->function_bytes > FUNCTION_BYTES_MAX)
		python_forget_functions(python);
}

/* Takes a byte from @table, or 0 at its end. */
static uint8_t take_byte(struct str *table)
{
	uint8_t byte = table->len ? (uint8_t)table->ptr[0] : 0;

	*table = str_skip(*table, table->len > 0);
	return byte;
}

/* In 3.9, pairs of how far the next line starts and how much it differs. */
static uint32_t line_by_starts(struct str table, uint32_t line, int64_t position)
{
	while (table.len && (position -= take_byte(&table)) >= 0)
		line += (int8_t)take_byte(&table);
	return line;
}

/* In 3.10, pairs of the length of a range and how much its line differs. */
static uint32_t line_by_ranges(struct str table, uint32_t line, int64_t position)
{
	while (table.len) {
		uint8_t length = take_byte(&table);
		int8_t difference = (int8_t)take_byte(&table);
		bool has_line = difference != INT8_MIN;

		line += has_line ? difference : 0;
		if ((position -= length) < 0)
			return has_line ? line : 0;
	}
	return 0;
}

/* Six bits to a byte, lowest first, with the sign in the lowest bit. */
static uint32_t take_difference(struct str *table)
{
	enum { MORE = 0x40 };
	uint32_t number = 0;
	uint8_t byte = MORE;

	for (int shift = 0; (byte & MORE) && shift < 32; shift += 6) {
		byte = take_byte(table);
		number |= (uint32_t)(byte & (MORE - 1)) << shift;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

/* From 3.11, entries whose first byte has the top bit, a kind, and a count of instructions. */
static uint32_t line_by_locations(struct str table, uint32_t line, int64_t position)
{
	enum { IS_FIRST = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };

	while (table.len) {
		uint8_t first = take_byte(&table), kind = first >> 3 & 15;

		if (!(first & IS_FIRST))
			continue;
		if (kind == NO_COLUMNS || kind == LONG)
			line += take_difference(&table);
		else if (kind >= ONE_LINE && kind != NO_LINE)
			line += kind - ONE_LINE;
		if ((position -= 2 * (int64_t)((first & 7) + 1)) < 0)
			return kind == NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line(const struct python *python, struct python_function *function,
		     int64_t position)
{
	uint32_t minor = python->layout.minor;

	if (position < 0)
		return function->first_line;
	if (position != function->last_position)
		function->last_line = (minor == 9    ? line_by_starts
				       : minor == 10 ? line_by_ranges
						     : line_by_locations)(
			buf_str(&function->lines), function->first_line, position);
	function->last_position = position;
	return function->last_line;
}
