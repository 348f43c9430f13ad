/* The pebs source: Intel's precise load and store events. */
#include <errno.h>

#include "source.h"

/* Cycles. With less, nearly every sample is a hit in L1. */
enum { DEFAULT_MIN_LATENCY = 30, PRECISE_MAX = 3 };

static int add_event(struct opening *opening, const char *pmu, const char *name,
		     bool joins_previous)
{
	struct event_spec *event = &opening->plan.events[opening->plan.count++];

	*event = (struct event_spec){ .attr.exclude_kernel = 1,
				      .attr.exclude_hv = 1,
				      .pmu = pmu,
				      .joins_previous = joins_previous };
	return pmu_set_event(pmu, name, &event->attr);
}

static int add_sampled_event(struct opening *opening, const char *pmu, const char *name,
			     bool joins_previous)
{
	struct perf_event_attr *attr = &opening->plan.events[opening->plan.count].attr;
	int err = add_event(opening, pmu, name, joins_previous);
	int64_t precise;

	if (pmu_read_int(pmu, "caps/max_precise", &precise) || precise < 1 || precise > PRECISE_MAX)
		precise = PRECISE_MAX;
	attr->precise_ip = (unsigned int)precise & 3;
	attr->sample_type = opening_memory_fields(opening);
	return err;
}

static int add_pmu(struct opening *opening, const char *pmu)
{
	uint64_t latency =
		opening->options->min_latency ? opening->options->min_latency : DEFAULT_MIN_LATENCY;
	/* Where there is such an event, loads have no data source unless it leads their group. */
	bool needs_leader = pmu_has(pmu, "events/mem-loads-aux");
	int err = needs_leader ? add_event(opening, pmu, "mem-loads-aux", false) : 0;

	if (!err)
		err = add_sampled_event(opening, pmu, "mem-loads", needs_leader);
	if (!err)
		err = pmu_set_term(pmu, STR("ldlat"), latency,
				   &opening->plan.events[opening->plan.count - 1].attr);
	if (!err && pmu_has(pmu, "events/mem-stores"))
		err = add_sampled_event(opening, pmu, "mem-stores", false);
	return err;
}

/* Returns false if none can be lower and still be precise. */
static bool lower_precision(struct event_plan *plan)
{
	unsigned int highest = 0;

	for (size_t i = 0; i < plan->count; i++)
		if (plan->events[i].attr.precise_ip > highest)
			highest = plan->events[i].attr.precise_ip;
	for (size_t i = 0; i < plan->count && highest > 1; i++)
		if (plan->events[i].attr.precise_ip == highest)
			plan->events[i].attr.precise_ip--;
	return highest > 1;
}

static bool pebs_open(struct opening *opening)
{
	static const char *const plain[] = { "cpu", NULL };
	static const char *const hybrid[] = { "cpu_core", "cpu_atom", NULL };
	int err = 0;

	if (opening->options->l3_miss_only) {
		buf_add_text(&opening->why, "it has no --l3-miss");
		return false;
	}
	for (const char *const *pmu = pmu_has("cpu", "type") ? plain : hybrid; *pmu && !err; pmu++)
		if (pmu_has(*pmu, "events/mem-loads"))
			err = add_pmu(opening, *pmu);
	if (!opening->plan.count)
		buf_add_text(&opening->why,
			     "there is no " PMU_DIRECTORY "/cpu*/events/mem-loads, "
			     "as on other CPUs than Intel's and in most virtual machines");
	else if (err == -ERANGE)
		buf_add_text(&opening->why, "--min-latency is too large for it");
	else if (err)
		buf_printf(&opening->why, "cannot make sense of its events in sysfs: %s",
			   strerror(-err));
	if (err || !opening->plan.count)
		return false;
	do
		err = opening_try(opening);
	while ((err == -EOPNOTSUPP || err == -EINVAL) && lower_precision(&opening->plan));
	if (err)
		perf_explain(&opening->why, err, 2);
	return !err;
}

static bool pebs_decode(struct sample *sample)
{
	access_from_sample(&sample->access, sample->record);
	/* At the lowest precision the IP is that of the next instruction. */
	if (!(sample->record->misc & PERF_RECORD_MISC_EXACT_IP))
		sample->access.ip = 0;
	return true;
}

const struct source pebs_source = {
	.default_rate.frequency = 999,
	.open = pebs_open,
	.decode = pebs_decode,
};
