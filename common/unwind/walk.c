/* Walking a stack, and printing its frames. */
#include <fcntl.h>
#include <sys/param.h>

#include <pi/base/file.h>
#include <pi/unwind/unwind.h>

#include "internal.h"

void subject_locate(const struct unwind_subject *subject, uint64_t address, struct place *place)
{
	if (subject->tracker)
		tracker_locate(subject->tracker, subject->process, address, place);
	else
		space_locate(&subject->process->space, address, place);
}

/* @was_in_chain: the frame pointer came from such a step, so that 0 is the chain's own end. */
static enum step_result step_by_frame_pointer(struct registers *registers,
					      const struct stack_copy *stack, bool was_in_chain)
{
	const struct arch *arch = registers->arch;
	const struct frame_record *saved = &arch->frame_record;
	uint64_t frame = register_get(registers, arch->fp), word = arch->word_size, outer, caller;

	if (!register_is_known(registers, arch->fp))
		return STEP_NEEDS_REGISTER;
	if (!frame && was_in_chain)
		return STEP_AT_ROOT;
	if (frame < registers->value[arch->sp] || frame % word)
		return STEP_NO_RULE;
	if (!stack_read_word(stack, arch, frame + saved->outer_at * word, &outer) ||
	    !stack_read_word(stack, arch, frame + saved->return_at * word, &caller))
		return STEP_NEEDS_STACK;
	/* Outside a chain, the register may point at any data, and much of that is 0. */
	if (!caller && !was_in_chain)
		return STEP_NO_RULE;
	registers->known = 0;
	register_set(registers, arch->fp, outer);
	register_set(registers, arch->sp, frame + (saved->return_at + 1) * word);
	register_set(registers, arch->ip, caller);
	/* The value still serves as a bound below which no frame can lie. */
	if (!saved->ends_frame)
		register_forget(registers, arch->sp);
	return STEP_TO_CALLER;
}

static enum step_result step_by_rule(const struct place *place, bool has_called,
				     const struct stack_copy *stack, struct registers *registers)
{
	struct elf_file *file = place->object->file;
	enum step_result result = cfi_step(file, place->value, stack, registers);

	if (result == STEP_NEEDS_REGISTER && stack->lacks_fp &&
	    cfi_derive_frame_pointer(file, place->value, has_called, registers))
		result = cfi_step(file, place->value, stack, registers);
	return result;
}

/*
 * Whether the frame that was returned to, at @place plus 1, is the trampoline of a signal handler.
 * The vdso of another machine may not be at hand.
 */
static bool returns_from_signal(const struct place *place, const struct stack_copy *stack,
				const struct registers *registers)
{
	if (place->object && !place->is_file_offset)
		return cfi_is_signal_frame(place->object->file, registers->arch, place->value + 1);
	return place->mapped && place->mapped->kind == MAP_KIND_VDSO &&
	       stack_shows_signal_frame(stack, registers);
}

void unwind(struct backtrace *frames, const struct unwind_subject *subject,
	    struct registers *registers, const struct stack_copy *stack, enum unwind_method method,
	    size_t depth)
{
	const struct arch *arch = registers->arch;
	enum step_result result = STEP_TO_INTERRUPTED;
	struct runtime_walk walk = { .frames = frames, .registers = registers, .stack = stack };
	uint64_t address_bits = 0;
	bool in_chain = false;

	runtimes_begin_walk(&walk, &subject->process->space, subject->thread);
	while (result == STEP_TO_CALLER || result == STEP_TO_INTERRUPTED) {
		uint64_t address = registers->value[arch->ip] - (result == STEP_TO_CALLER);
		uint64_t sp = registers->value[arch->sp];
		bool has_called = result == STEP_TO_CALLER, is_signal;
		struct place place;

		subject_locate(subject, address, &place);
		/* A handler returns to the very start of its trampoline, which made no call. */
		is_signal = has_called && method == UNWIND_AUTO &&
			    returns_from_signal(&place, stack, registers);
		address += is_signal;
		place.value += is_signal;
		if (!place.is_code || frames->len >= depth)
			break;
		if (!runtimes_step(&walk, address, &place, has_called, &result)) {
			backtrace_add(frames, address, register_get(registers, arch->sp));
			result = STEP_NO_RULE;
			if (method == UNWIND_AUTO && place.object && !place.is_file_offset)
				result = step_by_rule(&place, has_called, stack, registers);
			else if (is_signal)
				result = step_out_of_signal(stack, registers);
			if ((result == STEP_NO_RULE && method != UNWIND_NONE) ||
			    (result == STEP_SWITCHED_STACK && has_called)) {
				result = step_by_frame_pointer(registers, stack, in_chain);
				in_chain = true;
			}
		}
		if (result == STEP_TO_CALLER && arch->signs_returns) {
			if (!address_bits)
				address_bits = space_address_bits(&subject->process->space);
			registers->value[arch->ip] &= address_bits;
		}
		if (result == STEP_TO_CALLER && !registers->value[arch->ip])
			result = STEP_AT_ROOT;
		else if (result == STEP_TO_CALLER && registers->value[arch->sp] < sp)
			break;
	}
	frames->is_truncated = result != STEP_AT_ROOT;
	frames->needed_register = result == STEP_NEEDS_REGISTER;
	if (method == UNWIND_NONE)
		depth = MIN(depth, frames->len);
	runtimes_end_walk(&walk);
	backtrace_limit(frames, depth);
}

