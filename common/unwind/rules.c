/* Unwind rules. libdw decodes each once; nearly all then fit in a few bytes, which are cached. */
#include <dwarf.h>

#include <pi/base/hash.h>
#include <pi/runtime/go.h>

#include "internal.h"

enum rule_kind { RULE_NONE = 1, RULE_ROOT, RULE_PLAIN, RULE_IN_FULL, RULE_SIGNAL, RULE_GO };

/*
 * The three places are where registers are saved, in words from the CFA. 0 stands for a register
 * that is not saved; the return address is then still in the link register.
 */
struct rule {
	uint8_t kind, cfa_register;
	union {
		int16_t loader_at;
		uint16_t go_kind; /* for RULE_GO, an enum go_frame_kind */
	};
	int32_t return_at, fp_at;
	int32_t cfa_offset;
};

_Static_assert(sizeof(struct rule) == 16, "rules are compared as bytes, so they have no padding");

enum { RULES_MAX = 1 << 18, ENTRY_CODE_SIZE = 128 };

struct cfi {
	Dwarf_CFI *eh_frame;
	struct debug_frame debug_frame;
	bool has_tried_debug_frame, is_go, is_loader;
	uint64_t entry;
	struct idmap rules; /* by address. Each points into @distinct_rules, which stays small */
	struct dict distinct_rules;
	struct idmap frame_sizes; /* each is stored plus 1, in place of a pointer */
};

static void free_cfi(void *data)
{
	struct cfi *cfi = data;

	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	debug_frame_close(&cfi->debug_frame);
	idmap_clear(&cfi->rules, NULL);
	dict_clear(&cfi->distinct_rules, NULL);
	idmap_clear(&cfi->frame_sizes, NULL);
	free(cfi);
}

static struct cfi *open_cfi(const struct elf_file *file)
{
	struct cfi *cfi = mem_zalloc(sizeof(*cfi));
	GElf_Ehdr header;

	cfi->eh_frame = dwarf_getcfi_elf(file->elf);
	cfi->is_go = elf_file_has_section(file, ".go.buildinfo");
	cfi->entry = gelf_getehdr(file->elf, &header) ? header.e_entry : 0;
	cfi->is_loader = cfi->entry && file->fd >= 0 && header.e_type == ET_DYN &&
			 !elf_file_has_interpreter(file);
	return cfi;
}

static struct cfi *cfi_of(struct elf_file *file)
{
	if (!file->unwind_cache.data)
		file->unwind_cache = (struct elf_cache){ open_cfi(file), free_cfi };
	return file->unwind_cache.data;
}

/* The caller frees it. */
static Dwarf_Frame *find_frame(struct elf_file *file, uint64_t address)
{
	struct cfi *cfi = cfi_of(file);
	Dwarf_Frame *frame;

	if (cfi->eh_frame && !dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
		return frame;
	if (!cfi->has_tried_debug_frame)
		cfi->debug_frame = debug_frame_open(file);
	cfi->has_tried_debug_frame = true;
	return dwarf_cfi_addrframe(cfi->debug_frame.rules, address, &frame) ? NULL : frame;
}

/* Where a register is saved, in words from the CFA, or 0 if it is not. False for any other rule. */
static bool find_slot(Dwarf_Frame *frame, int number, int word_size, int32_t *slot)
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
	if (offset < -FRAME_SIZE_MAX || offset > FRAME_SIZE_MAX)
		return false;
	*slot = (int32_t)offset / word_size;
	return *slot * word_size == offset;
}

