/* The site of an allocation: the innermost frame that is the program's own doing. */
#include <pi/base/short-names.h>

#include "symbolizer.h"

struct site_frame {
	struct str text;
	struct location location;
	bool is_location;
};

static bool starts_with_any(struct str text, const char *const *prefixes)
{
	while (*prefixes && !str_starts(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_runtime_library(struct str path)
{
	static const char *const names[] = { "libc.so", "libc-2.",     "ld-linux",    "libstdc++.",
					     "libc++.", "libjemalloc", "libtcmalloc", "libmimalloc",
					     "libstd-", NULL };

	return starts_with_any(str_basename(path), names);
}

/* Wrappers are known by their names, such as xmalloc, g_strdup and PyMem_Realloc. */
static bool is_wrapper(const char *name)
{
	static const char *const parts[] = { "malloc", "calloc",  "realloc",	 "memalign",
					     "strdup", "strndup", "operator new" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcasestr(name, parts[i]))
			return true;
	return false;
}

/* Whether @name is of an allocator, or of the standard library of C++ or Rust. */
static bool is_plumbing(struct symbolizer *symbolizer, struct str name)
{
	static const char *const scopes[] = { "std::",	"__gnu_cxx::", "alloc::",
					      "core::", "hashbrown::", "__rust",
					      "__rdl_", "__rg_",       NULL };
	struct buf *text = &symbolizer->text;
	struct str rest, type;

	text->len = 0;
	buf_add(text, demangle(name, &symbolizer->demangled));
	shorten_names(text, 0);
	rest = buf_str(text);
	/* Rust's "<Type as Trait>::f" goes by its type, unless that is built in or generic. */
	if (str_strip_prefix(&rest, "<")) {
		type = str_word(&rest);
		str_strip_prefix(&rest, " ");
		if (str_has(type, ':') || !str_strip_prefix(&rest, "as "))
			rest = type;
	}
	return starts_with_any(rest, scopes) || is_wrapper(buf_text(text));
}

/*
 * Appends the innermost function of @frame, inlined or not, that will do. False if there is none.
 */
static bool put_site_in(struct buf *out, struct symbolizer *symbolizer,
			const struct site_frame *frame, const struct origin *origin, bool takes_any)
{
	struct buf names = { 0 };
	struct str site = { 0 };
	struct spot spot;

	if (!frame->is_location) {
		buf_add(&names, str_is(frame->text, "[truncated]") ? STR("") : frame->text);
	} else if (takes_any || !is_runtime_library(frame->location.path)) {
		spot = spot_of_location(symbolizer, &frame->location, origin);
		put_answer(&names, symbolizer, &spot, ASK_FRAME);
		/* A stripped function has no lines either, so only the address tells its calls
		 * apart. */
		if (str_starts(buf_str(&names), "[") && !str_has(buf_str(&names), ';')) {
			names.len = 0;
			put_unnamed(&names, &spot, spot.address, put_frame_name);
		}
	}
	for (struct str rest = buf_str(&names); rest.len;) {
		struct str name = str_cut(&rest, ';');

		if (takes_any || !is_plumbing(symbolizer, name))
			site = name;
	}
	buf_add(out, site);
	buf_free(&names);
	return site.len;
}

void put_allocation_site(struct buf *out, struct symbolizer *symbolizer, struct str stack,
			 const struct origin *origin)
{
	VEC(struct site_frame) frames = { 0 };
	struct site_frame frame = { 0 };
	size_t at;

	while (stack.len) {
		frame.is_location = stack_next_frame(&stack, &frame.text, &frame.location);
		vec_push(&frames, frame);
	}
	for (at = frames.len;
	     at && !put_site_in(out, symbolizer, &frames.at[at - 1], origin, false);)
		at--;
	if (!at && frames.len)
		put_site_in(out, symbolizer, &frame, origin, true);
	vec_free(&frames);
}
