/* An applet's run from start to end: its command line, its output and its exit status. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/cli/screen.h>
#include <pi/rows/join.h>

#include "internal.h"

static const struct applet *applet;
static struct row_options rows = { .limit = UINT64_MAX };
static struct cli cli = { .rows = &rows };
static struct choice format = { (const char *const[]){ "auto", "tsv", "table", "json", NULL }, 0 };
static struct choice input_form = { (const char *const[]){ "auto", "header", "no-header", "folded",
							   "folded-diff", "perf-script", NULL },
				    FORM_AUTO };
static const char *output_path;
static bool wants_json, wants_quiet, wants_strict, wants_help, wants_version;
static struct join *join;
static int output = STDOUT_FILENO;
static uint64_t input_reads;
static bool (*input_tick)(bool is_idle);
static bool has_command, matched_nothing, has_begun_table, runs_until_stopped;

static const struct flag row_flags[] = {
	{ 'o', "columns", "COLUMN,...", flag_words, &rows.select,
	  "choose columns; +A adds one, help lists them" },
	{ 'w', "where", "TEST", flag_words, &rows.where,
	  "keep rows where COLUMN = != < <= > >= ~ !~ VALUE" },
	{ 's', "sort", "COLUMN", flag_words, &rows.sort, "sort upwards, or downwards by -COLUMN" },
	{ 'n', "limit", "N", flag_count, &rows.limit, "stop after N rows" },
	{ 'H', "no-header", NULL, flag_bool, &rows.no_header, "leave out the header" },
	{ 0, "format", "FORMAT", flag_choice, &format,
	  "tsv, table or json; a terminal gets a table" },
	{ 0, "json", NULL, flag_bool, &wants_json, "the same as --format json" },
	{ 0, "redact", NULL, flag_bool, &rows.redacts, "mask what looks like a secret in args" },
	{ 0 },
};

static const struct flag input_flags[] = {
	{ 0, "input", "FORM", flag_choice, &input_form,
	  "header, no-header, folded, folded-diff, perf-script" },
	{ 0 },
};

static const struct flag general_flags[] = {
	{ 'O', "output", "FILE", flag_text, &output_path, "write to FILE, not to stdout" },
	{ 'q', "quiet", NULL, flag_bool, &wants_quiet, "no notes; errors and losses remain" },
	{ 0, "strict", NULL, flag_bool, &wants_strict, "any loss or skipped target is a failure" },
	{ 'h', "help", NULL, flag_bool, &wants_help, "show this help" },
	{ 0, "version", NULL, flag_bool, &wants_version, "show the version" },
	{ 0 },
};

void cli_usage_error(const char *format_text, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format_text);
	vsnprintf(text, sizeof(text), format_text, args);
	va_end(args);
	diag_error("%s", text);
	diag_error("usage: pi-%s [FLAG...] %s; --help says more", applet->name, applet->synopsis);
	exit(STATUS_USAGE);
}

int cli_print(struct str text)
{
	int err = file_write_all(STDOUT_FILENO, text);

	if (!err || err == -EPIPE)
		return STATUS_DONE;
	diag_error("cannot write: %s", strerror(-err));
	return STATUS_FAILED;
}

const struct applet *cli_applet(void)
{
	return applet;
}

const struct cli *cli_state(void)
{
	return &cli;
}

int cli_output(void)
{
	return output;
}

struct join *cli_join(void)
{
	return join;
}

void cli_note_no_match(void)
{
	matched_nothing = true;
}

bool cli_should_stop(void)
{
	return writer_is_done(cli.writer) || signals_stop_request();
}

bool cli_wait(const struct pollfd *fds, size_t count, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MS };
	static VEC(struct pollfd) polled;
	sigset_t unblocked;
	int ready = 0;

	/* An observer's header says that it is attached, and so must not come while it reads
	 * targets. */
	if (!applet->observes || observe_has_run())
		writer_flush(cli.writer);
	polled.len = 0;
	/* With no events asked for, this tells only that the reader has left. */
	vec_push(&polled, (struct pollfd){ .fd = output });
	for (size_t i = 0; i < count; i++)
		vec_push(&polled, fds[i]);
	signals_block(&unblocked);
	/* A signal that came just after the caller last looked must end this wait too. */
	if (!signals_take_news() && !cli_should_stop())
		ready = ppoll(polled.at, polled.len, timeout_ms < 0 ? NULL : &timeout, &unblocked);
	sigprocmask(SIG_SETMASK, &unblocked, NULL);
	if (ready > 0 && polled.at[0].revents)
		writer_note_reader_left(cli.writer);
	return ready > 0;
}

