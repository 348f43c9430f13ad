/* Small files, and files named by someone we do not trust. Failures are negative errnos. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

/* Replaces the contents of @out with the whole file. */
int file_read(int dir, const char *path, struct buf *out);
/* The same for a /proc file that is made in one piece, which saves the read that finds its end. */
int file_read_record(int fd, struct buf *out);
/* Replaces the contents of @out with the link's target. */
int file_read_link(int dir, const char *path, struct buf *out);
/* Reads a file that holds one integer, as sysctl and sysfs files do. */
int file_read_int(const char *path, int64_t *value);
/* Reads exactly @size bytes. */
bool file_read_at(int fd, void *to, size_t size, uint64_t offset);
int file_write_all(int fd, struct str bytes);
/* If @fd is a pipe, gives it room enough for its two ends to run side by side. */
void file_widen_pipe(int fd);
/* Lets us have as many descriptors as the hard limit allows. */
void file_raise_limit(void);
/* The same, and leaves in @bytes what it could not write. */
int file_write(int fd, struct str *bytes);
/* Writes @lines so that a full disk, or with @is_pipe our death, leaves none half written. */
int file_write_lines(int fd, struct str lines, bool is_pipe);

/*
 * Opens a regular file for reading, and never a FIFO, a device or a kernel's file: those give
 * -EINVAL. Unless @root is AT_FDCWD, neither ".." nor a symbolic link leads out of that directory.
 */
int file_open_regular(int root, const char *path);