static struct rule reduce(Dwarf_Frame *frame, const struct arch *arch)
{
	const struct rule in_full = { .kind = RULE_IN_FULL };
	struct rule rule = { .kind = RULE_PLAIN };
	Dwarf_Op room[3], *ops;
	int32_t loader_at = 0;
	bool is_signal;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != arch->return_column)
		return (struct rule){ .kind = RULE_NONE };
	if (is_signal)
		return (struct rule){ .kind = RULE_SIGNAL };
	if (!find_slot(frame, arch->return_column, arch->word_size, &rule.return_at))
		return in_full;
	if (!rule.return_at && !returns_by_link_register(frame, arch))
		return (struct rule){ .kind = RULE_ROOT };
	/* The stack pointer's usual rule has two operations; longjmp() gives it another. */
	if (!find_slot(frame, arch->fp, arch->word_size, &rule.fp_at) ||
	    (arch->loader_frame_register != arch->fp &&
	     !find_slot(frame, arch->loader_frame_register, arch->word_size, &loader_at)) ||
	    loader_at != (int16_t)loader_at ||
	    dwarf_frame_register(frame, arch->sp, room, &ops, &count) ||
	    (count && ops[count - 1].atom != DW_OP_stack_value) ||
	    dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops[0].atom != DW_OP_bregx ||
	    ops[0].number >= arch->register_count ||
	    (int64_t)ops[0].number2 != (int32_t)ops[0].number2)
		return in_full;
	rule.loader_at = (int16_t)loader_at;
	rule.cfa_register = (uint8_t)ops[0].number;
	rule.cfa_offset = (int32_t)ops[0].number2;
	return rule;
}

/*
 * On x86 Go pushes the frame pointer just below the return address, in each function with a frame.
 */
static struct rule rule_of_go(struct go_frame frame, const struct arch *arch)
{
	struct rule rule = { .kind = RULE_GO,
			     .cfa_offset = (int32_t)((uint32_t)frame.size + arch->word_size),
			     .return_at = -1,
			     .fp_at = frame.size && arch->go_has_frame_pointers ? -2 : 0 };

	rule.cfa_register = arch->sp;
	if (frame.kind == GO_FRAME_ROOT)
		rule.kind = RULE_ROOT;
	else if (frame.kind == GO_FRAME_CALLED && !rule.fp_at)
		rule.kind = RULE_PLAIN;
	else
		rule.go_kind = (uint8_t)frame.kind;
	return rule;
}

static struct rule rule_of_code(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	struct frame_shape frame;

	if (!arch->frame_at || elf_file_has_changed(file) || !arch->frame_at(file, address, &frame))
		return (struct rule){ .kind = RULE_NONE };
	return (struct rule){ .kind = RULE_PLAIN,
			      .cfa_register = arch->sp,
			      .cfa_offset = frame.size,
			      .return_at = frame.return_at,
			      .fp_at = frame.fp_at };
}

static struct rule rule_of_dwarf(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	Dwarf_Frame *frame = elf_file_has_changed(file) ? NULL : find_frame(file, address);
	struct rule rule = frame ? reduce(frame, arch) : (struct rule){ .kind = RULE_NONE };
	int pushed_by_call = arch->has_link_register ? 0 : arch->word_size;
	const struct cfi *cfi = cfi_of(file);

	free(frame);
	/* The dynamic loader says nothing of its own first instructions. */
	if (rule.kind == RULE_NONE && address - cfi->entry < ENTRY_CODE_SIZE && cfi->is_loader)
		rule.kind = RULE_ROOT;
	if (rule.kind == RULE_NONE && !cfi->is_go)
		rule = rule_of_code(file, arch, address);
	/*
	 * This is for a Go whose own table we cannot read. Its DWARF leaves out the frame pointer,
	 * and is needed only where a function has not yet made its frame, or has none.
	 */
	if (cfi->is_go && rule.kind == RULE_PLAIN && !rule.fp_at &&
	    rule.cfa_offset > pushed_by_call && arch->go_has_frame_pointers && !go_symbols(file))
		rule.kind = RULE_NONE;
	return rule;
}

static struct rule make_rule(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	struct go_frame frame;

	if (!go_frame_at(file, address, &frame))
		return rule_of_dwarf(file, arch, address);
	if (!arch->has_link_register || frame.kind == GO_FRAME_ROOT)
		return rule_of_go(frame, arch);
	return (struct rule){ .kind = RULE_GO,
			      .cfa_offset = frame.size,
			      .go_kind = (uint8_t)frame.kind };
}

