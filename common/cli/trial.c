#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/signal-name.h>
#include <pi/cli/trial.h>

#include "internal.h"

#define SELF "/proc/self/exe"

/* Where the process on trial writes a struct refusal for each message. */
enum { REFUSALS_FD = 3 };

static void send_refusal(const struct refusal *refusal)
{
	file_write_all(REFUSALS_FD, (struct str){ (const char *)refusal, sizeof(*refusal) });
}

void trial_begin(void)
{
	/* Run by hand, it has no such descriptor, and its messages go to stderr. */
	if (!fcntl(REFUSALS_FD, F_SETFD, FD_CLOEXEC))
		diag_divert(send_refusal);
}

/* Returns the wait status, or a negative errno. */
static int run_quietly(char **argv, int messages)
{
	posix_spawn_file_actions_t actions;
	/* Not /dev/null, which a bare chroot lacks. */
	int input = memfd_create("input", MFD_CLOEXEC), rows = memfd_create("rows", MFD_CLOEXEC);
	int status, err;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, rows, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, rows, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, messages, REFUSALS_FD);
	err = posix_spawn(&pid, SELF, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!err && waitpid(pid, &status, 0) < 0)
		err = errno;
	close(input);
	close(rows);
	return err ? -err : status;
}

/* Why a trial that ended with @status failed: its first message, if it sent any. */
static struct refusal read_refusal(int messages, int status)
{
	struct refusal refusal;
	struct buf cause = { 0 };

	if (status < 0) {
		buf_printf(&cause, "cannot run " SELF ": %s", strerror(-status));
		refusal = refusal_of(buf_text(&cause), "mount /proc");
	} else if (pread(messages, &refusal, sizeof(refusal), 0) != sizeof(refusal)) {
		buf_add_text(&cause, "a trial gave nothing, and ended with status ");
		put_wait_status(&cause, status);
		refusal = refusal_of(buf_text(&cause), NULL);
	}
	buf_free(&cause);
	return refusal;
}

struct refusal trial_run(const char *command)
{
	int messages = memfd_create("messages", MFD_CLOEXEC), sockets[2] = { -1, -1 }, status;
	struct refusal refusal = { 0 };
	struct buf text = { 0 };
	VEC(char *) argv = { 0 };

	buf_add(&text, STR("procinspect\0" TRIAL_FLAG "\0"));
	for (struct str rest = str_from(command), word; (word = str_word(&rest)).len;) {
		if (str_is(word, "OURS"))
			put_int(&text, getpid());
		else if (str_is(word, "ADDRESS"))
			put_hex(&text, (uintptr_t)command);
		else
			buf_add(&text, str_is(word, "COMMAND") ? STR(SELF "\0--list") : word);
		buf_add_char(&text, '\0');
	}
	for (char *word = text.data; word < text.data + text.len; word += strlen(word) + 1)
		vec_push(&argv, word);
	vec_push(&argv, NULL);
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets);
	status = run_quietly(argv.at, messages);
	if (status)
		refusal = read_refusal(messages, status);
	close(sockets[0]);
	close(sockets[1]);
	close(messages);
	vec_free(&argv);
	buf_free(&text);
	return refusal;
}
