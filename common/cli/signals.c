/* Ctrl-C, requests to stop, and passing signals on to a launched command. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/clock.h>
#include <pi/screen.h>

#include "internal.h"

/* timeout(1) sends each signal twice, to us and to our group. That is not a second Ctrl-C. */
#define ECHO_NS (100 * NS_PER_MS)

static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };
static const int forwarded[] = { SIGINT,  SIGTERM,  SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
				 SIGALRM, SIGWINCH, SIGPWR, SIGIO,   SIGPROF, SIGVTALRM };

static struct sigaction given[NSIG];
static sigset_t changed, given_mask;

static volatile sig_atomic_t stop_request, interrupted, outlasts_input, command, has_news;
static pid_t witness;
static int witness_socket = -1, output = STDOUT_FILENO;

void signals_die_by(int number)
{
	sigset_t only;

	screen_release();
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number);
}

/*
 * A signal does not say whether it was sent to us or to our whole group, in which case the command
 * has it already. So an idle child in the group keeps all signals blocked, and says when asked
 * whether it got this one too. The kernel signals a group's youngest member first.
 */
_Noreturn static void be_witness(int socket)
{
	unsigned char number;
	sigset_t set;

	sigfillset(&set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	prctl(PR_SET_NAME, "signal-witness");
	dup2(socket, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	while (read(STDIN_FILENO, &number, 1) == 1) {
		bool got_it;

		sigemptyset(&set);
		sigaddset(&set, number);
		got_it = sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0;
		if (write(STDIN_FILENO, &got_it, 1) != 1)
			break;
	}
	_exit(0);
}

static bool was_sent_to_group(int number)
{
	bool got_it = false;

	return write(witness_socket, &(unsigned char){ (unsigned char)number }, 1) == 1 &&
	       read(witness_socket, &got_it, 1) == 1 && got_it;
}

static bool is_repeat(int number)
{
	static int64_t first[NSIG];
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!first[number])
		first[number] = now;
	return now - first[number] > ECHO_NS;
}

/* After a request to stop, a reader that takes nothing for two seconds is not waited for. */
static void check_output(int number)
{
	static bool was_full;
	int saved_errno = errno;
	bool is_full = !poll(&(struct pollfd){ .fd = output, .events = POLLOUT }, 1, 0);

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
	if (command && (!was_sent_to_group(number) || getpgid(command) != getpgrp()))
		kill(command, number);
	if ((number == SIGINT || !witness) && is_repeat(number))
		signals_die_by(number);
	if (number == SIGINT)
		interrupted = true;
	if (!witness && !(number == SIGINT && outlasts_input))
		stop_request = number;
	if (stop_request && number != SIGINT) {
		sigaction(SIGALRM,
			  &(struct sigaction){ .sa_handler = check_output, .sa_flags = SA_RESTART },
			  NULL);
		alarm(1);
	}
	errno = saved_errno;
}

/* Its only job is to end a wait. */
static void on_child(int number)
{
	(void)number;
	has_news = true;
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
	int sockets[2];

	witness = -1;
	if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets)) {
		witness = fork();
		if (!witness)
			be_witness(sockets[1]);
		close(sockets[1]);
		witness_socket = sockets[0];
	}
	command = pid;
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		handle(forwarded[i], on_signal);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		handle(number, on_signal);
}

void signals_stop_forwarding(void)
{
	command = 0;
	close(witness_socket);
	if (witness > 0)
		waitpid(witness, NULL, 0);
}

int signals_stop_request(void)
{
	return stop_request;
}

bool signals_interrupted(void)
{
	return interrupted;
}
