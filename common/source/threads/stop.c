/*
 * Stopping threads for a moment. PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, so a thread that
 * was stopped stays so, and one that was not goes on even if we are killed.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

/* A thread in uninterruptible sleep does not stop until it wakes. */
#define DEADLINE_NS (200 * NS_PER_MS)
#define NAP_NS (20 * NS_PER_US)

struct stopping {
	struct thread_shot *threads;
	size_t count;
	void (*copy)(struct thread_shot *thread, void *context);
	void *context;
};

/* Returns the signal that it was about to take, 0 for none, or a negative errno. */
static int await_stop(pid_t tid, int64_t deadline)
{
	for (;;) {
		siginfo_t info = { 0 };

		/* Without WNOWAIT the kernel would forget that signal if we died. */
		if (waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return -ESRCH;
		if (info.si_pid && info.si_code != CLD_TRAPPED)
			return -ESRCH;
		if (info.si_pid)
			return info.si_status >> 8 ? 0 : info.si_status;
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return -ETIMEDOUT;
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
}

static void *trace(void *context)
{
	const struct stopping *stopping = context;
	struct thread_shot *threads = stopping->threads;
	int *signals = mem_zarray(stopping->count, sizeof(*signals));
	int64_t deadline;

	prctl(PR_SET_TIMERSLACK, 1);
	for (size_t i = 0; i < stopping->count; i++)
		signals[i] = ptrace(PTRACE_SEIZE, threads[i].tid, NULL, NULL) ? -errno : 0;
	for (size_t i = 0; i < stopping->count; i++) {
		threads[i].held = clock_ns(CLOCK_MONOTONIC);
		if (!signals[i])
			ptrace(PTRACE_INTERRUPT, threads[i].tid, NULL, NULL);
	}
	deadline = clock_ns(CLOCK_MONOTONIC) + DEADLINE_NS;
	for (size_t i = 0; i < stopping->count; i++) {
		if (!signals[i])
			signals[i] = await_stop(threads[i].tid, deadline);
		threads[i].stop_error = signals[i] < 0 ? signals[i] : 0;
		if (signals[i] >= 0 && registers_from_tracee(&threads[i].registers, threads[i].tid))
			stopping->copy(&threads[i], stopping->context);
	}
	for (size_t i = 0; i < stopping->count; i++) {
		/* Timed before it runs again, when it may well take our CPU. */
		threads[i].held = signals[i] < 0 ? 0 : clock_ns(CLOCK_MONOTONIC) - threads[i].held;
		if (signals[i] >= 0)
			ptrace(PTRACE_DETACH, threads[i].tid, NULL, (void *)(intptr_t)signals[i]);
	}
	free(signals);
	return NULL;
}

/*
 * An exec waits until we have reaped the seized threads that it ended, while the next PTRACE_SEIZE
 * waits for the exec. The last thread has no next, and may be our command, whose status is wanted.
 */
static void reap_ended(const struct stopping *stopping)
{
	for (size_t i = 0; i + 1 < stopping->count; i++) {
		pid_t tid = stopping->threads[i].tid;
		siginfo_t info = { 0 };

		/* A tracer is told of stops even if it asks only for exits. */
		waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
		if (info.si_pid && info.si_code != CLD_TRAPPED)
			waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
	}
}

static bool join_in_time(pthread_t tracer)
{
	const struct timespec due = timespec_of(clock_ns(CLOCK_REALTIME) + DEADLINE_NS);

	return pthread_timedjoin_np(tracer, NULL, &due) != ETIMEDOUT;
}

/* A thread that has not stopped cannot be detached, except by the end of the one that traces it. */
void threads_hold(struct thread_shot *threads, size_t count,
		  void (*copy)(struct thread_shot *thread, void *context), void *context)
{
	struct stopping stopping = { threads, count, copy, context };
	pthread_t tracer;
	int err = pthread_create(&tracer, NULL, trace, &stopping);

	while (!err && !join_in_time(tracer))
		reap_ended(&stopping);
	for (size_t i = 0; err && i < count; i++)
		threads[i].stop_error = -err;
}

static struct refusal explain_refusal(struct process *process)
{
	struct refusal why = { .remedy = "run as root" };
	uint64_t tracer = 0;
	int64_t yama = 0;
	uid_t uid;

	process_number(process, PROC_STATUS, "TracerPid", 0, &tracer);
	file_read_int("/proc/sys/kernel/yama/ptrace_scope", &yama);
	if (process_uid(process, &uid) && uid != geteuid() &&
	    !(has_capability(CAP_SYS_PTRACE) && process_file(process, PROC_SYSCALL))) {
		refusal_write(why.cause, "it is uid %u's, and that takes %s", uid,
			      proc_missing_privilege(true));
	} else if (tracer) {
		refusal_write(why.cause, "process %" PRIu64 " is tracing it already", tracer);
		why.remedy[0] = '\0';
	} else if (yama) {
		refusal_write(why.cause, "kernel.yama.ptrace_scope is %" PRId64, yama);
		refusal_write(why.remedy, "%s",
			      yama > 2 ? "only a reboot lowers that"
				       : "run as root, or set it to 0");
	} else {
		refusal_write(why.cause, "it is not dumpable, and that takes %s",
			      proc_missing_privilege(true));
	}
	return why;
}

void report_ptrace_refusal(struct process *task, const char *act)
{
	const struct refusal reason = explain_refusal(task);
	struct refusal why = reason;

	refusal_write(why.cause, "may not %s %s %d: %s", act,
		      task->is_thread ? "thread" : "process", task->tid, reason.cause);
	diag_refusal(&why, NULL);
}
