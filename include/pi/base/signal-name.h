/* The names of signals. */
#pragma once

#include <pi/base/str.h>

/* Appends a signal's name, such as SIGSEGV or SIGRTMIN+2. */
void put_signal(struct buf *out, int number);
/* Appends the exit code in a @status from wait(), or the signal that ended the process. */
void put_wait_status(struct buf *out, int status);
