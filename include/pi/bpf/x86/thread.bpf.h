/* What an x86-64 thread keeps in the kernel. */
#pragma once

#include <pi/bpf/kernel.bpf.h>

struct thread_struct {
	unsigned long fsbase;
} KERNEL_TYPE;

struct task_struct___x86 {
	struct thread_struct thread;
} KERNEL_TYPE;

/* What tells a thread's pthread_t from those of the others. */
struct thread_marks {
	__u64 pointer;
};

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	struct task_struct___x86 *own = (void *)task;

	return BPF_CORE_READ(own, thread.fsbase);
}

static __always_inline struct thread_marks marks_of(struct task_struct *task)
{
	return (struct thread_marks){ thread_pointer(task) };
}

/* glibc and musl both use the thread pointer itself. */
static __always_inline bool is_pthread_of(const struct thread_marks *marks, __u64 pthread)
{
	return pthread == marks->pointer;
}
