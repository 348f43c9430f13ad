/* A perf.data's records, taken through the tracker, the unwinder and the decoders of live ones. */
#pragma once

#include <pi/ibs.h>
#include <pi/perf-data.h>
#include <pi/profiler.h>
#include <pi/sampler.h>
#include <pi/watch.h>

/* The first group is of the last record, and good until the next. */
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
	bool has_stack, is_native, is_of_this_boot, is_amd;
	struct amd_cpu amd;
	struct build_id own_vdso;
	struct {
		uint64_t samples, dumps, truncated_dumps;
		uint64_t lost, lost_samples, throttles, cut_maps, traces;
	} counts;
};

/* Takes over @data. */
struct replay *replay_new(struct perf_data *data, object_finder *find, void *context);
/* Reports what was lost, truncated or damaged. */
void replay_close(struct replay *replay);
bool replay_next(struct replay *replay);

/* All frames of the last record, which must be a sample. */
const struct backtrace *replay_stack(struct replay *replay);
/* The same as a memory access. Returns whether it shows one. */
bool replay_access(const struct replay *replay, struct sample *sample);
/* Returns whether the last record was a fork, exec, rename or exit of a process. */
bool replay_task(const struct replay *replay, struct watch_event *event);

enum ibs_kind { IBS_NONE, IBS_OP, IBS_FETCH };
enum ibs_kind replay_ibs_kind(const struct replay *replay);
