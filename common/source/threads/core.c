/* A snapshot of the process in a core file. It is walked as a live one is. */
#include <errno.h>

#include <pi/base/number.h>

#include "internal.h"

/* What every ABI that we know makes the stack pointer a multiple of, just before a call. */
enum { CALL_ALIGNMENT = 16 };

size_t dumped_memory_read(struct snapshot *snapshot, uint64_t address, void *to, size_t size)
{
	size_t got = core_file_read(snapshot->core, address, to, size);
	const struct elf_segment *segment;
	struct place place;

	if (got)
		return got;
	/* A core leaves out code and constants, which are still in their files. */
	space_locate(&snapshot->process.space, address, &place);
	if (!place.object || place.is_file_offset)
		return 0;
	segment = elf_file_segment(place.object->file, place.value);
	return segment && !segment->is_writable
		       ? elf_file_read(place.object->file, place.value, to, size)
		       : 0;
}

/* Whether the walk ended at an instruction pointer of the thread's own that points at no code. */
static bool went_astray(const struct snapshot *snapshot, const struct backtrace *frames,
			const struct registers *registers)
{
	struct place place;

	subject_locate(&snapshot->subject, register_get(registers, registers->arch->ip), &place);
	if (!frames->is_truncated || place.is_code || !snapshot->core->lists_every_file)
		return false;
	if (!frames->len)
		return true;
	subject_locate(&snapshot->subject, frames->at[frames->len - 1].address, &place);
	return place.object && !place.is_file_offset &&
	       cfi_is_signal_frame(place.object->file, registers->arch, place.value);
}

/*
 * Turns @registers, as they are just after a call, into those of the call itself. A return to a
 * smashed address leaves the stack aligned otherwise, or that address in the link register. Then
 * the caller is not known.
 */
static bool undo_call(struct snapshot *snapshot, struct registers *registers)
{
	const struct arch *arch = registers->arch;
	uint64_t sp = register_get(registers, arch->sp), frame = sp - arch->calls->stack_at_entry;
	uint64_t target = register_get(registers, arch->ip);
	uint64_t caller =
		arch->has_link_register ? register_get(registers, arch->return_column) : 0;

	if (!arch->has_link_register)
		dumped_memory_read(snapshot, sp, &caller, arch->word_size);
	register_set(registers, arch->sp, frame);
	register_set(registers, arch->ip, caller - 1);
	return caller && caller != target && frame % CALL_ALIGNMENT == 0;
}

/* A call through a bad pointer is a common crash, and who made the call is the answer to it. */
static void walk_thread(struct snapshot *snapshot, struct thread_shot *thread,
			const struct snapshot_options *options)
{
	struct registers registers = thread->registers;

	copy_top_of_stack(snapshot, thread);
	walk_stack(snapshot, thread, &registers, options, true);
	if (thread->frames.len < options->depth &&
	    went_astray(snapshot, &thread->frames, &registers)) {
		backtrace_add(&thread->frames, register_get(&registers, registers.arch->ip), 0);
		if (undo_call(snapshot, &registers))
			walk_stack(snapshot, thread, &registers, options, true);
	}
	buf_free(&thread->stack);
	vec_foreach(frame, &thread->frames) {
		struct place place;

		subject_locate(&snapshot->subject, frame->address, &place);
		if (place.object)
			dumped_process_report(snapshot->dumped, place.object);
	}
}

static bool is_syscall_at(struct snapshot *snapshot, const struct arch *arch, uint64_t address)
{
	uint32_t code = 0;

	dumped_memory_read(snapshot, address, &code, sizeof(code));
	return code == arch->syscalls.instruction;
}

/*
 * The kernel leaves a call's arguments in their registers. On AArch64 it has forgotten the call by
 * the time of the dump. It has either wound the thread back to make the call again, or put EINTR in
 * place of the first argument.
 */
static void note_dumped_syscall(struct snapshot *snapshot, struct thread_shot *thread,
				int64_t number)
{
	const struct registers *registers = &thread->registers;
	const struct arch *arch = registers->arch;
	uint64_t arguments[SYSCALL_ARGUMENTS], ip = register_get(registers, arch->ip);
	bool has_failed = false;

	if (arch->syscalls.instruction) {
		has_failed = register_get(registers, arch->calls->result) == (uint64_t)-EINTR;
		if (is_syscall_at(snapshot, arch, has_failed ? ip - sizeof(uint32_t) : ip))
			number = (int32_t)register_get(registers, arch->syscalls.number);
	}
	if (number < 0)
		return;
	put_name_or_number(&thread->syscall, arch->syscall_names, arch->syscall_count, number);
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		arguments[i] = register_get(registers, arch->syscalls.arguments[i]);
	if (!has_failed && call_awaits_futex(arch_syscall_name(arch, number), arguments[1]))
		note_futex_wait(thread, arguments);
}

bool snapshot_of_core(struct snapshot *snapshot, const char *path,
		      const struct snapshot_options *options)
{
	struct core_file *core = core_file_open(path, options->wait);

	if (!core)
		return false;
	snapshot->dumped = mem_dup(&(struct dumped_process){ .core = core, .options = options },
				   sizeof(*snapshot->dumped));
	snapshot->core = core;
	snapshot->core_path = path;
	snapshot->subject.process = &snapshot->process;
	dumped_process_map(snapshot->dumped, &snapshot->process);
	if (options->wants_runtimes)
		runtimes_search(&snapshot->process.space);
	vec_foreach(dumped, &core->threads) {
		struct thread_shot thread = { .tid = dumped->tid,
					      .inner_tid = dumped->tid,
					      .registers = dumped->registers };

		str_copy(thread.stat.comm, sizeof(thread.stat.comm), str_from(core->comm));
		note_dumped_syscall(snapshot, &thread, dumped->syscall);
		if (options->wants_frames)
			walk_thread(snapshot, &thread, options);
		vec_push(&snapshot->threads, thread);
	}
	find_lock_owners(snapshot);
	find_deadlocks(snapshot);
	find_gil_holders(snapshot);
	return true;
}
