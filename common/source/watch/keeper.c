/*
 * Events from a tracer that is a process of its own, the keeper.
 *
 * A job can stop at its opens or execs alone only by a seccomp filter. That cannot be taken off,
 * and with no tracer those calls fail. So the keeper stays until the last process of the job has
 * ended, however and whenever we end. It sends us events through a pipe for as long as we read
 * them.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/cursor.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/base/old-libc.h>
#include <pi/base/own-name.h>

#include "calls.h"
#include "tracer.h"

/* To wake us for each event would cost the job more than the event does. */
#define BATCH_NS (5 * NS_PER_MS)
/* In place of an action, for a warning of the tracer's. It is the event's first text. */
#define WARNING WATCH_ACTIONS

enum { READ_SIZE = 1 << 20, FAREWELL_MS = 200 };

struct keeper {
	struct watch *watch;
	pid_t pid;
	struct pollfd pipe;
	struct buf unread;
	bool has_ended;
};

/* The keeper's side. Its stdout is the pipe. */

static struct buf unsent;
static bool is_unheard;

static void flush_events(void)
{
	is_unheard = is_unheard || file_write_all(STDOUT_FILENO, buf_str(&unsent));
	unsent.len = 0;
}

/*
 * An event is written once its tracee runs again. An exit is written at once, since we stop reading
 * when the keeper lets us see the command's.
 */
static void send_event(const struct watch_event *event, void *unused)
{
	(void)unused;
	buf_add(&unsent, (struct str){ (const char *)event, sizeof(*event) });
	for (int text = 0; text < WATCH_TEXTS; text++)
		buf_add(&unsent, event->texts[text]);
	if (event->action == WATCH_EXIT)
		flush_events();
}

static void send_warning(const struct refusal *warning)
{
	send_event(
		&(struct watch_event){ .action = WARNING, .texts = { str_from(warning->cause) } },
		NULL);
}

static void give_up(void)
{
	_exit(EXIT_FAILURE);
}

/* Nothing that ends us by group or by name may end it, and it must keep nothing of ours open. */
static void stand_apart(int pipe)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	take_own_name("trace-keeper");
	dup2(pipe, STDOUT_FILENO);
	close(STDIN_FILENO);
	closefrom(STDERR_FILENO);
	if (chdir("/"))
		give_up();
	diag_divert(send_warning);
	mem_on_exhaustion(give_up);
}

/* The first thing that it sends is a struct refusal, which is zeroed if it is tracing. */
_Noreturn static void be_keeper(const struct watch *watch, int pipe)
{
	struct tracer_options options = tracer_options_of(watch);
	struct refusal why = { 0 };
	struct tracer *tracer;

	stand_apart(pipe);
	options.is_keeper = true;
	options.emit = send_event;
	tracer = tracer_seize(&options, &why);
	file_write_all(STDOUT_FILENO, (struct str){ (const char *)&why, sizeof(why) });
	while (tracer && tracer_step(tracer)) {
		flush_events();
		if (is_unheard)
			tracer_stop_looking(tracer);
	}
	_exit(EXIT_SUCCESS);
}

/* These two run in the held command. */

/* Under Yama, a tracer that is no ancestor needs leave. This gives it to us and our children. */
static int allow_keeper(unsigned int unused)
{
	(void)unused;
	prctl(PR_SET_PTRACER, getppid());
	return 0;
}

static int filter_calls(unsigned int actions)
{
	prctl(PR_SET_PTRACER, 0);
	return calls_install_filter(actions);
}

/* Our side. */

static void start(struct keeper *keeper, struct refusal *why)
{
	const struct watch_options *options = keeper->watch->options;
	int ends[2] = { -1, -1 }, err;

	options->command_call(allow_keeper, 0);
	keeper->pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (!keeper->pid)
		be_keeper(keeper->watch, ends[1]);
	err = keeper->pid < 0 ? errno : ESRCH;
	close(ends[1]);
	keeper->pipe = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	if (TEMP_FAILURE_RETRY(read(ends[0], why, sizeof(*why))) != sizeof(*why))
		refusal_write(why->cause, "cannot start a tracer: %s", strerror(err));
	err = is_refused(why) ? 0 : options->command_call(filter_calls, options->actions);
	if (err)
		refusal_write(why->cause, "the command cannot have a seccomp filter: %s",
			      strerror(-err));
}

