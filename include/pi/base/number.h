/* Numbers to and from text, exactly, with no locale and no printf. */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_SECOND 1000000000LL

/* A number in billionths: it holds any 64-bit integer, and any time, without rounding. */
__extension__ typedef __int128 decimal;
#define DECIMAL_ONE ((decimal)NS_PER_SECOND)

enum units {
	UNITS_COUNT,   /* k M G T, by 1000 */
	UNITS_BYTES,   /* K M G T, by 1024, with B or iB if liked */
	UNITS_SECONDS, /* ns us ms s m h d */
};

void put_uint(struct buf *out, uint64_t value);
void put_int(struct buf *out, int64_t value);
/* Appends @value in hexadecimal, with "0x". */
void put_hex(struct buf *out, uint64_t value);
/* Appends two hexadecimal digits for each byte. */
void put_hex_bytes(struct buf *out, const uint8_t *bytes, size_t count);
/* Appends @value with @places decimals, at most 9. Further digits are cut, not rounded. */
void put_decimal(struct buf *out, decimal value, unsigned int places);
/* Appends @value with as many decimals as it needs. */
void put_decimal_exact(struct buf *out, decimal value);
/* Appends names[value], or the number itself if there is no such name. */
void put_name_or_number(struct buf *out, const char *const *names, size_t count, uint64_t value);
/* Appends a time as seconds with six decimals. */
void put_seconds(struct buf *out, int64_t nanoseconds);

/* Each parser takes the whole of @text or fails; overflow is a failure. */
bool parse_uint(struct str text, uint64_t *value);
bool parse_int(struct str text, int64_t *value);
/* Parses hexadecimal, with or without "0x". */
bool parse_hex(struct str text, uint64_t *value);
/* Parses hexadecimal after "0x", and otherwise decimal. */
bool parse_uint_or_hex(struct str text, uint64_t *value);
bool parse_decimal(struct str text, decimal *value);
/* Parses a decimal with an optional unit, such as 1.5G or 20ms. */
bool parse_quantity(struct str text, enum units units, decimal *value);

/*
 * Returns the value of a hexadecimal digit, or -1. It uses a table, since a branch between digits
 * and letters cannot be predicted.
 */
static inline int hex_digit(char c)
{
	/* clang-format off */
	static const int8_t plus_one[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
		['a'] = 11, 12, 13, 14, 15, 16,
		['A'] = 11, 12, 13, 14, 15, 16,
	};
	/* clang-format on */

	return plus_one[(uint8_t)c] - 1;
}
