/* What the files that read a perf.data share. */
#pragma once

#include <pi/perfdata/perfdata.h>

/* source.c */

/* Where bytes come from: memory if @fd is negative. */
struct byte_source {
	int fd;
	struct str memory;
	bool can_seek;
	uint64_t size; /* if it can seek */
	bool (*wait)(int fd);
};

/* Returns 0 or a negative errno. */
int source_of_fd(struct byte_source *source, int fd, bool (*wait)(int fd), int64_t *changed_at);
/* Returns how many bytes it read, 0 at the end, or a negative errno: -ECANCELED if told to stop. */
ssize_t source_read(const struct byte_source *source, void *to, size_t size, uint64_t offset);
/* Reads until it has @size bytes or the input ends. Returns how many, or a negative errno. */
ssize_t source_read_fully(const struct byte_source *source, void *to, size_t size, uint64_t offset);
/*
 * Copies @start and the rest of @source to a file with no name. Returns its descriptor, or a
 * negative errno.
 */
int source_spool(const struct byte_source *source, struct str start);

/* stream.c */

/* The bytes from @start to @end are still to be used. */
struct window {
	char *bytes;
	size_t start, end;
};

/* A run of records, some of which may hold others. The owner fills in the first group. */
struct stream {
	struct byte_source source;
	uint64_t offset; /* of the next record */
	uint64_t end;	 /* UINT64_MAX to read all that there is */

	struct window plain, unpacked;
	struct ZSTD_DCtx_s *zstd;
	struct str packed;
	bool may_unpack_more, has_ended;
	uint64_t record_offset, payload;
	char damage[200]; /* why it ended early, or empty */
};

/* Gives the next record, good until the next call. Returns false at the end. */
bool stream_next(struct stream *stream, struct str *record);
/* Ends @stream because of damage in its last record, and notes the cause. Returns false. */
PRINTF_LIKE(2, 3) bool stream_fail(struct stream *stream, const char *format, ...);
void stream_free(struct stream *stream);

/* header.c */

#define HEADER_TOO_LARGE "the header is larger than 64 MiB"

/*
 * Reads the header of the file form, and sets where the records of @stream are. Returns false if
 * they cannot be read. @damage gets the cause of that, or of a lesser fault.
 */
bool header_read(struct perf_header *header, struct stream *stream, struct buf *damage);
/* Takes what a record of perf's own says of the header. Returns NULL, or what is wrong with it. */
const char *header_take_record(struct perf_header *header, struct str record);
bool header_is_too_large(const struct perf_header *header);
/* The attr by which to decode @record, or NULL if its event is unknown. */
const struct perf_event_attr *header_attr_of(const struct perf_header *header, struct str record);
void header_free(struct perf_header *header);

/* features.c */

bool feature_is_wanted(uint64_t number);
/* Adds feature @number to @header. Returns false if @bytes are malformed. */
bool feature_take(struct perf_header *header, uint64_t number, struct str bytes);
/* Adds the build id in @record to @header. Returns false if it is malformed. */
bool feature_take_build_id(struct perf_header *header, struct str record);
/* Gives the event the best name and PMU that the header has by now. */
void feature_describe_event(struct perf_header *header, struct recorded_event *event);
/* Gives @event the @name, up to any NUL in it. */
void feature_name_event(struct perf_header *header, struct recorded_event *event, struct str name);

/* order.c */

/* One file of a recording, and how far in time it is known to have come. */
struct part {
	char *name;
	struct stream stream;
	bool owns_fd;
	uint64_t first_offset;
	uint64_t horizon; /* no record still to come is earlier */
	uint64_t latest, latest_at_round, bytes_read;
	bool has_rounds;
	VEC(uint64_t) floors; /* for each block of its records, the earliest time from there on */
	uint64_t skipped, first_skipped;
	const char *why_skipped;
};

enum { SPARE_STEP = 64, SPARE_SIZES = 32 };

/* Empty when zeroed. */
struct order {
	VEC(struct part) parts;
	struct part *laggard; /* that with the earliest horizon, or NULL once all have ended */
	struct queue queue;
	bool sorts, overflowed;
	size_t held;
	uint64_t last_time, late;
	struct queued *spares[SPARE_SIZES]; /* lists, by the steps of room that they have */
	size_t spare_bytes;
};

/* Reads on to the first record that has a time, by which a pipe has told of its events. */
void order_begin(struct order *order, struct perf_header *header, bool sorts);
/* Returns the next record, or NULL at the end. The caller frees it, or gives it back. */
struct queued *order_next(struct order *order, struct perf_header *header);
/* Takes back a record that is no longer needed, so that its memory can be used again. */
void order_give_back(struct order *order, struct queued *item);
void order_free(struct order *order);

static inline size_t queued_footprint(const struct queued *item)
{
	return sizeof(*item) + record_header(item->bytes).size;
}

/* deferred.c */

/* Records in order of time, held up by a sample whose user frames are still to come. */
struct deferral {
	struct queued *first, *last;
	struct idmap chains; /* those among them, by cookie */
	size_t held;
	struct buf joined;
};

/*
 * Returns the next record of @order, with its call chain made whole. It is valid until the next
 * call.
 */
struct queued *deferral_next(struct deferral *deferral, struct order *order,
			     struct perf_header *header);
void deferral_free(struct deferral *deferral);
