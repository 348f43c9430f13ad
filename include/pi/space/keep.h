/*
 * Saving the objects that addresses fall in, for --keep. From keep_begin() to keep_end(), each one
 * that any address space opens is copied to DIR/.build-id/xx/yyyy, on a thread of its own.
 */
#pragma once

#include <pi/elf/elf.h>

/* Starts to keep objects in @directory, making it if need be. Reports why if it cannot. */
bool keep_begin(const char *directory);
/* Starts to copy @file, which stays the caller's. Does nothing unless keeping has begun. */
void keep_object(const struct elf_file *file, const char *path);
/* Waits for the copies, and reports those that failed. Does nothing unless keeping has begun. */
void keep_end(void);
