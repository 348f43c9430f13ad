/* The command that an applet launches. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/wait-status.h>
#include <pi/proc/login.h>

#include "internal.h"

/* For the held command, which is a copy of us. With no function, it is to go on to its exec. */
struct order {
	int (*function)(unsigned int argument);
	unsigned int argument;
};

static struct {
	const char *name;
	pid_t pid;
	int gate; /* orders go out; their results come back, or the errno of a failed exec */
	bool was_released, has_ended;
	int status;
	struct login login; /* that it is to run as, if that has a name */
} command;

_Noreturn static void await_release(char **argv, int gate, bool stdout_to_stderr)
{
	struct order order;
	int err;

	signals_restore();
	for (;;) {
		if (TEMP_FAILURE_RETRY(read(gate, &order, sizeof(order))) != sizeof(order))
			_exit(STATUS_FAILED_BESIDE_COMMAND);
		if (!order.function)
			break;
		err = order.function(order.argument);
		send(gate, &err, sizeof(err), MSG_NOSIGNAL);
	}
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	err = command.login.name ? -login_become(&command.login) : 0;
	if (!err) {
		execvp(argv[0], argv);
		err = errno;
	}
	send(gate, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

void command_choose_user(bool is_for_caller)
{
	const char *caller = geteuid() ? NULL : getenv("SUDO_UID");
	uid_t uid = 0;

	if (!caller || !user_parse(str_from(caller), &uid)) {
		if (is_for_caller)
			cli_usage_error("--as-caller is for a run under sudo");
	} else if (is_for_caller) {
		if (!login_find(uid, &command.login))
			cli_usage_error("--as-caller: no user has the id %s", caller);
	} else if (uid) {
		diag_hint("the command runs as root; give --as-caller to run it as %s",
			  user_name(uid));
	}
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

/* Returns false if no answer came, as after an exec. */
static bool give_order(const struct order *order, int *answer)
{
	return write(command.gate, order, sizeof(*order)) == sizeof(*order) &&
	       read(command.gate, answer, sizeof(*answer)) > 0;
}

int cli_command_call(int (*function)(unsigned int argument), unsigned int argument)
{
	int result;

	return give_order(&(struct order){ function, argument }, &result) ? result : -ESRCH;
}

bool command_release(void)
{
	int err = 0;

	command.was_released = true;
	if (give_order(&(struct order){ 0 }, &err))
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

bool command_is_gone(void)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, command.pid, &info, WEXITED | WNOWAIT | WNOHANG) && info.si_pid &&
	       wait_status_of(&info, &(int){ 0 });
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
	command.pid = 0;
	return command.was_released ? command.status : -1;
}
