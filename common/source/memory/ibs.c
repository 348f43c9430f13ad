/* The ibs source: AMD's hardware tags a micro-op, and reports all that happened to it. */
#include <errno.h>
#include <inttypes.h>

#include <pi/base/diag.h>
#include <pi/source/memory/ibs.h>
#include <pi/source/memory/source.h>

#define PMU "ibs_op"

enum { LATENCY_MIN = 128, LATENCY_MAX = 2048 };

/* The driver ignores bits that it does not know, so only sysfs tells whether a filter works. */
static bool set_filters(struct opening *opening, struct perf_event_attr *attr)
{
	const struct sampler_options *options = opening->options;
	const char *problem = NULL;

	if (options->l3_miss_only && pmu_set_term(PMU, STR("l3missonly"), 1, attr))
		problem = "--l3-miss takes Zen 4 or later, and a kernel with format/l3missonly";
	else if (options->min_latency &&
		 (options->min_latency < LATENCY_MIN || options->min_latency > LATENCY_MAX))
		problem = "its --min-latency must be from 128 to 2048";
	else if (options->min_latency &&
		 pmu_set_term(PMU, STR("ldlat"), options->min_latency, attr))
		problem = "--min-latency takes Zen 5 or later, and a kernel with format/ldlat";
	opening->why = refusal_of(problem, NULL);
	return !problem;
}

/* From the least privilege and the newest kernel to the most and the oldest. */
static bool try_each_way(struct opening *opening, const struct perf_event_attr *plain)
{
	struct perf_event_attr *attr = &opening->plan.events[0].attr;
	bool is_cpu_wide = opening->plan.is_cpu_wide;
	struct refusal denial;
	int err;

	*attr = *plain;
	attr->exclude_kernel = 1;
	if (!pmu_set_term(PMU, STR("swfilt"), 1, attr) && !opening_try(opening))
		return true;
	*attr = *plain;
	err = opening_try(opening);
	/* Before Linux 6.2 it cannot follow a task. */
	if (err == -EINVAL && !is_cpu_wide) {
		opening->plan.is_cpu_wide = true;
		err = opening_try(opening);
	}
	if (!err)
		return true;
	opening->why = denial = perf_refusal(err, opening->plan.is_cpu_wide ? 0 : 1);
	if (err == -EACCES && !pmu_has(PMU, "format/swfilt"))
		refusal_write(opening->why.cause,
			      "before Linux 6.14 it cannot leave out the kernel, so %s",
			      denial.cause);
	return false;
}

static bool ibs_open(struct opening *opening)
{
	struct perf_event_attr attr = { .sample_type =
						opening_memory_fields(opening) | PERF_SAMPLE_RAW };
	const struct sampler_options *options = opening->options;

	if (pmu_type(PMU, &attr.type)) {
		refusal_write(opening->why.cause,
			      "there is no " PMU_DIRECTORY "/" PMU
			      ", as on other CPUs than AMD's and in most virtual machines");
		return false;
	}
	opening->plan.count = 1;
	if (!set_filters(opening, &attr) || !try_each_way(opening, &attr))
		return false;
	if (options->l3_miss_only || options->min_latency)
		diag_note("the filter restarts the count at each op that it drops, "
			  "so periods no longer add up to a total");
	/* The kernel works round erratum 1606 in this way. */
	if (options->min_latency && !options->l3_miss_only)
		diag_note(
			"on Zen 5, --min-latency implies --l3-miss: slow loads that a cache serves are left out");
	return true;
}

static struct rate ibs_valid_rate(struct rate rate)
{
	return rate.period ? (struct rate){ .period = ibs_valid_period(rate.period) } : rate;
}

static bool ibs_decode(struct access_sample *sample)
{
	access_from_ibs(&sample->access, sample->record, x86_own_cpu());
	return true;
}

const struct source ibs_source = {
	.is_automatic = true,
	.has_filters = true,
	.sees_hardware = true,
	.default_rate.frequency = 999,
	.open = ibs_open,
	.valid_rate = ibs_valid_rate,
	.decode = ibs_decode,
};
