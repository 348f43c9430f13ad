/* The names that V8 gives to its code. */
#include <inttypes.h>

#include <pi/base/number.h>

#include "jitdump.h"

/* Cuts ":NUMBER" from the end of @text. */
static bool cut_number(struct str *text, uint64_t *number)
{
	const char *colon = memrchr(text->ptr, ':', text->len);

	if (!colon || !parse_uint(str_between(colon + 1, str_end(*text)), number))
		return false;
	*text = str_between(text->ptr, colon);
	return true;
}

/* Both a function's name and a path may have spaces, so this looks for the start of a path. */
static const char *space_before_script(struct str text)
{
	static const char *const starts[] = { " /", " file:", " node:" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		const char *space = memmem(text.ptr, text.len, starts[i], strlen(starts[i]));

		if (space)
			return space;
	}
	return memrchr(text.ptr, ' ', text.len);
}

/* V8 writes "JS:*NAME SCRIPT:LINE:COLUMN". The mark tells which of its compilers made the code. */
bool js_name_parse(struct str text, struct js_name *parsed)
{
	struct str kind = str_cut(&text, ':'), name;
	const char *space;
	uint64_t column;

	if (!(str_is(kind, "JS") || str_is(kind, "LazyCompile") || str_is(kind, "Function") ||
	      str_is(kind, "Script") || str_is(kind, "Eval")) ||
	    !text.len || !cut_number(&text, &column) || !cut_number(&text, &parsed->line) ||
	    !(space = space_before_script(text)))
		return false;
	name = str_between(text.ptr, space);
	name = str_skip(name, name.len && strchr("~^+*", *name.ptr));
	parsed->name = str_skip(name, str_starts(name, "'")); /* specialised for one closure */
	parsed->script = str_between(space + 1, str_end(text));
	return true;
}

void put_js_function(struct buf *out, const struct js_name *parsed, struct str file)
{
	struct str script = str_basename(parsed->script);
	struct buf name = { 0 };

	if (parsed->name.len)
		buf_add(&name, parsed->name);
	else
		buf_printf(&name, "(anonymous %.*s:%" PRIu64 ")", (int)script.len, script.ptr,
			   parsed->line);
	put_source_function(out, "js", buf_str(&name), file.len ? file : parsed->script);
	buf_free(&name);
}
