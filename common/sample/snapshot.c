/*
 * A blocked thread is read where it lies, by the two registers that /proc gives. Stopping it would
 * show: epoll_wait() and some other calls then return EINTR.
 */
#include <errno.h>
#include <sys/param.h>
#include <sys/uio.h>

#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/number.h>

#include "snapshot-internal.h"

enum {
	/* Enough for nearly any stack, and quick to copy while a thread is held. */
	STOPPED_COPY_MAX = 512 << 10,
	BLOCKED_COPY_SIZE = 8 << 10,
	SYSCALL_ARGUMENTS = 6,
	TRIES = 3,
};

struct taking {
	struct snapshot *snapshot;
	const struct snapshot_options *options;
	struct process *process;
	struct process task;
	bool is_32bit, is_nested;
};

size_t memory_read(pid_t tid, uint64_t address, void *to, size_t size)
{
	ssize_t got = process_vm_readv(tid, &(struct iovec){ to, size }, 1,
				       &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);

	return MAX(got, 0);
}

static uint64_t stack_pointer(const struct thread_shot *thread)
{
	return thread->registers.value[register_roles(thread->registers.is_32bit)->sp];
}

static void copy_at_most(struct thread_shot *thread, size_t size)
{
	thread->stack.len = 0;
	thread->stack.len = memory_read(thread->tid, stack_pointer(thread),
					buf_reserve(&thread->stack, size), size);
}

void copy_stack(struct snapshot *snapshot, struct thread_shot *thread)
{
	uint64_t sp = stack_pointer(thread), size = STOPPED_COPY_MAX;

	vec_foreach(map, &snapshot->maps)
		if (sp >= map->start && sp < map->end)
			size = MIN(size, map->end - sp);
	copy_at_most(thread, size);
}

static bool read_beyond(uint64_t address, void *to, size_t size, void *thread)
{
	return memory_read(((const struct thread_shot *)thread)->tid, address, to, size) == size;
}

/* Memory beyond the copy can be believed only while the thread does not run. */
static void unwind_thread(const struct taking *taking, struct thread_shot *thread, bool is_at_rest)
{
	const struct stack_copy stack = { stack_pointer(thread), buf_str(&thread->stack),
					  is_at_rest ? read_beyond : NULL, thread };

	thread->frames.len = 0;
	if (taking->options->wants_frames && thread->registers.known)
		unwind(&thread->frames, &taking->snapshot->subject, thread->registers, &stack,
		       UNWIND_AUTO, taking->options->depth);
	buf_free(&thread->stack);
}

/* "NUMBER ARGUMENT... SP IP", or "-1 SP IP" outside any call, or "running". */
static bool parse_blocked(const struct taking *taking, struct thread_shot *thread, struct str text)
{
	const struct register_roles *roles = register_roles(taking->is_32bit);
	uint64_t words[SYSCALL_ARGUMENTS + 2];
	size_t count = 0;

	thread->registers = (struct registers){ .is_32bit = taking->is_32bit };
	thread->futex = 0;
	for (str_word(&text);
	     count < ARRAY_SIZE(words) && parse_hex(str_word(&text), &words[count]);)
		count++;
	if (count < 2)
		return false;
	if (words[count - 1]) {
		register_set(&thread->registers, roles->sp, words[count - 2]);
		register_set(&thread->registers, roles->ip, words[count - 1]);
	}
	if (count == ARRAY_SIZE(words) && (str_is(buf_str(&thread->syscall), "futex") ||
					   str_is(buf_str(&thread->syscall), "futex_time64")))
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

/* Returns whether it was blocked throughout. */
static bool look_once(struct taking *taking, struct thread_shot *thread)
{
	struct process *task = &taking->task;

	thread->syscall.len = thread->wchan.len = 0;
	if (process_open_thread(task, taking->process, thread->tid) || !process_stat(task))
		return true;
	thread->stat = task->stat;
	thread->inner_tid = thread->tid;
	if (taking->is_nested && !process_inner_tid(task, &thread->inner_tid))
		thread->inner_tid = 0;
	thread->activity = activity(task);
	put_syscall_of(&thread->syscall, process_text(task, PROC_SYSCALL), taking->is_32bit);
	if (taking->options->wants_wchan)
		put_wchan(&thread->wchan, task);
	if (!parse_blocked(taking, thread, process_text(task, PROC_SYSCALL)))
		return task->stat.is_exiting;
	if (!thread->registers.known || !taking->options->wants_frames)
		return true;
	copy_at_most(thread, BLOCKED_COPY_SIZE);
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
		thread->frames =
			(struct backtrace){ .at = thread->frames.at, .cap = thread->frames.cap };
		thread->registers.known = 0;
	}
	if (!thread->stat.state || thread->stat.is_exiting || thread->stat.is_kernel_thread)
		return false;
	return options->wants_registers ||
	       (options->wants_frames && (!is_blocked || thread->frames.needed_register));
}

static void after_stop(struct taking *taking, struct thread_shot *thread, bool *has_complained)
{
	if (!thread->stop_error) {
		/* One that goes back to the call that it was in leaves its callers' frames alone.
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

static void take_threads(struct taking *taking)
{
	struct snapshot *snapshot = taking->snapshot;
	enum stop_policy policy = taking->options->policy;
	bool has_complained = false;

	vec_foreach(thread, &snapshot->threads) {
		if (look(taking, thread) && policy == STOP_IF_NEEDED) {
			stop_and_copy(snapshot, thread, 1);
			after_stop(taking, thread, &has_complained);
		}
	}
	if (policy == STOP_ALL_AT_ONCE) {
		stop_and_copy(snapshot, snapshot->threads.at, snapshot->threads.len);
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
		vec_free(&thread->frames);
	}
	snapshot->threads.len = 0;
	space_clear(&snapshot->process.space);
}

int snapshot_map(struct snapshot *snapshot, struct process *process)
{
	struct space *space = &snapshot->process.space;
	int err;

	clear(snapshot);
	err = maps_read(&snapshot->maps, process);
	if (err || !process_stat(process))
		return err ? err : -ESRCH;
	if (!space->objects)
		space->objects = objects_new(NULL);
	snapshot->process.pid = space->pid = process->pid;
	snapshot->process.start_ticks = process->stat.start_ticks;
	snapshot->subject.process = &snapshot->process;
	space_add_snapshot(space, &snapshot->maps, NULL, NULL);
	return 0;
}

int snapshot_take(struct snapshot *snapshot, struct process *process,
		  const struct snapshot_options *options)
{
	struct taking taking = { .snapshot = snapshot, .options = options, .process = process };
	int err = snapshot_map(snapshot, process);
	struct pids tids = { 0 };
	struct str pids;

	if (err || !process_file(process, PROC_SYSCALL))
		return err ? err : process->errors[PROC_SYSCALL];
	process_is_32bit(process, &taking.is_32bit);
	taking.is_nested = process_status(process, "NSpid", &pids) && str_has(pids, '\t');
	err = process_threads(process, &tids);
	vec_foreach(tid, &tids)
		vec_push(&snapshot->threads, (struct thread_shot){ .tid = *tid });
	take_threads(&taking);
	find_lock_owners(snapshot);
	process_free(&taking.task);
	vec_free(&tids);
	return err;
}

void snapshot_free(struct snapshot *snapshot)
{
	clear(snapshot);
	vec_free(&snapshot->threads);
	objects_free(snapshot->process.space.objects);
	maps_free(&snapshot->maps);
}
