/* What an applet is, and what the command-line layer does for it. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/table/reader.h>
#include <pi/table/writer.h>

#define PROCINSPECT_VERSION "0.1.0"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_NO_MATCH = 1,
	STATUS_USAGE = 2,
	STATUS_FAILED = 3,
	STATUS_FAILED_BESIDE_COMMAND = 125,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
};

/* Stores @argument in @to. Returns NULL, or what the argument should have been. */
typedef const char *flag_parser(const char *argument, void *to);

/* A table of flags ends with one that has no name. */
struct flag {
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* its name in the help, or NULL if the flag takes none */
	flag_parser *parse;
	void *to;
	const char *help;
};

/* Each parser's comment says what its @to points at. */
flag_parser flag_bool;
flag_parser flag_text;	   /* to a const char pointer */
flag_parser flag_words;	   /* to a struct words, once for each use of the flag */
flag_parser flag_count;	   /* to a uint64_t, with k, M or G if liked */
flag_parser flag_positive; /* to a uint64_t above 0, with k, M or G if liked */
flag_parser flag_size;	   /* to a uint64_t of bytes, from 1 to 1G */
flag_parser flag_duration; /* to an int64_t of nanoseconds, above 0 */
flag_parser flag_percent;  /* to a decimal, from 0 to 100 */
flag_parser flag_pid;	   /* to a pid_t */

/* For flag_choice: @names ends with NULL, and @chosen becomes an index into it. */
struct choice {
	const char *const *names;
	int chosen;
};
flag_parser flag_choice;

enum applet_input {
	INPUT_ROWS,	      /* a filter: it takes no targets, and begins its own tables */
	INPUT_OPERANDS,	      /* its own flags and operands alone */
	INPUT_TARGETS,	      /* with none given, it reads them from stdin */
	INPUT_TARGETS_OR_ALL, /* with none given, it means all unless stdin is piped to it */
};

struct cli {
	struct words operands; /* of a filter */
	struct row_options *rows;
	struct writer *writer;
};

struct applet {
	const char *name; /* without "pi-" */
	const char *summary;
	const char *synopsis; /* what follows the flags */
	const char *examples;
	const struct flag *flags;
	enum applet_input input;
	bool prints_prose; /* which a terminal wraps, and does not cut */
	bool observes;	   /* over time: it takes -d and a command */
	bool has_live_pid; /* though it takes no targets, so its rows can have pi-ps's columns */
	/* Optional, for an applet with targets. Takes each operand that is not a pid. */
	void (*take_operand)(const char *operand);
	/* Optional, for completion. Calls @visit with each name that the applet's -e takes. */
	void (*each_event)(void (*visit)(const char *name, void *context), void *context);
	/* Optional. Adjusts the flags for rows to the applet's own, before the table begins. */
	void (*settle)(struct row_options *rows);
	/* Appends the columns on offer, once the flags are parsed. NULL if it prints no rows. */
	void (*columns)(struct columns *columns);
	/* Failures are reported through diag.h, from which the exit status follows. */
	void (*run)(struct cli *cli);
};

/* Runs @applet on a command line, and returns the exit status. */
int cli_main(const struct applet *applet, int argc, char **argv);

/*
 * Prints the completions of the last of @words, which are those after the applet's name. Returns
 * the exit status.
 */
int cli_complete(const struct applet *applet, int count, char **words);

/* Writes text other than rows, such as help, to stdout. Returns the exit status. */
int cli_print(struct str text);
/* Reports a mistake on the command line, and exits with STATUS_USAGE. */
PRINTF_LIKE(1, 2) _Noreturn void cli_usage_error(const char *format, ...);
/* Makes the exit status STATUS_NO_MATCH, unless something fails as well. */
void cli_note_no_match(void);
/* Whether to stop making rows: nobody wants more, or a signal has asked us to. */
bool cli_should_stop(void);

/* Flushes the rows and waits, by CLOCK_MONOTONIC. Returns false, sooner, if we should stop. */
bool cli_sleep_until(int64_t nanoseconds);

/*
 * Returns a reader of stdin that flushes our rows before it waits. Unless @may_be_terminal, a
 * terminal on stdin is a usage error.
 */
struct reader *cli_open_input(struct reader_options options, bool may_be_terminal);
/* Whether stdin is a pipe or a socket, whose rows may come over time. */
bool cli_input_is_stream(void);
/*
 * Has @tick called about every 50 ms, or more often, while stdin is read. @is_idle is whether no
 * input is waiting. It returns false to end the input there.
 */
void cli_tick_during_input(bool (*tick)(bool is_idle));
/* Counts the reads of stdin. When the count changes, what was learnt earlier may be stale. */
uint64_t cli_input_reads(void);
/*
 * Begins a filter's table, as writer_begin() does. Options that do not fit its first table are a
 * usage error.
 */
void cli_begin_table(const struct columns *columns, bool with_header);
/* Call this after reporting why an input table is unusable. Exits if no table has been begun. */
void cli_reject_table(void);

/*
 * Calls @visit for each target, which returns 0 or a negative errno. @what is what it reads of a
 * process, for the message about one that it may not. Returns whether another call could find any.
 */
bool cli_each_target(const char *what, int (*visit)(struct process *process, void *context),
		     void *context);
/* Whether the command line chose any processes, for an applet with INPUT_TARGETS. */
bool cli_has_targets(void);
/*
 * For take_operand(): notes that the operand filters the processes. With no target that means all
 * of them and, like any filter, never our own pipeline.
 */
void cli_note_search(void);
/* Whether the targets are all processes, with no selection. */
bool cli_targets_are_all(void);
/* Replaces the contents of @pids with the targets. Returns whether another call could find any. */
bool cli_list_targets(struct pids *pids);
/*
 * Calls @visit for each of @pids, which returns 0 or a negative errno. @what is what it reads of a
 * process, for the message about one that it may not.
 */
void cli_each_pid(const struct pids *pids, const char *what,
		  int (*visit)(struct process *process, void *context), void *context);

/* Whether the pids in /proc may be given to the kernel. Reports why if they may not. */
bool cli_proc_is_usable(void);
/* Reports the negative errno of reading @what of a process, with any remedy. */
void cli_report_unreadable(pid_t pid, const char *what, int err);
