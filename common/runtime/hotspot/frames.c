/* Stepping over the frames of HotSpot's generated code, on x86-64 and on AArch64. */
#include <sys/param.h>

#include "internal.h"

/* The slots of a frame, in bytes from its frame pointer. Those below it are the interpreter's. */
enum { SLOT_RETURN = WORD, SLOT_CALLER_SP = -WORD, SLOT_METHOD = -3 * WORD };

/* What the interpreter keeps where. Registers have their DWARF numbers. */
struct habits {
	uint8_t method;	   /* the method that is being entered */
	uint8_t caller_sp; /* on the way in */
	uint8_t bytecode;  /* the address of the next one */
	int8_t bytecode_slot;
};

/* On x86 the interpreter pops its return address into r13, or for a native method into rdi. */
static const uint8_t x86_return_registers[] = { 13, 5 };

/* How many instructions are rehearsed, at most. */
enum { PROLOGUE_MAX = 64, EPILOGUE_MAX = 12, DETOUR_MAX = 64, STUB_MAX = 8192 };
enum { ENTRY_MAX = 48, LINKED_ENTRY_MAX = 80 };

struct caller {
	uint64_t ip, sp, fp;
	bool knows_fp;
	uint64_t kept; /* a bit for each other register that it gets as the rehearsal left it */
};

/* One step. The functions that take it return STEP_TO_CALLER once they have set @caller. */
struct stepping {
	struct jvm *jvm;
	struct runtime_walk *walk;
	const struct arch *arch;
	struct habits habits;
	struct blob *blob;
	uint64_t ip, sp;
	struct rehearsal ahead; /* starts as the frame's own registers */
	struct caller caller;
};

static struct habits habits_of(const struct jvm *jvm, const struct arch *arch)
{
	if (!arch->has_link_register)
		return (struct habits){ 3, 13, 13, -8 * WORD };
	return (struct habits){ 12, jvm->version < 20 ? 13 : 19, 22, -9 * WORD };
}

static uint64_t ahead(const struct stepping *step, uint8_t number)
{
	return register_get(&step->ahead.registers, number);
}

static bool is_known_ahead(const struct stepping *step, uint8_t number)
{
	return register_is_known(&step->ahead.registers, number);
}

static void add_frame(const struct stepping *step, const struct buf *function, uint32_t line)
{
	backtrace_add_source(step->walk->frames, step->walk->address, buf_str(function), line);
}

/* Leaves a frame that ends at @end with a saved frame pointer and a return address. */
static enum step_result leave_frame(struct stepping *step, uint64_t end)
{
	step->caller = (struct caller){ .sp = end };
	step->caller.knows_fp = rehearsal_read(&step->ahead, end - 2ULL * WORD, &step->caller.fp);
	return rehearsal_read(&step->ahead, end - WORD, &step->caller.ip) ? STEP_TO_CALLER
									  : STEP_NEEDS_STACK;
}

static enum step_result leave_by_size(struct stepping *step)
{
	if (!is_known_ahead(step, step->arch->sp))
		return STEP_NO_RULE;
	return leave_frame(step, ahead(step, step->arch->sp) + step->blob->frame_size);
}

static enum step_result leave_by_frame_pointer(struct stepping *step)
{
	uint64_t fp = ahead(step, step->arch->fp);

	if (!is_known_ahead(step, step->arch->fp))
		return STEP_NEEDS_REGISTER;
	if (fp < ahead(step, step->arch->sp))
		return STEP_NO_RULE;
	return leave_frame(step, fp + SLOT_RETURN + WORD);
}

/* Leaves code that has nothing on the stack, unless a call pushes its return address there. */
static enum step_result leave_frameless(struct stepping *step)
{
	uint64_t sp = ahead(step, step->arch->sp);

	step->caller = (struct caller){ .sp = sp + WORD,
					.fp = ahead(step, step->arch->fp),
					.knows_fp = is_known_ahead(step, step->arch->fp) };
	if (!is_known_ahead(step, step->arch->sp))
		return STEP_NO_RULE;
	if (!step->arch->has_link_register)
		return rehearsal_read(&step->ahead, sp, &step->caller.ip) ? STEP_TO_CALLER
									  : STEP_NO_RULE;
	step->caller.sp = sp;
	step->caller.ip = ahead(step, step->arch->return_column);
	return step->caller.ip ? STEP_TO_CALLER : STEP_NEEDS_REGISTER;
}

