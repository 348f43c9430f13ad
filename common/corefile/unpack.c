/*
 * A walk reads memory in no set order, which neither zstd nor a pipe allows. So such a core is
 * copied to a file that has no name. Much of a core is zeroes, which become holes.
 */
#include <elf.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <pi/base/cursor.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>

#include "internal.h"

enum { PIECE_SIZE = 128 << 10, MAGIC_SIZE = 4 };

struct unpacking {
	int from, to;
	bool (*wait)(int fd);
	ZSTD_DCtx *zstd; /* NULL if the bytes are plain */
	uint64_t size;
	int err;
	bool is_done;
	char packed[PIECE_SIZE], plain[PIECE_SIZE];
};

/* pzstd starts with a frame that is to be skipped. */
static bool is_zstd(struct str start)
{
	struct cursor cursor = cursor_of(start);
	uint32_t magic = take32(&cursor);

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static bool goes_on(struct unpacking *job)
{
	if (!job->err && !job->wait(job->from))
		job->err = -ECANCELED;
	return !job->err && !job->is_done;
}

/* The piece is full, unless the input has ended. */
static struct str read_piece(struct unpacking *job)
{
	size_t len = 0;

	for (ssize_t got = 1; got && len < PIECE_SIZE && goes_on(job);) {
		got = read(job->from, job->packed + len, PIECE_SIZE - len);
		if (got >= 0)
			len += (size_t)got;
		else if (errno != EINTR && errno != EAGAIN)
			job->err = -errno;
	}
	return (struct str){ job->packed, len };
}

static void store(struct unpacking *job, struct str bytes)
{
	if (!bytes.len)
		return;
	/* What is no ELF file is refused by its first bytes, however many follow. */
	if (!job->size && memcmp(bytes.ptr, ELFMAG, MIN(bytes.len, SELFMAG)) != 0)
		job->is_done = true;
	if (bytes.ptr[0] || memcmp(bytes.ptr, bytes.ptr + 1, bytes.len - 1) != 0) {
		lseek(job->to, (off_t)job->size, SEEK_SET);
		job->err = file_write_all(job->to, bytes);
	}
	job->size += bytes.len;
}

static void inflate(struct unpacking *job, struct str piece)
{
	ZSTD_inBuffer in = { piece.ptr, piece.len, 0 };
	ZSTD_outBuffer out;

	do {
		size_t result;

		out = (ZSTD_outBuffer){ job->plain, sizeof(job->plain), 0 };
		result = ZSTD_decompressStream(job->zstd, &out, &in);
		store(job, (struct str){ job->plain, out.pos });
		if (ZSTD_isError(result)) {
			diag_error("cannot decompress all of it: %s", ZSTD_getErrorName(result));
			job->is_done = true;
		}
	} while ((in.pos < in.size || out.pos == out.size) && goes_on(job));
}

static void copy_all(struct unpacking *job)
{
	struct str piece = read_piece(job);

	job->zstd = is_zstd(piece) ? ZSTD_createDCtx() : NULL;
	for (; piece.len && !job->err; piece = read_piece(job))
		(job->zstd ? inflate : store)(job, piece);
	ZSTD_freeDCtx(job->zstd);
	if (!job->err && ftruncate(job->to, (off_t)job->size))
		job->err = -errno;
}

static bool is_plain_file(int fd)
{
	char magic[MAGIC_SIZE];
	struct stat info;

	return !fstat(fd, &info) && S_ISREG(info.st_mode) &&
	       !(file_read_at(fd, magic, sizeof(magic), 0) &&
		 is_zstd((struct str){ magic, sizeof(magic) }));
}

int core_unpack(int fd, bool (*wait)(int fd))
{
	struct unpacking *job;
	int copy, err;

	if (is_plain_file(fd))
		return fd;
	copy = file_open_temporary();
	job = mem_zalloc(sizeof(*job));
	job->from = fd;
	job->to = copy;
	job->wait = wait;
	job->err = MIN(copy, 0);
	copy_all(job);
	err = job->err;
	free(job);
	close(fd);
	if (!err)
		return copy;
	if (err != -ECANCELED)
		diag_error("cannot unpack it in %s: %s; TMPDIR chooses another place",
			   file_temporary_directory(), strerror(-err));
	if (copy >= 0)
		close(copy);
	return -1;
}
