/* Cutting the bytes of a perf.data into records, and unpacking those that are compressed. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <zstd.h>

#include <pi/base/cursor.h>

#include "internal.h"

/* Twice the largest record. */
enum { WINDOW_SIZE = 128 << 10, HEADER_SIZE = sizeof(struct perf_event_header) };

bool stream_fail(struct stream *stream, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!stream->has_ended)
		vsnprintf(stream->damage, sizeof(stream->damage), format, args);
	va_end(args);
	stream->has_ended = true;
	return false;
}

static struct str window_contents(const struct window *window)
{
	return window->bytes
		       ? str_between(window->bytes + window->start, window->bytes + window->end)
		       : STR("");
}

/* Returns how much room there is at the end. */
static size_t window_make_room(struct window *window)
{
	if (!window->bytes)
		window->bytes = mem_resize(NULL, WINDOW_SIZE, 1);
	memmove(window->bytes, window->bytes + window->start, window->end - window->start);
	window->end -= window->start;
	window->start = 0;
	return WINDOW_SIZE - window->end;
}

static bool is_text(struct str bytes)
{
	for (size_t i = 0; i < bytes.len; i++)
		if (bytes.ptr[i] != '\n' && (bytes.ptr[i] < ' ' || bytes.ptr[i] > '~'))
			return false;
	return true;
}

/* Returns false if it needs more bytes, or has ended the stream. */
static bool take_record(struct stream *stream, struct window *window, struct str *record)
{
	struct str bytes = window_contents(window);
	struct perf_event_header header;

	if (bytes.len < HEADER_SIZE)
		return false;
	header = record_header(bytes.ptr);
	if (header.size < HEADER_SIZE)
		return stream_fail(stream, "a record claims a size of %u bytes", header.size);
	if (header.type > UINT16_MAX && is_text((struct str){ bytes.ptr, HEADER_SIZE }))
		return stream_fail(stream, "text where a record should be, perhaps perf's stderr");
	if (header.size > bytes.len)
		return false;
	*record = (struct str){ bytes.ptr, header.size };
	window->start += header.size;
	return true;
}

static bool end_plain(struct stream *stream, uint64_t reached)
{
	const char *inside = stream->payload			      ? "a record's payload"
			     : window_contents(&stream->plain).len    ? "a record"
			     : window_contents(&stream->unpacked).len ? "a compressed record"
								      : NULL;

	if (stream->end != UINT64_MAX && reached < stream->end)
		return stream_fail(stream, "truncated: %" PRIu64 " bytes of records are missing",
				   stream->end - reached);
	if (inside)
		return stream_fail(stream, "truncated: the data ends inside %s", inside);
	stream->has_ended = true;
	return false;
}

static bool read_more(struct stream *stream)
{
	struct window *plain = &stream->plain;
	size_t room = window_make_room(plain);
	uint64_t reached = stream->offset + plain->end;
	ssize_t got = reached < stream->end
			      ? source_read(&stream->source, plain->bytes + plain->end,
					    MIN(room, stream->end - reached), reached)
			      : 0;

	if (got == -ECANCELED)
		stream->has_ended = true;
	if (got < 0)
		return stream_fail(stream, "%s", strerror((int)-got));
	plain->end += got;
	return got || end_plain(stream, reached);
}

static bool skip_payload(struct stream *stream)
{
	while (stream->payload) {
		size_t count = MIN(stream->payload, window_contents(&stream->plain).len);

		stream->plain.start += count;
		stream->offset += count;
		stream->payload -= count;
		if (stream->payload && !read_more(stream))
			return false;
	}
	return true;
}

/* All chunks are one zstd stream, which is flushed but never closed, and records straddle them. */
static void unpack_more(struct stream *stream)
{
	struct window *window = &stream->unpacked;
	size_t room = window_make_room(window), result;
	ZSTD_outBuffer out = { window->bytes + window->end, room, 0 };
	ZSTD_inBuffer in = { stream->packed.ptr, stream->packed.len, 0 };

	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!stream->zstd) {
		stream_fail(stream, "cannot decompress: %s", strerror(ENOMEM));
		return;
	}
	result = ZSTD_decompressStream(stream->zstd, &out, &in);
	if (ZSTD_isError(result))
		stream_fail(stream, "cannot decompress: %s", ZSTD_getErrorName(result));
	window->end += out.pos;
	stream->packed = str_skip(stream->packed, in.pos);
	stream->may_unpack_more = stream->packed.len || out.pos == room;
}

/* Notes the records that have others inside them, or bytes after them that their size omits. */
static bool note_contents(struct stream *stream, struct str record)
{
	struct cursor cursor = cursor_of(str_skip(record, HEADER_SIZE));

	switch (record_header(record.ptr).type) {
	case RECORD_TRACING_DATA:
		stream->payload = take32(&cursor);
		break;
	case RECORD_AUXTRACE:
		stream->payload = take64(&cursor);
		break;
	case RECORD_COMPRESSED:
		stream->packed = cursor_rest(&cursor);
		break;
	case RECORD_COMPRESSED2:
		stream->packed = take_array(&cursor, take64(&cursor), 1);
		break;
	}
	stream->may_unpack_more = stream->packed.len;
	return !cursor.has_failed || stream_fail(stream, "a record is too short for what it holds");
}

bool stream_next(struct stream *stream, struct str *record)
{
	while (!stream->has_ended) {
		if (take_record(stream, &stream->unpacked, record))
			return true;
		if (!stream->may_unpack_more)
			break;
		unpack_more(stream);
	}
	if (stream->has_ended || !skip_payload(stream))
		return false;
	stream->record_offset = stream->offset;
	while (!take_record(stream, &stream->plain, record))
		if (stream->has_ended || !read_more(stream))
			return false;
	stream->offset += record->len;
	return note_contents(stream, *record);
}

void stream_free(struct stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->plain.bytes);
	free(stream->unpacked.bytes);
}
