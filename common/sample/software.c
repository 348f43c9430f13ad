/* The sources that need no hardware: timer and faults. */
#include <pi/config.h>
#include <pi/unwind.h>

#include "arch.h"
#include "source.h"

static bool open_software(struct opening *opening, uint64_t config, uint64_t fields)
{
	int err;

	opening->plan.count = 1;
	opening->plan.events[0].attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_type = fields | PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = unwind_register_mask(),
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	err = opening_try(opening);
	if (err)
		perf_explain(&opening->why, err, 2);
	return !err;
}

static bool timer_open(struct opening *opening)
{
	if (HAS_DECODER)
		return open_software(opening, PERF_COUNT_SW_CPU_CLOCK, 0);
	buf_add_text(&opening->why, NO_DECODER);
	return false;
}

/* NULL unless the sampled instruction is in a file that we can read. */
static struct object *sampled_code(const struct sample *sample, uint64_t *address)
{
	struct place place;

	tracker_locate(sample->tracker, sample->process, sample->record->sample.ip, &place);
	*address = place.value;
	return place.is_code && !place.is_file_offset ? place.object : NULL;
}

static bool timer_decode(struct sample *sample)
{
	uint64_t address;
	struct object *object = sampled_code(sample, &address);

	return HAS_DECODER && object &&
	       arch_access_before(object, address, sample->record, &sample->access);
}

const struct source timer_source = {
	/* In a virtual machine each interrupt can cost the target 20 microseconds. */
	.default_rate.frequency = 499,
	.open = timer_open,
	.valid_rate = rate_of_clock,
	.decode = timer_decode,
};

static bool faults_open(struct opening *opening)
{
	return open_software(opening, PERF_COUNT_SW_PAGE_FAULTS, PERF_SAMPLE_ADDR);
}

static bool faults_decode(struct sample *sample)
{
	const struct record_sample *fault = &sample->record->sample;
	uint64_t address;
	struct object *object = sampled_code(sample, &address);

	sample->access = (struct access){ .ip = fault->ip, .addr = fault->addr };
	if (HAS_DECODER && object)
		arch_describe_fault(object, address, sample->record, &sample->access);
	return true;
}

const struct source faults_source = {
	.default_rate.period = 1,
	.open = faults_open,
	.decode = faults_decode,
};
