/* Opening a perf.data of any form, and saying what was wrong with it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

enum { PIPE_HEADER_SIZE = 16, FILE_HEADER_SIZE = 104, PARTS_MAX = 4096, PROGRESS_RECORDS = 1024 };

struct perf_data {
	const struct perf_data_options *options;
	struct perf_header header;
	struct order order;
	struct deferral deferral;
	struct queued *current;
	struct buf header_damage;
	uint64_t records;
};

/* What every form starts with. */
struct opening {
	char magic[8];
	uint64_t header_size;
};

static struct perf_data *perf_data_new(const struct perf_data_options *options)
{
	struct perf_data *data = mem_zalloc(sizeof(*data));

	data->options = options;
	return data;
}

static struct part *add_part(struct perf_data *data, const char *name)
{
	vec_push(&data->order.parts,
		 (struct part){ .name = str_dup(str_from(name)), .stream.end = UINT64_MAX });
	return &data->order.parts.at[data->order.parts.len - 1];
}

static bool refuse(const char *name, int err)
{
	if (err != -ECANCELED)
		diag_error("cannot read %s: %s", name,
			   err == -EINVAL ? "not a regular file" : strerror(-err));
	return false;
}

/* @fd may be a negative errno. */
static bool add_descriptor(struct perf_data *data, int fd, bool owns_fd, const char *name)
{
	struct part *part = add_part(data, name);
	int err = fd < 0 ? fd
			 : source_of_fd(&part->stream.source, fd, data->options->wait,
					&data->header.written_at);

	part->owns_fd = owns_fd && fd >= 0;
	return !err || refuse(name, err);
}

static const char *why_foreign(const struct opening *opening, size_t size)
{
	struct str magic = { opening->magic, MIN(size, sizeof(opening->magic)) };

	if (!size)
		return "empty, and so not a perf.data file";
	if (str_is(magic, "2ELIFREP"))
		return "written on a big-endian machine, which is not supported";
	if (str_is(magic, "PERFFILE") || str_is(magic, "ELIFFREP"))
		return "a perf.data of version 1, which is not supported";
	if (str_starts(magic, "\x1f\x8b") || str_starts(magic, "\x28\xb5\x2f\xfd") ||
	    str_starts(magic, "\xfd"
			      "7zXZ") ||
	    str_starts(magic, "BZh"))
		return "not a perf.data file, but an archive: unpack it into a pipe, and give -";
	if (memcmp(magic.ptr, "PERFILE2", magic.len) != 0)
		return "not a perf.data file";
	if (size < sizeof(*opening))
		return "truncated: the file ends in its header";
	if (opening->header_size != PIPE_HEADER_SIZE && opening->header_size < FILE_HEADER_SIZE)
		return "its header has an impossible size";
	return NULL;
}

/* Most of the header is at the end of the file, and no record can be used without it. */
static bool make_seekable(struct part *part, const struct opening *opening)
{
	struct byte_source *source = &part->stream.source;
	int fd = source_spool(source, (struct str){ (const char *)opening, sizeof(*opening) });

	if (fd < 0 && fd != -ECANCELED)
		diag_error("cannot copy %s to a temporary file: %s", part->name, strerror(-fd));
	if (fd < 0)
		return false;
	if (part->owns_fd)
		close(source->fd);
	part->owns_fd = true;
	return !source_of_fd(source, fd, source->wait, &(int64_t){ 0 });
}

static bool read_header(struct perf_data *data)
{
	struct part *part = &data->order.parts.at[0];
	struct opening opening = { 0 };
	ssize_t got = source_read_fully(&part->stream.source, &opening, sizeof(opening), 0);
	const char *problem;

	if (got < 0)
		return refuse(part->name, (int)got);
	problem = why_foreign(&opening, (size_t)got);
	if (problem) {
		diag_error("%s: %s", part->name, problem);
		return false;
	}
	if (opening.header_size == PIPE_HEADER_SIZE) {
		data->header.form = FORM_PIPE;
		part->stream.offset = PIPE_HEADER_SIZE;
		return true;
	}
	return (part->stream.source.can_seek || make_seekable(part, &opening)) &&
	       header_read(&data->header, &part->stream, &data->header_damage);
}

static struct perf_data *begin_if(bool is_open, struct perf_data *data)
{
	if (!is_open) {
		perf_data_close(data);
		return NULL;
	}
	if (data->header.is_part_of_directory && data->header.form != FORM_DIRECTORY &&
	    !data->header_damage.len)
		buf_add_text(&data->header_damage,
			     "its samples are in the files beside it, so give their directory");
	order_begin(&data->order, &data->header, !data->options->keeps_file_order);
	return data;
}

