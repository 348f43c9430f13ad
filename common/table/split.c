#include <stdint.h>

#include <pi/base/escape.h>

#include "split.h"

/* Every byte that a filter reads passes through here, so they go many at a time. */
typedef int8_t chunk __attribute__((vector_size(16)));

static inline uint64_t bit_for_each_byte(chunk truth)
{
#ifdef __SSE2__
	return __builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))truth);
#else
	uint64_t bits = 0;

	for (size_t i = 0; i < sizeof(chunk); i++)
		bits |= (truth[i] & 1u) << i;
	return bits;
#endif
}

/* Gives a bit for each tab in a block, and adds to @odd any other byte that is not plain ASCII. */
static inline uint64_t find_tabs(struct str block, uint64_t *odd)
{
	uint64_t wanted = block.len < SPLIT_PADDING ? (1ULL << block.len) - 1 : UINT64_MAX;
	uint64_t tabs = 0, unprintable = 0;

#pragma GCC unroll 4
	for (size_t at = 0; at < SPLIT_PADDING; at += sizeof(chunk)) {
		chunk text;

		memcpy(&text, block.ptr + at, sizeof(text));
		tabs |= bit_for_each_byte(text == '\t') << at;
		unprintable |= bit_for_each_byte((text < ' ') | (text == 0x7f)) << at;
	}
	*odd |= unprintable & ~tabs & wanted;
	return tabs & wanted;
}

static inline struct str field_between(const char *start, const char *end)
{
	return start < end ? str_between(start, end) : STR("-");
}

/* Returns whether the line is all printable ASCII and tabs. */
static bool cut_at_tabs(struct fields *fields, struct str line)
{
	const char *start = line.ptr;
	uint64_t odd = 0;
	size_t count = 0, at = 0;

	do {
		uint64_t tabs = find_tabs(str_skip(line, at), &odd);

		if (fields->cap <= count + SPLIT_PADDING)
			vec_reserve(fields, count + SPLIT_PADDING + 1);
		for (struct str *to = fields->at; tabs; tabs &= tabs - 1) {
			const char *tab = line.ptr + at + __builtin_ctzll(tabs);

			to[count++] = field_between(start, tab);
			start = tab + 1;
		}
	} while ((at += SPLIT_PADDING) < line.len);
	fields->at[count] = field_between(start, str_end(line));
	fields->len = count + 1;
	return !odd;
}

static void cut_clean_copy(struct fields *fields)
{
	fields->clean.len -= fields->clean.len != 0;
	buf_reserve(&fields->clean, SPLIT_PADDING);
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

void split_as_pair(struct fields *fields, struct str text, struct str number, bool is_escaped)
{
	/* Nearly every stack needs no escapes. */
	fields->clean.len = 0;
	buf_add(&fields->clean, text);
	buf_add_char(&fields->clean, '\t');
	buf_add(&fields->clean, number);
	buf_reserve(&fields->clean, SPLIT_PADDING);
	if (cut_at_tabs(fields, buf_str(&fields->clean)) && !str_has(text, '\\'))
		return;
	fields->clean.len = 0;
	(is_escaped ? put_printable : put_escaped)(&fields->clean, text);
	buf_add_char(&fields->clean, '\t');
	buf_add(&fields->clean, number);
	buf_add_char(&fields->clean, '\t');
	cut_clean_copy(fields);
}

void split_under_headings(struct fields *fields, struct str line, const struct heading *headings,
			  size_t count)
{
	struct str rest = line, word = str_word(&rest);

	fields->clean.len = fields->len = 0;
	for (size_t i = 0; i < count; i++) {
		size_t limit = i + 1 == count	       ? SIZE_MAX
			       : headings[i].takes_gap ? headings[i + 1].start
						       : headings[i].end;
		const char *start = word.ptr, *end = start;

		for (; word.len && (size_t)((headings[i].takes_gap ? str_end(word) - 1 : word.ptr) -
					    line.ptr) < limit;
		     word = str_word(&rest))
			end = str_end(word);
		if (headings[i].ends_flush && (size_t)(end - line.ptr) != headings[i].end)
			return;
		put_escaped(&fields->clean, str_between(start, end));
		buf_add_char(&fields->clean, '\t');
	}
	cut_clean_copy(fields);
}

void fields_free(struct fields *fields)
{
	vec_free(fields);
	buf_free(&fields->clean);
}
