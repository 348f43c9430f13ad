#include <pi/base/escape.h>
#include <pi/base/location.h>
#include <pi/base/number.h>

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->len == b->len && !memcmp(a->bytes, b->bytes, a->len);
}

struct str build_id_bytes(const struct build_id *id)
{
	return id ? (struct str){ (const char *)id->bytes, id->len } : STR("");
}

struct build_id build_id_of_bytes(struct str bytes)
{
	struct build_id id = { .len = bytes.len < BUILD_ID_MAX ? (uint8_t)bytes.len
							       : BUILD_ID_MAX };

	if (id.len)
		memcpy(id.bytes, bytes.ptr, id.len);
	return id;
}

bool build_id_parse(struct str hex, struct build_id *id)
{
	if (hex.len % 2 || hex.len / 2 > BUILD_ID_MAX)
		return false;
	for (id->len = 0; hex.len; hex = str_skip(hex, 2)) {
		int high = hex_digit(hex.ptr[0]), low = hex_digit(hex.ptr[1]);

		if (high < 0 || low < 0)
			return false;
		id->bytes[id->len++] = (uint8_t)(high << 4 | low);
	}
	return true;
}

void put_build_id_path(struct buf *out, const struct build_id *id)
{
	buf_add_text(out, BUILD_ID_TREE "/");
	put_hex_bytes(out, id->bytes, 1);
	buf_add_char(out, '/');
	put_hex_bytes(out, id->bytes + 1, id->len - 1);
}

/* "[LANGUAGE]FUNCTION@FILE:LINE" */
static bool parse_source_frame(struct str text, struct location *location)
{
	const char *colon = memrchr(text.ptr, ':', text.len), *at = memchr(text.ptr, '@', text.len);
	const char *bracket = text.ptr + 1;
	uint64_t line;

	if (!colon || !at || colon < at)
		return false;
	while (*bracket >= 'a' && *bracket <= 'z')
		bracket++;
	if (*bracket != ']' || bracket == text.ptr + 1 || bracket + 1 == at ||
	    !parse_uint(str_between(colon + 1, str_end(text)), &line) || line > UINT32_MAX)
		return false;
	*location = (struct location){ .object = str_between(text.ptr, colon),
				       .path = str_between(text.ptr, bracket + 1),
				       .id = STR(""),
				       .value = line,
				       .function = str_between(bracket + 1, at),
				       .file = str_between(at + 1, colon) };
	return true;
}

/* From the right, since a path may hold anything. The object may be empty. */
static bool parse_frame(struct str text, struct location *location)
{
	size_t digits = text.len;
	const char *at;

	if (text.len && text.ptr[0] == '[' && parse_source_frame(text, location))
		return true;
	while (digits && (text.ptr[digits - 1] | 0x20) != 'x')
		digits--;
	if (digits < 3 || digits == text.len ||
	    (text.ptr[digits - 3] != '+' && text.ptr[digits - 3] != ':') ||
	    !parse_hex(str_skip(text, digits - 2), &location->value))
		return false;
	location->is_file_offset = text.ptr[digits - 3] == ':';
	location->function = location->file = STR("");
	location->object = (struct str){ text.ptr, digits - 3 };
	at = memrchr(text.ptr, '@', location->object.len);
	location->path = at ? str_between(text.ptr, at) : location->object;
	location->id = at ? str_between(at + 1, str_end(location->object)) : STR("");
	return true;
}

bool location_parse(struct str field, struct location *location)
{
	return parse_frame(field, location) && location->path.len && !str_has(field, ';');
}

/* Most frames are "+0x1a2b", which this takes in one pass. It leaves any other alone. */
static bool take_bare_address(struct str *stack, struct str *text, uint64_t *value)
{
	enum { PREFIX = 3, DIGITS_MAX = 16 };
	uint64_t sum = 0;
	size_t len = PREFIX;

	if (stack->len <= PREFIX || memcmp(stack->ptr, "+0x", PREFIX) != 0)
		return false;
	for (int digit; len < stack->len && (digit = hex_digit(stack->ptr[len])) >= 0; len++)
		sum = sum << 4 | digit;
	if (len == PREFIX || len > PREFIX + DIGITS_MAX ||
	    (len < stack->len && stack->ptr[len] != ';'))
		return false;
	*value = sum;
	*text = (struct str){ stack->ptr, len };
	*stack = str_skip(*stack, len + (len < stack->len));
	return true;
}

