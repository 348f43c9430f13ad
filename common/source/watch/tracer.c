#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/base/wait-status.h>

#include "calls.h"
#include "crowd.h"
#include "tracer.h"

#define TRACE_OPTIONS \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACESYSGOOD)
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* The facts that can change without an exec, and so are read for each event. */
#define SURROUNDINGS (WATCH_FACT_HOST | WATCH_FACT_CWD | WATCH_FACT_CGROUP | WATCH_FACT_NSPID)

struct tracee {
	pid_t tid, pid;
	bool may_be_renaming;
	struct path_call call; /* whose result is awaited */

	/* Of the process, in its first thread. */
	uint64_t began;
	char comm[COMM_SIZE];
	struct watch_event *last_look; /* as a thread exited: a zombie has little left to read */
};

struct tracer {
	struct tracer_options options;
	struct idmap tracees;
	struct crowd *crowd; /* or NULL while they are few */
	struct process process, thread, sender;
	struct fact_reader reader;
	struct buf path;
	bool expects_result;
	unsigned int spins_to_skip, backoff;
	bool has_begun, has_ended, made_it_forswear;
};

static struct watch_event event_now(struct tracer *tracer, enum watch_action action, pid_t pid)
{
	return watch_event_new(action, record_clock_now(&tracer->options.clock), pid);
}

static bool is_wanted(const struct tracer *tracer, enum watch_action action)
{
	return tracer->options.actions & ACTION_BIT(action);
}

/* With their default columns, the rows of opens and failed execs need nothing of other events. */
static bool follows_lives(const struct tracer *tracer)
{
	return tracer->options.actions & ~WATCH_PATH_ACTIONS || tracer->options.facts;
}

static void emit(struct tracer *tracer, const struct watch_event *event)
{
	if (tracer->has_begun && (follows_lives(tracer) || is_wanted(tracer, event->action)))
		tracer->options.emit(event, tracer->options.context);
}

static void describe(struct tracer *tracer, struct process *process, unsigned int facts,
		     struct watch_event *event)
{
	facts_read_names(&tracer->reader, process, tracer->options.facts, event);
	facts_read(&tracer->reader, process, tracer->options.facts & facts, event);
}

static pid_t status_pid(struct process *process, const char *key)
{
	struct str field;
	pid_t pid;

	return process_status(process, key, &field) && parse_pid(field, &pid) ? pid : 0;
}

/*
 * Opens @tid as both tracer->process and tracer->thread. Most questions to the first read its stat,
 * which adds up all its threads.
 */
static bool open_thread(struct tracer *tracer, pid_t tid)
{
	return !process_open(&tracer->process, tid) &&
	       !process_open_thread(&tracer->thread, &tracer->process, tid);
}

static struct tracee *add_tracee(struct tracer *tracer, pid_t tid, pid_t pid)
{
	struct tracee *tracee = mem_zalloc(sizeof(*tracee));

	tracee->tid = tid;
	tracee->pid = pid;
	idmap_put(&tracer->tracees, tid, tracee);
	return tracee;
}

static void free_tracee(void *memory)
{
	struct tracee *tracee = memory;

	if (tracee)
		free(tracee->last_look);
	free(tracee);
}

/*
 * A new thread or process is met at its creator's stop or at its own, whichever comes first. By
 * the former it may have come and gone, and then has no tracer.
 */
static struct tracee *meet(struct tracer *tracer, pid_t tid, const struct tracee *creator)
{
	struct tracee *tracee = idmap_get(&tracer->tracees, tid);
	struct process *process = &tracer->process;
	struct watch_event event;

