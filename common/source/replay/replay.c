/* Taking a perf.data's records through the tracker, and counting what it lost. */
#include <inttypes.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/source/watch/source.h>

#include "internal.h"

/* No record has room for more, and a stack that loops must end somewhere. */
enum { DEPTH_MAX = 8192, MISC_DROPPED_BY_FILTER = 1 << 15 };

/* "AuthenticAMD,25,17,1" */
static bool parse_amd_cpuid(struct str cpuid, struct amd_cpu *cpu)
{
	uint64_t family = 0, model = 0;

	if (!str_is(str_cut(&cpuid, ','), "AuthenticAMD"))
		return false;
	parse_uint(str_cut(&cpuid, ','), &family);
	parse_uint(str_cut(&cpuid, ','), &model);
	*cpu = (struct amd_cpu){ (unsigned int)family, (unsigned int)model };
	return true;
}

static void label_kernel(struct replay *replay, struct str id)
{
	struct build_id known = build_id_of_bytes(id);

	replay->past.kernel.len = 0;
	put_location_object(&replay->past.kernel, STR("[kernel]"), &known);
}

struct replay *replay_new(struct perf_data *data, object_finder *find, void *context)
{
	const struct perf_header *header = perf_data_header(data);
	struct replay *replay = mem_zalloc(sizeof(*replay));
	struct elf_file *vdso;

	replay->data = data;
	replay->header = header;
	replay->past = (struct past){
		.ended = header->written_at,
		.find = find,
		.context = context,
		.arch = header->arch ? arch_of_uname(header->arch) : arch_native(),
	};
	replay->tracker = tracker_of_past(&replay->past);
	replay->nobody.past = &replay->past;
	replay->is_amd = parse_amd_cpuid(str_from(header->cpuid), &replay->amd);
	replay->is_of_this_boot = recorded_in_this_boot(header);
	label_kernel(replay, build_id_bytes(recorded_build_id(header, STR(RECORDED_KERNEL))));
	if (replay->is_of_this_boot && (vdso = elf_file_open_vdso())) {
		replay->own_vdso = vdso->id;
		elf_file_close(vdso);
	}
	return replay;
}

/* Its offset is the address of the symbol that its name ends with. */
static void take_kernel_mapping(struct replay *replay, const struct record_mmap *mmap)
{
	struct str symbol = mmap->name;

	if (!str_strip_prefix(&symbol, RECORDED_KERNEL))
		return;
	if (replay->is_of_this_boot && running_kernel_is(mmap->build_id, symbol, mmap->offset)) {
		replay->past.kernel.len = 0;
		buf_add(&replay->past.kernel, running_kernel_label());
	} else if (mmap->build_id.len) {
		label_kernel(replay, mmap->build_id);
	}
}

static const struct build_id *vdso_id(const struct replay *replay, uint64_t start)
{
	const struct build_id *id = recorded_build_id(replay->header, STR("[vdso]"));

	if (start <= UINT32_MAX && strstr(str_from(replay->header->arch).ptr, "64"))
		return recorded_build_id(replay->header, STR("[vdso32]"));
	return id ? id : &replay->own_vdso;
}

/* Unless told otherwise, perf puts build ids in the header and not in the records. */
static void take_mapping(struct replay *replay)
{
	struct record record = *replay->record;
	struct record_mmap *mmap = &record.mmap;
	enum map_kind kind = map_kind_by_name(mmap->name);
	struct tracked *process;

	if (!mmap->build_id.len)
		mmap->build_id = build_id_bytes(
			kind == MAP_KIND_VDSO ? vdso_id(replay, mmap->start)
					      : recorded_build_id(replay->header, mmap->name));
	if (kind == MAP_KIND_VDSO)
		mmap->offset = 0;
	tracker_apply(replay->tracker, &record, &process);
	process = tracker_find(replay->tracker, record.pid);
	/* The names of generated code are to be had from a process that is still running. */
	if (process && kind == MAP_KIND_ANON && mmap->is_code && replay->is_of_this_boot &&
	    !process->start_ticks)
		process->start_ticks = start_ticks_if_older(record.pid, replay->past.ended);
}

static bool is_of_guest(const struct record *record)
{
	return record_mode(record) >= PERF_RECORD_MISC_HYPERVISOR;
}

static void take_sample(struct replay *replay)
{
	const struct record *record = replay->record;
	struct tracked *process = NULL;
	const char *comm = NULL;

	if (record->pid > 0)
		process = tracker_recall(replay->tracker, record->pid, record->tid, &comm);
	else if (!record->pid && !record->tid && (record->attr->sample_type & PERF_SAMPLE_TID))
		comm = "swapper";
	/* A guest's addresses mean nothing in the process that runs it. */
	if (!process || is_of_guest(record)) {
		process = &replay->nobody;
		process->pid = record->pid;
	}
	backtrace_of_ip(&replay->top, record);
	replay->has_stack = false;
	replay->counts.samples++;
	replay->sample = (struct profile_sample){ .tid = record->tid,
						  .cpu = record->cpu,
						  .time = replay->time,
						  .period = record->sample.period,
						  .event = replay->event->name,
						  .comm = comm,
						  .subject = { replay->tracker, process, NULL },
						  .frames = &replay->top };
}

