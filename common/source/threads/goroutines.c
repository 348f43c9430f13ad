/* The stacks of a snapshot's goroutines. */
#include <pi/base/diag.h>

#include "internal.h"

struct listing {
	struct snapshot *snapshot;
	const struct snapshot_options *options;
	struct backtrace frames;
	bool (*take)(const struct goroutine_shot *shot, void *context);
	void *context;
};

static const struct thread_shot *thread_on(const struct snapshot *snapshot,
					   struct address_range stack)
{
	vec_foreach(thread, &snapshot->threads) {
		uint64_t sp = register_get(&thread->registers, thread->registers.arch->sp);

		if (sp >= stack.start && sp < stack.end)
			return thread;
	}
	return NULL;
}

static void walk_saved(struct listing *listing, const struct goroutine *goroutine)
{
	const struct unwind_subject *subject = &listing->snapshot->subject;
	const struct arch *arch = listing->snapshot->threads.at->registers.arch;
	struct registers registers;

	registers_init(&registers, arch);
	register_set(&registers, arch->sp, goroutine->copy.start);
	register_set(&registers, arch->ip, goroutine->ip - goroutine->has_called);
	if (arch->has_link_register && goroutine->link)
		register_set(&registers, arch->return_column, goroutine->link);
	unwind(&listing->frames, subject, &registers, &goroutine->copy, UNWIND_AUTO,
	       listing->options->depth);
}

static bool take_goroutine(const struct goroutine *goroutine, void *context)
{
	struct listing *listing = context;
	struct goroutine_shot shot = { listing->snapshot, goroutine, NULL, &listing->frames };

	backtrace_clear(&listing->frames);
	if (goroutine->has_thread)
		shot.thread = thread_on(listing->snapshot, goroutine->stack);
	if (shot.thread)
		shot.frames = &shot.thread->frames;
	else if (goroutine->ip && listing->options->wants_frames)
		walk_saved(listing, goroutine);
	return listing->take(&shot, listing->context);
}

void snapshot_each_goroutine(struct snapshot *snapshot, const struct snapshot_options *options,
			     bool (*take)(const struct goroutine_shot *shot, void *context),
			     void *context)
{
	struct listing listing = { snapshot, options, { 0 }, take, context };
	struct thread_memory memory = { snapshot, snapshot->process.pid };
	const struct runtime_thread reader = { .read = thread_memory_read, .context = &memory };
	const char *why;

	if (!snapshot->threads.len)
		return;
	why = goroutines_each(&snapshot->process.space, &reader, take_goroutine, &listing);
	if (why)
		diag_skip("cannot list the goroutines of process %d: %s", snapshot->process.pid,
			  why);
	backtrace_free(&listing.frames);
}