static struct rule learn_rule(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	struct cfi *cfi = cfi_of(file);
	struct rule rule = is_in_signal_return(file, arch, address)
				   ? (struct rule){ .kind = RULE_SIGNAL }
				   : make_rule(file, arch, address);
	const struct str bytes = { (const char *)&rule, sizeof(rule) };

	if (cfi->rules.len == RULES_MAX) {
		idmap_clear(&cfi->rules, NULL);
		dict_clear(&cfi->distinct_rules, NULL);
	}
	idmap_put(&cfi->rules, address, (void *)dict_intern(&cfi->distinct_rules, bytes));
	return rule;
}

static struct rule rule_at(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	const void *known = idmap_get(&cfi_of(file)->rules, address);
	struct rule rule;

	if (file->machine != arch->elf_machine)
		return (struct rule){ .kind = RULE_NONE };
	if (!known)
		return learn_rule(file, arch, address);
	memcpy(&rule, known, sizeof(rule));
	return rule;
}

static void restore(struct registers *registers, unsigned int number,
		    const struct stack_copy *stack, uint64_t cfa, int slot)
{
	const struct arch *arch = registers->arch;
	uint64_t address = cfa + (uint64_t)(slot * arch->word_size);

	/* In an epilogue the slot is below the stack pointer, and the register is restored. */
	if (slot && address >= registers->value[arch->sp])
		register_load(registers, number, stack, address);
}

/*
 * A step by the frame pointer may lose the stack pointer, which rules go on using. It comes back if
 * the function has saved a frame record, and the frame pointer can be that record's address.
 */
static bool find_cfa_by_record(struct rule rule, const struct registers *registers, uint64_t *cfa)
{
	const struct arch *arch = registers->arch;

	*cfa = register_get(registers, arch->fp) - (uint64_t)(rule.fp_at * arch->word_size);
	return rule.fp_at && rule.return_at == rule.fp_at + 1 &&
	       register_is_known(registers, arch->fp) &&
	       *cfa >= registers->value[arch->sp] + rule.cfa_offset;
}

static inline enum step_result step_plainly(struct rule rule, const struct stack_copy *stack,
					    struct registers *registers)
{
	const struct arch *arch = registers->arch;
	uint64_t cfa, caller;

	if (register_is_known(registers, rule.cfa_register))
		cfa = registers->value[rule.cfa_register] + rule.cfa_offset;
	else if (rule.cfa_register != arch->sp)
		return STEP_NEEDS_REGISTER;
	else if (!find_cfa_by_record(rule, registers, &cfa))
		return STEP_NEEDS_STACK;
	if (!rule.return_at) {
		if (!register_is_known(registers, arch->return_column))
			return STEP_NEEDS_REGISTER;
		caller = registers->value[arch->return_column];
	} else if (!stack_read_word(stack, arch, cfa + (uint64_t)(rule.return_at * arch->word_size),
				    &caller)) {
		return STEP_NEEDS_STACK;
	}
	restore(registers, arch->fp, stack, cfa, rule.fp_at);
	restore(registers, arch->loader_frame_register, stack, cfa, rule.loader_at);
	registers->known &= 1ULL << arch->fp | 1ULL << arch->loader_frame_register;
	register_set(registers, arch->sp, cfa);
	register_set(registers, arch->ip, caller);
	return STEP_TO_CALLER;
}

static enum step_result step_in_go(struct rule rule, const struct stack_copy *stack,
				   struct registers *registers)
{
	const struct arch *arch = registers->arch;
	uint64_t saved_at = registers->value[arch->sp] + rule.cfa_offset +
			    (uint64_t)(rule.fp_at * arch->word_size);
	enum go_frame_kind kind = rule.go_kind;
	enum step_result result;
	bool has_saved_fp;

