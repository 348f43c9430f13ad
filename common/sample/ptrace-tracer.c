#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <pi/clock.h>
#include <pi/diag.h>
#include <pi/file.h>
#include <pi/number.h>
#include <pi/wait-status.h>

#include "ptrace-tracer.h"

#define TRACE_OPTIONS \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD)
#define OUR_TRACEES (__WALL | __WNOTHREAD)
/* One that has ended stays in /proc until we have looked at it. */
#define PEEK (WEXITED | WNOWAIT | OUR_TRACEES)
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* The facts that can change without an exec, and so are read for each event. */
#define SURROUNDINGS (FACT_HOST | FACT_CWD | FACT_CGROUP | FACT_NSPID)

struct tracee {
	pid_t tid, pid;
	bool may_be_renaming;

	/* Of the process, in its first thread. */
	uint64_t began;
	char comm[COMM_SIZE];
	struct watch_event *last_look; /* as a thread exited: a zombie has little left to read */
};

struct tracer {
	struct tracer_options options;
	struct idmap tracees;
	struct process process, sender;
	struct fact_reader reader;
	bool has_begun, has_ended;
};

static struct watch_event event_now(struct tracer *tracer, enum watch_action action, pid_t pid)
{
	return watch_event_new(action, record_clock_now(&tracer->options.clock), pid);
}

static void emit(struct tracer *tracer, const struct watch_event *event)
{
	if (tracer->has_begun)
		tracer->options.emit(event, tracer->options.context);
}

static bool is_wanted(const struct tracer *tracer, enum watch_action action)
{
	return tracer->options.actions & ACTION_BIT(action);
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

	if (tracee || process_open(process, tid) || status_pid(process, "TracerPid") != gettid())
		return tracee;
	tracee = add_tracee(tracer, tid, status_pid(process, "Tgid"));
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

static bool holds_other_id(struct process *process, const char *key, uint64_t id)
{
	uint64_t effective;
	struct str ids;

	if (!process_status(process, key, &ids))
		return false;
	str_word(&ids);
	return parse_uint(str_word(&ids), &effective) && effective != id;
}

static bool lacks_file_capabilities(struct process *process, const char *exe)
{
	struct str field;
	uint64_t permitted;

	return getxattr(exe, "security.capability", NULL, 0) > 0 &&
	       process_status(process, "CapPrm", &field) && parse_hex(field, &permitted) &&
	       !permitted;
}

static bool could_gain_privilege(struct process *process, const char *exe)
{
	struct statvfs mount;
	struct str forsworn;

	return !statvfs(exe, &mount) && !(mount.f_flag & ST_NOSUID) &&
	       !(process_status(process, "NoNewPrivs", &forsworn) && str_is(forsworn, "1"));
}

/* The kernel grants nothing to a program whose tracer could not have traced it afterwards. */
static void warn_of_lost_privilege(struct process *process, struct str comm)
{
	const mode_t set_gid = S_ISGID | S_IXGRP;
	struct stat file;
	char exe[32];

	snprintf(exe, sizeof(exe), "/proc/%d/exe", process->pid);
	if (stat(exe, &file)) {
		if (errno == EACCES)
			diag_skip(
				"%.*s (pid %d) is unreadable; if it is set-uid, it runs without its "
				"privilege under ptrace",
				STR_ARG(comm), process->pid);
		return;
	}
	if (((file.st_mode & S_ISUID && holds_other_id(process, "Uid", file.st_uid)) ||
	     ((file.st_mode & set_gid) == set_gid && holds_other_id(process, "Gid", file.st_gid)) ||
	     lacks_file_capabilities(process, exe)) &&
	    could_gain_privilege(process, exe))
		diag_skip("%.*s (pid %d) is set-uid or the like, and runs without its privilege "
			  "under ptrace; --source perf or bpf would leave it that",
			  STR_ARG(comm), process->pid);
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
	tracer->has_begun = true;
	if (!process_open(process, tracee->pid)) {
		/* No title has been set yet, so the text needs no tidying. */
		const struct buf *arguments = tracer->options.facts & FACT_ARGUMENTS
						      ? process_file(process, PROC_CMDLINE)
						      : NULL;

		describe(tracer, process, SURROUNDINGS | FACT_EXE, &event);
		if (arguments)
			event.texts[WATCH_ARGUMENTS] = buf_str(arguments);
		warn_of_lost_privilege(process, event.texts[WATCH_COMM]);
	}
	str_copy(tracee->comm, sizeof(tracee->comm), event.texts[WATCH_COMM]);
	emit(tracer, &event);
}

static void take_last_look(struct tracer *tracer, const struct tracee *thread)
{
	struct tracee *first = idmap_get(&tracer->tracees, thread->pid);
	struct watch_event event = watch_event_new(WATCH_EXIT, 0, thread->pid);

	if (!first || !is_wanted(tracer, WATCH_EXIT) || process_open(&tracer->process, thread->tid))
		return;
	facts_read(&tracer->reader, &tracer->process,
		   tracer->options.facts & (SURROUNDINGS | FACT_PEAK_RSS), &event);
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
	if (tracer->options.facts & FACT_CPU_TIME && !clock_getcpuclockid(tracee->pid, &cpu_clock))
		event.cpu_time = clock_ns(cpu_clock);
	if (!process_open(&tracer->process, tracee->pid))
		facts_read_names(&tracer->reader, &tracer->process, tracer->options.facts, &event);
	emit(tracer, &event);
}

/* A siginfo has the pid of the receiver's namespace, and from sigqueue() whatever was claimed. */
static pid_t sender_of(const siginfo_t *info, struct process *receiver)
{
	struct str pids;

	if ((info->si_code != SI_USER && info->si_code != SI_TKILL) ||
	    (process_status(receiver, "NSpid", &pids) && str_has(pids, '\t')))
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
static void take_syscall(struct tracer *tracer, struct tracee *tracee)
{
	struct __ptrace_syscall_info call = { 0 };
	struct watch_event event = event_now(tracer, WATCH_RENAME, tracee->pid);
	bool may_have_renamed = tracee->may_be_renaming;

	if (tracee->tid != tracee->pid)
		return;
	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(call), &call);
	tracee->may_be_renaming =
		call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.args[0] == PR_SET_NAME;
	if (!may_have_renamed || process_open(&tracer->process, tracee->pid) ||
	    !process_stat(&tracer->process) || !strcmp(tracer->process.stat.comm, tracee->comm))
		return;
	describe(tracer, &tracer->process, SURROUNDINGS, &event);
	str_copy(tracee->comm, sizeof(tracee->comm), event.texts[WATCH_COMM]);
	emit(tracer, &event);
}

static void take_stop(struct tracer *tracer, struct tracee *tracee, int code)
{
	int request = is_wanted(tracer, WATCH_RENAME) ? PTRACE_SYSCALL : PTRACE_CONT;
	long signal = code & 0xff, passed_on = 0;

	switch (code >> 8) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		meet(tracer, event_message(tracee->tid), tracee);
		break;
	case PTRACE_EVENT_EXEC:
		take_exec(tracer, tracee);
		break;
	case PTRACE_EVENT_EXIT:
		take_last_look(tracer, tracee);
		break;
	case PTRACE_EVENT_STOP:
		/* Job control has stopped it, and it must stay so until SIGCONT. */
		if (signal != SIGTRAP)
			request = PTRACE_LISTEN;
		break;
	default:
		if (signal == SYSCALL_STOP) {
			take_syscall(tracer, tracee);
			break;
		}
		if (is_wanted(tracer, WATCH_SIGNAL))
			take_signal(tracer, tracee);
		passed_on = signal;
	}
	ptrace(request, tracee->tid, 0, passed_on);
}

