/*
 * Whether stdin names the targets of an applet that would otherwise take every process. To take
 * them all by mistake could have xargs kill them all, and to read by mistake could hang a script.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/proc/pipeline.h>

#include "internal.h"

/* A bit of a pipe's mode that means nothing to the kernel. It outlasts the applet that set it. */
#define APPLET_MARK S_ISVTX

enum { PEEK_SIZE = 64 << 10 };

void stdout_mark(void)
{
	struct statfs system;
	struct stat info;

	if (!fstat(STDOUT_FILENO, &info) && S_ISFIFO(info.st_mode) &&
	    !fstatfs(STDOUT_FILENO, &system) && system.f_type == PIPEFS_MAGIC)
		fchmod(STDOUT_FILENO, info.st_mode | APPLET_MARK);
}

static bool is_written_by_applet(void)
{
	struct stat info;

	return !fstat(STDIN_FILENO, &info) && S_ISFIFO(info.st_mode) && info.st_mode & APPLET_MARK;
}

/* Waits until stdin has something or ends, or until an applet proves to be its writer. */
static void await_writer(void)
{
	enum { LOOK_MS = 50, LOOKS_BEFORE_HINT = 40 };
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	for (size_t looks = 1;
	     !is_written_by_applet() && !signals_stop_request() && poll(&input, 1, LOOK_MS) < 1;
	     looks++)
		if (looks == LOOKS_BEFORE_HINT)
			diag_hint("waiting for targets on stdin; -a takes every process");
}

/* Copies what waits on stdin to @text, and leaves it there. */
static void peek(const struct stat *in, struct buf *text)
{
	char *to = buf_reserve(text, PEEK_SIZE);
	ssize_t got = 0;
	int copy[2];

	if (S_ISREG(in->st_mode)) {
		got = pread(STDIN_FILENO, to, PEEK_SIZE, lseek(STDIN_FILENO, 0, SEEK_CUR));
	} else if (S_ISSOCK(in->st_mode)) {
		got = recv(STDIN_FILENO, to, PEEK_SIZE, MSG_PEEK | MSG_DONTWAIT);
	} else if (!pipe2(copy, O_CLOEXEC)) {
		if (tee(STDIN_FILENO, copy[1], PEEK_SIZE, SPLICE_F_NONBLOCK) > 0)
			got = read(copy[0], to, PEEK_SIZE);
		close(copy[0]);
		close(copy[1]);
	}
	text->len = got > 0 ? (size_t)got : 0;
}

bool stdin_has_targets(void)
{
	enum stdin_origin origin;
	struct buf text = { 0 };
	bool has_targets;
	struct stat in;

	if (fstat(STDIN_FILENO, &in) ||
	    !(S_ISFIFO(in.st_mode) || S_ISSOCK(in.st_mode) || S_ISREG(in.st_mode)))
		return false;
	origin = stdin_origin();
	if (origin == STDIN_WRAPPED && is_written_by_applet())
		diag_hint(
			"stdin is shared with the program that runs us, so every process is taken; "
			"give - to take the targets from stdin");
	if (origin != STDIN_FED && origin != STDIN_LEFT)
		return false;
	if (origin == STDIN_FED)
		await_writer();
	peek(&in, &text);
	/* A stage that has found nothing has named no process. */
	has_targets = is_written_by_applet() ||
		      (str_trim(buf_str(&text)).len ? text_has_pids(buf_str(&text))
						    : origin == STDIN_FED);
	if (!has_targets && text.len)
		diag_hint("stdin holds no pids, so every process is taken");
	buf_free(&text);
	return has_targets;
}
