#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/cli/screen.h>
#include <pi/table/writer.h>

#include "internal.h"

/*
 * The alternate screen would take with it whatever the rest of the pipeline had said, such as that
 * samples were lost. So the picture goes below a scrolling region, and the cursor stays in that.
 */
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_OR_SCROLL "\033D"
#define UP "\033[A"
#define ERASE_BELOW "\033[J"
#define SCROLL_ALL "\033[r"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define HOLD_DISPLAY "\033[?2026h"
#define SHOW_DISPLAY "\033[?2026l"
/* The cursor's own line may hold the start of someone's message. */
#define ERASE_PICTURE \
	SAVE_CURSOR SCROLL_ALL RESTORE_CURSOR DOWN_OR_SCROLL SAVE_CURSOR \
		"\r" ERASE_BELOW RESTORE_CURSOR UP

enum { LINES_LEFT_TO_OTHERS = 3 };

static int keyboard = -1;
static struct termios given_modes;
static volatile sig_atomic_t is_taken;

static bool is_foreground(void)
{
	return tcgetpgrp(keyboard) == getpgrp();
}

void screen_release(void)
{
	if (!is_taken)
		return;
	file_write_all(cli_output(), STR(ERASE_PICTURE WRAP_ON SHOW_DISPLAY));
	/* A shell that has taken the terminal back has set the modes that it wants. */
	if (is_foreground())
		tcsetattr(keyboard, TCSANOW, &given_modes);
	is_taken = false;
}

static void on_suspend(int number)
{
	struct sigaction ours;
	int saved_errno = errno;

	screen_release();
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(number);
	sigaction(number, &ours, NULL);
	errno = saved_errno;
}

static void catch_if_default(int number, void (*handler)(int))
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL)
		return;
	action = (struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER };
	sigaction(number, &action, NULL);
}

bool screen_open(void)
{
	const char *term = getenv("TERM");

	if (!term || !*term || !strcmp(term, "dumb") || tcgetpgrp(cli_output()) < 0)
		return false;
	keyboard = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (keyboard < 0)
		return false;
	catch_if_default(SIGTSTP, on_suspend);
	for (int number = 1; number < NSIG; number++)
		if (number != SIGCONT && number != SIGURG && number != SIGWINCH &&
		    number != SIGTTIN && number != SIGTTOU)
			catch_if_default(number, signals_die_by);
	atexit(screen_release);
	return true;
}

bool screen_has_unicode(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
	bool is_utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return is_utf8;
}

struct screen_size screen_size(void)
{
	struct winsize size;

	if (ioctl(keyboard, TIOCGWINSZ, &size) || size.ws_row <= LINES_LEFT_TO_OTHERS)
		return (struct screen_size){ 0 };
	return (struct screen_size){ size.ws_col, size.ws_row - (size_t)LINES_LEFT_TO_OTHERS };
}

/* At each picture, since a shell resets the modes of a job that SIGSTOP has stopped. */
static void take_keyboard(void)
{
	struct termios modes;

	if (!is_taken && tcgetattr(keyboard, &given_modes))
		return;
	is_taken = true;
	modes = given_modes;
	/* Without NOFLSH, Ctrl-C would discard the second half of an escape sequence. */
	modes.c_lflag = (modes.c_lflag & ~(tcflag_t)(ICANON | ECHO)) | NOFLSH;
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(keyboard, TCSANOW, &modes);
}

static void put_picture(struct buf *out, struct str lines, size_t room)
{
	size_t count = 0, top;

	for (struct str rest = lines; rest.len && count < room; count++)
		str_cut(&rest, '\n');
	top = room + LINES_LEFT_TO_OTHERS - count;
	buf_add_text(out, HOLD_DISPLAY ERASE_PICTURE);
	for (size_t i = 0; i < 2 * count; i++)
		buf_add_text(out, i < count ? DOWN_OR_SCROLL : UP);
	buf_printf(out, SAVE_CURSOR WRAP_OFF "\033[1;%zur", top);
	for (size_t i = 1; i <= count; i++) {
		buf_printf(out, "\033[%zuH", top + i);
		buf_add(out, str_cut(&lines, '\n'));
	}
	buf_add_text(out, RESTORE_CURSOR WRAP_ON SHOW_DISPLAY);
}

static void draw(struct str lines)
{
	size_t room = screen_size().height;
	sigset_t suspend, previous;
	struct buf out = { 0 };

	put_picture(&out, lines, room);
	sigemptyset(&suspend);
	sigaddset(&suspend, SIGTSTP);
	sigprocmask(SIG_BLOCK, &suspend, &previous);
	if (room && is_foreground()) {
		take_keyboard();
		/* One write, which the kernel does not mix with another program's. */
		file_write_all(cli_output(), buf_str(&out));
	} else {
		screen_release();
	}
	sigprocmask(SIG_SETMASK, &previous, NULL);
	buf_free(&out);
}

void screen_draw_table(const char *status, struct str table, size_t *height)
{
	int width = (int)screen_size().width;
	struct buf picture = { 0 };
	size_t lines = 0;

	buf_printf(&picture, "\033[7m%-*.*s\033[m\n", width, width, status);
	/* The terminal would put the last character of a long line in its last cell. */
	put_cut_lines(&picture, table, (size_t)width);
	for (size_t i = 0; i < picture.len; i++)
		lines += picture.data[i] == '\n';
	*height = MAX(*height, lines);
	buf_fill(&picture, '\n', *height - lines);
	draw(buf_str(&picture));
	buf_free(&picture);
}

char screen_key(void)
{
	char key;

	return is_taken && is_foreground() && read(keyboard, &key, 1) == 1 ? key : '\0';
}
