/* What an applet is, and what the command-line layer does for it. */
#pragma once

#include <pi/proc.h>
#include <pi/reader.h>
#include <pi/writer.h>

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

flag_parser flag_bool;	   /* to a bool */
flag_parser flag_text;	   /* to a const char pointer */
flag_parser flag_words;	   /* to a struct words, once for each use of the flag */
flag_parser flag_count;	   /* to a uint64_t, with k, M or G if liked */
flag_parser flag_positive; /* the same, but not 0 */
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
	INPUT_TARGETS_OR_ALL, /* with none given, it means all */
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
	/* For one with targets and other operands too: takes any that is no pid. May be NULL. */
	void (*take_operand)(const char *operand);
	/* For completion: calls @visit with each name that its -e takes. May be NULL. */
	void (*each_event)(void (*visit)(const char *name, void *context), void *context);
	/* Appends the columns on offer, once the flags are parsed. NULL if it prints no rows. */
	void (*columns)(struct columns *columns);
	/* Failures are reported through diag.h, from which the exit status follows. */
	void (*run)(struct cli *cli);
};

/* Returns the exit status. */
int cli_main(const struct applet *applet, int argc, char **argv);

/* Prints what may stand for the last of @words, which follow the applet's name. Returns the same.
 */
int cli_complete(const struct applet *applet, int count, char **words);

/* Writes text that is no rows to stdout, and returns the exit status. */
int cli_print(struct str text);
PRINTF_LIKE(1, 2) _Noreturn void cli_usage_error(const char *format, ...);
/* Makes the exit status 1, unless there is worse. */
void cli_note_no_match(void);
/* Whether to stop making rows: nobody wants more, or a signal has asked us to. */
bool cli_should_stop(void);

/* Flushes the rows and waits, by CLOCK_MONOTONIC. Returns false, sooner, if we should stop. */
bool cli_sleep_until(int64_t nanoseconds);

/* A reader of stdin that flushes our rows before it waits. Ends us if stdin is a terminal. */
struct reader *cli_open_input(struct reader_options options, bool may_be_terminal);
/* Whether stdin is a pipe or a socket, whose rows may come over time. */
bool cli_input_is_stream(void);
/*
 * Has @tick called about every 50 ms, or more often, while stdin is read. @is_idle is whether no
 * input is waiting. It returns false to end the input there.
 */
void cli_tick_during_input(bool (*tick)(bool is_idle));
/* Changes with each read of stdin, after which what was learnt before may be stale. */
uint64_t cli_input_reads(void);
/* writer_begin() for a filter. Options that do not fit its first table are a usage error. */
void cli_begin_table(const struct columns *columns, bool with_header);
/* For a filter that cannot use a table, and has said why. */
void cli_reject_table(void);

/*
 * Calls @visit for each target, which returns 0 or a negative errno. @what is what it reads of a
 * process, for the message about one that it may not. Returns whether another call could find any.
 */
bool cli_each_target(const char *what, int (*visit)(struct process *process, void *context),
		     void *context);
/* Replaces the contents of @pids with the targets, and returns the same. */
bool cli_list_targets(struct pids *pids);
/* The same as cli_each_target() for processes of the applet's own choosing. */
void cli_each_pid(const struct pids *pids, const char *what,
		  int (*visit)(struct process *process, void *context), void *context);

/* Whether the pids in /proc may be given to the kernel. Reports why not. */
bool cli_proc_is_usable(void);
/* Reports the negative errno of reading @what of a process, with any remedy. */
void cli_report_unreadable(pid_t pid, const char *what, int err);
