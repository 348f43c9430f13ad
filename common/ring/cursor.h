/* Taking fields from bytes whose sizes are not to be trusted, at any alignment. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

/* Once it has run past its end it yields zeroes, so that one check at the end is enough. */
struct cursor {
	struct str rest;
	bool overran;
};

static inline struct str take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	struct str bytes = { cursor->rest.ptr, 0 };

	if (__builtin_mul_overflow(count, size, &bytes.len) || bytes.len > cursor->rest.len) {
		cursor->overran = true;
		bytes.len = cursor->rest.len = 0;
	}
	cursor->rest = str_skip(cursor->rest, bytes.len);
	return bytes;
}

static inline uint64_t take_number(struct cursor *cursor, size_t size)
{
	struct str bytes = take_array(cursor, 1, size);
	uint64_t value = 0;

	if (bytes.len)
		memcpy(&value, bytes.ptr, size);
	return value;
}

static inline uint32_t take32(struct cursor *cursor)
{
	return (uint32_t)take_number(cursor, sizeof(uint32_t));
}

static inline uint64_t take64(struct cursor *cursor)
{
	return take_number(cursor, sizeof(uint64_t));
}
