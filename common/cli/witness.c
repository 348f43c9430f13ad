/*
 * A signal does not say whether it was sent to us or to our whole process group, in which case the
 * command has it already. So an idle child in the group keeps all signals blocked, and says when
 * asked whether it got this one too. The kernel signals a group's youngest member first.
 *
 * That child has a name of its own, but pidof and killall also find processes by their program's
 * file. So it has a twin outside the group: a signal that both got was not the group's.
 */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/old-libc.h>
#include <pi/base/own-name.h>

#include "internal.h"

static struct witness {
	pid_t pid;
	int socket;
} inside = { .socket = -1 }, outside = { .socket = -1 };

_Noreturn static void be_witness(int socket)
{
	unsigned char number;
	sigset_t set;

	sigfillset(&set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	dup2(socket, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	take_own_name("signal-witness");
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

static void start(struct witness *witness)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return;
	witness->pid = fork();
	if (!witness->pid)
		be_witness(sockets[1]);
	close(sockets[1]);
	witness->socket = sockets[0];
}

/* Whoever signals the two in order of pid reaches the inner one last, or us last of all. */
void witnesses_start(void)
{
	start(&outside);
	if (outside.pid > 0)
		setpgid(outside.pid, outside.pid);
	start(&inside);
}

static bool has_got(const struct witness *witness, int number)
{
	bool got_it = false;

	return write(witness->socket, &(unsigned char){ (unsigned char)number }, 1) == 1 &&
	       read(witness->socket, &got_it, 1) == 1 && got_it;
}

bool witnesses_saw_group_signal(int number)
{
	return has_got(&inside, number) && !has_got(&outside, number);
}

static void stop(struct witness *witness)
{
	close(witness->socket);
	/* It may have been stopped. */
	if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
		waitpid(witness->pid, NULL, 0);
	*witness = (struct witness){ .socket = -1 };
}

void witnesses_stop(void)
{
	stop(&inside);
	stop(&outside);
}