bool cli_sleep_until(int64_t nanoseconds)
{
	int64_t left;

	runs_until_stopped = true;
	writer_flush(cli.writer);
	while (!cli_should_stop() && !signals_interrupted() &&
	       (left = nanoseconds - clock_ns(CLOCK_MONOTONIC)) > 0)
		cli_wait(NULL, 0, (int)MIN(left / NS_PER_MS + 1, INT32_MAX));
	return !cli_should_stop() && !signals_interrupted();
}

uint64_t cli_input_reads(void)
{
	return input_reads;
}

void cli_tick_during_input(bool (*tick)(bool is_idle))
{
	input_tick = tick;
}

static bool wait_for_input(int fd)
{
	enum { TICK_MS = 50 };
	struct pollfd input = { .fd = fd, .events = POLLIN };

	/* While input keeps coming, rows leave as the writer's buffer fills, and at least this
	 * often. */
	static int64_t flush_due;
	int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);

	input_reads++;
	if (now < flush_due && poll(&input, 1, 0) > 0)
		return !cli_should_stop();
	flush_due = now + TICK_MS * NS_PER_MS;
	do {
		if (input_tick && !input_tick(!poll(&input, 1, 0)))
			return false;
	} while (!cli_wait(&input, 1, input_tick ? TICK_MS : -1) && !cli_should_stop());
	return !cli_should_stop();
}

struct reader *cli_reader_of(int fd, struct reader_options options)
{
	options.form = (enum input_form)input_form.chosen;
	options.wait = wait_for_input;
	return reader_new(fd, &options);
}

struct reader *cli_open_input(struct reader_options options, bool may_be_terminal)
{
	struct stat in;

	if (!may_be_terminal && isatty(STDIN_FILENO))
		cli_usage_error("expected rows on stdin");
	if (!fstat(STDIN_FILENO, &in))
		stream_expect(&in);
	return cli_reader_of(STDIN_FILENO, options);
}

void cli_reject_table(void)
{
	if (!has_begun_table)
		exit(STATUS_USAGE);
}

void cli_begin_table(const struct columns *columns, bool with_header)
{
	if (!writer_begin(cli.writer, columns, with_header))
		cli_reject_table();
	has_begun_table = true;
}

/* A file of ours must never take the place of a closed stdin, stdout or stderr. */
static void plug_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
			exit(STATUS_FAILED);
}

/* Returns our exit status for the command's wait @status. If it died of a signal, so do we. */
static int end_as_command(int status, bool failed)
{
	/* A shell ends a loop at Ctrl-C only if its child died of that signal. */
	if (status >= 0 && WIFSIGNALED(status))
		signals_die_by(WTERMSIG(status));
	return status < 0 || (!status && failed) ? STATUS_FAILED_BESIDE_COMMAND
						 : WEXITSTATUS(status);
}

static void finish_without_memory(int unused)
{
	(void)unused;
	screen_release();
	file_write_all(STDERR_FILENO, STR("procinspect: out of memory\n"));
	if (!has_command)
		_exit(STATUS_FAILED);
	close(output);
	_exit(end_as_command(command_finish(), true));
}

/* The main thread does the waiting, since the command cannot go on until its tracer has ended. */
static void die_of_exhaustion(void)
{
	if (has_command)
		signals_hand_to_main_thread(finish_without_memory);
	finish_without_memory(0);
}

static void answer_questions(const struct flag_group *groups)
{
	static struct buf text;

	if (wants_help)
		help_put_all(&text, applet, groups);
	else if (wants_version)
		buf_printf(&text, "pi-%s (procinspect) " PROCINSPECT_VERSION "\n", applet->name);
	if (text.len)
		exit(cli_print(buf_str(&text)));
	vec_foreach(list, &rows.select) {
		if (strcmp(*list, "help") != 0)
			continue;
		help_list_columns(applet, &rows);
		exit(diag_counts().errors ? STATUS_FAILED : STATUS_DONE);
	}
}