/* Moves to @frames the leading part of @chain that is of @context. */
static void take_frames(struct backtrace *frames, struct str *chain, uint64_t context, size_t depth)
{
	for (size_t first = frames->len; chain->len && frames->len < depth;
	     *chain = str_skip(*chain, sizeof(uint64_t))) {
		uint64_t address;

		memcpy(&address, chain->ptr, sizeof(address));
		if (address < PERF_CONTEXT_MAX)
			backtrace_add(frames, address - (frames->len != first), 0);
		else if (address != context)
			break;
	}
}

/*
 * The kernel follows whatever is in the frame pointer, and cannot tell if it has reached the root.
 * So such a chain is known to be truncated only if it is full, or strays out of the code.
 */
static void trim_user_chain(struct backtrace *frames, const struct unwind_subject *subject,
			    const struct perf_event_attr *attr)
{
	const uint64_t null_caller = UINT64_MAX;
	struct place place;

	frames->is_truncated |= frames->len == (attr->sample_max_stack ? attr->sample_max_stack
								       : PERF_MAX_STACK_DEPTH);
	for (; frames->len > frames->in_kernel + 1; frames->len--) {
		subject_locate(subject, frames->at[frames->len - 1].address, &place);
		if (place.is_code)
			break;
		frames->is_truncated |= frames->at[frames->len - 1].address != null_caller;
	}
}

void backtrace_of_kernel(struct backtrace *frames, const struct record *record)
{
	struct str chain = record->sample.callchain;

	backtrace_clear(frames);
	take_frames(frames, &chain, PERF_CONTEXT_KERNEL, SIZE_MAX);
	frames->in_kernel = frames->len;
}

void backtrace_of_ip(struct backtrace *frames, const struct record *record)
{
	backtrace_clear(frames);
	if (record->attr->sample_type & PERF_SAMPLE_IP)
		backtrace_add(frames, record->sample.ip, 0);
	frames->in_kernel = sample_is_in_kernel(record) ? frames->len : 0;
	frames->is_truncated = true;
}

static bool are_in_one_function(const struct unwind_subject *subject, uint64_t address,
				uint64_t other)
{
	struct address_range function;
	struct place place;

	if (address == other)
		return true;
	subject_locate(subject, address, &place);
	return place.object && !place.is_file_offset &&
	       elf_file_function_range(place.object->file, place.value, &function) &&
	       place.value + (other - address) - function.start < function.end - function.start;
}

void backtrace_end_at(struct backtrace *frames, const struct unwind_subject *subject, uint64_t ip)
{
	if (frames->len && are_in_one_function(subject, frames->at[0].address, ip)) {
		frames->at[0].address = ip;
		return;
	}
	frames->len = frames->in_kernel = 0;
	frames->is_truncated = true;
	backtrace_add(frames, ip, 0);
}

void unwind_ask_for_stack(struct perf_event_attr *attr, size_t stack_size)
{
	/* A record's size has 16 bits. */
	enum { SIZE_IN_RECORD_MAX = 65528 };

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = registers_perf_mask(arch_native());
	attr->sample_stack_user = (uint32_t)MIN(stack_size, SIZE_IN_RECORD_MAX) & ~7u;
}

static bool starts_with_marker(struct str chain)
{
	uint64_t first = 0;

	if (chain.len)
		memcpy(&first, chain.ptr, sizeof(first));
	return first >= PERF_CONTEXT_MAX;
}