	/* Signal 0 is no signal. It only tells, without /proc, that this is a first thread. */
	if (!tracee && !follows_lives(tracer) && !tgkill(tid, tid, 0))
		return add_tracee(tracer, tid, tid);
	if (tracee || !open_thread(tracer, tid) ||
	    status_pid(&tracer->thread, "TracerPid") != gettid())
		return tracee;
	tracee = add_tracee(tracer, tid, status_pid(&tracer->thread, "Tgid"));
	if (tracee->pid != tid)
		return tracee;
	event = event_now(tracer, WATCH_FORK, tid);
	describe(tracer, process, is_wanted(tracer, WATCH_FORK) ? SURROUNDINGS : 0, &event);
	event.creator = creator ? creator->pid : event.ppid;
	tracee->began = event.stamp;
	str_copy(tracee->comm, sizeof(tracee->comm), event.texts[WATCH_COMM]);
	emit(tracer, &event);
	return tracee;
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

static void take_exec(struct tracer *tracer, struct tracee *tracee)
{
	struct watch_event event = event_now(tracer, WATCH_EXEC, tracee->tid);
	struct process *process = &tracer->process;
	pid_t caller = event_message(tracee->tid);

	/* Whichever thread called exec has taken over the id of the first. */
	tracee->pid = tracee->tid;
	if (caller != tracee->tid)
		free_tracee(idmap_remove(&tracer->tracees, caller));
	free(tracee->last_look);
	tracee->last_look = NULL;
	tracee->call.kind = NULL;
	if (!process_open(process, tracee->pid)) {
		/* No title has been set yet, so the text needs no tidying. */
		const struct buf *arguments = tracer->options.facts & WATCH_FACT_ARGUMENTS
						      ? process_file(process, PROC_CMDLINE)
						      : NULL;

		if (follows_lives(tracer))
			describe(tracer, process, SURROUNDINGS | WATCH_FACT_EXE, &event);
		if (arguments)
			event.texts[WATCH_ARGUMENTS] = buf_str(arguments);
		if (!tracer->has_begun)
			tracer->made_it_forswear = has_forsworn_privilege(process) &&
						   !prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
		warn_of_lost_privilege(process, tracer->made_it_forswear);
	}
	tracer->has_begun = true;
	str_copy(tracee->comm, sizeof(tracee->comm), event.texts[WATCH_COMM]);
	emit(tracer, &event);
}

static void take_last_look(struct tracer *tracer, const struct tracee *thread)
{
	struct tracee *first = idmap_get(&tracer->tracees, thread->pid);
	struct watch_event event = watch_event_new(WATCH_EXIT, 0, thread->pid);

	if (!first || !is_wanted(tracer, WATCH_EXIT) || !open_thread(tracer, thread->tid))
		return;
	facts_read(&tracer->reader, &tracer->thread,
		   tracer->options.facts & (SURROUNDINGS | WATCH_FACT_PEAK_RSS), &event);
	free(first->last_look);
	first->last_look = watch_event_dup(&event);
}

/* The kernel tells of the first thread's end only when it has told of all the others'. */
static void take_exit(struct tracer *tracer, const struct tracee *tracee, int status)
{
	struct watch_event event = event_now(tracer, WATCH_EXIT, tracee->pid);
	clockid_t cpu_clock;

	if (tracee->last_look) {
		tracee->last_look->stamp = event.stamp;
		event = *tracee->last_look;
	}
	event.status = status;
	if (tracee->began)
		event.elapsed = (int64_t)(event.stamp - tracee->began);
	if (tracer->options.facts & WATCH_FACT_CPU_TIME &&
	    !clock_getcpuclockid(tracee->pid, &cpu_clock))
		event.cpu_time = clock_ns(cpu_clock);
	if (follows_lives(tracer) && !process_open(&tracer->process, tracee->pid))
		facts_read_names(&tracer->reader, &tracer->process, tracer->options.facts, &event);
	emit(tracer, &event);
}

/* A siginfo has the pid of the receiver's namespace, and from sigqueue() whatever was claimed. */
static pid_t sender_of(const siginfo_t *info, struct process *receiver)
{
	if ((info->si_code != SI_USER && info->si_code != SI_TKILL) || process_is_nested(receiver))
		return 0;
	return info->si_pid;
}

static void take_signal(struct tracer *tracer, const struct tracee *tracee)
{
	struct process *receiver = &tracer->process;
	struct watch_event event;
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) ||
	    (info.si_signo == SIGCHLD && info.si_code > 0) || process_open(receiver, tracee->pid))
		return;
	event = event_now(tracer, WATCH_SIGNAL, sender_of(&info, receiver));
	event.signal = info.si_signo;
	event.target = tracee->pid;
	if (process_stat(receiver))
		event.texts[WATCH_TARGET_COMM] = str_from(receiver->stat.comm);
	/* The pid of any other sender may be another's by now. */
	if (idmap_get(&tracer->tracees, event.pid) && !process_open(&tracer->sender, event.pid))
		describe(tracer, &tracer->sender, SURROUNDINGS, &event);
	emit(tracer, &event);
}

/* Each ABI has its own number for prctl(), so go by the argument, and then see what came of it. */
static void take_rename(struct tracer *tracer, struct tracee *tracee,
			const struct __ptrace_syscall_info *call)
{
	struct watch_event event = event_now(tracer, WATCH_RENAME, tracee->pid);
	bool may_have_renamed = tracee->may_be_renaming;

	tracee->may_be_renaming =
		call->op == PTRACE_SYSCALL_INFO_ENTRY && call->entry.args[0] == PR_SET_NAME;
	if (!may_have_renamed || process_open(&tracer->process, tracee->pid) ||
	    !process_stat(&tracer->process) || !strcmp(tracer->process.stat.comm, tracee->comm))
		return;
	describe(tracer, &tracer->process, SURROUNDINGS, &event);
	str_copy(tracee->comm, sizeof(tracee->comm), event.texts[WATCH_COMM]);
	emit(tracer, &event);
}

