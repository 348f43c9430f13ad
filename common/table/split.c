#include <stdint.h>

#include <pi/escape.h>

#include "split.h"

/* Every byte that a filter reads passes through here, so it goes 16 at a time. */
typedef int8_t chunk __attribute__((vector_size(16)));

/* Bit i is set where byte i is not printable ASCII: a tab, or something that needs a look. */
static inline unsigned int unusual_bytes(const char *bytes)
{
	chunk text, unusual;

	memcpy(&text, bytes, sizeof(text));
	unusual = (text < ' ') | (text == 0x7f);
#ifdef __SSE2__
	return __builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))unusual);
#else
	unsigned int bits = 0;

	for (size_t i = 0; i < sizeof(chunk); i++)
		bits |= (unusual[i] & 1u) << i;
	return bits;
#endif
}

static inline void add_field(struct fields *fields, struct str field)
{
	if (fields->len == fields->cap)
		vec_reserve(fields, fields->len + 1);
	fields->at[fields->len++] = field.len ? field : STR("-");
}

/* Returns whether the line is all printable ASCII and tabs. */
static bool cut_at_tabs(struct fields *fields, struct str line)
{
	const char *start = line.ptr;
	bool is_plain = true;

	fields->len = 0;
	for (size_t at = 0; at < line.len; at += sizeof(chunk)) {
		size_t left = line.len - at;
		unsigned int bits;

		if (left >= sizeof(chunk)) {
			bits = unusual_bytes(line.ptr + at);
		} else if (at) {
			bits = unusual_bytes(str_end(line) - sizeof(chunk)) >>
			       (sizeof(chunk) - left);
		} else {
			bits = 0;
			for (size_t i = 0; i < left; i++)
				bits |= (unsigned int)((int8_t)line.ptr[i] < ' ' ||
						       line.ptr[i] == 0x7f)
					<< i;
		}
		for (; bits; bits &= bits - 1) {
			const char *byte = line.ptr + at + __builtin_ctz(bits);

			if (*byte != '\t') {
				is_plain = false;
				continue;
			}
			add_field(fields, str_between(start, byte));
			start = byte + 1;
		}
	}
	add_field(fields, str_between(start, str_end(line)));
	return is_plain;
}

static void cut_clean_copy(struct fields *fields)
{
	fields->clean.len -= fields->clean.len != 0;
	cut_at_tabs(fields, buf_str(&fields->clean));
}

void split_at_tabs(struct fields *fields, struct str line)
{
	if (cut_at_tabs(fields, line))
		return;
	fields->clean.len = 0;
	vec_foreach(field, fields) {
		put_printable(&fields->clean, *field);
		buf_add_char(&fields->clean, '\t');
	}
	cut_clean_copy(fields);
}

void split_at_blanks(struct fields *fields, struct str line, size_t limit)
{
	fields->clean.len = 0;
	for (line = str_trim(line); line.len && limit; line = str_trim(line)) {
		put_escaped(&fields->clean, --limit ? str_word(&line) : line);
		buf_add_char(&fields->clean, '\t');
	}
	cut_clean_copy(fields);
}

void fields_free(struct fields *fields)
{
	vec_free(fields);
	buf_free(&fields->clean);
}
