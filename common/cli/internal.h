/* What the files of the command-line layer share. */
#pragma once

#include <signal.h>
#include <sys/stat.h>

#include <pi/cli.h>
#include <pi/observe.h>

/* flags.c */

struct flag_group {
	const char *title;
	const struct flag *flags;
};

/* @groups ends with one that has no title. Returns the words after "--", or NULL if it is absent.
 */
char **flags_parse(const struct flag_group *groups, int argc, char **argv, struct words *operands);

/* help.c */

/* The caller frees them. */
struct columns help_offered_columns(const struct applet *applet);
void help_put_all(struct buf *out, const struct applet *applet, const struct flag_group *groups);
/* The answer to "-o help", itself as rows. */
void help_list_columns(const struct applet *applet, const struct row_options *rows);

/* main.c */

const struct flag_group *cli_flag_groups(const struct applet *applet);
/* Where the rows go. */
int cli_output(void);
/* Flushes the rows, and waits for @fds, a signal, the timeout or the reader to leave. */
bool cli_wait(const struct pollfd *fds, size_t count, int timeout_ms);

/* stream.c */

/* Prepares for reading @in, and refuses it if it is also the output. */
void stream_expect(const struct stat *in);

/* targets.c */

extern struct targets {
	bool has_list, from_stdin;
	bool is_by_default; /* none was given */
	struct pids listed;
	struct selection selection;
} targets;
extern const struct flag target_flags[];
/* Checks the targets that flags and @operands give, and fills in the applet's default. */
void targets_settle(const struct applet *applet, const struct words *operands, bool has_command);
/* Whether they are all processes, with no selection. */
bool targets_are_all(void);

/* walk.c */

bool targets_matched_nothing(void);

/* observe.c */

extern const struct flag observe_flags[];
void observe_set_command(char **argv, bool rows_go_to_stdout);
bool observe_has_run(void);

/* command.c */

/* Starts @argv, held before its exec. Returns its pid, or 0 after an error. */
pid_t command_hold(char **argv, bool stdout_to_stderr);
/* Returns false if it could not be executed. */
bool command_release(void);
/* Ends one that has yet to run its first instruction. */
void command_abandon(void);
bool command_has_ended(void);
/* Waits for it, and returns its exit status as a shell gives it, or -1 if it never ran. */
int command_finish(void);

/* signals.c */

void signals_catch(void);
/* Where the rows go, so that a stalled reader cannot keep us from stopping. */
void signals_watch_output(int fd);
/* Lets the first Ctrl-C pass, since the source of our input will end on it. */
void signals_outlast_input(void);
/* From now on signals are the command's business. Call with them blocked. */
void signals_forward_to(pid_t command);
void signals_stop_forwarding(void);
/* Blocks those that we handle, and gives the mask from before. */
void signals_block(sigset_t *previous);
/* Whether one has come since this was last asked. They must be blocked. */
bool signals_take_news(void);
/* In a child: back to the dispositions and mask that we were given. */
void signals_restore(void);
/* The signal that has asked us to stop, or 0. */
int signals_stop_request(void);
/* Whether Ctrl-C has been pressed. */
bool signals_interrupted(void);
_Noreturn void signals_die_by(int signal);
