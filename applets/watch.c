/* pi-watch: a row for each exec and exit. */
#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/observe.h>
#include <pi/watch.h>

static void columns(struct columns *offered)
{
	columns_add(offered, "pid time action ppid uid host comm status elapsed args", "source");
}

static bool field(struct buf *out, int column, void *row)
{
	const struct watch_event *event = row;
	int status;

	switch (column) {
	case COL_PID:
		put_int(out, event->pid);
		break;
	case COL_TIME:
		put_seconds(out, event->time);
		break;
	case COL_ACTION:
		buf_add_text(out, watch_action_name(event->action));
		break;
	case COL_PPID:
		if (event->ppid)
			put_int(out, event->ppid);
		break;
	case COL_UID:
		if (event->has_uid)
			put_uint(out, event->uid);
		break;
	case COL_HOST:
		put_text(out, event->host);
		break;
	case COL_COMM:
		put_text(out, event->comm);
		break;
	case COL_STATUS:
		if (event->action == WATCH_EXIT && cli_command_status(event->pid, &status))
			put_wait_status(out, status);
		break;
	case COL_ELAPSED:
		if (event->elapsed >= 0)
			put_seconds(out, event->elapsed);
		break;
	case COL_ARGS:
		put_arguments(out, event->arguments);
		break;
	case COL_SOURCE:
		buf_add_text(out, "perf");
		break;
	}
	return true;
}

static void emit(const struct watch_event *event, void *writer)
{
	writer_row(writer, field, (void *)event);
}

static void run(struct cli *cli)
{
	const struct watch_options options = {
		.wants_host = writer_needs(cli->writer, COL_HOST),
		.wants_arguments = writer_needs(cli->writer, COL_ARGS),
		.emit = emit,
		.context = cli->writer,
	};
	struct feed feed = { .step = watch_step };
	const struct scope *scope = cli_scope();
	struct watch *watch = scope ? watch_open(scope, &options) : NULL;

	if (!watch)
		return;
	if (writer_was_asked_for(cli->writer, COL_STATUS))
		diag_note("the perf source knows the status only of a command that it launched");
	feed.context = watch;
	feed.fds = capture_fds(watch_capture(watch), &feed.fd_count);
	cli_observe(&feed);
	watch_close(watch);
}

const struct applet watch_applet = {
	.name = "watch",
	.summary = "report the programs that start and the processes that end",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples = "  pi-watch -- make                             everything that a build runs\n"
		    "  pi-watch -w 'elapsed>1s' -p 4242             a server's slow children\n"
		    "  pi-watch -d 60 -w action=exec | pi-top comm   what this machine starts\n",
	.input = INPUT_TARGETS_OR_ALL,
	.observes = true,
	.columns = columns,
	.run = run,
};