	/* With no frame of its own, the function's frame pointer would lead past its caller. */
	if (kind == GO_FRAME_SWITCHING && rule.fp_at)
		return STEP_SWITCHED_STACK;
	if (kind != GO_FRAME_CALLED && kind != GO_FRAME_INJECTED)
		return STEP_NEEDS_STACK;
	/*
	 * A frame is made before it is filled. The next frame up puts a lost frame pointer right.
	 */
	has_saved_fp =
		!register_is_known(registers, arch->fp) || registers->value[arch->fp] == saved_at;
	rule.loader_at = 0;
	result = step_plainly(rule, stack, registers);
	if (result != STEP_TO_CALLER)
		return result;
	if (!has_saved_fp)
		register_forget(registers, arch->fp);
	return kind == GO_FRAME_INJECTED ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

bool cfi_is_signal_frame(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	return rule_at(file, arch, address).kind == RULE_SIGNAL;
}

bool cfi_frame_address(struct elf_file *file, const struct arch *arch, uint64_t address,
		       uint8_t *reg, int32_t *offset)
{
	struct rule rule = rule_at(file, arch, address);

	*reg = rule.cfa_register;
	*offset = rule.cfa_offset;
	return rule.kind == RULE_PLAIN && rule.cfa_register < arch->register_count;
}

enum step_result cfi_step(struct elf_file *file, uint64_t address, const struct stack_copy *stack,
			  struct registers *registers)
{
	struct rule rule = rule_at(file, registers->arch, address);
	enum step_result result = STEP_NO_RULE;
	Dwarf_Frame *frame;

	if (rule.kind == RULE_PLAIN)
		return step_plainly(rule, stack, registers);
	if (rule.kind == RULE_GO && registers->arch->has_link_register)
		return go_step_linked((struct go_frame){ rule.go_kind, rule.cfa_offset }, stack,
				      registers);
	if (rule.kind == RULE_GO)
		return step_in_go(rule, stack, registers);
	if (rule.kind == RULE_ROOT)
		return STEP_AT_ROOT;
	if (rule.kind == RULE_NONE)
		return STEP_NO_RULE;
	if (rule.kind == RULE_SIGNAL && registers->arch->signal_frame)
		return step_out_of_signal(stack, registers);
	frame = find_frame(file, address);
	if (frame)
		result = cfi_step_in_full(frame, stack, registers);
	free(frame);
	return result;
}

bool cfi_derive_frame_pointer(struct elf_file *file, uint64_t address, bool has_called,
			      struct registers *registers)
{
	const struct arch *arch = registers->arch;
	struct idmap *sizes = &cfi_of(file)->frame_sizes;
	uint64_t next = address + has_called;
	int32_t offset, size;
	uint8_t reg;

	if (!register_is_known(registers, arch->sp) ||
	    !cfi_frame_address(file, arch, address, &reg, &offset) || reg != arch->fp)
		return false;
	size = (int32_t)(intptr_t)idmap_get(sizes, next) - 1;
	if (size < 0) {
		size = frame_size_at(file, arch, next, offset);
		if (sizes->len < RULES_MAX)
			idmap_put(sizes, next, (void *)((intptr_t)size + 1));
	}
	if (!size || size < offset)
		return false;
	register_set(registers, arch->fp, registers->value[arch->sp] + size - offset);
	return true;
}

bool cfi_simple_rule(struct elf_file *file, const struct arch *arch, uint64_t address,
		     struct simple_rule *simple)
{
	struct rule rule = rule_at(file, arch, address);

	*simple = (struct simple_rule){ rule.kind == RULE_ROOT, rule.cfa_register == arch->fp,
					rule.cfa_offset, rule.return_at, rule.fp_at };
	return simple->is_root || (rule.kind == RULE_PLAIN && rule.return_at &&
				   (simple->is_based_on_fp || rule.cfa_register == arch->sp));
}