const struct flag_group *cli_flag_groups(const struct applet *of)
{
	static struct flag_group groups[7];

	groups[0] = (struct flag_group){ "Flags", of->flags };
	groups[1] =
		(struct flag_group){ "Targets", of->input >= INPUT_TARGETS ? target_flags : NULL };
	groups[2] = (struct flag_group){ "Observing", of->observes ? observe_flags : NULL };
	groups[3] = (struct flag_group){ "Rows", of->columns ? row_flags : NULL };
	groups[4] = (struct flag_group){ "Rows on stdin",
					 of->input != INPUT_OPERANDS ? input_flags : NULL };
	groups[5] = (struct flag_group){ "General", general_flags };
	return groups;
}

/* Returns the command to launch, if there is one. */
static char **parse_command_line(int argc, char **argv)
{
	const struct flag_group *groups = cli_flag_groups(applet);
	char **command = flags_parse(groups, argc, argv, &cli.operands);

	rows.format = wants_json ? FORMAT_JSON : (enum row_format)format.chosen;
	rows.is_stream = applet->observes;
	rows.is_prose = applet->prints_prose;
	if (wants_quiet)
		diag_set_quiet();
	answer_questions(groups);
	if (command && !applet->observes) {
		for (; *command; command++)
			vec_push(&cli.operands, *command);
		command = NULL;
	}
	if (command && !*command)
		cli_usage_error("expected a command after --");
	if (applet->input >= INPUT_TARGETS)
		targets_settle(applet, &cli.operands, command);
	if (applet->settle)
		applet->settle(&rows);
	return command;
}

static bool open_output(void)
{
	struct stat info;
	bool replace = false;

	if (output_path && strcmp(output_path, "-") != 0) {
		output = open(output_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
		if (output < 0) {
			diag_error("cannot write to %s: %s", output_path, strerror(errno));
			return false;
		}
		replace = !fstat(output, &info) && S_ISREG(info.st_mode);
	}
	signals_watch_output(output);
	cli.writer = writer_new(output, replace, &rows);
	return true;
}

static void run(char **command)
{
	if (applet->input != INPUT_ROWS) {
		static struct columns columns;

		columns = help_offered_columns(applet);
		join = join_new(&columns, applet->observes || applet->has_live_pid);
		writer_join(cli.writer, join_field, join);
		cli_begin_table(&columns, true);
	}
	if (targets.may_be_piped)
		targets.from_stdin = stdin_has_targets();
	observe_set_command(command, output == STDOUT_FILENO);
	applet->run(&cli);
	writer_report_unreadable(cli.writer);
	diag_clear_status();
	/* A run that failed outright prints no header. */
	if (writer_matches(cli.writer) || !diag_counts().errors)
		writer_finish(cli.writer);
	if (targets_matched_nothing() || (rows.where.len && !writer_matches(cli.writer)))
		cli_note_no_match();
	if (writer_reader_left(cli.writer))
		matched_nothing = false;
	writer_free(cli.writer);
	join_free(join);
	/* Now, so that the next filter can finish while we wait for the command. */
	if (close(output) && errno != EINTR)
		diag_error("cannot write the rows: %s", strerror(errno));
}

int cli_main(const struct applet *chosen, int argc, char **argv)
{
	static char program[32];
	struct diag_counts counts;
	char **command;
	bool failed;
	int status;

	applet = chosen;
	snprintf(program, sizeof(program), "pi-%s", applet->name);
	diag_set_program(program);
	mem_on_exhaustion(die_of_exhaustion);
	plug_closed_descriptors();
	stdout_mark();
	signals_catch();
	command = parse_command_line(argc, argv);
	has_command = command;
	if (open_output())
		run(command);

	status = command_finish();
	counts = diag_counts();
	failed = counts.errors || (wants_strict && counts.omissions);
	if (command)
		return end_as_command(status, failed);
	/* A signal is how an observation is meant to end. Anything else was cut short. */
	if (signals_stop_request() && !observe_has_run() && !runs_until_stopped)
		signals_die_by(signals_stop_request());
	if (counts.misuses)
		return STATUS_USAGE;
	return failed ? STATUS_FAILED : matched_nothing ? STATUS_NO_MATCH : STATUS_DONE;
}