static bool leaves_to_java(struct stepping *step)
{
	return leave_frameless(step) == STEP_TO_CALLER && code_heap_at(step->jvm, step->caller.ip);
}

static bool goes_on(enum course course)
{
	return course == COURSE_GOES_ON || course == COURSE_CALLS;
}

/* Whether @course ends in a jump to another blob that is too far away for a plain one. */
static bool jumps_far(const struct stepping *step, enum course course)
{
	return course == COURSE_JUMPS_BY_REGISTER && step->ahead.target;
}

/* Whether the top of the stack is a frame's record that has the link register's return address. */
static bool has_pushed_link(const struct stepping *step)
{
	uint64_t fp = ahead(step, step->arch->fp), saved;

	return step->arch->has_link_register && fp == ahead(step, step->arch->sp) &&
	       rehearsal_read(&step->ahead, fp + SLOT_RETURN, &saved) &&
	       saved == ahead(step, step->arch->return_column);
}

/* Leaves a stub that has finished its frame. */
static enum step_result leave_whole_stub(struct stepping *step)
{
	enum step_result result =
		step->blob->frame_size ? leave_by_size(step) : leave_by_frame_pointer(step);

	/* The stub of a method's entry barrier keeps a word of ones below its return address. */
	if (result == STEP_TO_CALLER && step->caller.ip == UINT64_MAX) {
		rehearsal_read(&step->ahead, step->caller.sp, &step->caller.ip);
		step->caller.sp += WORD;
	}
	return result;
}

static enum step_result step_stub(struct stepping *step)
{
	const struct blob *blob = step->blob;
	enum course course = COURSE_GOES_ON;

	/* This stub is how native code calls Java, and the frames on both sides say as much. */
	if (step->ip != step->jvm->call_stub_return)
		add_frame(step, &blob->function, 0);
	if (step->walk->has_called)
		return leave_whole_stub(step);
	for (int i = 0; i < STUB_MAX && goes_on(course); i++)
		course = rehearse(&step->ahead, step->jvm, step->blob);
	/* Some stubs of AArch64 jump into the middle of an unrolled loop of their own. */
	if (course == COURSE_JUMPS_BY_REGISTER && has_pushed_link(step))
		return leave_by_frame_pointer(step);
	if (goes_on(course) || course == COURSE_IS_LOST ||
	    leave_frameless(step) != STEP_TO_CALLER) {
		rehearsal_begin(&step->ahead, step->walk);
		return blob->frame_size && step->ip >= blob->frame_complete ? leave_by_size(step)
									    : STEP_NO_RULE;
	}
	step->caller.kept = step->arch->calls->preserved;
	/* An adapter stretches its caller's frame, and tells the interpreter where that began. */
	if (blob->kind == BLOB_ADAPTER && course == COURSE_JUMPS_BY_REGISTER &&
	    ahead(step, step->habits.caller_sp) - step->caller.sp < UINT16_MAX)
		step->caller.sp = ahead(step, step->habits.caller_sp);
	return STEP_TO_CALLER;
}

static void add_compiled(const struct stepping *step, uint32_t scope)
{
	for (int depth = 0; (scope || !depth) && depth < INLINE_DEPTH_MAX; depth++) {
		struct activation active = activation_of(step->jvm, step->blob->nmethod, scope);

		add_frame(step, &active.method->function, active.line);
		scope = active.caller;
	}
}

static enum step_result step_prologue(struct stepping *step)
{
	const struct method *method = step->blob->nmethod->method;
	uint64_t end = step->blob->frame_complete ? step->blob->frame_complete : UINT64_MAX;
	enum course course = COURSE_GOES_ON;

	add_frame(step, &method->function, method_line(step->jvm, method, 0));
	for (int i = 0; i < PROLOGUE_MAX && goes_on(course); i++) {
		if (ahead(step, step->arch->ip) >= end)
			return leave_by_size(step);
		course = rehearse(&step->ahead, step->jvm, step->blob);
	}
	return course == COURSE_LEAVES || course == COURSE_JUMPS_BY_MEMORY ||
			       jumps_far(step, course)
		       ? leave_frameless(step)
		       : STEP_NO_RULE;
}

