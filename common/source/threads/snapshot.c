/*
 * A blocked thread is read where it lies, by the two registers that /proc gives. Stopping it would
 * show: epoll_wait() and some other calls then return EINTR.
 */
#include <errno.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/number.h>
#include <pi/proc/locks.h>

#include "internal.h"

enum {
	/* Enough for nearly any stack, and quick to copy while a thread is held. */
	STOPPED_COPY_MAX = 512 << 10,
	TRIES = 3,
};

struct taking {
	struct snapshot *snapshot;
	const struct snapshot_options *options;
	struct process *process;
	struct process task;
	const struct arch *arch;
	bool is_nested;
};

/* Copies a stopped thread's stack, up to the end of its mapping, and what its runtimes keep. */
static void copy_stopped(struct thread_shot *thread, void *context)
{
	const struct taking *taking = context;
	struct snapshot *snapshot = taking->snapshot;
	uint64_t sp = register_get(&thread->registers, thread->registers.arch->sp);
	uint64_t size = STOPPED_COPY_MAX;

	vec_foreach(map, &snapshot->maps)
		if (sp >= map->start && sp < map->end)
			size = MIN(size, map->end - sp);
	thread_copy_stack(thread, size);
	runtimes_capture(
		&snapshot->process.space,
		&(struct runtime_thread){ .tid = thread->tid, .inner_tid = thread->inner_tid },
		&thread->captured);
	/* What is read last under --freeze is of the instant when all are stopped. */
	if (taking->options->policy == STOP_ALL_AT_ONCE)
		read_gils(snapshot, thread->tid);
}

static void unwind_thread(const struct taking *taking, struct thread_shot *thread, bool is_at_rest)
{
	struct registers registers = thread->registers;

	backtrace_clear(&thread->frames);
	if (taking->options->wants_frames && registers.known)
		walk_stack(taking->snapshot, thread, &registers, taking->options, is_at_rest);
	buf_free(&thread->stack);
	buf_free(&thread->captured);
}

/* "NUMBER ARGUMENT... SP IP", or "-1 SP IP" outside any call, or "running". */
bool thread_parse_blocked(struct thread_shot *thread, struct str text, const struct arch *arch)
{
	uint64_t words[SYSCALL_ARGUMENTS + 2], number = UINT64_MAX;
	size_t count = 0;

	registers_init(&thread->registers, arch);
	thread->futex = 0;
	parse_uint(str_word(&text), &number);
	while (count < ARRAY_SIZE(words) && parse_hex(str_word(&text), &words[count]))
		count++;
	if (count < 2)
		return false;
	thread->blocked_sp = words[count - 2];
	thread->blocked_ip = words[count - 1];
	if (thread->blocked_ip) {
		register_set(&thread->registers, arch->sp, thread->blocked_sp);
		register_set(&thread->registers, arch->ip, thread->blocked_ip);
	}
	if (count == ARRAY_SIZE(words) &&
	    call_awaits_futex(arch_syscall_name(arch, number), words[1]))
		note_futex_wait(thread, words);
	return true;
}

/* Changes whenever the thread gets a CPU, or is on one. */
static uint64_t activity(struct process *task)
{
	return hash_bytes(process_text(task, PROC_SCHEDSTAT)) ^
	       hash_bytes(process_text(task, PROC_SYSCALL));
}

static bool has_rested(struct taking *taking, const struct thread_shot *thread)
{
	return !process_open_thread(&taking->task, taking->process, thread->tid) &&
	       activity(&taking->task) == thread->activity;
}

static void forget_kernel_frames(struct thread_shot *thread)
{
	buf_free(&thread->kernel.text);
	thread->kernel = (struct kernel_frames){ 0 };
}

static void forget_wait(struct thread_shot *thread)
{
	thread->syscall.len = thread->wchan.len = 0;
	thread->futex = 0;
	thread->owner = NULL;
	thread->file_lock_owner = 0;
	thread->is_deadlocked = false;
	forget_kernel_frames(thread);
}