static void take_result(struct tracer *tracer, const struct tracee *tracee, int error)
{
	struct watch_event event = event_now(tracer, path_call_action(&tracee->call), tracee->pid);
	struct process *process = &tracer->process;
	unsigned int facts = tracer->options.facts;

	if (!error && !(event.action == WATCH_OPEN && tracer->options.wants_good_opens))
		return;
	event.error = error;
	path_call_read(&tracee->call, tracee->tid, &tracer->path, &event);
	if (facts & WATCH_FACT_DIR && !str_starts(event.texts[WATCH_PATH], "/") &&
	    !process_open(process, tracee->tid))
		facts_read_dir(&tracer->reader, process, path_call_directory(&tracee->call),
			       &event);
	if (!(facts & (SURROUNDINGS | WATCH_FACT_PPID | WATCH_FACT_PARENT_COMM)))
		facts_read_briefly(&tracer->reader, &event);
	else if (!process_open(process, tracee->pid))
		describe(tracer, process, SURROUNDINGS, &event);
	emit(tracer, &event);
}

/* A stop at the entry to a call, at its return, or by the filter, which comes between the two. */
static void take_syscall(struct tracer *tracer, struct tracee *tracee)
{
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(call), &call);
	if (tracee->call.kind && call.op == PTRACE_SYSCALL_INFO_EXIT)
		take_result(tracer, tracee, call.exit.is_error ? (int)-call.exit.rval : 0);
	tracee->call = path_call_entered(&call, tracer->options.actions);
	tracer->expects_result = tracee->call.kind && path_call_action(&tracee->call) == WATCH_OPEN;
	if (is_wanted(tracer, WATCH_RENAME) && tracee->tid == tracee->pid)
		take_rename(tracer, tracee, &call);
}

static bool is_syscall_stop(int code)
{
	return code == SYSCALL_STOP || code >> 8 == PTRACE_EVENT_SECCOMP;
}

static void resume(const struct tracer *tracer, const struct tracee *tracee, long signal)
{
	bool awaits_call = tracee->call.kind || is_wanted(tracer, WATCH_RENAME);

	ptrace(awaits_call ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, 0, signal);
}

/* Only a first thread's end is news. Another's would bring a signal, which may hide one that is. */
static bool let_thread_go(struct tracer *tracer, const struct tracee *tracee)
{
	if (!tracee->pid || tracee->tid == tracee->pid || ptrace(PTRACE_DETACH, tracee->tid, 0, 0))
		return false;
	free_tracee(idmap_remove(&tracer->tracees, tracee->tid));
	return true;
}

static void take_stop(struct tracer *tracer, struct tracee *tracee, int code)
{
	long signal = code & 0xff, passed_on = 0;

	switch (code >> 8) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		if (tracer->crowd)
			crowd_expect(tracer->crowd, event_message(tracee->tid));
		if (follows_lives(tracer))
			meet(tracer, event_message(tracee->tid), tracee);
		break;
	case PTRACE_EVENT_EXEC:
		take_exec(tracer, tracee);
		break;
	case PTRACE_EVENT_EXIT:
		take_last_look(tracer, tracee);
		if (tracer->crowd && let_thread_go(tracer, tracee))
			return;
		break;
	case PTRACE_EVENT_STOP:
		if (signal == SIGTRAP)
			break;
		/* Job control has stopped it, and it must stay so until SIGCONT. */
		ptrace(PTRACE_LISTEN, tracee->tid, 0, 0);
		return;
	default:
		if (is_syscall_stop(code)) {
			take_syscall(tracer, tracee);
			break;
		}
		if (is_wanted(tracer, WATCH_SIGNAL))
			take_signal(tracer, tracee);
		passed_on = signal;
	}
	resume(tracer, tracee, passed_on);
}

static void take_news(struct tracer *tracer, const siginfo_t *info)
{
	struct tracee *tracee = meet(tracer, info->si_pid, NULL);
	int status;

	/* /proc can hide it from us, but it must go on all the same. */
	if (!tracee)
		tracee = add_tracee(tracer, info->si_pid, 0);
	if (!wait_status_of(info, &status)) {
		siginfo_t stop = *info;

		/* After a thread's exec, the kernel refuses every request until a real wait. */
		if (is_syscall_stop(stop.si_status) ||
		    (!waitid(P_PID, tracee->tid, &stop, WSTOPPED | WNOHANG | OUR_TRACEES) &&
		     stop.si_pid))
			take_stop(tracer, tracee, stop.si_status);
		return;
	}
	if (tracee->tid == tracee->pid)
		take_exit(tracer, tracee, status);
	/* Our wait hands a process back to its parent. Of the command we are that, and would reap
	 * it. */
	if (tracee->tid == tracer->options.command && !tracer->options.is_keeper)
		tracer->has_ended = true;
	else
		waitpid(tracee->tid, NULL, OUR_TRACEES | WNOHANG);
	free_tracee(idmap_remove(&tracer->tracees, info->si_pid));
}

