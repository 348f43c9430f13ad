/* Numbers of seven bits a byte, lowest first, as protocol buffers have them. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

#define VARINT_MAX 10

static inline void put_varint(struct buf *out, uint64_t value)
{
	uint8_t *to = (uint8_t *)buf_reserve(out, VARINT_MAX);
	size_t len = 0;

	for (; value >= 0x80; value >>= 7)
		to[len++] = (uint8_t)(value | 0x80);
	to[len] = (uint8_t)value;
	out->len += len + 1;
}

/* Only for what put_varint() wrote. */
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
