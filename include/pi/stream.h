/* For an applet whose input is a file or a pipe of bytes that are no rows. */
#pragma once

#include <pi/cli.h>

/*
 * Prepares to read @path, which is "-" for stdin. It is a usage error if that is a terminal, or
 * where the rows go.
 */
void cli_expect_stream(const char *path);
/* Flushes the rows if @fd has nothing yet, and waits. Returns false, sooner, if we should stop. */
bool cli_await_stream(int fd);
/* Shows how many bytes have been read. */
void cli_show_stream_progress(uint64_t done, uint64_t total);
