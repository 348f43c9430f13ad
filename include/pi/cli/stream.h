/*
 * For an applet that reads something other than rows, such as a perf.data, from a file or a pipe.
 */
#pragma once

#include <pi/cli/cli.h>

/*
 * Prepares to read @path, which is "-" for stdin. It is a usage error if that is a terminal, or is
 * the file that the rows go to.
 */
void cli_expect_stream(const char *path);
/* Flushes the rows if @fd has nothing yet, and waits. Returns false, sooner, if we should stop. */
bool cli_await_stream(int fd);
/* Shows how many bytes have been read. */
void cli_show_stream_progress(uint64_t done, uint64_t total);