static void take_news(struct tracer *tracer, const siginfo_t *info)
{
	struct tracee *tracee = meet(tracer, info->si_pid, NULL);
	int status;

	/* /proc can hide it from us, but it must go on all the same. */
	if (!tracee)
		tracee = add_tracee(tracer, info->si_pid, 0);
	if (!wait_status_of(info, &status)) {
		siginfo_t stop = { 0 };

		/* After a thread's exec, the kernel refuses every request until a real wait. */
		if (!waitid(P_PID, tracee->tid, &stop, WSTOPPED | WNOHANG | OUR_TRACEES) &&
		    stop.si_pid)
			take_stop(tracer, tracee, stop.si_status);
		return;
	}
	if (tracee->tid == tracee->pid)
		take_exit(tracer, tracee, status);
	/* Our wait hands a process back to its parent. Of the command we are that, and would reap
	 * it. */
	if (tracee->tid == tracer->options.command)
		tracer->has_ended = true;
	else
		waitpid(tracee->tid, NULL, OUR_TRACEES | WNOHANG);
	free_tracee(idmap_remove(&tracer->tracees, info->si_pid));
}

static void explain(struct buf *why, int err)
{
	int64_t scope;

	if (!file_read_int("/proc/sys/kernel/yama/ptrace_scope", &scope) && scope > 1)
		buf_printf(why, "kernel.yama.ptrace_scope is %" PRId64 " and must be 1 or less%s",
			   scope, scope == 2 ? "; lower it, or run with CAP_SYS_PTRACE" : "");
	else
		buf_printf(why,
			   "%s; the command has another tracer, or seccomp or a security module "
			   "forbids ptrace; give a container CAP_SYS_PTRACE",
			   strerror(err));
}

struct tracer *tracer_seize(const struct tracer_options *options, struct buf *why)
{
	struct tracer *tracer;

	if (ptrace(PTRACE_SEIZE, options->command, 0, (long)TRACE_OPTIONS)) {
		explain(why, errno);
		return NULL;
	}
	tracer = mem_zalloc(sizeof(*tracer));
	tracer->options = *options;
	add_tracee(tracer, options->command, options->command);
	return tracer;
}

bool tracer_step(struct tracer *tracer)
{
	siginfo_t info;

	if (waitid(P_ALL, 0, &info, PEEK))
		return errno == EINTR;
	take_news(tracer, &info);
	return !tracer->has_ended;
}

void tracer_finish(struct tracer *tracer)
{
	siginfo_t info = { 0 };

	if (!tracer->has_ended && !waitid(P_PID, tracer->options.command, &info, PEEK | WNOHANG) &&
	    info.si_pid)
		take_news(tracer, &info);
	idmap_clear(&tracer->tracees, free_tracee);
	process_free(&tracer->process);
	process_free(&tracer->sender);
	fact_reader_free(&tracer->reader);
	free(tracer);
}