static int is_part(const struct dirent *entry)
{
	struct str name = str_from(entry->d_name);

	return str_strip_prefix(&name, "data.") && parse_uint(name, &(uint64_t){ 0 });
}

static bool add_file_in(struct perf_data *data, const char *directory, const char *name)
{
	struct buf path = { 0 };
	bool is_added;

	buf_printf(&path, "%s%s%s", directory, str_ends(str_from(directory), "/") ? "" : "/", name);
	is_added = add_descriptor(data, file_open_regular(AT_FDCWD, path.data), true, path.data);
	buf_free(&path);
	return is_added;
}

/* A file that cannot be opened costs only its own records. */
static bool open_directory(struct perf_data *data, const char *path)
{
	struct dirent **entries;
	int count;

	if (!add_file_in(data, path, "data") || !read_header(data))
		return false;
	data->header.form = FORM_DIRECTORY;
	count = scandir(path, &entries, is_part, versionsort);
	if (count < 0)
		return refuse(path, -errno);
	if (count > PARTS_MAX)
		diag_error("%s: only %d of its %d files are read", path, PARTS_MAX, count);
	for (int i = 0; i < count; i++) {
		if (i < PARTS_MAX && !add_file_in(data, path, entries[i]->d_name))
			data->order.parts.at[i + 1].stream.has_ended = true;
		free(entries[i]);
	}
	free(entries);
	return true;
}

struct perf_data *perf_data_open(const char *path, const struct perf_data_options *options)
{
	struct perf_data *data;
	struct stat info;
	int fd;

	if (!strcmp(path, "-"))
		return perf_data_open_fd(STDIN_FILENO, "stdin", options);
	data = perf_data_new(options);
	if (!stat(path, &info) && S_ISDIR(info.st_mode))
		return begin_if(open_directory(data, path), data);
	/* The owner's wait can be interrupted, and one in open() for a FIFO's writer cannot. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (options->wait ? O_NONBLOCK : 0));
	return begin_if(add_descriptor(data, fd < 0 ? -errno : fd, true, path) && read_header(data),
			data);
}

struct perf_data *perf_data_open_fd(int fd, const char *name,
				    const struct perf_data_options *options)
{
	struct perf_data *data = perf_data_new(options);

	return begin_if(add_descriptor(data, fd, false, name) && read_header(data), data);
}

struct perf_data *perf_data_open_memory(struct str bytes, const char *name,
					const struct perf_data_options *options)
{
	struct perf_data *data = perf_data_new(options);

	add_part(data, name)->stream.source = (struct byte_source){
		.fd = -1, .memory = bytes, .can_seek = true, .size = bytes.len
	};
	return begin_if(read_header(data), data);
}

const struct perf_header *perf_data_header(const struct perf_data *data)
{
	return &data->header;
}

static void show_progress(const struct perf_data *data)
{
	uint64_t done = 0, total = 0;

	vec_foreach(part, &data->order.parts) {
		done += part->stream.offset;
		total += part->stream.source.size;
	}
	data->options->progress(done, total);
}

const struct queued *perf_data_next(struct perf_data *data)
{
	if (data->options->progress && data->records++ % PROGRESS_RECORDS == 0)
		show_progress(data);
	if (data->current)
		order_give_back(&data->order, data->current);
	data->current = deferral_next(&data->deferral, &data->order, &data->header);
	return data->current;
}

static void report_damage(struct perf_data *data)
{
	const struct order *order = &data->order;

	vec_foreach(part, &order->parts) {
		if (part->skipped)
			diag_error("%s: at offset %" PRIu64 ": %s; %" PRIu64 " record%s skipped",
				   part->name, part->first_skipped, part->why_skipped,
				   part->skipped, plural(part->skipped));
		if (part->stream.damage[0])
			diag_error("%s: at offset %" PRIu64 ": %s", part->name,
				   part->stream.record_offset, part->stream.damage);
	}
	if (data->header_damage.len)
		diag_error("%s: %s", order->parts.at[0].name, buf_text(&data->header_damage));
	if (order->sorts && order->late && order->overflowed)
		diag_loss("%" PRIu64 " record%s came too late to be put in order of time",
			  order->late, plural(order->late));
	else if (order->sorts && order->late)
		diag_hint("perf wrote %" PRIu64 " record%s too late to be put in order of time",
			  order->late, plural(order->late));
}

void perf_data_close(struct perf_data *data)
{
	if (!data)
		return;
	report_damage(data);
	free(data->current);
	deferral_free(&data->deferral);
	order_free(&data->order);
	header_free(&data->header);
	buf_free(&data->header_damage);
	free(data);
}
