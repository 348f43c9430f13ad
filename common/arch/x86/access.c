/*
 * The access behind a sample that has only registers.
 *
 * An interrupt is taken between instructions, once the oldest has finished. So when a thread is
 * waiting for memory, a timer's sample lands on the instruction after the access.
 */
#include "internal.h"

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

static void list_accesses(struct elf_file *file, const struct instruction *instruction,
			  enum moment moment, struct accesses *accesses)
{
	/* The loader may have put another displacement in the place of the file's. */
	bool may_differ = instruction->info.raw.disp.size >= 32 &&
			  flow_of(file, &x86_flow_rules)->has_text_relocations;

	accesses->count = x86_operands(instruction, moment, accesses->operands);
	for (size_t i = 0; i < accesses->count; i++)
		accesses->operands[i].is_computable &= !may_differ;
}

static struct site *site_at(struct elf_file *file, uint64_t address)
{
	struct idmap *sites = &flow_of(file, &x86_flow_rules)->sites;
	struct site *site = idmap_get(sites, address);
	struct instruction instruction;

	if (site)
		return site;
	site = mem_zalloc(sizeof(*site));
	idmap_put(sites, address, site);
	if (x86_decode(file, address, &instruction)) {
		list_accesses(file, &instruction, BEFORE_IT, &site->here);
		site->is_repeated = x86_is_repeated(&instruction);
	}
	return site;
}

static bool step_back(struct elf_file *file, uint64_t address, struct instruction *previous)
{
	return flow_predecessor(flow_of(file, &x86_flow_rules), address, &address) &&
	       x86_decode(file, address, previous);
}

/* Whether @instruction is "lock add $0" to the stack, which HotSpot puts after a volatile store. */
static bool is_fence(const struct instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;

	return instruction->info.mnemonic == ZYDIS_MNEMONIC_ADD &&
	       (instruction->info.attributes & ZYDIS_ATTRIB_HAS_LOCK) &&
	       operands[0].mem.base == ZYDIS_REGISTER_RSP &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operands[1].imm.value.u;
}

static bool is_plain_store(const struct instruction *instruction)
{
	return instruction->info.meta.category == ZYDIS_CATEGORY_DATAXFER &&
	       instruction->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
}

static void look_back(struct elf_file *file, uint64_t address, struct site *site)
{
	struct instruction previous, compare, store;

	site->has_looked_back = true;
	site->knows_previous = step_back(file, address, &previous);
	if (!site->knows_previous)
		return;
	/* A compare and its branch finish as one, so no interrupt comes between them. */
	if (previous.info.meta.category == ZYDIS_CATEGORY_COND_BR &&
	    previous.info.mnemonic >= ZYDIS_MNEMONIC_JB &&
	    previous.info.mnemonic <= ZYDIS_MNEMONIC_JZ &&
	    step_back(file, previous.address, &compare) &&
	    (compare.info.mnemonic == ZYDIS_MNEMONIC_CMP ||
	     compare.info.mnemonic == ZYDIS_MNEMONIC_TEST))
		previous = compare;
	/* A fence waits for the store before it, and changes no register. */
	if (is_fence(&previous) && step_back(file, previous.address, &store) &&
	    is_plain_store(&store))
		previous = store;
	site->distance = (uint8_t)(address - previous.address);
	list_accesses(file, &previous, AFTER_IT, &site->previous);
	/* Of "push X" and "pop X", the stack is not the slow side. */
	if (previous.info.meta.category != ZYDIS_CATEGORY_STRINGOP && site->previous.count)
		site->previous.count = 1;
}

/* A copy may be waiting for either side, so its samples go to each in turn. */
static const struct operand *one_of(struct site *site, const struct accesses *accesses)
{
	return &accesses->operands[site->turn++ % accesses->count];
}

enum finding x86_access_before(struct elf_file *file, uint64_t address,
			       const struct registers *registers, struct decoded_access *access)
{
	struct site *site = site_at(file, address);
	uint64_t ip = registers->value[registers->arch->ip];

	/* Alone among instructions, one with a rep prefix is interrupted in the middle. */
	if (site->is_repeated && site->here.count &&
	    register_get(registers, x86_register_number(registers->arch, ZYDIS_REGISTER_RCX))) {
		*access = x86_evaluate(one_of(site, &site->here), ip, registers);
		return FOUND_ACCESS;
	}
	if (!site->has_looked_back)
		look_back(file, address, site);
	if (!site->previous.count)
		return site->knows_previous ? FOUND_NO_ACCESS : FOUND_NOTHING;
	*access = x86_evaluate(one_of(site, &site->previous), ip - site->distance, registers);
	return FOUND_ACCESS;
}

bool x86_faulting_access(struct elf_file *file, uint64_t address, const struct registers *registers,
			 uint64_t touched, struct decoded_access *access)
{
	const struct accesses *here = &site_at(file, address)->here;
	uint64_t ip = registers->value[registers->arch->ip];

	/* None will fit if it was fetching the instruction that faulted. */
	for (size_t i = 0; i < here->count; i++) {
		*access = x86_evaluate(&here->operands[i], ip, registers);
		if (access->addr && touched - access->addr < here->operands[i].width) {
			access->addr = touched;
			return true;
		}
	}
	return false;
}