/* Returns whether it was blocked throughout. */
static bool look_once(struct taking *taking, struct thread_shot *thread)
{
	struct process *task = &taking->task;

	forget_wait(thread);
	if (process_open_thread(task, taking->process, thread->tid) || !process_stat(task))
		return true;
	thread->stat = task->stat;
	thread->inner_tid = thread->tid;
	if (taking->is_nested && !process_inner_tid(task, &thread->inner_tid))
		thread->inner_tid = 0;
	thread->activity = activity(task);
	put_syscall_of(&thread->syscall, process_text(task, PROC_SYSCALL), taking->arch);
	note_file_lock_wait(taking->snapshot, thread, taking->process, task);
	if (taking->options->wants_wchan)
		put_wchan(&thread->wchan, task);
	if (!thread_parse_blocked(thread, process_text(task, PROC_SYSCALL), taking->arch))
		return task->stat.is_exiting;
	if (!taking->options->wants_frames)
		return true;
	if (taking->options->wants_kernel)
		kernel_stack_read(&taking->snapshot->kernel, task, thread, taking->options->depth);
	if (!thread->registers.known && !thread->kernel.count)
		return true;
	copy_top_of_stack(taking->snapshot, thread);
	unwind_thread(taking, thread, true);
	return has_rested(taking, thread);
}

/* Returns whether it has to be stopped. */
static bool look(struct taking *taking, struct thread_shot *thread)
{
	const struct snapshot_options *options = taking->options;
	bool is_blocked = false;

	for (int tries = TRIES; tries && !is_blocked; tries--)
		is_blocked = look_once(taking, thread);
	if (!is_blocked) {
		backtrace_clear(&thread->frames);
		forget_kernel_frames(thread);
		thread->registers.known = 0;
	}
	if (!thread->stat.state || thread->stat.is_exiting || thread->stat.is_kernel_thread ||
	    taking->snapshot->is_memory_locked)
		return false;
	return options->wants_registers ||
	       (options->wants_frames && (!is_blocked || thread->frames.needed_register));
}

/* A stop may point a thread at the instruction of its system call again. */
static bool stopped_elsewhere(const struct thread_shot *thread)
{
	enum { CALL_SIZE_MAX = 4 };
	const struct registers *registers = &thread->registers;

	return register_get(registers, registers->arch->sp) != thread->blocked_sp ||
	       thread->blocked_ip - register_get(registers, registers->arch->ip) > CALL_SIZE_MAX;
}

static void after_stop(struct taking *taking, struct thread_shot *thread, bool *has_complained)
{
	if (!thread->stop_error) {
		if (stopped_elsewhere(thread))
			forget_wait(thread);
		/*
		 * One that goes back to the call that it was in leaves its callers' frames alone.
		 */
		unwind_thread(taking, thread, thread->syscall.len);
	} else if (thread->stop_error == -ETIMEDOUT) {
		if (thread->frames.is_truncated || !thread->frames.len ||
		    taking->options->wants_registers)
			diag_skip("thread %d did not stop in time, so it is shown as /proc has it",
				  thread->tid);
	} else if (thread->stop_error != -ESRCH && !*has_complained &&
		   !process_open_thread(&taking->task, taking->process, thread->tid) &&
		   process_stat(&taking->task) && !taking->task.stat.is_exiting) {
		if (thread->stop_error == -EPERM)
			report_ptrace_refusal(&taking->task, "stop");
		else
			diag_error("cannot stop thread %d: %s", thread->tid,
				   strerror(-thread->stop_error));
		*has_complained = true;
	}
}

static void walk_stopped(struct thread_shot *thread, void *taking)
{
	copy_stopped(thread, taking);
	unwind_thread(taking, thread, true);
}

/* Go's callers may be on another stack than the one that was copied. */
static bool needs_other_stack(const struct taking *taking, const struct thread_shot *thread)
{
	return !thread->stop_error && thread->frames.is_truncated &&
	       taking->options->wants_runtimes &&
	       runtime_state(&taking->snapshot->process.space, &go_runtime);
}

static void stop_alone(struct taking *taking, struct thread_shot *thread, bool *has_complained)
{
	threads_hold(thread, 1, copy_stopped, taking);
	after_stop(taking, thread, has_complained);
	if (needs_other_stack(taking, thread))
		threads_hold(thread, 1, walk_stopped, taking);
}

