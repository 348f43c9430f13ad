#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/base/old-libc.h>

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

int file_read_fd(int fd, struct buf *out)
{
	return read_to_end(fd, out, false);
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

int file_write(int fd, struct str *bytes)
{
	while (bytes->len) {
		ssize_t done = write(fd, bytes->ptr, bytes->len);

		if (done >= 0)
			*bytes = str_skip(*bytes, done);
		else if (errno == EAGAIN) /* another holder of the pipe made it non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_write_all(int fd, struct str bytes)
{
	return file_write(fd, &bytes);
}

/* The first lines that a pipe takes whole or not at all; or the first, if even that is too long. */
static struct str atomic_lines(struct str lines)
{
	const char *end = lines.len > PIPE_BUF ? memrchr(lines.ptr, '\n', PIPE_BUF) : NULL;

	if (lines.len > PIPE_BUF && !end)
		end = memchr(lines.ptr, '\n', lines.len);
	return end ? str_between(lines.ptr, end + 1) : lines;
}

static void take_back_last_line(int fd, struct str written)
{
	const char *end = memrchr(written.ptr, '\n', written.len);
	off_t size = lseek(fd, 0, SEEK_CUR),
	      part = str_end(written) - (end ? end + 1 : written.ptr);
	struct stat info;

	/* Unless another writer has appended since. */
	if (part && !fstat(fd, &info) && info.st_size == size && !ftruncate(fd, size - part))
		lseek(fd, -part, SEEK_CUR);
}

int file_write_lines(int fd, struct str lines, bool is_pipe)
{
	struct str rest = lines;
	int err = 0;

	while (is_pipe && rest.len && !err) {
		struct str some = atomic_lines(rest);

		rest = str_skip(rest, some.len);
		err = file_write_all(fd, some);
	}
	if (!is_pipe && (err = file_write(fd, &rest)))
		take_back_last_line(fd, str_between(lines.ptr, rest.ptr));
	return err;
}

/* Its files pass for regular ones, but reading /proc/kmsg or a PCI resource acts on the machine. */
static bool is_of_kernel(int handle, const struct stat *info)
{
	struct statfs system;

	return !info->st_blocks && !fstatfs(handle, &system) &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

void file_widen_pipe(int fd)
{
	enum { USUAL_PIPE_MAX_SIZE = 1 << 20 };

	if (fcntl(fd, F_GETPIPE_SZ) < USUAL_PIPE_MAX_SIZE)
		fcntl(fd, F_SETPIPE_SZ, USUAL_PIPE_MAX_SIZE);
}

void file_raise_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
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
	/* Merely opening a device can act on it, so look first, and then open that very inode. */
	if (!fstat(handle, &info) && S_ISREG(info.st_mode) && !is_of_kernel(handle, &info)) {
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

const char *file_temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

int file_open_temporary(void)
{
	struct buf path = { 0 };
	int fd, err;

	buf_printf(&path, "%s/procinspect.XXXXXX", file_temporary_directory());
	fd = mkostemp(path.data, O_CLOEXEC);
	err = fd < 0 || unlink(path.data) ? -errno : 0;
	buf_free(&path);
	if (err && fd >= 0)
		close(fd);
	return err ? err : fd;
}

int file_make_directories(const char *path, bool is_public)
{
	char *above = str_dup(str_from(path));
	int err = 0, dir;

	for (char *end = above; *end;) {
		char after = *(end = strchrnul(end + 1, '/'));

		*end = '\0';
		if (mkdir(above, is_public ? 0777 : 0700) && errno != EEXIST && !err)
			err = -errno;
		*end = after;
	}
	free(above);
	dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return dir >= 0 ? dir : err ? err : -errno;
}

int file_publish(int dir, const char *name, bool is_public,
		 int (*fill)(int fd, const void *context), const void *context)
{
	struct buf temporary = { 0 };
	uint64_t random = 0;
	int fd, err;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = (uint64_t)getpid();
	buf_add_text(&temporary, ".partial-");
	put_hex(&temporary, random);
	fd = openat(dir, buf_text(&temporary), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    is_public ? 0644 : 0600);
	err = fd < 0 ? -errno : fill(fd, context);
	if (fd >= 0 && close(fd) && !err)
		err = -errno;
	if (!err && renameat(dir, buf_text(&temporary), dir, name))
		err = -errno;
	if (err && fd >= 0)
		unlinkat(dir, buf_text(&temporary), 0);
	buf_free(&temporary);
	return err;
}