/* Whether the frame has been taken down, in part or in full. If so, the caller has been set. */
static bool has_left_frame(struct stepping *step)
{
	enum course course = COURSE_GOES_ON;

	for (int i = 0; i < EPILOGUE_MAX && course == COURSE_GOES_ON; i++)
		course = rehearse(&step->ahead, step->jvm, step->blob);
	/* A trampoline among the method's stubs loads its target from beside itself. */
	if (jumps_far(step, course) ||
	    (course == COURSE_JUMPS_BY_REGISTER && step->arch->has_link_register &&
	     step->ip >= step->blob->nmethod->stubs))
		course = COURSE_LEAVES;
	if (course == COURSE_LEAVES && leaves_to_java(step) &&
	    step->caller.sp < step->sp + step->blob->frame_size)
		return true;
	rehearsal_begin(&step->ahead, step->walk);
	return false;
}

/* On AArch64 a call into the JVM may have two words pushed, which are popped as it returns. */
static void pop_after_call(struct stepping *step)
{
	rehearse(&step->ahead, step->jvm, step->blob);
	if (ahead(step, step->arch->sp) != step->sp + 2ULL * WORD ||
	    step->blob->frame_size == 2ULL * WORD)
		rehearsal_begin(&step->ahead, step->walk);
}

/* Some code pushes a word or two for a moment, so this goes on until it has popped them. */
static enum step_result leave_compiled(struct stepping *step)
{
	enum step_result result = leave_by_size(step);

	for (int i = 0; i < DETOUR_MAX && result == STEP_TO_CALLER &&
			!code_heap_at(step->jvm, step->caller.ip) &&
			goes_on(rehearse(&step->ahead, step->jvm, step->blob));
	     i++)
		result = leave_by_size(step);
	return result;
}

static enum step_result step_nmethod(struct stepping *step)
{
	const struct nmethod *nmethod = step->blob->nmethod;

	if (step->walk->has_called) {
		/* The return address of a frame that is to be deoptimised has been moved aside. */
		if ((step->ip == nmethod->deopt_handlers[0] ||
		     step->ip == nmethod->deopt_handlers[1]) &&
		    !rehearsal_read(&step->ahead, step->sp + nmethod->original_pc_at, &step->ip))
			return STEP_NEEDS_STACK;
		if (step->arch->has_link_register)
			pop_after_call(step);
	} else if (step->ip < step->blob->frame_complete || !step->blob->frame_complete) {
		return step_prologue(step);
	} else if (has_left_frame(step)) {
		/* The stubs after a method's code only pass its calls on, so it is the caller. */
		if (step->ip < nmethod->stubs || !step->blob->frame_size ||
		    step->caller.ip - step->blob->start >= step->blob->end - step->blob->start)
			add_compiled(step, 0);
		return STEP_TO_CALLER;
	}
	add_compiled(step, scope_of_address(step->jvm, step->blob, step->arch, step->ip));
	return leave_compiled(step);
}

/* @bytecode is the address of the one that runs, or 0 if the method has not begun. */
static bool add_interpreted(struct stepping *step, uint64_t address, uint64_t bytecode)
{
	const struct method *method = method_at(step->jvm, address, false);
	uint64_t in_register = register_get(step->walk->registers, step->habits.bytecode), bci;

	if (!method) {
		backtrace_add(step->walk->frames, step->walk->address, step->sp);
		return true;
	}
	/* The slot is brought up to date only for a call. */
	if (in_register - method->bytecodes < method->bytecode_size)
		bytecode = in_register;
	bci = bytecode && method->bytecode_size ? bytecode - method->bytecodes : 0;
	if (bci > method->bytecode_size)
		return false;
	add_frame(step, &method->function, method_line(step->jvm, method, (uint32_t)bci));
	return true;
}

