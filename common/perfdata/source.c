/* The bytes of a perf.data. They are read and never mapped, since the file may shrink under us. */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

int source_of_fd(struct byte_source *source, int fd, bool (*wait)(int fd), int64_t *changed_at)
{
	struct stat info;

	*source = (struct byte_source){ .fd = fd, .wait = wait };
	if (fstat(fd, &info))
		return -errno;
	/* perf loses records while it waits for us. */
	file_widen_pipe(fd);
	source->can_seek = S_ISREG(info.st_mode) && !lseek(fd, 0, SEEK_CUR);
	source->size = source->can_seek ? (uint64_t)info.st_size : 0;
	if (S_ISREG(info.st_mode) && info.st_mtim.tv_sec > 0 &&
	    info.st_mtim.tv_sec < INT64_MAX / NS_PER_SECOND)
		*changed_at = MAX(*changed_at,
				  info.st_mtim.tv_sec * NS_PER_SECOND + info.st_mtim.tv_nsec);
	return 0;
}

ssize_t source_read(const struct byte_source *source, void *to, size_t size, uint64_t offset)
{
	ssize_t got;

	if (source->can_seek && offset >= source->size)
		return 0;
	if (source->fd < 0) {
		size = MIN(size, source->size - offset);
		memcpy(to, source->memory.ptr + offset, size);
		return (ssize_t)size;
	}
	do {
		if (source->wait && !source->wait(source->fd))
			return -ECANCELED;
		got = source->can_seek ? pread(source->fd, to, size, (off_t)offset)
				       : read(source->fd, to, size);
	} while (got < 0 && (errno == EINTR || (errno == EAGAIN && source->wait)));
	return got < 0 ? -errno : got;
}

ssize_t source_read_fully(const struct byte_source *source, void *to, size_t size, uint64_t offset)
{
	ssize_t done = 0, got = 1;

	for (; (size_t)done < size && got > 0; done += got)
		if ((got = source_read(source, (char *)to + done, size - done, offset + done)) < 0)
			return got;
	return done;
}

int source_spool(const struct byte_source *source, struct str start)
{
	char chunk[64 << 10];
	ssize_t got = 0;
	int fd = file_open_temporary(), err = fd < 0 ? fd : file_write_all(fd, start);

	while (!err && (got = source_read(source, chunk, sizeof(chunk), 0)) > 0)
		err = file_write_all(fd, (struct str){ chunk, (size_t)got });
	if (!err)
		err = got < 0 ? (int)got : lseek(fd, 0, SEEK_SET) ? -errno : 0;
	if (err && fd >= 0)
		close(fd);
	return err ? err : fd;
}
