/* What the files of the command-line layer share. */
#pragma once

#include <signal.h>
#include <sys/stat.h>

#include <pi/cli/cli.h>
#include <pi/cli/observe.h>

/* flags.c */

struct flag_group {
	const char *title;
	const struct flag *flags;
};

/*
 * Parses the command line by @groups, which ends with a group that has no title. Returns the words
 * after "--", or NULL if that is absent.
 */
char **flags_parse(const struct flag_group *groups, int argc, char **argv, struct words *operands);

/* help.c */

/* Returns every column that @applet offers. The caller frees them. */
struct columns help_offered_columns(const struct applet *applet);
void help_put_all(struct buf *out, const struct applet *applet, const struct flag_group *groups);
/* Prints the answer to "-o help", as rows. */
void help_list_columns(const struct applet *applet, const struct row_options *rows);

/* main.c */

const struct flag_group *cli_flag_groups(const struct applet *applet);
const struct applet *cli_applet(void);
/* Returns the writer of the rows, and the flags that it follows. */
const struct cli *cli_state(void);
/* Returns a reader of @fd that heeds --input, and that flushes our rows before it waits. */
struct reader *cli_reader_of(int fd, struct reader_options options);
/* Returns the descriptor that the rows go to. */
int cli_output(void);
/* Returns what gives the rows pi-ps's columns. A filter has none. */
struct join *cli_join(void);
/* Flushes the rows, and waits for @fds, a signal, the timeout or the reader to leave. */
bool cli_wait(const struct pollfd *fds, size_t count, int timeout_ms);

/* spellings.c */

/*
 * If @words start with another tool's way to say something, says ours and exits with STATUS_USAGE.
 */
void spelling_check(const char *const *words, size_t count);

/* stdin.c */

/* If stdout is a pipe, leaves a mark on it by which the next stage can tell that we write it. */
void stdout_mark(void);
/*
 * Whether stdin is meant to name the targets. It may wait for an earlier stage, but takes no byte.
 */
bool stdin_has_targets(void);

/* stream.c */

/* Prepares for reading @in, and refuses it if it is also the output. */
void stream_expect(const struct stat *in);

/* targets.c */

extern struct targets {
	bool has_list, from_stdin;
	bool is_by_default; /* none was given */
	bool may_be_piped;  /* none was given, which means all unless stdin names some */
	bool is_search;	    /* see cli_note_search() */
	struct pids listed;
	struct selection selection;
} targets;
extern const struct flag target_flags[];
/* Checks the targets that flags and @operands give, and fills in the applet's default. */
void targets_settle(const struct applet *applet, const struct words *operands, bool has_command);

/* walk.c */

bool targets_matched_nothing(void);

/* observe.c */

extern const struct flag observe_flags[];
void observe_set_command(char **argv, bool rows_go_to_stdout);
bool observe_has_run(void);

/* command.c */

/* Under sudo, makes the command run as the user who called sudo, or else hints that it could. */
void command_choose_user(bool is_for_caller);
/* Starts @argv, held before its exec. Returns its pid, or 0 after an error. */
pid_t command_hold(char **argv, bool stdout_to_stderr);
/* Lets the held command go on to its exec. Returns false if it could not be executed. */
bool command_release(void);
/* Ends a command that has yet to run its first instruction. */
void command_abandon(void);
bool command_has_ended(void);
/* Whether the command has ended. Unlike command_has_ended(), it is safe in a signal handler. */
bool command_is_gone(void);
/* Waits for the command. Returns its status as wait() gives it, or -1 if it never ran. */
int command_finish(void);

/* witness.c */

/* Starts the idle children that tell how a signal was sent. Call this with signals blocked. */
void witnesses_start(void);
/* Whether the signal that we have just got went to our whole process group. Ask once for each. */
bool witnesses_saw_group_signal(int number);
void witnesses_stop(void);

/* signals.c */

void signals_catch(void);
/* Notes where the rows go, so that a stalled reader cannot keep us from stopping. */
void signals_watch_output(int fd);
/* Lets the first Ctrl-C pass, since the source of our input will end on it. */
void signals_outlast_input(void);
/* Leaves it to @command to act on signals from now on. Call this with signals blocked. */
void signals_forward_to(pid_t command);
void signals_stop_forwarding(void);
/* In the main thread, returns. Any other thread ends, and interrupts the main one with @finish. */
void signals_hand_to_main_thread(void (*finish)(int unused));
/* Blocks the signals that we handle, and stores the earlier mask in @previous. */
void signals_block(sigset_t *previous);
/* Whether a signal has come since the last call. Call this with signals blocked. */
bool signals_take_news(void);
/* Restores, in a child, the dispositions and the mask that we started with. */
void signals_restore(void);
/* Returns the signal that has asked us to stop, or 0. */
int signals_stop_request(void);
/* Whether Ctrl-C has been pressed. */
bool signals_interrupted(void);
_Noreturn void signals_die_by(int signal);
