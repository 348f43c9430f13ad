/* The sources that need no hardware: timer and faults. */
#include <sys/param.h>

#include <pi/arch/decoder.h>
#include <pi/base/config.h>
#include <pi/source/memory/source.h>
#include <pi/unwind/unwind.h>

static bool open_software(struct opening *opening, uint64_t config, uint64_t fields)
{
	int err;

	opening->plan.count = 1;
	opening->plan.events[0].attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_type = fields | PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = registers_perf_mask(arch_native()),
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	err = opening_try(opening);
	if (err)
		opening->why = perf_refusal(err, 2);
	return !err;
}

static bool timer_open(struct opening *opening)
{
	if (arch_native()->decoder)
		return open_software(opening, PERF_COUNT_SW_CPU_CLOCK, 0);
	opening->why = refusal_of(NO_DECODER_CAUSE, NO_DECODER_REMEDY);
	return false;
}

/* The instruction that a sample stopped at, and what it takes to decode it. */
struct sampled_code {
	const struct decoder *decoder;
	struct elf_file *file;
	uint64_t address;
	struct registers registers;
};

/* Returns false unless the instruction is in a file or a copy that we can decode. */
static bool find_code(const struct access_sample *sample, struct sampled_code *code)
{
	const struct record *record = sample->record;
	const struct arch *arch;
	struct place place;

	tracker_locate(sample->tracker, sample->process, record->sample.ip, &place);
	if ((!sample->generated && (!place.is_code || !place.object || place.is_file_offset)) ||
	    !registers_from_sample(&code->registers, sample->process, record))
		return false;
	arch = code->registers.arch;
	register_set(&code->registers, arch->ip, record->sample.ip);
	code->decoder = arch->decoder;
	code->file = sample->generated ? sample->generated : place.object->file;
	code->address = sample->generated ? record->sample.ip : place.value;
	return code->decoder && code->file->machine == arch->elf_machine;
}

static struct access access_of(const struct decoded_access *decoded)
{
	return (struct access){ .op = decoded->is_store ? ACCESS_STORE : ACCESS_LOAD,
				.ip = decoded->ip,
				.addr = decoded->addr,
				.width = decoded->width,
				.lock = decoded->is_locked ? LOCK_HELD : LOCK_NOT_HELD };
}

static struct str region_at(const struct access_sample *sample, uint64_t address)
{
	struct place place;

	space_locate(&sample->process->space, address, &place);
	return place_region(&place);
}

/*
 * Whether the base of an access whose index is lost tells the region that it touched. Either the
 * register or the displacement may be a mere offset, so the base must be in one region with and
 * without the displacement. A base may also lie just outside its array, at its end or one element
 * before its start, so no other region may be within an element of it.
 */
static bool base_tells_region(const struct access_sample *sample,
			      const struct decoded_access *decoded)
{
	const uint64_t edges[] = { MIN(decoded->base, decoded->pointer) - decoded->scale,
				   MAX(decoded->base, decoded->pointer) + decoded->scale };
	struct place place;
	struct str region;

	tracker_locate(sample->tracker, sample->process, decoded->base, &place);
	region = place_region(&place);
	if (!region.len || (decoded->pointer != decoded->base &&
			    !str_equal(region, region_at(sample, decoded->pointer))))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		struct str beside = region_at(sample, edges[i]);

		if (beside.len && !str_equal(beside, region))
			return false;
	}
	return true;
}

static bool timer_decode(struct access_sample *sample)
{
	struct decoded_access decoded;
	struct sampled_code code;
	access_finder *find;
	enum finding found;

	if (!find_code(sample, &code))
		return false;
	find = sample->landing == LANDING_ON ? code.decoder->access_at
					     : code.decoder->access_before;
	found = find(code.file, code.address, &code.registers, &decoded);
	if (found != FOUND_ACCESS)
		return found == FOUND_NO_ACCESS;
	sample->access = access_of(&decoded);
	if (decoded.base && base_tells_region(sample, &decoded))
		sample->access.base = decoded.base;
	return true;
}

const struct source timer_source = {
	.is_automatic = true,
	.reads_code = true,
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

static bool faults_decode(struct access_sample *sample)
{
	const struct record_sample *fault = &sample->record->sample;
	struct decoded_access decoded;
	struct sampled_code code;

	if (find_code(sample, &code) &&
	    code.decoder->faulting_access(code.file, code.address, &code.registers, fault->addr,
					  &decoded))
		sample->access = access_of(&decoded);
	else
		sample->access = (struct access){ .ip = fault->ip, .addr = fault->addr };
	return true;
}

const struct source faults_source = {
	.reads_code = true,
	.default_rate.period = 1,
	.open = faults_open,
	.decode = faults_decode,
};
