/*
 * The files that "perf record" writes, in the forms of a file, a pipe and a directory: their
 * header, and their records in order of time.
 *
 * No size in them is trusted, and memory is bounded: a header may hold 64 MiB and 4096 events, and
 * a directory 4096 files. At most 256 MiB of records wait for their turn, and 64 MiB for a
 * deferred call chain. zstd may use a window of 128 MiB for each file.
 */
#pragma once

#include <pi/base/hash.h>
#include <pi/ring/ring.h>

/* The types of record that perf adds to the kernel's, as far as they matter here. */
enum {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE,
	RECORD_TRACING_DATA,
	RECORD_BUILD_ID,
	RECORD_FINISHED_ROUND,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED,
	RECORD_COMPRESSED2 = 83,
};

/* The kernel's path in the list of build ids. In its mapping, the name of a symbol follows this. */
#define RECORDED_KERNEL "[kernel.kallsyms]"

struct recorded_event {
	struct perf_event_attr attr; /* first, so that a record's attr leads here */
	struct str whole_attr;	     /* as it was written, of any size */
	size_t index;
	const char *name; /* made from attr where the file gives none */
	const char *pmu;  /* or NULL */
};

struct recorded_pmu {
	uint32_t type;
	const char *name;
};

struct recorded_capability {
	const char *pmu, *name, *value;
};

struct recorded_group {
	const char *name;
	uint32_t leader, members;
};

enum perf_data_form { FORM_FILE, FORM_PIPE, FORM_DIRECTORY };

/*
 * What a recording says about itself. Whatever it does not say is NULL or 0. The header of a pipe
 * may grow as its records are read.
 */
struct perf_header {
	enum perf_data_form form;
	int64_t written_at; /* the file's own time of change, in Unix nanoseconds */
	const char *host, *release, *arch, *cpu_name, *cpuid, *perf_version;
	struct buf command; /* NUL-separated */
	uint32_t cpus_present, cpus_online, compression_level;
	uint64_t memory, first_sample, last_sample;
	bool has_wall_clock;
	uint64_t to_wall; /* what to add to a record's time, modulo 2^64 */
	VEC(struct recorded_event *) events;
	VEC(struct recorded_pmu) pmus;
	VEC(struct recorded_capability) capabilities;
	VEC(struct recorded_group) groups;
	struct dict build_ids; /* a struct build_id by path; empty if the path had several */

	struct idmap events_by_id, pmu_names;
	struct words event_names;
	struct dict texts;
	uint64_t size;
	bool is_part_of_directory;
};

struct perf_data_options {
	bool keeps_file_order;
	/* Called before each read of a descriptor. Returns false to end the input. May be NULL. */
	bool (*wait)(int fd);
	/* Called now and then with a count of bytes. @total is 0 if unknown. May be NULL. */
	void (*progress)(uint64_t done, uint64_t total);
};

struct perf_data;

/*
 * Opens @path, which is a file, a directory, or "-" for stdin. Reports why and returns NULL on
 * failure. The arguments must outlive the result.
 */
struct perf_data *perf_data_open(const char *path, const struct perf_data_options *options);
/*
 * Reads from @fd, which stays the caller's. A file that comes through a pipe is first copied to
 * $TMPDIR. Reports why and returns NULL on failure. The arguments must outlive the result.
 */
struct perf_data *perf_data_open_fd(int fd, const char *name,
				    const struct perf_data_options *options);
/*
 * Reads from @bytes. Reports why and returns NULL on failure. The arguments must outlive the
 * result.
 */
struct perf_data *perf_data_open_memory(struct str bytes, const char *name,
					const struct perf_data_options *options);
/* Frees @data. Reports where and why the input was damaged, if it was read that far. */
void perf_data_close(struct perf_data *data);

const struct perf_header *perf_data_header(const struct perf_data *data);
/*
 * Returns the next record of any type, or NULL at the end. It is valid until the next call. Records
 * that have no time come as soon as they are met. Unless keeps_file_order is set, a sample's call
 * chain includes its deferred part.
 */
const struct queued *perf_data_next(struct perf_data *data);

/* The event that wrote @record, or NULL for a record of perf's own types. */
const struct recorded_event *recorded_event_of(const struct record *record);
/* The build id that the header lists for @path. NULL if it lists none, or several. */
const struct build_id *recorded_build_id(const struct perf_header *header, struct str path);
