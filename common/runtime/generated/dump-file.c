/*
 * Following a jitdump while its process writes it. V8 never flushes the file, so its newest and
 * hottest functions can stay in the buffer of a FILE for good. We read them there.
 */
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/proc/mapped-file.h>

#include "jitdump.h"

enum { PIECE_SIZE = 256 << 10, BUFFER_SIZE_MAX = 4 << 20, STREAMS_MAX = 256 };

/* The start of glibc's FILE in a 64-bit process, which is part of its ABI. */
struct stream {
	uint64_t flags_and_reading[4];
	uint64_t unwritten, unwritten_end;
	uint64_t limits_and_marks[7];
	uint64_t next;
	int32_t fd;
};

struct dump_search {
	uint64_t inode;
	int fd;
};

static bool accept_dump(int fd, void *context)
{
	struct dump_search *search = context;
	struct stat info;

	/* Some file systems show a mapping only these bits of its inode. */
	if (fstat(fd, &info) || (uint32_t)info.st_ino != (uint32_t)search->inode)
		return false;
	search->fd = fd;
	return true;
}

/* A JIT maps the first page of its dump as code, so that profilers learn of it. */
struct dump_file *dump_file_open(struct space *space)
{
	for (uint64_t start = 0; (start = space_next_code(space, start));) {
		struct dump_search search;
		struct place place;
		struct str name;

		space_locate(space, start, &place);
		name = str_basename(str_from(place.mapped->path));
		str_strip_suffix(&name, " (deleted)");
		if (!str_starts(name, "jit-") || !str_ends(name, ".dump"))
			continue;
		search.inode = place.mapped->identity.inode;
		if (mapped_file_find(&(struct mapped_file){ space->pid, start,
							    start + (uint64_t)getpagesize(),
							    place.mapped->path },
				     accept_dump, &search))
			return mem_dup(&(struct dump_file){ .fd = search.fd },
				       sizeof(struct dump_file));
		runtime_note_once("cannot read %s, so its code has no names", place.mapped->path);
	}
	return NULL;
}

static uint64_t first_stream(struct space *space, struct remote *remote)
{
	for (uint64_t start = 0, bias; (start = space_next_code(space, start));) {
		const struct object *object = space_load_at(space, start, &bias);
		struct address_range list;

		if (object && str_starts(str_basename(str_from(object->path)), "libc") &&
		    elf_file_export(object->file, "_IO_list_all", &list))
			return remote_pointer(remote, bias + list.start);
	}
	return 0;
}

static uint64_t find_stream(const struct dump_file *file, struct space *space,
			    struct remote *remote)
{
	uint64_t address = first_stream(space, remote);
	struct stat ours, theirs;
	struct stream stream;
	char path[64];

	for (int i = 0; i < STREAMS_MAX && remote_read(remote, address, &stream, sizeof(stream));
	     i++, address = stream.next) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", space->pid, stream.fd);
		if (!fstat(file->fd, &ours) && !stat(path, &theirs) &&
		    ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
			return address;
	}
	return 0;
}

static uint64_t size_now(const struct dump_file *file)
{
	struct stat info;

	return fstat(file->fd, &info) ? 0 : (uint64_t)info.st_size;
}

/* Just after a write, the buffer still holds what the file now ends with. */
static bool file_ends_with(const struct dump_file *file, uint64_t size, struct str bytes)
{
	struct buf end = { 0 };
	bool is_same =
		bytes.len <= size &&
		file_read_at(file->fd, buf_reserve(&end, bytes.len), bytes.len, size - bytes.len) &&
		!memcmp(end.data, bytes.ptr, bytes.len);

	buf_free(&end);
	return is_same;
}

/* Reads what follows the @size bytes of the file. Returns false if the file grew meanwhile. */
static bool read_buffer(struct dump_file *file, uint64_t size, struct remote *remote)
{
	struct buf bytes = { 0 };
	struct stream stream;
	bool is_steady;

	if (remote_read(remote, file->stream, &stream, sizeof(stream)) &&
	    stream.unwritten_end - stream.unwritten <= BUFFER_SIZE_MAX)
		remote_append(remote, stream.unwritten, stream.unwritten_end - stream.unwritten,
			      &bytes);
	is_steady = size_now(file) == size;
	if (is_steady && size + bytes.len > file->known &&
	    !file_ends_with(file, size, buf_str(&bytes))) {
		buf_add(&file->dump.unread, str_skip(buf_str(&bytes), file->known - size));
		file->known = size + bytes.len;
	}
	buf_free(&bytes);
	return is_steady;
}

static bool read_piece(struct dump_file *file, uint64_t size)
{
	size_t count = MIN(size - file->known, PIECE_SIZE);
	struct buf *unread = &file->dump.unread;

	if (!file_read_at(file->fd, buf_reserve(unread, count), count, file->known))
		return false;
	unread->len += count;
	file->known += count;
	return true;
}

void dump_file_follow(struct dump_file *file, struct space *space,
		      const struct runtime_thread *thread)
{
	uint64_t time = thread->time ? thread->time : (uint64_t)clock_ns(CLOCK_MONOTONIC);
	struct remote remote = runtime_remote(space, thread);

	if (!file->known)
		file->stream = find_stream(file, space, &remote);
	while (!jitdump_advance(&file->dump, time) && file->read_at < time) {
		uint64_t now = MAX((uint64_t)clock_ns(CLOCK_MONOTONIC), time);
		uint64_t size = size_now(file);

		if (size > file->known ? !read_piece(file, size)
				       : !file->stream || read_buffer(file, size, &remote))
			file->read_at = now;
	}
	if (file->dump.is_damaged)
		runtime_note_once("a jitdump is damaged, so its code has no names from there on");
}

void dump_file_close(struct dump_file *file)
{
	if (!file)
		return;
	close(file->fd);
	jitdump_free(&file->dump);
	free(file);
}
