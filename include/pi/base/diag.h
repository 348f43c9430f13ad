/*
 * Messages on stderr, one line each and safe for a terminal. They are counted by kind, and the
 * command-line layer makes the exit status from the counts.
 */
#pragma once

#include <pi/base/refusal.h>

struct diag_counts {
	unsigned long errors;	 /* a failure, whole or partial */
	unsigned long misuses;	 /* mistakes on the command line that only the input has shown */
	unsigned long omissions; /* losses and skipped targets: failures under --strict */
};

/* Names the program at the start of each message. */
void diag_set_program(const char *name);
/* Makes each message name @subject, such as a file, until this is called with NULL. */
void diag_set_subject(const char *subject);
/* Leaves out every message but errors and losses. */
void diag_set_quiet(void);
/*
 * Sends each message to @take instead of stderr. One that is no refusal comes as a cause with no
 * remedy.
 */
void diag_divert(void (*take)(const struct refusal *refusal));
struct diag_counts diag_counts(void);

/* Reports a failure, and counts an error. It is always printed. */
PRINTF_LIKE(1, 2) void diag_error(const char *format, ...);
/* Reports "@attempt: cause; remedy" as an error. @attempt is such as "cannot count", or NULL. */
PRINTF_LIKE(2, 3) void diag_refusal(const struct refusal *refusal, const char *attempt, ...);
/* Reports a mistake on the command line that has come to light late, and counts a misuse. */
PRINTF_LIKE(1, 2) void diag_misuse(const char *format, ...);
/* Reports data that was lost, and counts an omission. It is always printed. */
PRINTF_LIKE(1, 2) void diag_loss(const char *format, ...);
/* Reports something that was left out, and counts an omission. It is printed unless quiet. */
PRINTF_LIKE(1, 2) void diag_skip(const char *format, ...);
/* Prints a remark unless quiet. */
PRINTF_LIKE(1, 2) void diag_note(const char *format, ...);
/* Prints a remark on a terminal only, and unless quiet: cron mails whatever a clean run says. */
PRINTF_LIKE(1, 2) void diag_hint(const char *format, ...);
/*
 * Shows a line of status, which stays until the next message or diag_clear_status(). It appears
 * only when we are in the foreground of a terminal, and not quiet.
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
