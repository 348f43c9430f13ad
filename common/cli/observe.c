/* Observing over time: what, and until when. */
#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/progress.h>

#include "internal.h"

/* After Ctrl-C, how long we go on watching for the command to end of it. */
#define GRACE_NS NS_PER_SECOND

/* Sources wake us only when much has come, so this is how late a row can be. */
enum { STEP_MS = 50 };

static int64_t duration;
static char **command;
static bool rows_use_stdout, has_run, runs_as_caller;
static struct scope scope;

const struct flag observe_flags[] = {
	{ 'd', "duration", "SECONDS", flag_duration, &duration, "stop observing after this long" },
	{ 0, "as-caller", NULL, flag_bool, &runs_as_caller,
	  "under sudo, run the command as the user who called it" },
	{ 0 },
};

void observe_set_command(char **argv, bool rows_go_to_stdout)
{
	command = argv;
	rows_use_stdout = rows_go_to_stdout;
	if (command)
		command_choose_user(runs_as_caller);
	else if (runs_as_caller)
		cli_usage_error("--as-caller takes a command, after --");
}

char *const *cli_command(void)
{
	return command;
}

bool cli_rows_go_to_stdout(void)
{
	return rows_use_stdout;
}

bool observe_has_run(void)
{
	return has_run;
}

static int add_to_scope(struct process *process, void *context)
{
	(void)context;
	if (process->pid != proc_self())
		vec_push(&scope.pids, process->pid);
	return 0;
}

const struct scope *cli_scope(void)
{
	if (command) {
		pid_t pid = command_hold(command, rows_use_stdout);

		if (pid)
			vec_push(&scope.pids, pid);
		scope.starts_at_exec = true;
	} else if (!cli_proc_is_usable()) {
		return NULL;
	} else if (cli_targets_are_all()) {
		scope.is_machine = true;
	} else {
		cli_each_target("threads", add_to_scope, NULL);
		if (!scope.pids.len)
			cli_note_no_match();
	}
	/* We may need one for each thread on each CPU. The command keeps the old limit. */
	file_raise_limit();
	return scope.pids.len || scope.is_machine ? &scope : NULL;
}

static void follow(struct feed *feed)
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	int64_t now = start, deadline = duration ? now + duration : INT64_MAX;

	has_run = true;
	if (command && !command_release())
		return;
	if (command && feed->begin && !feed->begin(feed)) {
		command_abandon();
		return;
	}
	while (now < deadline && !cli_should_stop() && !command_has_ended()) {
		int64_t due = feed->due ? feed->due(feed) : deadline;
		int64_t left_ms = MAX(MIN(due, deadline) - now, 0) / NS_PER_MS + 1;

		/* The first wait writes the header, which so tells a reader that we are ready. */
		cli_wait(feed->fds, feed->fd_count, (int)MIN(left_ms, STEP_MS));
		if (!feed->step(feed, false))
			break;
		now = clock_ns(CLOCK_MONOTONIC);
		/* A command has the terminal for its own output. */
		if (duration && !command)
			progress_update("observing", (uint64_t)(now - start), (uint64_t)duration);
		if (signals_interrupted())
			deadline = MIN(deadline, now + (command ? GRACE_NS : 0));
	}
	feed->step(feed, true);
}

void cli_observe(struct feed *feed)
{
	if (!feed)
		return;
	follow(feed);
	feed->close(feed);
}
