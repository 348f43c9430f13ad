/* The system calls that take a path, as a tracer sees them. */
#pragma once

#include <sys/ptrace.h>

#include <pi/source/watch/source.h>

/* A call that a tracee has entered. There is none if @kind is NULL. */
struct path_call {
	const struct call_kind *kind;
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

/*
 * Makes the calling process and its descendants stop for their tracer at the calls of @actions, and
 * at no others. That cannot be undone, and the calls fail if there is no tracer. Returns 0 or a
 * negative errno.
 */
int calls_install_filter(unsigned int actions);

/* The call that a stop of that filter is for, if it is one of @actions. */
struct path_call path_call_entered(const struct __ptrace_syscall_info *stop, unsigned int actions);
enum watch_action path_call_action(const struct path_call *call);
/* The descriptor that the call's path is relative to, or AT_FDCWD. */
int path_call_directory(const struct path_call *call);
/* Reads the path and the flags of thread @tid's call into @event. The text is kept in @path. */
void path_call_read(const struct path_call *call, pid_t tid, struct buf *path,
		    struct watch_event *event);
