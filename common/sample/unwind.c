#include <fcntl.h>

#include <pi/file.h>
#include <pi/unwind.h>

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
	const struct register_roles *roles = register_roles(registers->is_32bit);
	uint64_t frame = registers->value[roles->fp], outer, caller;

	if (!register_is_known(registers, roles->fp))
		return STEP_NEEDS_REGISTER;
	if (!frame && was_in_chain)
		return STEP_AT_ROOT;
	if (frame < registers->value[roles->sp] || frame % roles->word_size)
		return STEP_NO_RULE;
	if (!stack_read_word(stack, registers->is_32bit, frame, &outer) ||
	    !stack_read_word(stack, registers->is_32bit, frame + roles->word_size, &caller))
		return STEP_NEEDS_STACK;
	registers->known = 0;
	register_set(registers, roles->fp, outer);
	register_set(registers, roles->sp, frame + 2 * roles->word_size);
	register_set(registers, roles->ip, caller);
	return STEP_TO_CALLER;
}

void unwind(struct backtrace *frames, const struct unwind_subject *subject,
	    struct registers registers, const struct stack_copy *stack, enum unwind_method method,
	    size_t depth)
{
	const struct register_roles *roles = register_roles(registers.is_32bit);
	enum step_result result = STEP_TO_INTERRUPTED;
	bool in_chain = false;

	while (result == STEP_TO_CALLER || result == STEP_TO_INTERRUPTED) {
		uint64_t address = registers.value[roles->ip] - (result == STEP_TO_CALLER);
		uint64_t sp = registers.value[roles->sp];
		struct place place;

		subject_locate(subject, address, &place);
		/* A handler returns to the very start of its trampoline, which made no call. */
		if (result == STEP_TO_CALLER && place.object && !place.is_file_offset &&
		    method == UNWIND_AUTO &&
		    cfi_is_signal_frame(place.object->file, place.value + 1)) {
			address++;
			place.value++;
		}
		if (!place.is_code || frames->len >= depth)
			break;
		vec_push(frames, address);
		result = STEP_NO_RULE;
		if (method == UNWIND_AUTO && place.object && !place.is_file_offset)
			result = cfi_step(place.object->file, place.value, stack, &registers);
		if (result == STEP_NO_RULE && method != UNWIND_NONE) {
			result = step_by_frame_pointer(&registers, stack, in_chain);
			in_chain = true;
		}
		if (result == STEP_TO_CALLER && !registers.value[roles->ip])
			result = STEP_AT_ROOT;
		else if (result == STEP_TO_CALLER && registers.value[roles->sp] < sp)
			break;
	}
	frames->is_truncated = result != STEP_AT_ROOT;
	frames->needed_register = result == STEP_NEEDS_REGISTER;
}

/* Moves to @frames the leading part of @chain that is of @context. */
static void take_frames(struct backtrace *frames, struct str *chain, uint64_t context, size_t depth)
{
	for (size_t first = frames->len; chain->len && frames->len < depth;
	     *chain = str_skip(*chain, sizeof(uint64_t))) {
		uint64_t address;

		memcpy(&address, chain->ptr, sizeof(address));
		if (address < PERF_CONTEXT_MAX)
			vec_push(frames, address - (frames->len != first));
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
		subject_locate(subject, frames->at[frames->len - 1], &place);
		if (place.is_code)
			break;
		frames->is_truncated |= frames->at[frames->len - 1] != null_caller;
	}
}

void backtrace_of_ip(struct backtrace *frames, const struct record *record)
{
	frames->len = 0;
	if (record->attr->sample_type & PERF_SAMPLE_IP)
		vec_push(frames, record->sample.ip);
	frames->in_kernel = sample_is_in_kernel(record) ? frames->len : 0;
	frames->is_truncated = true;
}

static bool starts_with_marker(struct str chain)
{
	uint64_t first = 0;

	if (chain.len)
		memcpy(&first, chain.ptr, sizeof(first));
	return first >= PERF_CONTEXT_MAX;
}

void unwind_sample(struct backtrace *frames, const struct unwind_subject *subject,
		   const struct record *record, enum unwind_method method, size_t depth)
{
	const struct perf_event_attr *attr = record->attr;
	bool is_in_kernel = sample_is_in_kernel(record);
	struct stack_copy stack = { .bytes = record->sample.stack };
	struct str chain = record->sample.callchain;
	struct registers registers;

	frames->len = 0;
	if (is_in_kernel || starts_with_marker(chain))
		take_frames(frames, &chain, PERF_CONTEXT_KERNEL, depth);
	if (!frames->len && is_in_kernel)
		backtrace_of_ip(frames, record);
	frames->in_kernel = frames->len;
	take_frames(frames, &chain, PERF_CONTEXT_USER, depth);
	frames->is_truncated = frames->len == depth || chain.len || method == UNWIND_NONE;
	if (frames->len > frames->in_kernel) {
		trim_user_chain(frames, subject, attr);
	} else if (frames->len < depth && registers_from_sample(&registers, record)) {
		stack.start = registers.value[register_roles(registers.is_32bit)->sp];
		unwind(frames, subject, registers, &stack, method, depth);
	} else if (!(attr->sample_type & PERF_SAMPLE_REGS_USER)) {
		/* Where they were asked for, only a kernel thread has no user frames or registers.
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
	uint64_t address = frames->at[index];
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
