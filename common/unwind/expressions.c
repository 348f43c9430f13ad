/* The frames that no plain rule describes: signal frames, PLT stubs and realigned stacks. */
#include <dwarf.h>

#include "internal.h"

enum { DEPTH_MAX = 16 };

struct machine {
	const struct stack_copy *stack;
	const struct registers *registers;
	uint64_t cfa;
	uint64_t values[DEPTH_MAX];
	size_t depth;
	enum step_result failure; /* STEP_TO_CALLER while there is none */
};

static void fail(struct machine *machine, enum step_result failure)
{
	if (machine->failure == STEP_TO_CALLER)
		machine->failure = failure;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == DEPTH_MAX)
		fail(machine, STEP_NO_RULE);
	else
		machine->values[machine->depth++] = value & machine->registers->word_mask;
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->values[--machine->depth];
	fail(machine, STEP_NO_RULE);
	return 0;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number < machine->registers->arch->register_count &&
	    register_is_known(machine->registers, (unsigned int)number))
		push(machine, machine->registers->value[number] + offset);
	else
		fail(machine, STEP_NEEDS_REGISTER);
}

static void dereference(struct machine *machine)
{
	uint64_t word = 0;

	if (!stack_read_word(machine->stack, machine->registers->arch, pop(machine), &word))
		fail(machine, STEP_NEEDS_STACK);
	push(machine, word);
}

static void apply_binary(struct machine *machine, uint8_t operation)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		push(machine, left + right);
		break;
	case DW_OP_minus:
		push(machine, left - right);
		break;
	case DW_OP_mul:
		push(machine, left * right);
		break;
	case DW_OP_and:
		push(machine, left & right);
		break;
	case DW_OP_shl:
		push(machine, left << (right & 63));
		break;
	case DW_OP_ge:
		push(machine, (int64_t)left >= (int64_t)right);
		break;
	default:
		fail(machine, STEP_NO_RULE);
	}
}

static void apply(struct machine *machine, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		push(machine, op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		push(machine, op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		push_register(machine, op->atom - DW_OP_breg0, op->number);
	else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		push_register(machine, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	else if (op->atom == DW_OP_call_frame_cfa)
		push(machine, machine->cfa);
	else if (op->atom == DW_OP_plus_uconst)
		push(machine, pop(machine) + op->number);
	else if (op->atom == DW_OP_deref)
		dereference(machine);
	else if (op->atom == DW_OP_drop)
		pop(machine);
	else if (op->atom != DW_OP_stack_value)
		apply_binary(machine, op->atom);
}

/* The rule of a register gives the place of its value, unless it ends by saying otherwise. */
static uint64_t evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, bool is_place)
{
	machine->depth = 0;
	machine->failure = STEP_TO_CALLER;
	for (size_t i = 0; i < count; i++)
		apply(machine, &ops[i]);
	if (is_place && ops[count - 1].atom != DW_OP_stack_value &&
	    ops[count - 1].atom != DW_OP_regx)
		dereference(machine);
	return pop(machine);
}

bool returns_by_link_register(Dwarf_Frame *frame, const struct arch *arch)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	/* libdw gives no array for a register that is unchanged, and an empty one if it is lost. */
	return arch->has_link_register &&
	       !dwarf_frame_register(frame, arch->return_column, room, &ops, &count) && !ops;
}

enum step_result cfi_step_in_full(Dwarf_Frame *frame, const struct stack_copy *stack,
				  struct registers *registers)
{
	const struct arch *arch = registers->arch;
	struct machine machine = { .stack = stack, .registers = registers };
	const struct registers *returning;
	struct registers caller;
	Dwarf_Op room[3], *ops;
	bool is_signal;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != arch->return_column ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return STEP_NO_RULE;
	machine.cfa = evaluate(&machine, ops, count, false);
	if (machine.failure != STEP_TO_CALLER)
		return machine.failure;
	registers_init(&caller, arch);
	register_set(&caller, arch->sp, machine.cfa);
	for (unsigned int number = 0; number < arch->register_count; number++) {
		uint64_t value;

		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) || !count) {
			if ((number == arch->fp || number == arch->loader_frame_register) &&
			    register_is_known(registers, number))
				register_set(&caller, number, registers->value[number]);
			continue;
		}
		value = evaluate(&machine, ops, count, true);
		if (machine.failure == STEP_TO_CALLER)
			register_set(&caller, number, value);
		else if (number == arch->return_column)
			return machine.failure;
	}
	returning = returns_by_link_register(frame, arch) ? registers : &caller;
	if (!register_is_known(returning, arch->return_column))
		return returning == registers ? STEP_NEEDS_REGISTER : STEP_AT_ROOT;
	register_set(&caller, arch->ip, returning->value[arch->return_column]);
	/* The caller made a call, and so its own return address is no longer in that register. */
	if (arch->has_link_register && !is_signal)
		register_forget(&caller, arch->return_column);
	*registers = caller;
	return is_signal ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}
