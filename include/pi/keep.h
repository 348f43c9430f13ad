/*
 * Saving the objects that addresses fall in, for --keep. From keep_begin() to keep_end(), each one
 * that any address space opens is copied to DIR/.build-id/xx/yyyy, on a thread of its own.
 */
#pragma once

#include <pi/elf.h>

/* Makes the directory if need be. Reports why if it cannot. */
bool keep_begin(const char *directory);
/* Does nothing unless keeping has begun. The file stays the caller's. */
void keep_object(const struct elf_file *file, const char *path);
/* Waits for the copies, and reports those that failed. Does nothing unless keeping has begun. */
void keep_end(void);
