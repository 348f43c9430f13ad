/*
 * The access behind a sample that has only registers.
 *
 * An interrupt is taken between instructions, once the oldest has finished. So when a thread is
 * waiting for memory, a timer's sample lands on the instruction after the access.
 */
#include <asm/perf_regs.h>

#include "x86.h"

struct accesses {
	size_t count;
	struct operand operands[2];
};

/* What a sample at one address means. */
struct site {
	struct accesses here, previous;
	bool is_repeated, has_looked_back;
	bool knows_previous;
	uint8_t distance; /* from the previous instruction to this one */
	uint8_t turn;
};

struct code_notes {
	struct object_notes notes;
	struct flow flow;
	struct idmap sites;
};

static void release_notes(struct object_notes *notes)
{
	struct code_notes *code = (struct code_notes *)notes;

	flow_free(&code->flow);
	idmap_clear(&code->sites, free);
	free(code);
}

static struct code_notes *notes_of(struct object *object)
{
	if (!object->notes) {
		object->notes = mem_zalloc(sizeof(struct code_notes));
		object->notes->release = release_notes;
	}
	return (struct code_notes *)object->notes;
}

static struct site *site_at(struct object *object, uint64_t address)
{
	struct idmap *sites = &notes_of(object)->sites;
	struct site *site = idmap_get(sites, address);
	struct instruction instruction;

	if (site)
		return site;
	site = mem_zalloc(sizeof(*site));
	idmap_put(sites, address, site);
	if (x86_decode(object->file, address, &instruction)) {
		site->here.count = x86_operands(&instruction, BEFORE_IT, site->here.operands);
		site->is_repeated = x86_is_repeated(&instruction);
	}
	return site;
}

static bool step_back(struct object *object, uint64_t address, struct instruction *previous)
{
	if (!flow_predecessor(&notes_of(object)->flow, object->file, address, &address) ||
	    !x86_decode(object->file, address, previous))
		return false;
	/* After these, whatever ran last was somewhere else. */
	switch (previous->info.meta.category) {
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return false;
	default:
		return true;
	}
}

static void look_back(struct object *object, uint64_t address, struct site *site)
{
	struct instruction previous, compare;

	site->has_looked_back = true;
	site->knows_previous = step_back(object, address, &previous);
	if (!site->knows_previous)
		return;
	/* A compare and its branch finish as one, so no interrupt comes between them. */
	if (previous.info.meta.category == ZYDIS_CATEGORY_COND_BR &&
	    previous.info.mnemonic >= ZYDIS_MNEMONIC_JB &&
	    previous.info.mnemonic <= ZYDIS_MNEMONIC_JZ &&
	    step_back(object, previous.address, &compare) &&
	    (compare.info.mnemonic == ZYDIS_MNEMONIC_CMP ||
	     compare.info.mnemonic == ZYDIS_MNEMONIC_TEST))
		previous = compare;
	site->distance = (uint8_t)(address - previous.address);
	site->previous.count = x86_operands(&previous, AFTER_IT, site->previous.operands);
	/* Of "push X" and "pop X", the stack is not the slow side. */
	if (previous.info.meta.category != ZYDIS_CATEGORY_STRINGOP && site->previous.count)
		site->previous.count = 1;
}

/* A copy may be waiting for either side, so its samples go to each in turn. */
static struct access one_of(struct site *site, const struct accesses *accesses, uint64_t ip,
			    const struct record *record)
{
	return x86_evaluate(&accesses->operands[site->turn++ % accesses->count], ip, record);
}

bool arch_access_before(struct object *object, uint64_t address, const struct record *record,
			struct access *access)
{
	struct site *site = site_at(object, address);
	uint64_t ip = record->sample.ip, remaining;

	/* Alone among instructions, one with a rep prefix is interrupted in the middle. */
	if (site->is_repeated && site->here.count &&
	    record_user_register(record, PERF_REG_X86_CX, &remaining) && remaining) {
		*access = one_of(site, &site->here, ip, record);
		return true;
	}
	if (!site->has_looked_back)
		look_back(object, address, site);
	if (site->previous.count)
		*access = one_of(site, &site->previous, ip - site->distance, record);
	return site->knows_previous;
}

void arch_describe_fault(struct object *object, uint64_t address, const struct record *record,
			 struct access *access)
{
	const struct accesses *here = &site_at(object, address)->here;

	/* None will fit if it was fetching the instruction that faulted. */
	for (size_t i = 0; i < here->count; i++) {
		struct access described = x86_evaluate(&here->operands[i], access->ip, record);

		if (described.addr && access->addr - described.addr < described.width) {
			described.addr = access->addr;
			*access = described;
			return;
		}
	}
}
