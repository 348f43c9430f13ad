/* Ctrl-C, requests to stop, and passing signals on to a launched command. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/cli/screen.h>

#include "internal.h"

/* timeout(1) sends each signal twice, to us and to our group. That is not a second Ctrl-C. */
#define ECHO_NS (100 * NS_PER_MS)

/* No program uses it, and we do not pass it on. */
#define HANDOVER_SIGNAL SIGSTKFLT

static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };
static const int forwarded[] = { SIGINT,  SIGTERM,  SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
				 SIGALRM, SIGWINCH, SIGPWR, SIGIO,   SIGPROF, SIGVTALRM };

static struct sigaction given[NSIG];
static sigset_t changed, given_mask;

static volatile sig_atomic_t stop_request, interrupted, outlasts_input, command, has_news;
static bool has_launched;
static int output = STDOUT_FILENO;

void signals_die_by(int number)
{
	sigset_t only;

	screen_release();
	/* A core of ours would tell nothing, and could replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number);
}

static bool is_repeat(int number)
{
	static int64_t first[NSIG];
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!first[number])
		first[number] = now;
	return now - first[number] > ECHO_NS;
}

static bool output_is_full(void)
{
	return !poll(&(struct pollfd){ .fd = output, .events = POLLOUT }, 1, 0);
}

/* After a second Ctrl-C we stay for the command's sake, but not for a stalled reader's. */
static void leave_if_stalled(void)
{
	if (command && stop_request && output_is_full() && command_is_gone())
		signals_die_by(stop_request);
}

/* After a request to stop, a reader that takes nothing for two seconds is not waited for. */
static void check_output(int number)
{
	static bool was_full;
	int saved_errno = errno;
	bool is_full = output_is_full();

	(void)number;
	if (is_full && was_full)
		signals_die_by(stop_request);
	was_full = is_full;
	alarm(1);
	errno = saved_errno;
}

static void on_signal(int number)
{
	int saved_errno = errno;

	has_news = true;
	if (command && (!witnesses_saw_group_signal(number) || getpgid(command) != getpgrp()))
		kill(command, number);
	if ((number == SIGINT || !has_launched) && is_repeat(number)) {
		if (!command)
			signals_die_by(number);
		stop_request = number;
		leave_if_stalled();
	}
	if (number == SIGINT)
		interrupted = true;
	if (!has_launched && !(number == SIGINT && outlasts_input))
		stop_request = number;
	if (!has_launched && number != SIGINT) {
		sigaction(SIGALRM,
			  &(struct sigaction){ .sa_handler = check_output, .sa_flags = SA_RESTART },
			  NULL);
		alarm(1);
	}
	errno = saved_errno;
}

static void on_child(int number)
{
	int saved_errno = errno;

	(void)number;
	has_news = true;
	leave_if_stalled();
	errno = saved_errno;
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	if (sigismember(&changed, number))
		return;
	sigaction(number, NULL, &given[number]);
	/* What nohup ignores stays ignored. A shell ignores SIGINT in every background job. */
	if (handler == on_signal && number != SIGINT && given[number].sa_handler == SIG_IGN)
		return;
	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
	sigaddset(&changed, number);
}

void signals_catch(void)
{
	sigemptyset(&changed);
	handle(SIGPIPE, SIG_IGN);
	handle(SIGXFSZ, SIG_IGN);
	handle(SIGCHLD, on_child);
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		handle(stopping[i], on_signal);
	sigprocmask(SIG_UNBLOCK, &changed, &given_mask);
}

void signals_watch_output(int fd)
{
	output = fd;
}

void signals_outlast_input(void)
{
	outlasts_input = true;
}

void signals_block(sigset_t *previous)
{
	sigprocmask(SIG_BLOCK, &changed, previous);
}

bool signals_take_news(void)
{
	bool had_news = has_news;

	has_news = false;
	return had_news;
}

void signals_restore(void)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&changed, number) == 1)
			sigaction(number, &given[number], NULL);
	sigprocmask(SIG_SETMASK, &given_mask, NULL);
}

void signals_forward_to(pid_t pid)
{
	witnesses_start();
	has_launched = true;
	command = pid;
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		handle(forwarded[i], on_signal);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		handle(number, on_signal);
}

void signals_stop_forwarding(void)
{
	command = 0;
	witnesses_stop();
}

void signals_hand_to_main_thread(void (*finish)(int unused))
{
	if (gettid() == getpid())
		return;
	signal(HANDOVER_SIGNAL, finish);
	tgkill(getpid(), getpid(), HANDOVER_SIGNAL);
	/* Unlike pthread_exit(), this needs no memory. */
	syscall(SYS_exit, 0);
}

int signals_stop_request(void)
{
	return stop_request;
}

bool signals_interrupted(void)
{
	return interrupted;
}
