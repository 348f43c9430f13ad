/* Who touches one variable, by a debug register. */
#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <pi/arch/decoder.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "internal.h"

enum { LENGTH_MAX = 8 };

bool watchpoint_parse(struct str name, struct watchpoint *watchpoint)
{
	struct str length = str_basename(name);

	*watchpoint = (struct watchpoint){ 0 };
	if (str_strip_prefix(&name, "write:"))
		watchpoint->type = HW_BREAKPOINT_W;
	else if (str_strip_prefix(&name, "access:"))
		watchpoint->type = HW_BREAKPOINT_RW;
	if (length.len < name.len && parse_uint(length, &watchpoint->length))
		name.len -= length.len + 1;
	watchpoint->target = name;
	return watchpoint->type;
}

static void put_watched(struct buf *out, struct profiler *profiler, struct tracked *process)
{
	struct place place;

	out->len = 0;
	tracker_locate(profiler->session.tracker, process, profiler->watched.address, &place);
	put_place_location(out, &place);
}

/* A child inherits the watchpoint, and may have something else at that address after an exec. */
static bool has_watched_thing(struct profiler *profiler, struct tracked *process)
{
	if (!profiler->watched.location.len)
		return true;
	put_watched(&profiler->scratch, profiler, process);
	return str_equal(buf_str(&profiler->scratch), buf_str(&profiler->watched.location));
}

static bool is_exclusive_at(struct profiler *profiler, struct tracked *process, uint64_t ip)
{
	const struct decoder *decoder = arch_native()->decoder;
	struct tracker *tracker = profiler->session.tracker;
	struct process *live;
	struct place place;
	uint32_t word = 0;

	if (!decoder || !decoder->is_exclusive)
		return false;
	tracker_locate(tracker, process, ip, &place);
	if (place.object && !place.is_file_offset) {
		elf_file_read(place.object->file, place.value, &word, sizeof(word));
		return decoder->is_exclusive((struct str){ (const char *)&word, sizeof(word) });
	}
	live = tracker_open_proc(tracker, process);
	return live && !process_read_memory(live, ip, sizeof(word), &profiler->scratch) &&
	       decoder->is_exclusive(buf_str(&profiler->scratch));
}

bool watchpoint_admits(struct profiler *profiler, struct tracked *process, uint64_t ip)
{
	if (!is_exclusive_at(profiler, process, ip))
		return has_watched_thing(profiler, process);
	if (profiler->watched.is_given_up)
		return false;
	profiler->watched.is_given_up = true;
	diag_error("the watch ends here: process %d uses ldxr and stxr on that memory, and under a "
		   "watchpoint they would retry for ever",
		   process->pid);
	return has_watched_thing(profiler, process);
}

/* A debug register watches 1, 2, 4 or 8 bytes, aligned to their size. */
static uint64_t fitting_length(uint64_t address, uint64_t size)
{
	uint64_t length = LENGTH_MAX;

	while (length > 1 && (address % length || (size && length > size)))
		length /= 2;
	return length;
}

static void report_refusal(const struct perf_event_attr *attr, int err)
{
	const char *cause = strerror(-err);
	struct refusal why;

	if (err == -EINVAL)
		cause = "the length must be 1, 2, 4 or 8, and the address a multiple of it";
	else if (err == -ENOSPC)
		cause = "all debug registers are in use";
	why = refusal_of(cause, NULL);
	diag_refusal(&why, "cannot watch %llu bytes at %#llx", attr->bp_len, attr->bp_addr);
}

static bool arm(struct profiler *profiler)
{
	const struct profiler_options *options = profiler->options;
	const struct watchpoint *watchpoint = &options->watchpoint;
	struct session *session = &profiler->session;
	struct event_plan plan = { .count = 1, .cpus = &options->cpus };
	struct perf_event_attr *attr = &plan.events[0].attr;
	pid_t pid = session->scope->pids.at[0];
	struct tracked *process = tracker_find(session->tracker, pid);
	uint64_t address, size;
	int err;

	if (!options->resolve(watchpoint->target, pid, &address, &size))
		return false;
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
					  .bp_type = watchpoint->type,
					  .bp_addr = address,
					  .bp_len = watchpoint->length
							    ? watchpoint->length
							    : fitting_length(address, size),
					  .exclude_kernel = 1,
					  .exclude_hv = 1 };
	if (!watchpoint->length && size > attr->bp_len)
		diag_note("watching only the first %llu of its %" PRIu64
			  " bytes; NAME+OFFSET picks others",
			  attr->bp_len, size);
	profiler_ask_for_stack(profiler, attr);
	profiler->watched.address = address;
	if (process)
		put_watched(&profiler->watched.location, profiler, process);
	/*
	 * The kernel of AArch64 takes some other ranges too, and then watches only a part of them.
	 */
	err = fitting_length(address, attr->bp_len) != attr->bp_len
		      ? -EINVAL
		      : session_try(session, &plan,
				    rate_choose(options->rate, (struct rate){ .period = 1 }),
				    &session->scope->pids);
	if (err)
		report_refusal(attr, err);
	return !err;
}

/* A command's addresses are not known until its exec, so it is held once more just after that. */
bool watchpoint_open(struct profiler *profiler)
{
	const struct scope *scope = profiler->session.scope;

	if (scope->pids.len != 1) {
		diag_error(
			"a watchpoint takes one process or a command, since each has its own addresses");
		return false;
	}
	if (!scope->starts_at_exec)
		return arm(profiler);
	profiler->watched.awaits_exec =
		!ptrace(PTRACE_SEIZE, scope->pids.at[0], NULL, (void *)PTRACE_O_TRACEEXEC);
	if (!profiler->watched.awaits_exec) {
		const struct refusal why = refusal_of(strerror(errno), NULL);

		diag_refusal(&why, "cannot hold the command at its exec, which takes ptrace");
	}
	return profiler->watched.awaits_exec;
}

bool watchpoint_step(struct profiler *profiler)
{
	pid_t pid = profiler->session.scope->pids.at[0];
	siginfo_t info = { 0 };

	if (waitid(P_PID, pid, &info, WSTOPPED | WEXITED | WNOWAIT) || info.si_code != CLD_TRAPPED)
		return false;
	if (info.si_status >> 8 != PTRACE_EVENT_EXEC)
		return !ptrace(PTRACE_CONT, pid, NULL,
			       (void *)(intptr_t)(info.si_status >> 8 ? 0 : info.si_status));
	profiler->watched.awaits_exec = false;
	session_step(&profiler->session, true);
	return arm(profiler) && !ptrace(PTRACE_DETACH, pid, NULL, NULL);
}
