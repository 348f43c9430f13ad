#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/progress.h>
#include <pi/cli/stream.h>

#include "internal.h"

static bool is_stream(const struct stat *file)
{
	return S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode);
}

bool cli_input_is_stream(void)
{
	struct stat in;

	return !fstat(STDIN_FILENO, &in) && is_stream(&in);
}

void stream_expect(const struct stat *in)
{
	struct stat out;

	if (is_stream(in))
		signals_outlast_input();
	if (S_ISREG(in->st_mode) && !fstat(cli_output(), &out) && in->st_dev == out.st_dev &&
	    in->st_ino == out.st_ino)
		cli_usage_error("the output file is also the input");
}

void cli_expect_stream(const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat in;

	/* It may be a directory of many files, and tell of many more. */
	file_raise_limit();
	file_widen_pipe(cli_output());
	if (is_stdin && isatty(STDIN_FILENO))
		cli_usage_error("expected a perf.data on stdin");
	if (!(is_stdin ? fstat(STDIN_FILENO, &in) : stat(path, &in)))
		stream_expect(&in);
}

bool cli_await_stream(int fd)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };

	if (poll(&input, 1, 0) <= 0)
		while (!cli_wait(&input, 1, -1) && !cli_should_stop())
			;
	return !cli_should_stop();
}

void cli_show_stream_progress(uint64_t done, uint64_t total)
{
	progress_update("reading", done, total);
}
