/* Numbers of seven bits a byte, lowest first, as protocol buffers have them. */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

#define VARINT_MAX 10

/* Stores @value at @to, which needs room for VARINT_MAX bytes. Returns the end of it. */
static inline char *store_varint(char *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to = (char)value;
	return to + 1;
}

static inline void put_varint(struct buf *out, uint64_t value)
{
	char *end = store_varint(buf_reserve(out, VARINT_MAX), value);

	out->len = (size_t)(end - out->data);
}

/* Takes a number from the front of @rest. It checks no bounds, so use it only on our own data. */
static inline uint64_t take_varint(struct str *rest)
{
	uint64_t value = 0;

	for (size_t i = 0;; i++) {
		value |= (uint64_t)(rest->ptr[i] & 0x7f) << 7 * i;
		if (!(rest->ptr[i] & 0x80)) {
			*rest = str_skip(*rest, i + 1);
			return value;
		}
	}
}