static void keeper_close(void *state)
{
	struct keeper *keeper = state;
	struct pollfd hang_up = { .fd = keeper->pipe.fd };

	/* Most often the job has left nothing behind, and the keeper is about to exit. */
	if (keeper->has_ended || TEMP_FAILURE_RETRY(poll(&hang_up, 1, FAREWELL_MS)) > 0)
		waitpid(keeper->pid, NULL, 0);
	else
		diag_hint(
			"what still runs of the job stays traced by process %d, which ends with it",
			keeper->pid);
	close(keeper->pipe.fd);
	buf_free(&keeper->unread);
	free(keeper);
}

static void *keeper_open(struct watch *watch, struct refusal *why)
{
	struct keeper *keeper;

	if (!tracer_can_follow(watch->scope, why))
		return NULL;
	keeper = mem_zalloc(sizeof(*keeper));
	keeper->watch = watch;
	start(keeper, why);
	if (is_refused(why)) {
		if (keeper->pid > 0 && !kill(keeper->pid, SIGKILL))
			waitpid(keeper->pid, NULL, 0);
		close(keeper->pipe.fd);
		free(keeper);
		return NULL;
	}
	file_widen_pipe(keeper->pipe.fd);
	fcntl(keeper->pipe.fd, F_SETFL, O_NONBLOCK);
	watch->feed.fds = &keeper->pipe;
	watch->feed.fd_count = 1;
	return keeper;
}

/* Takes the next event, whose texts follow it. Returns false if it has not all come yet. */
static bool take_event(struct cursor *bytes, struct watch_event *event)
{
	struct str fixed = take_array(bytes, 1, sizeof(*event));

	if (bytes->has_failed)
		return false;
	memcpy(event, fixed.ptr, sizeof(*event));
	for (int text = 0; text < WATCH_TEXTS; text++)
		event->texts[text] = take_array(bytes, event->texts[text].len, 1);
	return !bytes->has_failed;
}

static void deliver_unread(struct keeper *keeper)
{
	struct cursor bytes = cursor_of(buf_str(&keeper->unread));
	struct str rest = cursor_rest(&bytes);

	for (struct watch_event event; take_event(&bytes, &event); rest = cursor_rest(&bytes)) {
		if (event.action == WARNING)
			diag_skip("%.*s", STR_ARG(event.texts[0]));
		else
			watch_deliver(keeper->watch, &event);
	}
	memmove(keeper->unread.data, rest.ptr, rest.len);
	keeper->unread.len = rest.len;
}

static void note_end(struct keeper *keeper)
{
	siginfo_t end = { 0 };

	keeper->has_ended = true;
	waitid(P_PID, keeper->pid, &end, WEXITED | WNOWAIT);
	if (end.si_code != CLD_EXITED || end.si_status)
		diag_error("the tracer, process %d, has died, so the job's watched calls now fail",
			   keeper->pid);
}

/* One read takes all that the pipe can hold. */
static bool keeper_step(void *state, bool is_last)
{
	struct keeper *keeper = state;
	struct watch *watch = keeper->watch;
	ssize_t got = read(keeper->pipe.fd, buf_reserve(&keeper->unread, READ_SIZE), READ_SIZE);

	(void)is_last;
	if (got > 0) {
		keeper->unread.len += (size_t)got;
		deliver_unread(keeper);
	} else if (!got && !keeper->has_ended) {
		note_end(keeper);
	}
	watch->feed.fd_count = got < 0;
	watch->due = got > 0 ? clock_ns(CLOCK_MONOTONIC) + BATCH_NS : INT64_MAX;
	return !keeper->has_ended;
}

const struct watch_source watch_by_keeper = {
	.name = "ptrace",
	.actions = ALL_ACTIONS,
	.open = keeper_open,
	.step = keeper_step,
	.close = keeper_close,
};