bool registers_from_sample(struct registers *registers, const struct tracked *process,
			   const struct record *record)
{
	const struct arch *arch =
		arch_with_word_size(process->past ? process->past->arch : arch_native(),
				    record->sample.regs_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);

	if (!arch)
		return false;
	registers_from_perf(registers, arch, record->attr->sample_regs_user, record->sample.regs);
	/* An event need not ask for these two. */
	registers->value[arch->sp] = register_get(registers, arch->sp);
	registers->value[arch->ip] = register_get(registers, arch->ip);
	return registers->known;
}

void unwind_sample(struct backtrace *frames, const struct unwind_subject *subject,
		   const struct record *record, enum unwind_method method, size_t depth)
{
	const struct perf_event_attr *attr = record->attr;
	bool is_in_kernel = sample_is_in_kernel(record);
	struct stack_copy stack = { .bytes = record->sample.stack };
	struct str chain = record->sample.callchain;
	struct registers registers;

	backtrace_clear(frames);
	if (is_in_kernel || starts_with_marker(chain))
		take_frames(frames, &chain, PERF_CONTEXT_KERNEL, depth);
	if (!frames->len && is_in_kernel)
		backtrace_of_ip(frames, record);
	frames->in_kernel = frames->len;
	/*
	 * Where runtimes take part, the user chain is for them. Its marker and its ip are left out.
	 */
	if (subject->thread && frames->len < depth) {
		stack.chain = str_skip(chain, MIN(chain.len, 2 * sizeof(uint64_t)));
		chain.len = 0;
	}
	take_frames(frames, &chain, PERF_CONTEXT_USER, depth);
	frames->is_truncated = frames->len == depth || chain.len || method == UNWIND_NONE;
	if (frames->len > frames->in_kernel) {
		trim_user_chain(frames, subject, attr);
	} else if (frames->len < depth &&
		   registers_from_sample(&registers, subject->process, record)) {
		stack.start = registers.value[registers.arch->sp];
		stack.chain_fp = register_get(&registers, registers.arch->fp);
		unwind(frames, subject, &registers, &stack, method, depth);
	} else if (!(attr->sample_type & PERF_SAMPLE_REGS_USER)) {
		/*
		 * Where they were asked for, only a kernel thread has no user frames or registers.
		 */
		frames->is_truncated |= !(attr->sample_type & PERF_SAMPLE_CALLCHAIN) ||
					attr->exclude_callchain_user;
	}
}

struct str running_kernel_label(void)
{
	static struct buf label;
	struct buf id = { 0 };

	if (label.len)
		return buf_str(&label);
	buf_add(&label, STR("[kernel]"));
	if (!file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &id))
		buf_add_char(&label, '@');
	for (struct str rest = str_trim(buf_str(&id)); rest.len;)
		buf_add(&label, str_cut(&rest, '-'));
	buf_free(&id);
	return buf_str(&label);
}

void put_kernel_location(struct buf *out, const struct tracked *process, uint64_t address)
{
	buf_add(out, process->past ? buf_str(&process->past->kernel) : running_kernel_label());
	put_location_value(out, address, false);
}

/* @last stands for the object of the frame before, which is not repeated. */
static void put_frame(struct buf *out, const struct backtrace *frames, size_t index,
		      const struct unwind_subject *subject, const void **last)
{
	uint64_t address = frames->at[index].address;
	size_t start = out->len;
	struct place place;

	if (index < frames->in_kernel) {
		if (*last == frames)
			put_location_value(out, address, false);
		else
			put_kernel_location(out, subject->process, address);
		*last = frames;
		return;
	}
	if (frames->at[index].kind == FRAME_SOURCE) {
		put_source_frame(out, frames, &frames->at[index]);
		*last = NULL;
		return;
	}
	subject_locate(subject, address, &place);
	if (place.object && place.object == *last)
		put_location_value(out, place.value, place.is_file_offset);
	else
		put_code_location(out, subject->process, &place, address);
	*last = place.object;
	if (out->len == start && (frames->len > 1 || frames->is_truncated))
		buf_add(out, STR("[unknown]"));
}

void put_top_frame(struct buf *out, const struct backtrace *frames,
		   const struct unwind_subject *subject)
{
	struct backtrace top = *frames;
	const void *last = NULL;

	top.len = 1;
	top.is_truncated = false;
	if (frames->len)
		put_frame(out, &top, 0, subject, &last);
}

void put_stack(struct buf *out, const struct backtrace *frames,
	       const struct unwind_subject *subject)
{
	const void *last = NULL;

	if (frames->is_truncated)
		buf_add(out, STR("[truncated]"));
	for (size_t i = frames->len; i--;) {
		if (frames->is_truncated || i + 1 < frames->len)
			buf_add_char(out, ';');
		put_frame(out, frames, i, subject, &last);
	}
}
