/*
 * --runtime stop. A sample only says which thread to hold. Its whole stack, native frames too, is
 * then that of the stop, so that the two kinds of frame are of one instant.
 */
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/base/number.h>
#include <pi/source/threads/snapshot.h>

#include "runtimes.h"

/* After this long the thread may well be in another phase of its work. */
#define DELAY_MAX_NS (100 * NS_PER_MS)
/* From Linux 6.12, a thread that asks for short turns on the CPU gets them sooner. */
#define SLICE_NS (300 * NS_PER_US)

/* What a stop has found. */
struct held {
	uint64_t ip, sp;
	struct backtrace frames;
	bool is_in_call, missed_python;
};

struct holding {
	struct space *space;
	size_t stack_size;
	struct runtime_thread thread;
	struct process task;
	struct buf captured;
	bool is_in_call;
};

static void copy_held(struct thread_shot *shot, void *context)
{
	struct holding *holding = context;

	thread_copy_stack(shot, holding->stack_size);
	runtimes_capture(holding->space, &holding->thread, &holding->captured);
	holding->is_in_call = !str_starts(process_text(&holding->task, PROC_SYSCALL), "-1");
	holding->thread.captured = buf_str(&holding->captured);
}

/* A thread that has blocked is elsewhere than it was sampled, and a stop could disturb its call. */
static bool open_if_running(struct process *task, struct tracker *tracker, struct tracked *process,
			    struct runtime_thread *thread)
{
	struct process *proc = tracker_open_proc(tracker, process);

	return proc && !process_open_thread(task, proc, thread->tid) &&
	       process_inner_tid(task, &thread->inner_tid) && process_stat(task) &&
	       task->stat.state == 'R';
}

/* Returns the stack of the thread now, or NULL if it cannot be held. */
static struct held *hold(struct sampled_runtimes *runtimes, struct tracked *process, pid_t tid)
{
	const struct profiler_options *options = runtimes->options;
	struct tracker *tracker = runtimes->session->tracker;
	struct holding holding = { .space = &process->space,
				   .stack_size = options->stack_size,
				   .thread.tid = tid };
	struct thread_shot shot = { .tid = tid };
	struct process *task = &holding.task;
	struct held *held = NULL;

	if (open_if_running(task, tracker, process, &holding.thread))
		threads_hold(&shot, 1, copy_held, &holding);
	if (shot.registers.known && tracker_proc_was_current(tracker, process)) {
		const struct arch *arch = shot.registers.arch;

		held = mem_zalloc(sizeof(*held));
		held->ip = shot.registers.value[arch->ip];
		held->sp = shot.registers.value[arch->sp];
		unwind(&held->frames, &(struct unwind_subject){ tracker, process, &holding.thread },
		       &shot.registers,
		       &(struct stack_copy){ .start = held->sp, .bytes = buf_str(&shot.stack) },
		       options->method, options->depth);
		held->is_in_call = holding.is_in_call;
		held->missed_python = python_frames_were_missed(&process->space);
	}
	/* A thread that is exiting refuses too. */
	if (shot.stop_error == -EPERM && !runtimes->has_reported_refusal &&
	    open_if_running(task, tracker, process, &holding.thread) && !task->stat.is_exiting) {
		report_ptrace_refusal(task, "stop");
		runtimes->has_reported_refusal = true;
	}
	process_free(task);
	buf_free(&shot.stack);
	buf_free(&holding.captured);
	return held;
}

static bool has_moved(const struct record *sample, const struct tracked *process,
		      const struct held *held)
{
	struct registers then;

	return !registers_from_sample(&then, process, sample) ||
	       then.value[then.arch->ip] != held->ip || then.value[then.arch->sp] != held->sp;
}

bool unwind_held(struct sampled_runtimes *runtimes, struct backtrace *frames,
		 const struct record *sample, struct tracked *process)
{
	/* Where we have fallen behind, one stop serves all of a thread's samples of this step. */
	struct held *held = idmap_get(&runtimes->held, sample->tid);

	if (!held && capture_now(runtimes->session->capture) - sample->time < DELAY_MAX_NS &&
	    (held = hold(runtimes, process, sample->tid)))
		idmap_put(&runtimes->held, sample->tid, held);
	if (!held || held->missed_python)
		return false;
	if (has_moved(sample, process, held)) {
		/* A thread that has slept or lost its CPU meanwhile is often caught in a call. */
		if (held->is_in_call)
			return false;
		frames->in_kernel = 0;
	}
	frames->len = frames->in_kernel;
	frames->text.len = 0;
	buf_add(&frames->text, buf_str(&held->frames.text));
	frames->is_truncated = held->frames.is_truncated;
	vec_foreach(frame, &held->frames)
		vec_push(frames, *frame);
	backtrace_limit(frames, runtimes->options->depth);
	return true;
}

static void free_held(void *held)
{
	backtrace_free(&((struct held *)held)->frames);
	free(held);
}

void forget_held(struct sampled_runtimes *runtimes)
{
	idmap_clear(&runtimes->held, free_held);
}

void prepare_to_hold(void)
{
	/* The first version of struct sched_attr, which older C libraries lack. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}
