/* The command that an applet launches. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/diag.h>
#include <pi/wait-status.h>

#include "internal.h"

static struct {
	const char *name;
	pid_t pid;
	int gate; /* a byte from us lets it go; an errno from it says that exec failed */
	bool was_released, has_ended;
	int status;
} command;

_Noreturn static void await_release(char **argv, int gate, bool stdout_to_stderr)
{
	char go;
	int err;

	signals_restore();
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(STATUS_FAILED_BESIDE_COMMAND);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	err = errno;
	send(gate, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

pid_t command_hold(char **argv, bool stdout_to_stderr)
{
	int gate[2], err = 0;
	sigset_t unblocked;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate)) {
		diag_error("cannot launch %s: %s", argv[0], strerror(errno));
		return 0;
	}
	signals_block(&unblocked);
	command.pid = fork();
	if (!command.pid) {
		close(gate[0]);
		await_release(argv, gate[1], stdout_to_stderr);
	}
	err = errno;
	close(gate[1]);
	command.name = argv[0];
	command.gate = gate[0];
	if (command.pid > 0) {
		signals_forward_to(command.pid);
	} else {
		diag_error("cannot launch %s: %s", argv[0], strerror(err));
		close(command.gate);
		command.pid = 0;
	}
	sigprocmask(SIG_SETMASK, &unblocked, NULL);
	return command.pid;
}

bool command_release(void)
{
	int err = 0;

	command.was_released = true;
	if (write(command.gate, "", 1) == 1 && read(command.gate, &err, sizeof(err)) > 0)
		diag_error("cannot run %s: %s", command.name, strerror(err));
	close(command.gate);
	command.gate = -1;
	return !err;
}

void command_abandon(void)
{
	kill(command.pid, SIGKILL);
	command.was_released = false;
}

/* It stays unreaped: a source may have yet to see it, and signals are still sent to its pid. */
static bool await_end(int options)
{
	siginfo_t info = { 0 };

	/* One that another of our threads traces reports its stops too. */
	while (!command.has_ended &&
	       !waitid(P_PID, command.pid, &info, WEXITED | WNOWAIT | options)) {
		command.has_ended = info.si_pid && wait_status_of(&info, &command.status);
		if (options & WNOHANG)
			break;
	}
	return command.has_ended;
}

bool command_has_ended(void)
{
	return command.pid && await_end(WNOHANG);
}

bool cli_command_status(pid_t pid, int *status)
{
	if (pid != command.pid || !await_end(0))
		return false;
	*status = command.status;
	return true;
}

int command_finish(void)
{
	if (!command.pid)
		return -1;
	if (command.gate >= 0)
		close(command.gate);
	if (!await_end(0))
		return -1;
	signals_stop_forwarding();
	waitpid(command.pid, NULL, 0);
	if (!command.was_released)
		return -1;
	return WIFSIGNALED(command.status) ? 128 + WTERMSIG(command.status)
					   : WEXITSTATUS(command.status);
}