/* A waiter that has run since the look at it may itself hold the lock by now. */
static void find_owners_of_resting(struct taking *taking)
{
	find_lock_owners(taking->snapshot);
	vec_foreach(thread, &taking->snapshot->threads)
		if (thread->owner && !has_rested(taking, thread))
			thread->owner = NULL;
	find_deadlocks(taking->snapshot);
}

/* A stop makes a thread run, so one that waits on a futex is stopped after the owners are found. */
static void take_threads(struct taking *taking)
{
	struct snapshot *snapshot = taking->snapshot;
	enum stop_policy policy = taking->options->policy;
	VEC(struct thread_shot *) waiters = { 0 };
	bool has_complained = false;

	vec_foreach(thread, &snapshot->threads) {
		if (!look(taking, thread) || policy != STOP_IF_NEEDED)
			continue;
		if (thread->futex)
			vec_push(&waiters, thread);
		else
			stop_alone(taking, thread, &has_complained);
	}
	find_owners_of_resting(taking);
	vec_foreach(waiter, &waiters)
		if (has_rested(taking, *waiter) || look(taking, *waiter))
			stop_alone(taking, *waiter, &has_complained);
	vec_free(&waiters);
	if (policy == STOP_ALL_AT_ONCE && !snapshot->is_memory_locked) {
		threads_hold(snapshot->threads.at, snapshot->threads.len, copy_stopped, taking);
		vec_foreach(thread, &snapshot->threads)
			after_stop(taking, thread, &has_complained);
	}
}

static void clear(struct snapshot *snapshot)
{
	vec_foreach(thread, &snapshot->threads) {
		buf_free(&thread->syscall);
		buf_free(&thread->wchan);
		buf_free(&thread->stack);
		buf_free(&thread->captured);
		forget_kernel_frames(thread);
		backtrace_free(&thread->frames);
	}
	snapshot->threads.len = snapshot->gils.len = 0;
	space_clear(&snapshot->process.space);
}

int snapshot_map(struct snapshot *snapshot, struct process *process)
{
	struct space *space = &snapshot->process.space;
	int err;

	clear(snapshot);
	err = maps_read(&snapshot->maps, process);
	if (err && err != -ETIMEDOUT)
		return err;
	if (!process_stat(process))
		return -ESRCH;
	if (!space->objects)
		space->objects = objects_new(NULL);
	snapshot->process.pid = space->pid = process->pid;
	snapshot->process.start_ticks = process->stat.start_ticks;
	snapshot->subject.process = &snapshot->process;
	space_add_snapshot(space, &snapshot->maps, NULL, NULL);
	return err;
}

/* A thread that hangs in a page fault can keep the lock of the whole address space. */
static bool is_memory_locked(const struct maps *maps, struct process *process)
{
	struct buf byte = { 0 };

	if (maps->len)
		process_read_memory(process, maps->at[0].start, 1, &byte);
	buf_free(&byte);
	return process->is_stuck;
}

int snapshot_take(struct snapshot *snapshot, struct process *process,
		  const struct snapshot_options *options)
{
	struct taking taking = { .snapshot = snapshot, .options = options, .process = process };
	int err = snapshot_map(snapshot, process);
	struct pids tids = { 0 };

	if (err && err != -ETIMEDOUT)
		return err;
	if (!process_file(process, PROC_SYSCALL))
		return process->errors[PROC_SYSCALL];
	snapshot->is_memory_locked = is_memory_locked(&snapshot->maps, process);
	process_arch(process, &taking.arch);
	taking.is_nested = process_is_nested(process);
	err = process_threads(process, &tids);
	vec_foreach(tid, &tids)
		vec_push(&snapshot->threads,
			 (struct thread_shot){ .tid = *tid, .registers.arch = taking.arch });
	if (options->wants_runtimes)
		runtimes_search(&snapshot->process.space);
	take_threads(&taking);
	find_gil_holders(snapshot);
	process_free(&taking.task);
	vec_free(&tids);
	return err;
}

void snapshot_free(struct snapshot *snapshot)
{
	clear(snapshot);
	vec_free(&snapshot->threads);
	vec_free(&snapshot->gils);
	objects_free(snapshot->process.space.objects);
	locks_free(snapshot->file_locks);
	maps_free(&snapshot->maps);
	kernel_stacks_free(&snapshot->kernel);
	dumped_process_free(snapshot->dumped);
}
