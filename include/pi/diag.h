/*
 * Messages on stderr, one line each and safe for a terminal. They are counted by kind, and the
 * command-line layer makes the exit status from the counts.
 */
#pragma once

#include <pi/str.h>

struct diag_counts {
	unsigned long errors;	 /* a failure, whole or partial */
	unsigned long omissions; /* losses and skipped targets: failures under --strict */
};

void diag_set_program(const char *name);
/* Each message is about @subject, such as a file, until that is NULL again. */
void diag_set_subject(const char *subject);
void diag_set_quiet(void);
struct diag_counts diag_counts(void);

/* Always printed. */
PRINTF_LIKE(1, 2) void diag_error(const char *format, ...);
PRINTF_LIKE(1, 2) void diag_loss(const char *format, ...);
/* Printed unless quiet. */
PRINTF_LIKE(1, 2) void diag_skip(const char *format, ...);
PRINTF_LIKE(1, 2) void diag_note(const char *format, ...);
/* Printed unless quiet, and only on a terminal: cron mails whatever a clean run says. */
PRINTF_LIKE(1, 2) void diag_hint(const char *format, ...);
/* The same, and only in the foreground: a line that stands until the next, or until it is cleared.
 */
PRINTF_LIKE(1, 2) void diag_status(const char *format, ...);
void diag_clear_status(void);
/* Counts a skipped target that is not worth a line. */
void diag_skip_silently(void);

/* The ending of an English plural. */
static inline const char *plural(unsigned long long count)
{
	return count == 1 ? "" : "s";
}
