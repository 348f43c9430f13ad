/* Borrowed runs of bytes, which need not end in NUL, and a buffer to build them in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <pi/base/alloc.h>

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

struct str {
	const char *ptr;
	size_t len;
};

#define STR(literal) ((struct str){ "" literal, sizeof(literal) - 1 })
/* The two arguments of "%.*s". */
#define STR_ARG(s) (int)(s).len, (s).ptr

static inline struct str str_from(const char *text)
{
	return text ? (struct str){ text, strlen(text) } : STR("");
}

static inline struct str str_between(const char *start, const char *end)
{
	return (struct str){ start, (size_t)(end - start) };
}

static inline const char *str_end(struct str s)
{
	return s.ptr + s.len;
}

static inline struct str str_skip(struct str s, size_t count)
{
	return (struct str){ s.ptr + count, s.len - count };
}

static inline bool str_equal(struct str a, struct str b)
{
	return a.len == b.len && (!a.len || !memcmp(a.ptr, b.ptr, a.len));
}

static inline bool str_is(struct str s, const char *text)
{
	return str_equal(s, str_from(text));
}

static inline bool str_has(struct str s, char c)
{
	return s.len && memchr(s.ptr, c, s.len);
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

int str_compare(struct str a, struct str b);
bool str_is_nocase(struct str s, const char *text);
bool str_starts(struct str s, const char *prefix);
bool str_ends(struct str s, const char *suffix);
/* Removes @prefix from @s if it is there, and returns whether it was. */
bool str_strip_prefix(struct str *s, const char *prefix);
/* Removes @suffix from @s if it is there, and returns whether it was. */
bool str_strip_suffix(struct str *s, const char *suffix);
/* Returns @s without the white space at either end. */
struct str str_trim(struct str s);
/* Returns what follows the last slash, or all of @path if it has none. */
struct str str_basename(struct str path);
/* Takes from @rest the bytes before @separator, or all of them, and drops the separator. */
struct str str_cut(struct str *rest, char separator);
/* Takes the next run of bytes that are not white space. Returns an empty one at the end. */
struct str str_word(struct str *rest);
/* Whether @word is one of @words, which have white space between them. */
bool str_has_word(struct str words, struct str word);
/* Copies as much of @s as fits in @size bytes, and ends it with a NUL. */
void str_copy(char *to, size_t size, struct str s);
/* Returns a copy of @s as a C string, which the caller frees. */
char *str_dup(struct str s);

/* C strings that belong to someone else, such as those of a command line. */
struct words {
	const char **at;
	size_t len, cap;
};

/* Bytes that grow as they are added to. It is empty when zeroed. */
struct buf {
	char *data;
	size_t len, cap;
};

/* Returns the end of the contents, with room for @extra bytes and a NUL. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
	if (buf->cap - buf->len <= extra || !buf->data)
		buf->data = mem_grow(buf->data, &buf->cap, buf->len + extra + 1, 1);
	return buf->data + buf->len;
}

static inline void buf_add(struct buf *buf, struct str s)
{
	if (s.len)
		memcpy(buf_reserve(buf, s.len), s.ptr, s.len);
	buf->len += s.len;
}

static inline void buf_add_char(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf->len++;
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, str_from(text));
}

static inline struct str buf_str(const struct buf *buf)
{
	return buf->data ? (struct str){ buf->data, buf->len } : STR("");
}

/* The contents as a C string, good until the buffer changes. */
static inline const char *buf_text(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}

void buf_fill(struct buf *buf, char c, size_t count);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
void buf_free(struct buf *buf);
