/* The access behind a sample that has only registers, from before its instruction ran or after. */
#include "internal.h"

/* dc zva clears at most this much. */
enum { BLOCK_SIZE_MAX = 2048 };

enum moment { BEFORE_IT, AFTER_IT };

struct meaning {
	enum finding finding;
	struct transfer transfer;
};

/* What a sample at one address means. */
struct site {
	struct meaning here, previous;
	bool has_looked_back;
};

static struct meaning meaning_at(const struct elf_file *file, uint64_t address)
{
	struct meaning meaning = { .finding = FOUND_NOTHING };
	struct operation operation;
	uint32_t word;

	if (address % WORD_SIZE || elf_file_read(file, address, &word, WORD_SIZE) != WORD_SIZE ||
	    elf_file_has_changed(file) || !arm64_translate(word, address, &operation))
		return meaning;
	meaning.finding = operation.memory.form && arm64_transfer(word, &meaning.transfer)
				  ? FOUND_ACCESS
				  : FOUND_NO_ACCESS;
	return meaning;
}

static struct site *site_at(struct flow *flow, uint64_t address)
{
	struct site *site = idmap_get(&flow->sites, address);

	if (!site) {
		site = mem_zalloc(sizeof(*site));
		site->here = meaning_at(flow->file, address);
		idmap_put(&flow->sites, address, site);
	}
	return site;
}

static uint64_t extended(uint64_t value, enum extension extension)
{
	if (extension == UXTW)
		return (uint32_t)value;
	return extension == SXTW ? (uint64_t)(int32_t)value : value;
}

/* Bit 55 tells the kernel's addresses from a program's, and the processor extends it. */
static uint64_t untagged(uint64_t address)
{
	return address >> 55 & 1 ? address | ~UNTAGGED_BITS : address & UNTAGGED_BITS;
}

/* Reads @reg, unless it is among those that are @lost. No register at all reads as 0. */
static bool read_register(const struct registers *registers, uint64_t lost, uint8_t reg,
			  uint64_t *value)
{
	*value = reg == REGISTER_NONE ? 0 : register_get(registers, reg);
	return !(bit_of_register(reg) & (lost | ~registers->known));
}

/* Finds what the base was as the instruction started. */
static bool find_base(const struct transfer *transfer, enum moment moment,
		      const struct registers *registers, uint64_t *base)
{
	uint64_t step;

	if (moment == BEFORE_IT)
		return read_register(registers, 0, transfer->base, base);
	if (!read_register(registers, transfer->written, transfer->base, base) ||
	    !read_register(registers, bit_of_register(transfer->base), transfer->stepper, &step))
		return false;
	*base -= step + transfer->step;
	return true;
}

/* The access of @transfer in the instruction that the process has at @ip. */
static struct decoded_access evaluate(const struct transfer *transfer, enum moment moment,
				      uint64_t ip, const struct registers *registers)
{
	struct decoded_access access = { .ip = ip,
					 .width = transfer->width,
					 .is_store = transfer->stores,
					 .is_locked = transfer->is_locked };
	uint64_t lost = moment == AFTER_IT ? transfer->written : 0, base = ip, index;

	if (transfer->addressing == AT_UNTOLD ||
	    (transfer->addressing != AT_LITERAL && !find_base(transfer, moment, registers, &base)))
		return access;
	if (read_register(registers, lost, transfer->index, &index)) {
		index = extended(index, transfer->extension) << transfer->shift;
		access.addr = untagged(base + index + transfer->offset);
	} else if (transfer->shift || transfer->extension == UXTW || transfer->extension == SXTW) {
		/* Were it a whole word and not scaled, the index might have been the pointer. */
		access.base = access.pointer = untagged(base);
		access.scale = 1U << transfer->shift;
	}
	return access;
}

enum finding arm64_access_before(struct elf_file *file, uint64_t address,
				 const struct registers *registers, struct decoded_access *access)
{
	struct flow *flow = flow_of(file, &arm64_flow_rules);
	struct site *site = site_at(flow, address);
	uint64_t previous;

	if (!site->has_looked_back && flow_predecessor(flow, address, &previous))
		site->previous = meaning_at(file, previous);
	site->has_looked_back = true;
	if (site->previous.finding == FOUND_ACCESS)
		*access = evaluate(&site->previous.transfer, AFTER_IT,
				   registers->value[ARM64_PC] - WORD_SIZE, registers);
	return site->previous.finding;
}

enum finding arm64_access_at(struct elf_file *file, uint64_t address,
			     const struct registers *registers, struct decoded_access *access)
{
	const struct meaning *here = &site_at(flow_of(file, &arm64_flow_rules), address)->here;

	if (here->finding == FOUND_ACCESS)
		*access =
			evaluate(&here->transfer, BEFORE_IT, registers->value[ARM64_PC], registers);
	return here->finding;
}

bool arm64_faulting_access(struct elf_file *file, uint64_t address,
			   const struct registers *registers, uint64_t touched,
			   struct decoded_access *access)
{
	touched = untagged(touched);
	/* It will not fit if it was fetching the instruction that faulted. */
	if (arm64_access_at(file, address, registers, access) != FOUND_ACCESS || !access->addr ||
	    (access->width ? touched - access->addr >= access->width
			   : (touched ^ access->addr) >= BLOCK_SIZE_MAX))
		return false;
	access->addr = touched;
	return true;
}
