#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/file.h>

static const char *program = "procinspect";
static bool quiet;
static atomic_ulong errors, omissions;

void diag_set_program(const char *name)
{
	program = name;
}

void diag_set_quiet(void)
{
	quiet = true;
}

struct diag_counts diag_counts(void)
{
	return (struct diag_counts){ errors, omissions };
}

/* One write, so that the lines of a pipeline's stages do not mix. */
PRINTF_LIKE(1, 0) static void say(const char *format, va_list args)
{
	struct buf line = { 0 };
	char text[2048];

	if (vsnprintf(text, sizeof(text), format, args) < 0)
		return;
	buf_printf(&line, "%s: ", program);
	put_printable(&line, str_from(text));
	buf_add_char(&line, '\n');
	file_write_all(STDERR_FILENO, buf_str(&line));
	buf_free(&line);
}

#define SAY_IF(condition, format) \
	do { \
		va_list args; \
		va_start(args, format); \
		if (condition) \
			say(format, args); \
		va_end(args); \
	} while (0)

void diag_error(const char *format, ...)
{
	errors++;
	SAY_IF(true, format);
}

void diag_loss(const char *format, ...)
{
	omissions++;
	SAY_IF(true, format);
}

void diag_skip(const char *format, ...)
{
	omissions++;
	SAY_IF(!quiet, format);
}

void diag_note(const char *format, ...)
{
	SAY_IF(!quiet, format);
}

void diag_hint(const char *format, ...)
{
	SAY_IF(!quiet && isatty(STDERR_FILENO), format);
}

void diag_skip_silently(void)
{
	omissions++;
}
