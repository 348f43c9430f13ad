/* Unwind rules. libdw decodes each once; nearly all then fit in a few bytes, which are cached. */
#include <dwarf.h>

#include <pi/hash.h>

#include "cfi-internal.h"
#include "internal.h"

enum rule_kind { RULE_NONE = 1, RULE_ROOT, RULE_PLAIN, RULE_IN_FULL, RULE_SIGNAL };

/* The return address is just below the CFA. The two other places are in words from it, or 0. */
struct rule {
	uint8_t kind, cfa_register;
	int8_t fp_at, spare_at;
	int32_t cfa_offset;
};

_Static_assert(sizeof(struct rule) == sizeof(void *), "a rule is stored in place of a pointer");

enum {
	RULES_MAX = 1 << 18,
	ENTRY_CODE_SIZE = 128,
};

struct cfi {
	Dwarf_CFI *eh_frame, *debug_frame;
	Dwarf *dwarf;
	bool has_tried_debug_frame, is_go, is_loader;
	uint64_t entry;
	struct idmap rules;
};

bool stack_read_word(const struct stack_copy *stack, bool is_32bit, uint64_t address,
		     uint64_t *word)
{
	size_t size = is_32bit ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t at = address - stack->start;

	*word = 0;
	if (at >= stack->bytes.len || stack->bytes.len - at < size)
		return stack->read_beyond &&
		       stack->read_beyond(address, word, size, stack->context);
	memcpy(word, stack->bytes.ptr + at, size);
	return true;
}

static struct cfi *cfi_of(struct elf_file *file)
{
	GElf_Ehdr header;

	if (!file->cfi) {
		file->cfi = mem_zalloc(sizeof(*file->cfi));
		file->cfi->eh_frame = dwarf_getcfi_elf(file->elf);
		file->cfi->is_go = elf_file_has_section(file, ".go.buildinfo");
		file->cfi->entry = gelf_getehdr(file->elf, &header) ? header.e_entry : 0;
		file->cfi->is_loader = file->cfi->entry && file->fd >= 0 &&
				       header.e_type == ET_DYN &&
				       !elf_file_has_section(file, ".interp");
	}
	return file->cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	idmap_clear(&cfi->rules, NULL);
	free(cfi);
}

/* The caller frees it. */
static Dwarf_Frame *find_frame(struct elf_file *file, uint64_t address)
{
	struct cfi *cfi = cfi_of(file);
	Dwarf_Frame *frame;

	if (cfi->eh_frame && !dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return frame;
	if (!cfi->has_tried_debug_frame && elf_file_has_section(file, ".debug_frame")) {
		cfi->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
	}
	cfi->has_tried_debug_frame = true;
	return cfi->debug_frame && !dwarf_cfi_addrframe(cfi->debug_frame, address, &frame) ? frame
											   : NULL;
}

/* Where a register is saved, in words from the CFA, or 0 if it is not. False for any other rule. */
static bool find_slot(Dwarf_Frame *frame, int number, int word_size, int8_t *slot)
{
	Dwarf_Op room[3], *ops;
	int64_t offset;
	size_t count;

	*slot = 0;
	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return !count;
	offset = (int64_t)ops[1].number;
	*slot = (int8_t)(offset / word_size);
	return *slot * word_size == offset;
}

static struct rule reduce(Dwarf_Frame *frame, const struct register_roles *roles)
{
	const struct rule in_full = { .kind = RULE_IN_FULL };
	struct rule rule = { .kind = RULE_PLAIN };
	Dwarf_Op room[3], *ops;
	int8_t return_at;
	bool is_signal;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != roles->ip)
		return (struct rule){ .kind = RULE_NONE };
	if (is_signal)
		return (struct rule){ .kind = RULE_SIGNAL };
	if (!find_slot(frame, roles->ip, roles->word_size, &return_at))
		return in_full;
	if (!return_at)
		return (struct rule){ .kind = RULE_ROOT };
	/* The stack pointer's usual rule has two operations; longjmp() gives it another. */
	if (return_at != -1 || !find_slot(frame, roles->fp, roles->word_size, &rule.fp_at) ||
	    !find_slot(frame, roles->spare, roles->word_size, &rule.spare_at) ||
	    dwarf_frame_register(frame, roles->sp, room, &ops, &count) ||
	    (count && ops[count - 1].atom != DW_OP_stack_value) ||
	    dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops[0].atom != DW_OP_bregx ||
	    ops[0].number >= REGISTERS_MAX || (int64_t)ops[0].number2 != (int32_t)ops[0].number2)
		return in_full;
	rule.cfa_register = (uint8_t)ops[0].number;
	rule.cfa_offset = (int32_t)ops[0].number2;
	return rule;
}