bool replay_next(struct replay *replay)
{
	const struct record *record;

	replay->item = perf_data_next(replay->data);
	if (!replay->item)
		return false;
	record = replay->record = &replay->item->record;
	replay->event = recorded_event_of(record);
	replay->time = record->time ? (int64_t)(record->time + replay->header->to_wall) : 0;
	replay->change = CHANGE_NONE;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(replay);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		replay->counts.cut_maps +=
			!!(record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
		if (record_mode(record) == PERF_RECORD_MISC_KERNEL)
			take_kernel_mapping(replay, &record->mmap);
		else if (!is_of_guest(record))
			take_mapping(replay);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		replay->change = tracker_apply(replay->tracker, record, &replay->changed);
		break;
	/* The tracker would forget all, for /proc to tell again. Here that would be for good. */
	case PERF_RECORD_LOST:
		replay->counts.lost += record->lost;
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_DROPPED_BY_FILTER))
			replay->counts.lost_samples += record->lost;
		break;
	case PERF_RECORD_THROTTLE:
		replay->counts.throttles++;
		break;
	case RECORD_AUXTRACE:
		replay->counts.traces++;
		break;
	}
	return true;
}

const struct backtrace *replay_stack(struct replay *replay)
{
	struct backtrace *stack = &replay->stack;
	const struct record *record = replay->record;
	bool is_dump = record->sample.stack.len, cannot_unwind = is_dump && !replay->past.arch;

	if (replay->has_stack)
		return stack;
	replay->has_stack = true;
	unwind_sample(stack, &replay->sample.subject, record, UNWIND_AUTO, DEPTH_MAX);
	if (!stack->len)
		backtrace_of_ip(stack, record);
	stack->is_truncated |= cannot_unwind && stack->len == stack->in_kernel;
	replay->counts.dumps += is_dump;
	replay->counts.truncated_dumps += is_dump && stack->is_truncated;
	return stack;
}

static struct str comm_of(const struct replay *replay, struct tracked *process)
{
	return str_from(process ? tracker_process_comm(replay->tracker, process) : NULL);
}

bool replay_task(const struct replay *replay, struct watch_event *event)
{
	static const enum watch_action actions[] = { [CHANGE_FORK] = WATCH_FORK,
						     [CHANGE_EXEC] = WATCH_EXEC,
						     [CHANGE_RENAME] = WATCH_RENAME,
						     [CHANGE_EXIT] = WATCH_EXIT };
	const struct record *record = replay->record;
	struct tracked *process = replay->changed;

	if (replay->change == CHANGE_NONE || record_is_made_up(record))
		return false;
	*event = watch_event_new(actions[replay->change], record->time, record->pid);
	event->source = watch_by_perf.name;
	event->time = replay->time;
	event->ppid = process->ppid;
	event->texts[WATCH_COMM] = comm_of(replay, process);
	event->texts[WATCH_PARENT_COMM] =
		comm_of(replay, tracker_find(replay->tracker, process->ppid));
	if (replay->change == CHANGE_EXIT && process->started)
		event->elapsed = (int64_t)(record->time - (uint64_t)process->started);
	return true;
}

static void report_truncation(const struct replay *replay)
{
	if (!replay->counts.truncated_dumps)
		return;
	if (replay->past.arch)
		diag_loss("%" PRIu64 " of %" PRIu64
			  " stacks are truncated: beyond what perf copied, "
			  "or in a file that is not here or has no way to unwind it",
			  replay->counts.truncated_dumps, replay->counts.dumps);
	else
		diag_loss("%" PRIu64 " stacks are truncated: those of %s cannot be unwound",
			  replay->counts.truncated_dumps, replay->header->arch);
}

/* perf's closing count of lost samples may cover the same losses as the kernel's of records. */
static void report_losses(const struct replay *replay)
{
	if (replay->counts.lost)
		diag_loss("the recording lost %" PRIu64 " record%s that came faster than perf read",
			  replay->counts.lost, plural(replay->counts.lost));
	if (replay->counts.lost_samples)
		diag_loss("the recording lost %" PRIu64 " sample%s%s", replay->counts.lost_samples,
			  plural(replay->counts.lost_samples),
			  replay->counts.lost ? ", which may be among those" : "");
	if (replay->counts.throttles)
		diag_loss("the kernel throttled the recording %" PRIu64 " time%s",
			  replay->counts.throttles, plural(replay->counts.throttles));
	if (replay->counts.cut_maps)
		diag_loss("perf ran out of time to list the mappings of %" PRIu64 " process%s",
			  replay->counts.cut_maps, replay->counts.cut_maps == 1 ? "" : "es");
	if (replay->counts.traces)
		(replay->counts.samples ? diag_hint : diag_note)(
			"the hardware trace is not decoded; 'perf inject --itrace' makes samples of it");
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	report_truncation(replay);
	report_losses(replay);
	tracker_free(replay->tracker);
	perf_data_close(replay->data);
	buf_free(&replay->past.kernel);
	vec_free(&replay->top);
	vec_free(&replay->stack);
	free(replay);
}
