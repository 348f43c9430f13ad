/* Demangling C++ and Rust names, within limits on their size. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* as Fedora has it */
#endif
#include <setjmp.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include <pi/elf/symbols.h>

/* A short name can refer to its own parts so as to stand for gigabytes. */
enum { MANGLED_MAX = 4096, DEMANGLED_MAX = 64 << 10 };

struct output {
	struct buf *text;
	jmp_buf too_long;
};

static void append(const char *text, size_t len, void *context)
{
	struct output *output = context;

	if (output->text->len + len > DEMANGLED_MAX)
		longjmp(output->too_long, 1);
	buf_add(output->text, (struct str){ text, len });
}

static bool demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, struct buf *text)
{
	struct output output;

	output.text = text;
	text->len = 0;
	if (setjmp(output.too_long))
		return false;
	return demangler(name, DMGL_PARAMS | DMGL_ANSI, append, &output) && text->len;
}

bool name_is_mangled(struct str name)
{
	return name.len > 2 && name.ptr[0] == '_' && (name.ptr[1] == 'Z' || name.ptr[1] == 'R');
}

/* Rust's legacy names are valid C++ too, but end with a hash. */
static bool may_be_rust(struct str name)
{
	return name.ptr[1] == 'R' || memmem(name.ptr, name.len, "17h", 3);
}

struct str demangle(struct str name, struct buf *scratch)
{
	struct str bare = name;
	char text[MANGLED_MAX];
	bool is_stub;

	if (!name_is_mangled(name) || name.len >= sizeof(text))
		return name;
	is_stub = str_strip_suffix(&bare, "@plt");
	str_copy(text, sizeof(text), bare);
	if (!(may_be_rust(bare) && demangle_with(rust_demangle_callback, text, scratch)) &&
	    !demangle_with(cplus_demangle_v3_callback, text, scratch))
		return name;
	if (is_stub)
		buf_add_text(scratch, "@plt");
	return buf_str(scratch);
}