/* Reads a slot of the interpreter's frame, or takes @otherwise if that is still to be pushed. */
static bool read_slot(const struct stepping *step, int slot, uint64_t otherwise, uint64_t *value)
{
	uint64_t address = ahead(step, step->arch->fp) + slot;

	*value = otherwise;
	return address < ahead(step, step->arch->sp) ||
	       rehearsal_read(&step->ahead, address, value);
}

static enum step_result step_interpreted_frame(struct stepping *step)
{
	enum step_result result = leave_by_frame_pointer(step);
	uint64_t method, bytecode;

	if (result != STEP_TO_CALLER)
		return result;
	if (!read_slot(step, SLOT_CALLER_SP, ahead(step, step->habits.caller_sp),
		       &step->caller.sp) ||
	    !read_slot(step, SLOT_METHOD, ahead(step, step->habits.method), &method) ||
	    !read_slot(step, step->habits.bytecode_slot, 0, &bytecode))
		return STEP_NEEDS_STACK;
	return add_interpreted(step, method, bytecode) ? STEP_TO_CALLER : STEP_NO_RULE;
}

/* The interpreter returns by a jump, once it has popped the address. */
static bool returns_by_register(struct stepping *step)
{
	for (size_t i = 0; i < ARRAY_SIZE(x86_return_registers); i++) {
		step->caller = (struct caller){ .ip = ahead(step, x86_return_registers[i]),
						.sp = ahead(step, step->arch->sp),
						.fp = ahead(step, step->arch->fp),
						.knows_fp = is_known_ahead(step, step->arch->fp) };
		if (code_heap_at(step->jvm, step->caller.ip))
			return true;
	}
	return false;
}

/*
 * While the interpreter enters or leaves a method, the frame pointer is the caller's. What it would
 * do next with the frame pointer tells those states from the usual one.
 */
static enum step_result step_interpreter(struct stepping *step)
{
	const uint8_t fp = step->arch->fp;
	enum course course = COURSE_GOES_ON;
	uint64_t old_fp = ahead(step, fp);

	/* No register outlasts a call of a Java method, and only a whole frame makes one. */
	if (!is_known_ahead(step, step->habits.bytecode))
		return step_interpreted_frame(step);
	for (int i = 0; i < ENTRY_MAX && course == COURSE_GOES_ON && ahead(step, fp) == old_fp; i++)
		course = rehearse(&step->ahead, step->jvm, step->blob);
	if (ahead(step, fp) != old_fp && ahead(step, fp) == ahead(step, step->arch->sp))
		return step_interpreted_frame(step);
	if ((course == COURSE_JUMPS_BY_REGISTER && returns_by_register(step)) ||
	    (course == COURSE_LEAVES && leaves_to_java(step))) {
		add_frame(step, &step->blob->function, 0);
		return STEP_TO_CALLER;
	}
	rehearsal_begin(&step->ahead, step->walk);
	return step_interpreted_frame(step);
}

/* Whether the next instruction points the frame pointer at the top of a new interpreted frame. */
static bool is_finishing_frame(struct stepping *step)
{
	struct operation operation;
	const struct effect *effect = &operation.effects[0];

	return blob_operation(step->jvm, step->blob, step->arch, ahead(step, step->arch->ip),
			      &operation) &&
	       operation.effect_count && effect->kind == EFFECT_SUM &&
	       effect->reg == step->arch->fp && effect->sum.base == step->arch->sp &&
	       effect->sum.displacement > 0;
}

/* Leaves a method that is being entered. All that is needed is still in registers. */
static enum step_result step_linked_entry(struct stepping *step)
{
	step->caller = (struct caller){ .ip = ahead(step, step->arch->return_column),
					.sp = ahead(step, step->habits.caller_sp),
					.fp = ahead(step, step->arch->fp),
					.knows_fp = is_known_ahead(step, step->arch->fp) };
	return step->caller.sp && add_interpreted(step, ahead(step, step->habits.method), 0)
		       ? STEP_TO_CALLER
		       : STEP_NO_RULE;
}

/* Does for AArch64 what step_interpreter() does for x86. There the frame pointer is set last. */
static enum step_result step_linked_interpreter(struct stepping *step)
{
	const uint8_t fp = step->arch->fp;
	enum course course = COURSE_GOES_ON;
	uint64_t old_fp = ahead(step, fp);
	bool is_popping = old_fp == step->sp;

