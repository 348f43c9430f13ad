/* What is known of each running process, for the rows that repeat it. */
#include <pi/source/watch/source.h>

/* Reused pids could make a ring of parents. */
enum { DEPTH_MAX = 4096 };

void watch_remember(struct watch *watch, const struct watch_event *event)
{
	free(idmap_put(&watch->known, event->pid, watch_event_dup(event)));
}

bool watch_knows_program(const struct watch *watch, pid_t pid)
{
	const struct watch_event *known = idmap_get(&watch->known, pid);

	return known && (known->texts[WATCH_ARGUMENTS].len || known->texts[WATCH_EXE].len);
}

static bool is_root(const struct watch *watch, const struct watch_event *process)
{
	vec_foreach(pid, &watch->scope->pids)
		if (*pid == process->pid)
			return true;
	return watch->scope->is_machine && !process->ppid;
}

static int64_t depth_of(const struct watch *watch, const struct watch_event *process)
{
	for (int64_t below = 0; below < DEPTH_MAX; below++) {
		const struct watch_event *parent = idmap_get(&watch->known, process->ppid);

		if (process->depth >= 0)
			return process->depth + below;
		if (!parent)
			return is_root(watch, process) ? below : -1;
		process = parent;
	}
	return -1;
}

void watch_fix_depths(struct watch *watch)
{
	idmap_foreach(slot, &watch->known) {
		struct watch_event *process = slot->value;

		process->depth = depth_of(watch, process);
	}
}

static void repeat_program(struct watch_event *event, const struct watch_event *known)
{
	event->texts[WATCH_ARGUMENTS] = known->texts[WATCH_ARGUMENTS];
	event->texts[WATCH_EXE] = known->texts[WATCH_EXE];
	event->arguments_are_cut = known->arguments_are_cut;
}

static void repeat_surroundings(struct watch_event *event, const struct watch_event *known)
{
	event->uid = known->uid;
	event->nspid = known->nspid;
	event->texts[WATCH_HOST] = known->texts[WATCH_HOST];
	event->texts[WATCH_CWD] = known->texts[WATCH_CWD];
	event->texts[WATCH_CGROUPS] = known->texts[WATCH_CGROUPS];
}

/* What /proc said after the event may be of a later program. */
static bool held_at(const struct watch_event *known, const struct watch_event *event)
{
	return known && known->stamp <= event->stamp;
}

/* Until it calls exec, a child runs its creator's program. */
static void recall_fork(struct watch *watch, struct watch_event *event)
{
	const struct watch_event *creator = idmap_get(&watch->known, event->creator);
	const struct watch_event *known = idmap_get(&watch->known, event->pid);

	if (held_at(creator, event))
		repeat_program(event, creator);
	event->depth = depth_of(watch, event);
	if (!known || held_at(known, event))
		watch_remember(watch, event);
}

void watch_recall(struct watch *watch, struct watch_event *event)
{
	const struct watch_event *known = idmap_get(&watch->known, event->pid);

	if (!event->pid)
		return;
	if (event->action == WATCH_FORK) {
		recall_fork(watch, event);
		return;
	}
	event->depth = depth_of(watch, known ? known : event);
	if (event->action == WATCH_EXEC) {
		watch_remember(watch, event);
	} else if (held_at(known, event)) {
		repeat_program(event, known);
		if (watch->source->reads_only_at_start)
			repeat_surroundings(event, known);
	}
}

void watch_forget(struct watch *watch, pid_t pid)
{
	free(idmap_remove(&watch->known, pid));
}
