/* Finding out from /proc how long a thread has waited for a CPU, and where it is blocked. */
#include <errno.h>
#include <sys/param.h>

#include <pi/base/number.h>
#include <pi/source/threads/snapshot.h>

#include "waits.h"

/*
 * Takes the registers and the kernel's frames from @sample, if it is of the place that /proc gave.
 */
static void add_sample(struct wait_place *place, struct registers *registers,
		       const struct tracked *process, const struct record *sample)
{
	const struct arch *arch = registers->arch;
	struct registers all;

	if (!registers_from_sample(&all, process, sample) || all.arch != arch ||
	    all.value[arch->sp] != registers->value[arch->sp] ||
	    all.value[arch->ip] != registers->value[arch->ip])
		return;
	*registers = all;
	backtrace_of_kernel(&place->frames, sample);
}

static struct wait_place *find_place(struct ledger *ledger, const struct account *account,
				     const struct record *sample)
{
	const struct profiler_options *options = ledger->profiler->options;
	struct tracker *tracker = ledger->profiler->session.tracker;
	struct tracked *process = tracker_find(tracker, account->pid);
	struct runtime_thread thread = { .tid = account->tid, .is_at_rest = true };
	const struct unwind_subject subject = { tracker, process,
						options->runtime == RUNTIME_NONE ? NULL : &thread };
	struct thread_shot shot = { .tid = account->tid };
	struct str text = process_text(&ledger->task, PROC_SYSCALL), words = text;
	int err = ledger->task.errors[PROC_SYSCALL];
	const struct arch *arch;
	struct wait_place *place;

	ledger->may_not_glance |= (err == -EPERM || err == -EACCES) &&
				  process_stat(&ledger->task) && !ledger->task.stat.is_exiting;
	if (!process || !text.len || str_starts(text, "running"))
		return NULL;
	process_arch(&ledger->process, &arch);
	if (!thread_parse_blocked(&shot, text, arch) || !shot.registers.known)
		return NULL;
	thread_copy_stack(&shot, options->stack_size);
	place = mem_zalloc(sizeof(*place));
	place->call.futex = shot.futex;
	if (parse_uint(str_word(&words), &place->call.number))
		place->call.arch = arch;
	if (sample)
		add_sample(place, &shot.registers, process, sample);
	if (runtimes_are_urgent(&process->space))
		process_inner_tid(&ledger->task, &thread.inner_tid);
	unwind(&place->frames, &subject, &shot.registers,
	       &(struct stack_copy){ .start = shot.registers.value[arch->sp],
				     .bytes = buf_str(&shot.stack),
				     .lacks_fp = true },
	       options->method, options->depth);
	place->frames.in_kernel = MIN(place->frames.in_kernel, place->frames.len);
	buf_free(&shot.stack);
	/* The tracker is behind /proc, and may not have heard of an exec yet. */
	if (place->frames.len && tracker_proc_was_current(tracker, process))
		return place;
	wait_place_free(place);
	return NULL;
}

struct glance glance_at(struct ledger *ledger, const struct account *account, bool wants_place,
			const struct record *sample)
{
	const struct capture *capture = ledger->profiler->session.capture;
	bool is_open = ledger->has_proc && !process_open(&ledger->process, account->pid) &&
		       !process_open_thread(&ledger->task, &ledger->process, account->tid);
	struct glance glance = { .start = capture_now(capture) };

	glance.has_times =
		is_open &&
		process_number(&ledger->task, PROC_SCHEDSTAT, NULL, 0, &glance.run_time) &&
		process_number(&ledger->task, PROC_SCHEDSTAT, NULL, 1, &glance.run_delay);
	if (is_open && account->state == THREAD_LOST)
		glance.is_runnable = process_state(&ledger->task) == 'R';
	if (is_open && wants_place)
		glance.place = find_place(ledger, account, sample);
	glance.end = capture_now(capture);
	return glance;
}