bool stack_next_frame(struct str *stack, struct str *text, struct location *frame)
{
	struct location next;

	if (location_is_source(frame))
		frame->object.len = 0;
	if (frame->object.len && take_bare_address(stack, text, &frame->value)) {
		frame->is_file_offset = false;
		return true;
	}
	*text = str_cut(stack, ';');
	if (!parse_frame(*text, &next) || !(next.object.len || frame->object.len)) {
		frame->object.len = 0;
		return false;
	}
	if (next.object.len)
		*frame = next;
	frame->value = next.value;
	frame->is_file_offset = next.is_file_offset;
	return true;
}

bool stack_has_form(struct str field)
{
	struct location frame = { 0 };
	struct str text;

	if (!str_has(field, ';'))
		return false;
	str_strip_prefix(&field, "[truncated];");
	return stack_next_frame(&field, &text, &frame);
}

void location_path(const struct location *location, struct buf *path)
{
	struct buf scratch = { 0 };
	struct str rest = unescape(location->path, &scratch);

	path->len = 0;
	while (rest.len) {
		uint64_t byte;
		bool coded = rest.len >= 3 && rest.ptr[0] == '%' &&
			     parse_hex((struct str){ rest.ptr + 1, 2 }, &byte);

		buf_add_char(path, (char)(coded ? (int)byte : rest.ptr[0]));
		rest = str_skip(rest, coded ? 3 : 1);
	}
	buf_free(&scratch);
}

/* Appends @text with each byte of @reserved as %XX. */
static void put_percent_coded(struct buf *out, struct str text, const char *reserved)
{
	const char *plain = text.ptr;

	for (const char *at = text.ptr; at < str_end(text); at++) {
		if ((*at != '%' && *at != ';' && *at != '@') || !strchr(reserved, *at))
			continue;
		put_escaped(out, str_between(plain, at));
		buf_add_text(out, *at == '%' ? "%25" : *at == ';' ? "%3B" : "%40");
		plain = at + 1;
	}
	put_escaped(out, str_between(plain, str_end(text)));
}

void put_location_object(struct buf *out, struct str path, const struct build_id *id)
{
	put_percent_coded(out, path, "%;@");
	if (id->len) {
		buf_add_char(out, '@');
		put_hex_bytes(out, id->bytes, id->len);
	}
}

void put_location_value(struct buf *out, uint64_t value, bool is_file_offset)
{
	buf_add_char(out, is_file_offset ? ':' : '+');
	put_hex(out, value);
}

void put_source_function(struct buf *out, const char *language, struct str function,
			 struct str file)
{
	buf_printf(out, "[%s]", language);
	put_percent_coded(out, function.len ? function : STR("[unknown]"), "%;@");
	buf_add_char(out, '@');
	put_percent_coded(out, file, "%;@");
}

void put_source_line(struct buf *out, uint32_t line)
{
	buf_add_char(out, ':');
	put_uint(out, line);
}

/* Appends @part with its codes undone, and a semicolon as @semicolon. */
static void put_decoded(struct buf *out, struct str part, const char *semicolon)
{
	for (const char *code; (code = memchr(part.ptr, '%', part.len));) {
		buf_add(out, str_between(part.ptr, code));
		part = str_between(code + 1, str_end(part));
		if (str_strip_prefix(&part, "3B")) {
			buf_add_text(out, semicolon);
		} else if (str_strip_prefix(&part, "40")) {
			buf_add_char(out, '@');
		} else {
			str_strip_prefix(&part, "25");
			buf_add_char(out, '%');
		}
	}
	buf_add(out, part);
}

void put_source_part(struct buf *out, struct str part)
{
	put_decoded(out, part, ";");
}

void put_source_frame_name(struct buf *out, const struct location *location)
{
	put_decoded(out, location->function, "%3B");
}

void put_frame_name(struct buf *out, struct str name)
{
	if (str_has(name, ';'))
		put_percent_coded(out, name, ";");
	else
		put_escaped(out, name);
}

bool stack_take_source(struct str *stack, struct str name, struct location *source)
{
	for (struct str rest = *stack; rest.len; *stack = rest) {
		struct str text = str_cut(&rest, ';');
		struct buf own_name = { 0 };
		bool is_its;

		if (!str_starts(text, "[") || !parse_source_frame(text, source))
			continue;
		put_source_frame_name(&own_name, source);
		is_its = str_equal(name, buf_str(&own_name));
		buf_free(&own_name);
		*stack = is_its ? rest : *stack;
		return is_its;
	}
	return false;
}
