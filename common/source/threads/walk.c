/* Reading a thread's memory and walking its stack, whether it is live or in a core. */
#include <sys/param.h>
#include <sys/uio.h>

#include "internal.h"

enum { TOP_COPY_SIZE = 8 << 10 };

static size_t read_live(pid_t tid, uint64_t address, void *to, size_t size)
{
	ssize_t got = process_vm_readv(tid, &(struct iovec){ to, size }, 1,
				       &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);

	return MAX(got, 0);
}

size_t memory_read(struct snapshot *snapshot, pid_t tid, uint64_t address, void *to, size_t size)
{
	if (snapshot->core)
		return dumped_memory_read(snapshot, address, to, size);
	return snapshot->is_memory_locked ? 0 : read_live(tid, address, to, size);
}

bool thread_memory_read(uint64_t address, void *to, size_t size, void *context)
{
	const struct thread_memory *memory = context;

	return memory_read(memory->snapshot, memory->tid, address, to, size) == size;
}

static uint64_t stack_pointer(const struct thread_shot *thread)
{
	return register_get(&thread->registers, thread->registers.arch->sp);
}

void thread_copy_stack(struct thread_shot *thread, size_t size)
{
	thread->stack.len = 0;
	thread->stack.len = read_live(thread->tid, stack_pointer(thread),
				      buf_reserve(&thread->stack, size), size);
}

void copy_top_of_stack(struct snapshot *snapshot, struct thread_shot *thread)
{
	thread->stack.len = 0;
	thread->stack.len = memory_read(snapshot, thread->tid, stack_pointer(thread),
					buf_reserve(&thread->stack, TOP_COPY_SIZE), TOP_COPY_SIZE);
}

void walk_stack(struct snapshot *snapshot, struct thread_shot *thread, struct registers *registers,
		const struct snapshot_options *options, bool is_at_rest)
{
	struct thread_memory memory = { snapshot, thread->tid };
	const struct stack_copy stack = { .start = stack_pointer(thread),
					  .bytes = buf_str(&thread->stack),
					  .read_beyond = is_at_rest ? thread_memory_read : NULL,
					  .context = &memory };
	const struct runtime_thread of_runtime = { .tid = thread->tid,
						   .inner_tid = thread->inner_tid,
						   .is_at_rest = is_at_rest,
						   .captured = buf_str(&thread->captured),
						   .read = thread_memory_read,
						   .context = &memory };
	const struct unwind_subject subject = { NULL, &snapshot->process,
						options->wants_runtimes ? &of_runtime : NULL };

	unwind(&thread->frames, &subject, registers, &stack, UNWIND_AUTO,
	       options->depth - thread->kernel.count);
}
