#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/number.h>

static int read_to_end(int fd, struct buf *out, bool ends_at_short_read)
{
	out->len = 0;
	for (;;) {
		char *end = buf_reserve(out, 1024);
		size_t room = out->cap - out->len - 1;
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, room));

		if (got < 0)
			return -errno;
		out->len += got;
		if (!got || (ends_at_short_read && (size_t)got < room))
			return 0;
	}
}

int file_read(int dir, const char *path, struct buf *out)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), err;

	out->len = 0;
	if (fd < 0)
		return -errno;
	err = read_to_end(fd, out, false);
	close(fd);
	return err;
}

int file_read_record(int fd, struct buf *out)
{
	return read_to_end(fd, out, true);
}

int file_read_link(int dir, const char *path, struct buf *out)
{
	ssize_t len;

	out->len = 0;
	len = readlinkat(dir, path, buf_reserve(out, PATH_MAX), PATH_MAX);
	if (len < 0)
		return -errno;
	out->len = len;
	return 0;
}

int file_read_int(const char *path, int64_t *value)
{
	struct buf text = { 0 };
	int err = file_read(AT_FDCWD, path, &text);

	if (!err && !parse_int(str_trim(buf_str(&text)), value))
		err = -EINVAL;
	buf_free(&text);
	return err;
}

bool file_read_at(int fd, void *to, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

int file_write_all(int fd, struct str bytes)
{
	while (bytes.len) {
		ssize_t done = write(fd, bytes.ptr, bytes.len);

		if (done >= 0)
			bytes = str_skip(bytes, done);
		else if (errno == EAGAIN) /* another holder of the pipe made it non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

static int open_path(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (root == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);
	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int file_open_regular(int root, const char *path)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int handle = open_path(root, path), fd = -EINVAL;
	struct stat info;
	char link[32];

	if (handle < 0)
		return -errno;
	/* Merely opening a device can act on it, so look first, and then open the very same inode.
	 */
	if (!fstat(handle, &info) && S_ISREG(info.st_mode)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		fd = open(link, flags);
		if (fd < 0 && errno == ENOENT && root == AT_FDCWD) /* no /proc */
			fd = open(path, flags);
		if (fd < 0)
			fd = -errno;
	}
	close(handle);
	return fd;
}
