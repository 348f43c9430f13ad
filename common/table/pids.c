/* Finding the pids in other tools' lines, where no header says which word they are. */
#include <ctype.h>

#include <pi/table/reader.h>

#include "form.h"
#include "header.h"

/*
 * How the lines of ps's usual formats start, with a letter for each word: p is the pid, n a whole
 * number, d one digit, f a number with a fraction, s a state, t a time with a colon, and w any
 * word.
 */
static const char *const ps_formats[] = {
	"wpwfnn",	/* ps aux */
	"wpnnwwt",	/* ps -ef */
	"wpnnwwwt",	/* ps -f with one of BSD's flags */
	"wpnnnwwt",	/* ps -eLf */
	"wpnnnnnwwt",	/* ps -eF */
	"dswpnn",	/* ps -el and -elf */
	"dnpnwwnnwwwt", /* ps axl */
	"npnnwwwnt",	/* ps axj */
};

static bool is_of_kind(struct str word, char kind)
{
	uint64_t whole;
	decimal number;

	switch (kind) {
	case 'p':
	case 'n':
		return parse_uint(word, &whole);
	case 'd':
		return word.len == 1 && is_digit(word.ptr[0]);
	case 'f':
		return parse_decimal(word, &number) && str_has(word, '.');
	case 's':
		return word.len == 1 && isalpha((uint8_t)word.ptr[0]);
	case 't':
		return str_has(word, ':') && is_digit(word.ptr[0]);
	default:
		return word.len;
	}
}

bool line_of_ps_has_pid(struct str line, struct str *pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(ps_formats) && !str_has(line, '\t'); i++) {
		struct str rest = line, found = STR("");
		const char *kind = ps_formats[i];

		for (struct str word; *kind && is_of_kind(word = str_word(&rest), *kind); kind++)
			if (*kind == 'p')
				found = word;
		if (!*kind) {
			*pid = found;
			return true;
		}
	}
	return false;
}

static bool starts_with_pid(struct str line)
{
	struct str word = str_word(&line);

	return is_of_kind(str_cut(&word, ','), 'p');
}

/* As in CSV or JSON. The reader refuses those, which is safer than to take them for other text. */
static bool names_pid_in_another_form(struct str line)
{
	for (size_t start = 0, end = 0; end <= line.len; end++) {
		if (end < line.len && !strchr(",;|\"\r", line.ptr[end]))
			continue;
		if (column_lookup(str_trim(str_between(line.ptr + start, line.ptr + end))) ==
		    COL_PID)
			return true;
		start = end + 1;
	}
	return false;
}

bool text_has_pids(struct str text)
{
	struct header header = { 0 };
	bool has_pids = false, is_first = true;
	struct buf padded = { 0 };
	struct str pid;

	/* UTF-16 cannot be looked into, so it is left for the reader to refuse. */
	if (form_is_utf16(text))
		return true;
	buf_add(&padded, text);
	buf_reserve(&padded, SPLIT_PADDING);
	text = buf_str(&padded);
	str_strip_prefix(&text, "\xef\xbb\xbf");
	while (text.len && !has_pids) {
		struct str line = str_trim(str_cut(&text, '\n'));

		if (!line.len || line.ptr[0] == '#')
			continue;
		/* A title may come above the header, and sort may have moved that down. */
		has_pids =
			(is_first && (starts_with_pid(line) || line_of_ps_has_pid(line, &pid))) ||
			(header_parse(&header, line, NULL) && header.has_key) ||
			(is_first && names_pid_in_another_form(line));
		is_first = false;
	}
	fields_free(&header.names);
	buf_free(&padded);
	/* With nothing but comments so far, the rows may be still to come. */
	return has_pids || is_first;
}
