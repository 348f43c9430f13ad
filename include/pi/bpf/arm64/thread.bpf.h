/* What an AArch64 thread keeps in the kernel. */
#pragma once

#include <pi/bpf/kernel.bpf.h>

struct thread_struct {
	struct {
		unsigned long tp_value;
	} KERNEL_TYPE uw;
} KERNEL_TYPE;

struct task_struct___arm64 {
	struct thread_struct thread;
	int *clear_child_tid;
} KERNEL_TYPE;

/* What tells a thread's pthread_t from those of the others. */
struct thread_marks {
	__u64 pointer, tid_address;
};

/* A program sets its first thread's by itself, and the kernel learns of that at the next switch. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	struct task_struct___arm64 *own = (void *)task;

	return BPF_CORE_READ(own, thread.uw.tp_value);
}

/* glibc keeps a thread's id in its descriptor, and tells the kernel where as the program starts. */
static __always_inline struct thread_marks marks_of(struct task_struct *task)
{
	struct task_struct___arm64 *own = (void *)task;

	return (struct thread_marks){ thread_pointer(task),
				      is_leader(task) ? (__u64)BPF_CORE_READ(own, clear_child_tid)
						      : 0 };
}

/* A pthread_t is the address of a descriptor that ends at the thread pointer. */
static __always_inline bool is_pthread_of(const struct thread_marks *marks, __u64 pthread)
{
	/* More than glibc's descriptor, and less than two of them. musl's is smaller. */
	enum { REACH = 3072 };

	return pthread &&
	       (marks->pointer - pthread < REACH || marks->tid_address - pthread < REACH);
}