static struct refusal explain(int err)
{
	struct refusal why;
	int64_t scope;

	if (file_read_int("/proc/sys/kernel/yama/ptrace_scope", &scope) || scope <= 1)
		return refusal_of(strerror(err),
				  "the command has another tracer, or seccomp or a security module "
				  "forbids ptrace; give a container CAP_SYS_PTRACE");
	why = refusal_of("", scope == 2 ? "lower it, or run with CAP_SYS_PTRACE" : NULL);
	refusal_write(why.cause, "kernel.yama.ptrace_scope is %" PRId64 " and must be 1 or less",
		      scope);
	return why;
}

bool tracer_can_follow(const struct scope *scope, struct refusal *why)
{
	if (!scope->starts_at_exec)
		*why = refusal_of("it follows only a command after --", NULL);
	else if (!proc_is_ours())
		*why = refusal_of("/proc is not of this pid namespace", "mount a new one");
	return !is_refused(why);
}

struct tracer_options tracer_options_of(const struct watch *watch)
{
	return (struct tracer_options){ .command = watch->scope->pids.at[0],
					.actions = watch->options->actions,
					.facts = watch->options->wanted,
					.wants_good_opens = watch->options->wants_good_opens,
					.clock = watch->clock };
}

static long ptrace_options(unsigned int actions)
{
	return TRACE_OPTIONS | (actions & ACTION_BIT(WATCH_EXIT) ? PTRACE_O_TRACEEXIT : 0) |
	       (actions & WATCH_PATH_ACTIONS ? PTRACE_O_TRACESECCOMP : 0);
}

struct tracer *tracer_seize(const struct tracer_options *options, struct refusal *why)
{
	struct tracer *tracer;

	if (ptrace(PTRACE_SEIZE, options->command, 0, ptrace_options(options->actions))) {
		*why = explain(errno);
		return NULL;
	}
	tracer = mem_zalloc(sizeof(*tracer));
	tracer->options = *options;
	add_tracee(tracer, options->command, options->command);
	return tracer;
}

/*
 * An open returns sooner than an idle CPU wakes, so its result is awaited without sleeping. Where
 * that fails, as when the tracee needs our CPU, it is tried ever less often.
 */
static bool spin_for_result(struct tracer *tracer, siginfo_t *info)
{
	enum { SPIN_NS = 60 * NS_PER_US, BACKOFF_MAX = 1024 };
	int64_t deadline;

	if (!tracer->expects_result)
		return false;
	tracer->expects_result = false;
	if (tracer->spins_to_skip) {
		tracer->spins_to_skip--;
		return false;
	}
	deadline = clock_ns(CLOCK_MONOTONIC) + SPIN_NS;
	while (!waitid(P_ALL, 0, info, PEEK | WNOHANG) && !info->si_pid &&
	       clock_ns(CLOCK_MONOTONIC) < deadline)
		;
	tracer->backoff =
		info->si_pid ? tracer->backoff * 3 / 4 : MIN(2 * tracer->backoff + 1, BACKOFF_MAX);
	tracer->spins_to_skip = info->si_pid ? 0 : tracer->backoff;
	return info->si_pid;
}

bool tracer_step(struct tracer *tracer)
{
	siginfo_t info = { 0 };

	tracer->crowd = crowd_adjust(tracer->crowd, tracer->tracees.len);
	if (tracer->crowd ? crowd_wait(tracer->crowd, &tracer->tracees, &info)
			  : !spin_for_result(tracer, &info) && waitid(P_ALL, 0, &info, PEEK))
		return errno == EINTR;
	take_news(tracer, &info);
	return !tracer->has_ended;
}

void tracer_stop_looking(struct tracer *tracer)
{
	tracer->options.actions = tracer->options.facts = 0;
}

void tracer_finish(struct tracer *tracer)
{
	siginfo_t info = { 0 };

	if (!tracer->has_ended && !waitid(P_PID, tracer->options.command, &info, PEEK | WNOHANG) &&
	    info.si_pid)
		take_news(tracer, &info);
	crowd_free(tracer->crowd);
	idmap_clear(&tracer->tracees, free_tracee);
	process_free(&tracer->process);
	process_free(&tracer->thread);
	process_free(&tracer->sender);
	fact_reader_free(&tracer->reader);
	buf_free(&tracer->path);
	free(tracer);
}
