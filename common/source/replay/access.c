/* Which source of memory accesses a recorded event is, by what its attributes and the CPU were. */
#include <pi/source/memory/source.h>
#include <pi/source/replay/replay.h>

enum { AMD_CYCLES = 0x76, AMD_MICRO_OPS = 0xc1 };

enum ibs_kind replay_ibs_kind(const struct replay *replay)
{
	const struct perf_event_attr *attr = &replay->event->attr;
	struct str pmu = str_from(replay->event->pmu);
	bool has_precise_form =
		attr->type == PERF_TYPE_RAW
			? attr->config == AMD_CYCLES || attr->config == AMD_MICRO_OPS
			: attr->type == PERF_TYPE_HARDWARE &&
				  (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;

	/* Asked to count these precisely, the kernel uses IBS and leaves no other sign of it. */
	if (str_is(pmu, "ibs_op") || (replay->is_amd && attr->precise_ip && has_precise_form))
		return IBS_OP;
	return str_is(pmu, "ibs_fetch") ? IBS_FETCH : IBS_NONE;
}

static bool is_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static bool is_pebs(const struct replay *replay)
{
	const struct perf_event_attr *attr = &replay->event->attr;

	return str_starts(str_from(replay->header->cpuid), "GenuineIntel") && attr->precise_ip &&
	       attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

bool replay_access(const struct replay *replay, struct access_sample *sample)
{
	const struct record *record = replay->record;
	enum ibs_kind ibs = replay_ibs_kind(replay);
	struct access *access = &sample->access;

	*sample = (struct access_sample){ .record = record,
					  .time = replay->time,
					  .comm = replay->sample.comm,
					  .tracker = replay->tracker,
					  .process = replay->sample.subject.process };
	access_from_sample(access, record);
	if (ibs != IBS_NONE) {
		sample->source = SOURCE_IBS;
		(ibs == IBS_OP ? access_from_ibs : access_from_ibs_fetch)(access, record,
									  replay->amd);
	} else if (is_pebs(replay)) {
		sample->source = SOURCE_PEBS;
		pebs_source.decode(sample);
	} else if (is_fault(record->attr)) {
		sample->source = SOURCE_FAULTS;
		if (replay->past.arch && access->addr)
			faults_source.decode(sample);
		access->phys = record->sample.phys;
	}
	if (access->addr || access->op != ACCESS_NONE)
		return true;
	access->ip = record->sample.ip;
	return false;
}