static struct rule make_rule(struct elf_file *file, uint64_t address)
{
	const struct register_roles *roles = register_roles(!file->is_64bit);
	Dwarf_Frame *frame = elf_file_has_changed(file) ? NULL : find_frame(file, address);
	struct rule rule = frame ? reduce(frame, roles) : (struct rule){ .kind = RULE_NONE };
	const struct cfi *cfi = cfi_of(file);

	free(frame);
	/* The dynamic loader says nothing of its own first instructions. */
	if (rule.kind == RULE_NONE && address - cfi->entry < ENTRY_CODE_SIZE && cfi->is_loader)
		rule.kind = RULE_ROOT;
	/*
	 * Go's rules leave out the frame pointer, and do not know that its runtime switches stacks.
	 * They are needed only where a function has not yet made its frame, or has none.
	 */
	if (cfi->is_go && rule.kind == RULE_PLAIN && !rule.fp_at &&
	    rule.cfa_offset > roles->word_size && file->is_64bit)
		rule.kind = RULE_NONE;
	return rule;
}

static struct rule rule_at(struct elf_file *file, uint64_t address)
{
	struct idmap *rules = &cfi_of(file)->rules;
	void *packed = idmap_get(rules, address);
	struct rule rule;

	if (packed) {
		memcpy(&rule, &packed, sizeof(rule));
		return rule;
	}
	if (rules->len == RULES_MAX)
		idmap_clear(rules, NULL);
	rule = make_rule(file, address);
	memcpy(&packed, &rule, sizeof(rule));
	idmap_put(rules, address, packed);
	return rule;
}

static void restore(struct registers *registers, unsigned int number,
		    const struct stack_copy *stack, uint64_t cfa, int slot)
{
	uint64_t address = cfa + (uint64_t)(slot * register_roles(registers->is_32bit)->word_size),
		 word;

	/* In an epilogue the slot is below the stack pointer, and the register has its value back.
	 */
	if (!slot || address < registers->value[register_roles(registers->is_32bit)->sp])
		return;
	if (stack_read_word(stack, registers->is_32bit, address, &word))
		register_set(registers, number, word);
	else
		registers->known &= ~(1u << number);
}

static enum step_result step_plainly(struct rule rule, const struct stack_copy *stack,
				     struct registers *registers)
{
	const struct register_roles *roles = register_roles(registers->is_32bit);
	uint64_t cfa = registers->value[rule.cfa_register] + rule.cfa_offset, caller;

	if (!register_is_known(registers, rule.cfa_register))
		return STEP_NEEDS_REGISTER;
	if (!stack_read_word(stack, registers->is_32bit, cfa - roles->word_size, &caller))
		return STEP_NEEDS_STACK;
	restore(registers, roles->fp, stack, cfa, rule.fp_at);
	restore(registers, roles->spare, stack, cfa, rule.spare_at);
	registers->known &= 1u << roles->fp | 1u << roles->spare;
	register_set(registers, roles->sp, cfa);
	register_set(registers, roles->ip, caller);
	return STEP_TO_CALLER;
}

bool cfi_is_signal_frame(struct elf_file *file, uint64_t address)
{
	return rule_at(file, address).kind == RULE_SIGNAL;
}

enum step_result cfi_step(struct elf_file *file, uint64_t address, const struct stack_copy *stack,
			  struct registers *registers)
{
	struct rule rule = rule_at(file, address);
	enum step_result result = STEP_NO_RULE;
	Dwarf_Frame *frame;

	if (rule.kind == RULE_PLAIN)
		return step_plainly(rule, stack, registers);
	if (rule.kind < RULE_IN_FULL)
		return rule.kind == RULE_ROOT ? STEP_AT_ROOT : STEP_NO_RULE;
	frame = find_frame(file, address);
	if (frame)
		result = cfi_step_in_full(frame, stack, registers);
	free(frame);
	return result;
}
