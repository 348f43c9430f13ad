/* The one reversible escape rule, by which any bytes become a field of a row. */
#pragma once

#include <pi/base/str.h>

/* Whether @field is "-", which stands for unknown, not applicable or empty. */
static inline bool field_is_unknown(struct str field)
{
	return field.len == 1 && field.ptr[0] == '-';
}

/* Appends @text as a whole field. Empty text appends nothing, which a writer turns into "-". */
void put_text(struct buf *out, struct str text);
/* Appends a C string as a whole field. NULL or an empty string appends nothing. */
void put_name(struct buf *out, const char *text);
/* Appends @text as part of a field. */
void put_escaped(struct buf *out, struct str text);
/* Escapes only what could harm a terminal, so text that is escaped already stays as it is. */
void put_printable(struct buf *out, struct str text);
/* Whether a shell would change @word unless it is quoted. @is_command marks a first word. */
bool needs_quotes(struct str word, bool is_command);
/* Appends NUL-separated arguments as a field that a shell would split back into them. */
void put_arguments(struct buf *out, struct str arguments);
/*
 * Appends the arguments in @text, an unescaped field of put_arguments(), with @separator between.
 */
void put_unquoted(struct buf *out, struct str text, char separator);
/* Appends @text, which is not escaped, as a JSON string. */
void put_json_string(struct buf *out, struct str text);

/*
 * Returns the bytes that @field stands for: @field itself or, if it has escapes, the new contents
 * of @scratch. A backslash that starts no escape stands for itself, except before a single quote.
 */
struct str unescape(struct str field, struct buf *scratch);

/* Returns the length of the valid UTF-8 character that starts @text, or 0. */
size_t utf8_length(struct str text);
