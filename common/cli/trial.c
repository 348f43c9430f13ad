#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/trial.h>

#include "internal.h"

#define SELF "/proc/self/exe"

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
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
	err = posix_spawn(&pid, SELF, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!err && waitpid(pid, &status, 0) < 0)
		err = errno;
	close(input);
	close(rows);
	return err ? -err : status;
}

/* The first message, without the applet's name and what it could not do. */
static void put_refusal(struct buf *out, int messages, int status)
{
	char text[2048];
	ssize_t size = pread(messages, text, sizeof(text), 0);
	struct str rest = { text, size > 0 ? (size_t)size : 0 }, line = str_cut(&rest, '\n');

	if (status < 0) {
		buf_printf(out, "cannot run " SELF ": %s; mount /proc", strerror(-status));
	} else if (str_starts(line, "pi-")) {
		for (const char *colon; (colon = memmem(line.ptr, line.len, ": ", 2)) &&
					(str_starts(line, "pi-") || str_starts(line, "cannot ") ||
					 str_starts(line, "no "));)
			line = str_between(colon + 2, str_end(line));
		buf_add(out, line);
	} else {
		buf_add_text(out, "a trial gave nothing, and ended with status ");
		put_wait_status(out, status);
	}
}

void trial_run(const char *command, struct buf *refusal)
{
	int messages = memfd_create("messages", MFD_CLOEXEC), sockets[2] = { -1, -1 }, status;
	struct buf text = { 0 };
	VEC(char *) argv = { 0 };

	buf_add(&text, STR("procinspect\0"));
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
		put_refusal(refusal, messages, status);
	close(sockets[0]);
	close(sockets[1]);
	close(messages);
	vec_free(&argv);
	buf_free(&text);
}
