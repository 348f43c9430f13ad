#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/file.h>

#define ERASE_TO_END "\033[K"

static const char *program = "procinspect", *subject;
static bool quiet;
static void (*diversion)(const struct refusal *refusal);
static atomic_ulong errors, misuses, omissions;
static atomic_bool shows_status;

void diag_set_program(const char *name)
{
	program = name;
}

void diag_set_subject(const char *name)
{
	subject = name;
}

void diag_set_quiet(void)
{
	quiet = true;
}

void diag_divert(void (*take)(const struct refusal *refusal))
{
	diversion = take;
}

struct diag_counts diag_counts(void)
{
	return (struct diag_counts){ errors, misuses, omissions };
}

void diag_clear_status(void)
{
	if (atomic_exchange(&shows_status, false))
		file_write_all(STDERR_FILENO, STR(ERASE_TO_END));
}

/* A line that wrapped could not be drawn over. */
static size_t status_width(void)
{
	struct winsize size;

	return !ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col - 1U : 79;
}

/* One write, so that the lines of a pipeline's stages do not mix. */
PRINTF_LIKE(2, 0) static void say(bool is_status, const char *format, va_list args)
{
	struct buf line = { 0 };
	char text[2048];

	if (vsnprintf(text, sizeof(text), format, args) < 0)
		return;
	if (diversion) {
		const struct refusal refusal = refusal_of(text, NULL);

		diversion(&refusal);
		return;
	}
	buf_printf(&line, "%s: ", program);
	if (subject) {
		put_printable(&line, str_from(subject));
		buf_add_text(&line, ": ");
	}
	put_printable(&line, str_from(text));
	if (is_status) {
		/* The cursor goes back, so that rows from later in the pipeline cover the line. */
		line.len = MIN(line.len, status_width());
		buf_add_text(&line, ERASE_TO_END "\r");
		shows_status = true;
	} else {
		buf_add_char(&line, '\n');
		diag_clear_status();
	}
	file_write_all(STDERR_FILENO, buf_str(&line));
	buf_free(&line);
}

#define SAY_IF(condition, format) \
	do { \
		va_list args; \
		va_start(args, format); \
		if (condition) \
			say(false, format, args); \
		va_end(args); \
	} while (0)

void diag_error(const char *format, ...)
{
	errors++;
	SAY_IF(true, format);
}

void diag_refusal(const struct refusal *refusal, const char *attempt, ...)
{
	char context[REFUSAL_PART_SIZE] = "";
	struct buf text = { 0 };
	va_list args;

	if (diversion) {
		errors++;
		diversion(refusal);
		return;
	}
	va_start(args, attempt);
	if (attempt)
		vsnprintf(context, sizeof(context), attempt, args);
	va_end(args);
	put_refusal(&text, refusal);
	diag_error("%s%s%s", context, attempt ? ": " : "", buf_text(&text));
	buf_free(&text);
}

void diag_misuse(const char *format, ...)
{
	misuses++;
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

void diag_status(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!quiet && tcgetpgrp(STDERR_FILENO) == getpgrp())
		say(true, format, args);
	va_end(args);
}

void diag_skip_silently(void)
{
	omissions++;
}