	if (step->walk->has_called)
		return step_interpreted_frame(step);
	for (int i = 0; i < LINKED_ENTRY_MAX && course == COURSE_GOES_ON &&
			(is_popping || ahead(step, fp) == old_fp);
	     i++) {
		if (is_finishing_frame(step))
			return step_linked_entry(step);
		course = rehearse(&step->ahead, step->jvm, step->blob);
	}
	if (course == COURSE_LEAVES && leaves_to_java(step)) {
		add_frame(step, &step->blob->function, 0);
		return STEP_TO_CALLER;
	}
	/*
	 * The caller's stack pointer gets to its slot one instruction after the frame is finished.
	 */
	rehearsal_begin(&step->ahead, step->walk);
	rehearse(&step->ahead, step->jvm, step->blob);
	step->ahead.registers = *step->walk->registers;
	return step_interpreted_frame(step);
}

/* Whether a frame can return to the present address. This catches a step that went astray. */
static bool is_return_address(const struct stepping *step)
{
	static const uint8_t call_lengths[] = { 5, 3, 2, 4, 6, 7 };
	const struct nmethod *nmethod = step->blob->nmethod;
	struct operation call;

	if (step->blob->kind == BLOB_INTERPRETER || step->ip == step->jvm->call_stub_return ||
	    (nmethod && scope_of_point(nmethod, step->ip)) || !step->arch->decoder)
		return true;
	if (nmethod &&
	    (step->ip == nmethod->deopt_handlers[0] || step->ip == nmethod->deopt_handlers[1]))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(call_lengths); i++)
		if (blob_operation(step->jvm, step->blob, step->arch, step->ip - call_lengths[i],
				   &call) &&
		    call.control == CONTROL_CALL && call.length == call_lengths[i])
			return true;
	return false;
}

static enum step_result step_blob(struct stepping *step)
{
	enum step_result result;

	if (step->walk->has_called && !is_return_address(step))
		return STEP_NO_RULE;
	if (step->blob->kind == BLOB_STUB || step->blob->kind == BLOB_ADAPTER)
		return step_stub(step);
	result = step->blob->nmethod		 ? step_nmethod(step)
		 : step->arch->has_link_register ? step_linked_interpreter(step)
						 : step_interpreter(step);
	/*
	 * On AArch64 a callee's frame lies in the part of an interpreted one's that is not in use.
	 */
	if (result == STEP_TO_CALLER && step->arch->has_link_register && !step->blob->nmethod)
		step->caller.sp = MAX(step->caller.sp, step->sp);
	/* Only a stub is ever called by native code. */
	return result == STEP_TO_CALLER && !code_heap_at(step->jvm, step->caller.ip) ? STEP_NO_RULE
										     : result;
}

enum step_result frame_step(struct jvm *jvm, struct runtime_walk *walk)
{
	struct registers *registers = walk->registers;
	const struct arch *arch = registers->arch;
	size_t count = walk->frames->len;
	enum step_result result = STEP_NO_RULE;
	struct stepping step;

	/* An initialiser would clear the whole rehearsal, for every frame. */
	step.jvm = jvm;
	step.walk = walk;
	step.arch = arch;
	step.habits = habits_of(jvm, arch);
	step.blob = blob_at(jvm, walk->address);
	step.ip = register_get(registers, arch->ip);
	step.sp = register_get(registers, arch->sp);
	rehearsal_begin(&step.ahead, walk);
	if (step.blob)
		result = step_blob(&step);
	if (result != STEP_TO_CALLER || !step.caller.ip) {
		if (walk->frames->len == count && !walk->has_called)
			backtrace_add(walk->frames, walk->address, step.sp);
		return result == STEP_TO_CALLER ? STEP_NO_RULE : result;
	}
	*registers = step.ahead.registers;
	registers->known &= step.caller.kept & ~REGISTER_BIT(arch->fp);
	register_set(registers, arch->ip, step.caller.ip);
	register_set(registers, arch->sp, step.caller.sp);
	if (step.caller.knows_fp)
		register_set(registers, arch->fp, step.caller.fp);
	return STEP_TO_CALLER;
}
