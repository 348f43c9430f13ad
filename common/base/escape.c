#include <sys/param.h>

#include <pi/base/escape.h>
#include <pi/base/number.h>

size_t utf8_length(struct str text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text.ptr;
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> len);

	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || len > text.len)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code < least[len] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : len;
}

/* The length of the character that starts @text, or 0 for a control character or a bad byte. */
static size_t printable_length(struct str text)
{
	uint8_t first = text.ptr[0];
	size_t len;

	if (first < 0x80)
		return first >= ' ' && first != 0x7f;
	len = utf8_length(text);
	/* A reader would drop a byte order mark that began a line. */
	if (first == 0xef && str_starts(text, "\xef\xbb\xbf"))
		return 0;
	return len && first == 0xc2 && (uint8_t)text.ptr[1] < 0xa0 ? 0 : len;
}

static const char named_bytes[] = "\\\t\n\r";
static const char byte_names[] = "\\tnr";

static void put_escape(struct buf *out, uint8_t byte)
{
	const char *named = byte ? strchr(named_bytes, byte) : NULL;

	buf_add_char(out, '\\');
	if (named) {
		buf_add_char(out, byte_names[named - named_bytes]);
	} else {
		buf_add_char(out, 'x');
		put_hex_bytes(out, &byte, 1);
	}
}

/* Returns a length of @text that is all printable ASCII, with no backslash. More may follow. */
static inline size_t surely_plain(struct str text)
{
	signed char bytes __attribute__((vector_size(16))), odd __attribute__((vector_size(16)));
	size_t plain = 0;
	uint64_t halves[2];

	/* The last step overlaps the one before it. */
	while (plain < text.len && text.len >= sizeof(bytes)) {
		size_t at = MIN(plain, text.len - sizeof(bytes));

		memcpy(&bytes, text.ptr + at, sizeof(bytes));
		odd = (bytes < ' ') | (bytes == 0x7f) | (bytes == '\\');
		memcpy(halves, &odd, sizeof(halves));
		if (halves[0] | halves[1])
			break;
		plain = at + sizeof(bytes);
	}
	return plain;
}

static inline void put_with_escapes(struct buf *out, struct str text, bool backslashes)
{
	size_t plain = surely_plain(text);

	while (plain < text.len) {
		size_t len = printable_length(str_skip(text, plain));

		if (len && !(backslashes && text.ptr[plain] == '\\')) {
			plain += len;
			continue;
		}
		buf_add(out, (struct str){ text.ptr, plain });
		put_escape(out, text.ptr[plain]);
		text = str_skip(text, plain + 1);
		plain = 0;
	}
	buf_add(out, text);
}

void put_escaped(struct buf *out, struct str text)
{
	put_with_escapes(out, text, true);
}

void put_printable(struct buf *out, struct str text)
{
	put_with_escapes(out, text, false);
}

void put_text(struct buf *out, struct str text)
{
	if (field_is_unknown(text))
		put_escape(out, '-');
	else
		put_escaped(out, text);
}

void put_name(struct buf *out, const char *text)
{
	put_text(out, str_from(text));
}

bool needs_quotes(struct str word, bool is_command)
{
	for (size_t i = 0; i < word.len; i++) {
		char c = word.ptr[i];

		if (is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80))
			continue;
		/* A first word with "=" would be an assignment. */
		if (!c || !strchr(is_command ? "%+,-./:@_" : "%+,-./:=@_", c))
			return true;
	}
	return !word.len;
}

static void put_quoted(struct buf *out, struct str word)
{
	buf_add_char(out, '\'');
	while (str_has(word, '\'')) {
		put_escaped(out, str_cut(&word, '\''));
		put_escaped(out, STR("'\\''"));
	}
	put_escaped(out, word);
	buf_add_char(out, '\'');
}

void put_arguments(struct buf *out, struct str arguments)
{
	for (bool first = true; arguments.len; first = false) {
		struct str word = str_cut(&arguments, '\0');

		if (!first)
			buf_add_char(out, ' ');
		if (needs_quotes(word, first))
			put_quoted(out, word);
		else if (first && !arguments.len)
			put_text(out, word);
		else
			put_escaped(out, word);
	}
}

void put_unquoted(struct buf *out, struct str text, char separator)
{
	bool is_quoted = false;

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '\'')
			is_quoted = !is_quoted;
		else if (!is_quoted && text.ptr[i] == '\\' && i + 1 < text.len)
			buf_add_char(out, text.ptr[++i]);
		else if (!is_quoted && text.ptr[i] == ' ')
			buf_add_char(out, separator);
		else
			buf_add_char(out, text.ptr[i]);
	}
}

void put_json_string(struct buf *out, struct str text)
{
	buf_add_char(out, '"');
	while (text.len) {
		uint8_t byte = text.ptr[0];
		size_t len = utf8_length(text);

		if (!len) {
			/* JSON cannot hold the byte, so it keeps the escape that a field has. */
			buf_add(out, STR("\\\\x"));
			put_hex_bytes(out, &byte, 1);
			len = 1;
		} else if (byte == '"' || byte == '\\' || byte == '\t' || byte == '\n') {
			buf_add_char(out, '\\');
			buf_add_char(out, (char)(byte == '\t' ? 't' : byte == '\n' ? 'n' : byte));
		} else if (byte < ' ' || byte == 0x7f ||
			   (byte == 0xc2 && (uint8_t)text.ptr[1] < 0xa0)) {
			buf_add(out, STR("\\u00"));
			put_hex_bytes(out, (const uint8_t *)&text.ptr[len - 1], 1);
		} else {
			buf_add(out, (struct str){ text.ptr, len });
		}
		text = str_skip(text, len);
	}
	buf_add_char(out, '"');
}

struct str unescape(struct str field, struct buf *scratch)
{
	if (!str_has(field, '\\'))
		return field;
	scratch->len = 0;
	while (str_has(field, '\\')) {
		const char *name;

		buf_add(scratch, str_cut(&field, '\\'));
		name = field.len && field.ptr[0] ? strchr(byte_names, field.ptr[0]) : NULL;
		if (name) {
			buf_add_char(scratch, named_bytes[name - byte_names]);
			field = str_skip(field, 1);
		} else if (field.len >= 3 && field.ptr[0] == 'x' && hex_digit(field.ptr[1]) >= 0 &&
			   hex_digit(field.ptr[2]) >= 0) {
			buf_add_char(scratch, (char)(hex_digit(field.ptr[1]) * 16 +
						     hex_digit(field.ptr[2])));
			field = str_skip(field, 3);
		} else if (!str_starts(field, "'")) { /* ClickHouse escapes quotes too */
			buf_add_char(scratch, '\\');
		}
	}
	buf_add(scratch, field);
	return buf_str(scratch);
}
