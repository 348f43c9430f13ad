#include <signal.h>
#include <sys/wait.h>

#include <pi/base/number.h>
#include <pi/base/old-libc.h>
#include <pi/base/signal-name.h>

void put_signal(struct buf *out, int number)
{
	const char *name = number == SIGIO ? "IO" : sigabbrev_np(number);

	buf_add(out, STR("SIG"));
	if (name) {
		buf_add_text(out, name);
	} else if (number >= SIGRTMIN) {
		buf_add_text(out, number == SIGRTMIN ? "RTMIN" : "RTMIN+");
		if (number != SIGRTMIN)
			put_int(out, number - SIGRTMIN);
	} else {
		put_int(out, number);
	}
}

void put_wait_status(struct buf *out, int status)
{
	if (WIFSIGNALED(status))
		put_signal(out, WTERMSIG(status));
	else
		put_int(out, WEXITSTATUS(status));
}
