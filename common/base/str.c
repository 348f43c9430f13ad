#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include <pi/base/str.h>

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

int str_compare(struct str a, struct str b)
{
	int order = a.len && b.len ? memcmp(a.ptr, b.ptr, MIN(a.len, b.len)) : 0;

	return order ? order : COMPARE(a.len, b.len);
}

bool str_is_nocase(struct str s, const char *text)
{
	return s.len == strlen(text) && !strncasecmp(s.ptr, text, s.len);
}

bool str_starts(struct str s, const char *prefix)
{
	return str_strip_prefix(&s, prefix);
}

bool str_ends(struct str s, const char *suffix)
{
	return str_strip_suffix(&s, suffix);
}

bool str_strip_prefix(struct str *s, const char *prefix)
{
	size_t len = strlen(prefix);

	if (s->len < len || memcmp(s->ptr, prefix, len) != 0)
		return false;
	*s = str_skip(*s, len);
	return true;
}

bool str_strip_suffix(struct str *s, const char *suffix)
{
	size_t len = strlen(suffix);

	if (s->len < len || memcmp(str_end(*s) - len, suffix, len) != 0)
		return false;
	s->len -= len;
	return true;
}

struct str str_trim(struct str s)
{
	while (s.len && is_space(s.ptr[0]))
		s = str_skip(s, 1);
	while (s.len && is_space(s.ptr[s.len - 1]))
		s.len--;
	return s;
}

struct str str_basename(struct str path)
{
	const char *slash = memrchr(path.ptr, '/', path.len);

	return slash ? str_between(slash + 1, str_end(path)) : path;
}

struct str str_cut(struct str *rest, char separator)
{
	const char *end = memchr(rest->ptr, separator, rest->len);
	struct str part = end ? str_between(rest->ptr, end) : *rest;

	*rest = str_skip(*rest, part.len + (end != NULL));
	return part;
}

struct str str_word(struct str *rest)
{
	const char *start = rest->ptr, *limit = str_end(*rest), *end;

	while (start < limit && is_space(*start))
		start++;
	for (end = start; end < limit && !is_space(*end);)
		end++;
	*rest = str_between(end, limit);
	return str_between(start, end);
}

bool str_has_word(struct str words, struct str word)
{
	for (struct str each; (each = str_word(&words)).len;)
		if (str_equal(each, word))
			return true;
	return false;
}

void str_copy(char *to, size_t size, struct str s)
{
	size_t len = MIN(s.len, size - 1);

	if (len)
		memcpy(to, s.ptr, len);
	to[len] = '\0';
}

char *str_dup(struct str s)
{
	return mem_dup(s.ptr, s.len);
}

void buf_fill(struct buf *buf, char c, size_t count)
{
	memset(buf_reserve(buf, count), c, count);
	buf->len += count;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (len < 0)
		return;
	va_start(args, format);
	buf->len += vsnprintf(buf_reserve(buf, len), len + 1, format, args);
	va_end(args);
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
