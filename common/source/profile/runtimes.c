/*
 * Python keeps its frames on the heap, where they change within microseconds. So they are read at
 * the instant of the sample, by BPF, or from a thread that is held. They are never read later.
 */
#include <inttypes.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/runtime/goroutines.h>

#include "frame-probe.h"
#include "runtimes.h"

/* What a runtime reads of a process after a sample is the fresher for steps this close together. */
#define STEP_NS (5 * NS_PER_MS)
#define STEPS_LAST_NS NS_PER_SECOND

static bool holds_threads(const struct sampled_runtimes *runtimes)
{
	return runtimes->options->runtime == RUNTIME_STOP;
}

/* A thread that leaves the CPU cannot be held there, so that takes BPF in any mode. */
static bool has_use_for_probe(const struct sampled_runtimes *runtimes)
{
	return !holds_threads(runtimes) || runtimes->options->off_cpu ||
	       runtimes->missed_calls_to_c;
}

static void load_probe(struct sampled_runtimes *runtimes)
{
	if (runtimes->has_tried_probe || !has_use_for_probe(runtimes))
		return;
	runtimes->has_tried_probe = true;
	runtimes->probe = frame_probe_load(&runtimes->why_no_probe);
	if (runtimes->probe)
		session_run_at_samples(runtimes->session, frame_probe_program(runtimes->probe));
}

/* Only a hint: Python that turns up unforeseen just lacks its frames for the first moments. */
static bool looks_like_python(char *const *command)
{
	for (; command && *command; command++) {
		struct str name = str_basename(str_from(*command));

		if (str_starts(name, "python") || str_ends(name, ".py"))
			return true;
	}
	return false;
}

static void look_for_python(struct sampled_runtimes *runtimes, pid_t pid)
{
	struct tracked *process = tracker_find(runtimes->session->tracker, pid);
	struct python_layout *layout;

	if (!process)
		return;
	runtimes_search(&process->space);
	layout = python_layout_of(&process->space);
	if (!layout)
		return;
	runtimes->has_found_python = true;
	load_probe(runtimes);
	if (runtimes->probe)
		frame_probe_add_python(runtimes->probe, pid, layout);
}

void sampled_runtimes_open(struct sampled_runtimes *runtimes, struct session *session,
			   const struct profiler_options *options)
{
	runtimes->session = session;
	runtimes->options = options;
	if (holds_threads(runtimes))
		prepare_to_hold();
	if (options->runtime == RUNTIME_NONE || session->scope->is_machine)
		return;
	if (looks_like_python(options->command))
		load_probe(runtimes);
	vec_foreach(pid, capture_processes(session->capture))
		look_for_python(runtimes, *pid);
	runtimes->last_seen = runtimes->probe ? capture_now(session->capture) : 0;
}

static void follow_call_to_c(struct sampled_runtimes *runtimes, const struct space *space,
			     pid_t tid, const struct backtrace *frames)
{
	uint64_t sp = go_missed_call(space);

	runtimes->wants_probe |= sp != 0;
	runtimes->missed_calls_to_c += sp && frames->is_truncated;
	if (sp && runtimes->probe)
		frame_probe_add_call_to_c(runtimes->probe, tid, sp);
}

void sampled_runtimes_unwind(struct sampled_runtimes *runtimes, struct backtrace *frames,
			     const struct record *sample, struct tracked *process)
{
	const struct profiler_options *options = runtimes->options;
	struct runtime_thread thread = { .tid = sample->tid, .time = sample->time };
	const struct unwind_subject subject = { runtimes->session->tracker, process,
						options->runtime == RUNTIME_NONE ? NULL : &thread };
	struct python_layout *layout;
	bool is_missed;

	if (runtimes->probe) {
		thread.captured = frame_probe_take(runtimes->probe, sample);
		frame_probe_give_codes(runtimes->probe, subject.tracker, sample->time);
	}
	unwind_sample(frames, &subject, sample, options->method, options->depth);
	if (runtimes_are_urgent(&process->space))
		runtimes->last_seen = sample->time;
	follow_call_to_c(runtimes, &process->space, sample->tid, frames);
	layout = python_layout_of(&process->space);
	if (!layout)
		return;
	runtimes->wants_probe = runtimes->has_found_python = true;
	is_missed = python_frames_were_missed(&process->space);
	if (runtimes->probe)
		frame_probe_add_python(runtimes->probe, process->pid, layout);
	else if (holds_threads(runtimes) && !sample->attr->context_switch &&
		 (is_missed || frames->is_truncated) &&
		 unwind_held(runtimes, frames, sample, process))
		is_missed = false;
	runtimes->python_samples++;
	runtimes->missed_samples += is_missed;
}

/* With no samples on the CPU, a process would be recognised only by its first wait, too late. */
static void look_before_waits(struct sampled_runtimes *runtimes)
{
	const struct profiler_options *options = runtimes->options;
	struct pids pids = { 0 };

	if (options->on_cpu || options->runtime == RUNTIME_NONE ||
	    runtimes->session->scope->is_machine || (runtimes->has_tried_probe && !runtimes->probe))
		return;
	tracker_list(runtimes->session->tracker, &pids);
	vec_foreach(pid, &pids)
		look_for_python(runtimes, *pid);
	vec_free(&pids);
}

void sampled_runtimes_step(struct sampled_runtimes *runtimes)
{
	uint64_t horizon = capture_horizon(runtimes->session->capture);

	forget_held(runtimes);
	look_before_waits(runtimes);
	if (runtimes->wants_probe)
		load_probe(runtimes);
	if (runtimes->probe) {
		frame_probe_expire(runtimes->probe, horizon);
		frame_probe_give_codes(runtimes->probe, runtimes->session->tracker, horizon);
	} else if (runtimes->python_samples && !holds_threads(runtimes) &&
		   !runtimes->has_reported_refusal) {
		diag_hint("Python's frames are left out: %s. --runtime stop gives them, by holding "
			  "each sampled thread for a moment",
			  runtimes->why_no_probe.cause);
		runtimes->has_reported_refusal = true;
	}
}

int64_t sampled_runtimes_due(const struct sampled_runtimes *runtimes)
{
	bool is_recent =
		runtimes->last_seen &&
		capture_now(runtimes->session->capture) - runtimes->last_seen < STEPS_LAST_NS;

	return is_recent ? clock_ns(CLOCK_MONOTONIC) + STEP_NS : INT64_MAX;
}

void sampled_runtimes_close(struct sampled_runtimes *runtimes)
{
	enum { PERCENT_WORTH_A_HINT = 2 };

	if (!runtimes->has_reported_refusal &&
	    runtimes->missed_samples * 100 > runtimes->python_samples * PERCENT_WORTH_A_HINT)
		diag_hint(
			"%" PRIu64 " of %" PRIu64 " samples of Python have native frames only: %s",
			runtimes->missed_samples, runtimes->python_samples,
			runtimes->probe
				? "most often they came before it was recognised"
				: "the thread had moved on to a system call before it could be held");
	if (runtimes->missed_calls_to_c && !runtimes->probe && arch_native()->has_link_register)
		diag_hint("%" PRIu64
			  " samples in C or on Go's system stack lack their goroutine's frames: %s",
			  runtimes->missed_calls_to_c, runtimes->why_no_probe.cause);
	else if (runtimes->missed_calls_to_c && !runtimes->probe)
		diag_hint("%" PRIu64
			  " samples in C lack their callers in Go; run as root, or build "
			  "the C with -fno-omit-frame-pointer",
			  runtimes->missed_calls_to_c);
	frame_probe_free(runtimes->probe);
}
