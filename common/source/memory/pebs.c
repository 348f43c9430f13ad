/* The pebs source: Intel's precise load and store events. */
#include <errno.h>

#include <pi/source/memory/source.h>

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
	/* A store has no latency to filter by. */
	if (!err && !opening->options->min_latency && pmu_has(pmu, "events/mem-stores"))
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
	int err = 0;

	if (opening->options->l3_miss_only) {
		refusal_write(opening->why.cause, "it has no --l3-miss");
		return false;
	}
	for (const char *const *pmu = pmu_has("cpu", "type") ? plain : hybrid_pmus; *pmu && !err;
	     pmu++)
		if (pmu_has(*pmu, "events/mem-loads"))
			err = add_pmu(opening, *pmu);
	if (!opening->plan.count)
		refusal_write(opening->why.cause,
			      "there is no " PMU_DIRECTORY "/cpu*/events/mem-loads, "
			      "as on other CPUs than Intel's and in most virtual machines");
	else if (err == -ERANGE)
		refusal_write(opening->why.cause, "--min-latency is too large for it");
	else if (err)
		refusal_write(opening->why.cause, "cannot make sense of its events in sysfs: %s",
			      strerror(-err));
	if (err || !opening->plan.count)
		return false;
	do
		err = opening_try(opening);
	while ((err == -EOPNOTSUPP || err == -EINVAL) && lower_precision(&opening->plan));
	if (err)
		opening->why = perf_refusal(err, 2);
	return !err;
}

/* A recording has no sysfs to ask, so mem-stores is known by its event number and mask. */
static bool samples_stores(const struct perf_event_attr *attr)
{
	enum { STORE_SAMPLE = 0x02cd, ALL_STORES = 0x82d0, E_CORE_STORE_LATENCY = 0x06d0 };
	uint16_t code = (uint16_t)attr->config;

	return code == STORE_SAMPLE || code == ALL_STORES || code == E_CORE_STORE_LATENCY;
}

static bool pebs_decode(struct access_sample *sample)
{
	access_from_sample(&sample->access, sample->record);
	/* Most kernels call an E-core's store a load. */
	if (sample->access.op == ACCESS_LOAD && samples_stores(sample->record->attr)) {
		sample->access.op = ACCESS_STORE;
		sample->access.latency = 0;
	}
	/* At the lowest precision the IP is that of the next instruction. */
	if (!(sample->record->misc & PERF_RECORD_MISC_EXACT_IP))
		sample->access.ip = 0;
	return true;
}

const struct source pebs_source = {
	.is_automatic = true,
	.has_filters = true,
	.sees_hardware = true,
	.default_rate.frequency = 999,
	.open = pebs_open,
	.decode = pebs_decode,
};
