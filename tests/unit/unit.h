/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <pi/base/str.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Compares, and empties the buffer for the next use. */
#define assert_put(buf, expected) (assert_string_equal(buf_text(buf), expected), (buf)->len = 0)

/* Where NULL is as the row would show it. */
#define assert_name(name, expected) assert_string_equal((name) ? (name) : "-", expected)

/* The same numbers in every run. */
static inline uint64_t random_below(uint64_t limit)
{
	static uint64_t state = 88172645463325252ULL;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state % limit;
}
