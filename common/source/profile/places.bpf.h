/* Copying the place of a thread: its registers, its stack and its frames in the kernel. */
#pragma once

#include <pi/bpf/machine.bpf.h>
#include <pi/bpf/scope.bpf.h>

enum { COPIES_MAX = 4096, TRACING_FRAMES_MAX = 6, PF_KTHREAD = 0x200000 };
enum { PAGE = 4096 }; /* the least that any kernel has */

struct copy {
	struct place_note place;
	char stack[WAIT_STACK_MAX];
};

extern const void __sched_text_start __ksym __weak, __sched_text_end __ksym __weak;

/* The loader cuts the values of these two to the size of stack that is wanted. The first goes by
 * the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, COPIES_MAX);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct copy));
} thread_copies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct copy));
} cpu_copies SEC(".maps");

static __always_inline __u64 least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* The stack of a task that @is_other than the current one takes a program that may sleep. */
static __always_inline long read_stack(void *to, __u64 size, __u64 from, struct task_struct *task,
				       bool is_other)
{
	return is_other ? bpf_copy_from_user_task(to, size, (void *)from, task, 0)
			: bpf_probe_read_user(to, size, (void *)from);
}

/* A read that faults is slow, so it ends where the stack most likely does. */
static __always_inline void copy_stack(struct copy *copy, struct task_struct *task, __u64 sp,
				       bool is_other)
{
	__u64 size = least(config.stack_size, thread_pointer(task) - sp), len = 0;
	__u64 last_start, step;

	size = least(size, task->mm->start_stack + sizeof(__u64) - sp);
	HIDE(size);
	if (size <= config.stack_size && !read_stack(copy->stack, size, sp, task, is_other)) {
		copy->place.stack_len = size;
		return;
	}
	/* An older verifier learns the bound of @len only from a test of @len itself. */
	last_start = config.stack_size - PAGE;
	HIDE(last_start);
	for (int i = 0; config.stack_size >= PAGE && i <= WAIT_STACK_MAX / PAGE; i++, len += step) {
		HIDE(len);
		step = PAGE - (sp + len) % PAGE;
		if (len > last_start ||
		    read_stack(copy->stack + len, step, sp + len, task, is_other))
			break;
	}
	copy->place.stack_len = len;
}

static __always_inline void take_place(struct copy *copy, struct task_struct *task,
				       bool is_preempted, bool is_other)
{
	struct place_note *place = &copy->place;

	place->skipped_frames = place->has_registers = place->stack_len = 0;
	if (!(task->flags & PF_KTHREAD))
		copy_stack(copy, task, take_user_registers(place, task), is_other);
	if (is_preempted || !place->has_registers)
		place->syscall = -1;
}

static __always_inline void count_frames(struct place_note *place, long size)
{
	place->frame_count = size > 0 ? (__u64)size / sizeof(*place->frames) : 0;
}

/* The frames that lead from the scheduler to this program are skipped. */
static __always_inline void take_own_frames(struct place_note *place, void *context)
{
	__u64 start = (__u64)&__sched_text_start, size = (__u64)&__sched_text_end - start;

	count_frames(place, bpf_get_stack(context, place->frames, sizeof(place->frames), 0));
	for (int i = TRACING_FRAMES_MAX; i--;)
		if (place->frames[i] - start < size)
			place->skipped_frames = i;
}

/* For a task that is not running. The kernel leaves out the scheduler's own frames. */
static __always_inline void take_frames_of(struct place_note *place, struct task_struct *task)
{
	count_frames(place, bpf_get_task_stack(task, place->frames, sizeof(place->frames), 0));
}

static __always_inline struct copy *copy_of_cpu(void)
{
	return bpf_map_lookup_elem(&cpu_copies, &(__u32){ bpf_get_smp_processor_id() });
}

/* Makes room to put the place of @task aside, if it has none yet. Returns NULL if there is none. */
static __always_inline struct copy *copy_of_thread(struct task_struct *task)
{
	struct copy *copy = bpf_map_lookup_elem(&thread_copies, &(__u64){ (__u64)task }), *blank;

	if (copy || !(blank = copy_of_cpu()))
		return copy;
	bpf_map_update_elem(&thread_copies, &(__u64){ (__u64)task }, blank, BPF_NOEXIST);
	return bpf_map_lookup_elem(&thread_copies, &(__u64){ (__u64)task });
}
