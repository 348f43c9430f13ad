/*
 * Reading little-endian bytes that may be malformed, at any alignment. A cursor that runs past its
 * end is marked as failed and then yields zeroes, so one check after many reads is enough.
 */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

struct cursor {
	const uint8_t *at, *end;
	bool has_failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* The bytes that have not been taken yet. */
static inline struct str cursor_rest(const struct cursor *cursor)
{
	return (struct str){ (const char *)cursor->at, cursor_left(cursor) };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->has_failed = true;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t count)
{
	if (count > cursor_left(cursor)) {
		cursor_fail(cursor);
		return false;
	}
	cursor->at += count;
	return true;
}

static inline struct cursor cursor_of(struct str bytes)
{
	const uint8_t *start = (const uint8_t *)(bytes.ptr ? bytes.ptr : "");

	return (struct cursor){ start, start + bytes.len, false };
}

/* A cursor that is @offset bytes into @bytes. It has failed if they are too few. */
static inline struct cursor cursor_at(struct str bytes, uint64_t offset)
{
	struct cursor cursor = cursor_of(bytes);

	cursor_skip(&cursor, offset);
	return cursor;
}

/* Takes the next @count bytes as a cursor of their own. */
static inline struct cursor take_part(struct cursor *cursor, uint64_t count)
{
	const uint8_t *start = cursor->at;

	return cursor_skip(cursor, count) ? (struct cursor){ start, cursor->at, cursor->has_failed }
					  : *cursor;
}

/* Takes @count items of @size bytes each. The result is empty if they are not all there. */
static inline struct str take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	struct cursor part =
		take_part(cursor, __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size);

	return cursor_rest(&part);
}

/* Takes a number of @size bytes, which is at most 8. */
static inline uint64_t take_uint(struct cursor *cursor, size_t size)
{
	const uint8_t *start = cursor->at;
	uint64_t value = 0;

	if (size && cursor_left(cursor) >= sizeof(value)) {
		memcpy(&value, start, sizeof(value));
		cursor->at += size;
		return value & UINT64_MAX >> (64 - 8 * size);
	}
	if (cursor_skip(cursor, size))
		memcpy(&value, start, size);
	return value;
}

static inline uint8_t take_byte(struct cursor *cursor)
{
	return cursor_skip(cursor, 1) ? cursor->at[-1] : 0;
}

static inline uint32_t take32(struct cursor *cursor)
{
	return (uint32_t)take_uint(cursor, sizeof(uint32_t));
}

static inline uint64_t take64(struct cursor *cursor)
{
	return take_uint(cursor, sizeof(uint64_t));
}

/* Takes a LEB128 number: seven bits a byte, lowest first. */
static inline uint64_t take_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	if (!is_signed && cursor->at < cursor->end && *cursor->at < 0x80)
		return *cursor->at++;
	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = take_byte(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift << 7 : value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline uint64_t take_uleb(struct cursor *cursor)
{
	return take_leb(cursor, false);
}

/* Takes a string and its NUL. Returns NULL if it does not end. */
static inline const char *take_c_string(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	return cursor_skip(cursor, strnlen(text, cursor_left(cursor)) + 1) ? text : NULL;
}

/* Takes all the rest, as a name that may be padded with NULs. */
static inline struct str take_padded_name(struct cursor *cursor)
{
	struct str rest = take_array(cursor, cursor_left(cursor), 1);

	return str_cut(&rest, '\0');
}

/* Reads entry @index of a table that starts at @base of @bytes and has entries of @size bytes. */
static inline bool table_entry(struct str bytes, uint64_t base, uint64_t index, size_t size,
			       uint64_t *value)
{
	struct cursor cursor = cursor_at(bytes, base);

	cursor_skip(&cursor, index <= bytes.len ? index * size : UINT64_MAX);
	*value = take_uint(&cursor, size);
	return !cursor.has_failed;
}
