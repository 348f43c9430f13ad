/* Replaying a perf.data through the same tracker, unwinder and decoders as live records. */
#pragma once

#include <pi/perfdata/perfdata.h>
#include <pi/source/memory/ibs.h>
#include <pi/source/memory/sampler.h>
#include <pi/source/profile/profiler.h>
#include <pi/source/watch/watch.h>

/* The first group of members describes the last record, and is valid until the next. */
struct replay {
	const struct queued *item;
	const struct record *record;
	const struct recorded_event *event; /* or NULL */
	int64_t time;			    /* by the wall clock if the file has that */
	struct profile_sample sample;	    /* if it is one; its frames are the innermost alone */

	struct perf_data *data;
	const struct perf_header *header;
	struct past past;
	struct tracker *tracker;
	enum tracker_change change;
	struct tracked *changed, nobody;
	struct backtrace top, stack;
	bool has_stack, is_of_this_boot, is_amd;
	struct amd_cpu amd;
	struct build_id own_vdso;
	struct {
		uint64_t samples, dumps, truncated_dumps;
		uint64_t lost, lost_samples, throttles, cut_maps, traces;
	} counts;
};

/* Starts to replay @data, and takes it over. @find opens the objects that it mapped. */
struct replay *replay_new(struct perf_data *data, object_finder *find, void *context);
/* Frees @replay, and reports what was lost, truncated or damaged. */
void replay_close(struct replay *replay);
/* Moves to the next record. Returns false at the end. */
bool replay_next(struct replay *replay);

/* Unwinds the last record, which must be a sample, and returns all its frames. */
const struct backtrace *replay_stack(struct replay *replay);
/*
 * Describes the last record, which must be a sample, as a memory access. Returns whether it shows
 * one.
 */
bool replay_access(const struct replay *replay, struct access_sample *sample);
/* Describes the last record as a fork, exec, rename or exit. Returns false if it is none. */
bool replay_task(const struct replay *replay, struct watch_event *event);

enum ibs_kind { IBS_NONE, IBS_OP, IBS_FETCH };
/* Which kind of IBS took the last record, which must be a sample. */
enum ibs_kind replay_ibs_kind(const struct replay *replay);
