/* Small files, and files named by someone we do not trust. Failures are negative errnos. */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

/* Replaces the contents of @out with the whole file. */
int file_read(int dir, const char *path, struct buf *out);
/* Replaces the contents of @out with all that is left to read of @fd. */
int file_read_fd(int fd, struct buf *out);
/*
 * Replaces the contents of @out with a /proc file that the kernel makes in one piece. A short read
 * ends such a file, which saves a system call.
 */
int file_read_record(int fd, struct buf *out);
/* Replaces the contents of @out with the link's target. */
int file_read_link(int dir, const char *path, struct buf *out);
/* Reads a file that holds one integer, as sysctl and sysfs files do. */
int file_read_int(const char *path, int64_t *value);
/* Reads exactly @size bytes. */
bool file_read_at(int fd, void *to, size_t size, uint64_t offset);
/* Writes all of @bytes to @fd, however many calls that takes. */
int file_write_all(int fd, struct str bytes);
/* If @fd is a pipe, enlarges it so that its writer and its reader can run at the same time. */
void file_widen_pipe(int fd);
/* Raises our limit on open descriptors to the hard limit. */
void file_raise_limit(void);
/* Writes @bytes to @fd. On failure, @bytes is left holding the unwritten part. */
int file_write(int fd, struct str *bytes);
/*
 * Writes @lines so that a full disk leaves no line half written. With @is_pipe, no line is left
 * half written if we are killed.
 */
int file_write_lines(int fd, struct str lines, bool is_pipe);

/*
 * Opens a regular file for reading, and never a FIFO, a device or a kernel's file: those give
 * -EINVAL. Unless @root is AT_FDCWD, neither ".." nor a symbolic link leads out of that directory.
 */
int file_open_regular(int root, const char *path);

/* Makes the directory @path, and any above it that are missing. Opens it as O_PATH. */
int file_make_directories(const char *path, bool is_public);
/*
 * Makes the file @name in @dir with what @fill writes, so that a reader sees all of it or none.
 * Others may read it only if it @is_public.
 */
int file_publish(int dir, const char *name, bool is_public,
		 int (*fill)(int fd, const void *context), const void *context);

/* The directory for temporary files: $TMPDIR, or else /tmp. */
const char *file_temporary_directory(void);
/* Makes an empty file there that has no name, and opens it for reading and writing. */
int file_open_temporary(void);
