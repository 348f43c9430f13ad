/* Following processes and threads through their records. */
#include <sys/param.h>

#include <pi/base/number.h>

#include "tracker-internal.h"

/* How long after its exit a thread is still known. */
#define LINGER_NS NS_PER_SECOND

static struct tracker *make_tracker(struct capture *live, const struct past *past)
{
	struct tracker *tracker = mem_zalloc(sizeof(*tracker));

	tracker->live = live;
	tracker->past = past;
	tracker->can_ask_proc = live && proc_is_ours();
	tracker->now = live ? capture_now(live) : 0;
	tracker->objects = objects_new(past);
	return tracker;
}

struct tracker *tracker_new(struct capture *live)
{
	return make_tracker(live, NULL);
}

struct tracker *tracker_of_past(const struct past *past)
{
	return make_tracker(NULL, past);
}

static void forget_image(struct tracked *process)
{
	space_clear(&process->space);
	idmap_clear(&process->missed_pages, NULL);
	process->read_at = 0;
}

/* What we know of the child is as fresh as it is of the parent, so /proc need not be read again. */
static void inherit_image(const struct tracker *tracker, struct tracked *child,
			  const struct tracked *parent)
{
	space_copy(&child->space, &parent->space);
	child->read_at = MIN(parent->read_at, tracker->now);
	child->read_cost = parent->read_cost;
}

/* From here on the departure owns the thread. */
static void depart(struct tracker *tracker, struct tracked_thread *thread)
{
	LIST_REMOVE(thread, siblings);
	thread->has_exited = true;
	vec_push(&tracker->departures, (struct departure){ tracker->now, thread, NULL });
}

static void depart_all(struct tracker *tracker, struct tracked *process)
{
	while (!LIST_EMPTY(&process->threads))
		depart(tracker, LIST_FIRST(&process->threads));
}

void tracker_end_process(struct tracker *tracker, struct tracked *process)
{
	if (process->has_ended)
		return;
	depart_all(tracker, process);
	process->has_ended = true;
	process->space.pid = 0;
	vec_push(&tracker->departures, (struct departure){ tracker->now, NULL, process });
}

/* Its id may be another's by now. */
static void unlist(struct idmap *map, pid_t id, const void *value)
{
	if (idmap_get(map, id) == value)
		idmap_remove(map, id);
}

static void free_departed(struct tracker *tracker, uint64_t until)
{
	size_t count = 0;

	for (; count < tracker->departures.len && tracker->departures.at[count].time <= until;
	     count++) {
		const struct departure *departure = &tracker->departures.at[count];

		if (departure->thread)
			unlist(&tracker->threads, departure->thread->tid, departure->thread);
		if (departure->process) {
			unlist(&tracker->processes, departure->process->pid, departure->process);
			forget_image(departure->process);
		}
		free(departure->thread);
		free(departure->process);
	}
	if (count)
		memmove(tracker->departures.at, tracker->departures.at + count,
			(tracker->departures.len -= count) * sizeof(struct departure));
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	idmap_foreach(slot, &tracker->processes)
		tracker_end_process(tracker, slot->value);
	free_departed(tracker, UINT64_MAX);
	vec_free(&tracker->departures);
	idmap_clear(&tracker->processes, NULL);
	idmap_clear(&tracker->threads, NULL);
	objects_free(tracker->objects);
	process_free(&tracker->proc);
	maps_free(&tracker->maps);
	free(tracker);
}

struct tracked *tracker_find(const struct tracker *tracker, pid_t pid)
{
	return idmap_get(&tracker->processes, pid);
}

void tracker_list(const struct tracker *tracker, struct pids *pids)
{
	idmap_foreach(slot, &tracker->processes) {
		const struct tracked *process = slot->value;

		if (!process->has_ended)
			vec_push(pids, process->pid);
	}
}

void tracked_name_set(struct tracked_name *name, struct str comm)
{
	str_copy(name->comm, sizeof(name->comm), comm);
	name->is_known = true;
}

struct tracked *tracker_add_process(struct tracker *tracker, pid_t pid)
{
	struct tracked *process = mem_zalloc(sizeof(*process));
	struct tracked *previous = idmap_put(&tracker->processes, pid, process);

	if (previous)
		tracker_end_process(tracker, previous);
	process->pid = pid;
	process->past = tracker->past;
	process->space.objects = tracker->objects;
	process->space.pid = tracker->can_ask_proc ? pid : 0;
	return process;
}

struct tracked_thread *tracker_add_thread(struct tracker *tracker, struct tracked *process,
					  pid_t tid)
{
	struct tracked_thread *thread = mem_zalloc(sizeof(*thread));
	struct tracked_thread *previous = idmap_put(&tracker->threads, tid, thread);

	if (previous && !previous->has_exited)
		depart(tracker, previous);
	thread->tid = tid;
	thread->process = process;
	LIST_INSERT_HEAD(&process->threads, thread, siblings);
	return thread;
}

struct tracked_thread *tracker_thread(const struct tracker *tracker, const struct tracked *process,
				      pid_t tid)
{
	struct tracked_thread *thread = idmap_get(&tracker->threads, tid);

	return thread && thread->process == process ? thread : NULL;
}

static struct tracked *running_process(struct tracker *tracker, pid_t pid)
{
	struct tracked *process = tracker_find(tracker, pid);

	if (process && !process->has_ended)
		return process;
	process = tracker_add_process(tracker, pid);
	/* With no /proc to ask, another thread's exit would pass for that of the last. */
	if (tracker->past)
		tracker_add_thread(tracker, process, pid);
	return process;
}

struct tracked *tracker_recall(struct tracker *tracker, pid_t pid, pid_t tid, const char **comm)
{
	const struct tracked_thread *thread = idmap_get(&tracker->threads, tid);
	struct tracked *process;

	/* Nearly always so, which saves the second look-up. */
	if (thread && !thread->has_exited && thread->process->pid == pid) {
		*comm = thread->name.is_known ? thread->name.comm : NULL;
		return thread->process;
	}
	process = tracker_find(tracker, pid);
	if (!process)
		process = running_process(tracker, pid);
	*comm = tid > 0 ? tracker_comm(tracker, process, tid) : NULL;
	return process;
}

static struct tracked_thread *running_thread(struct tracker *tracker, struct tracked *process,
					     pid_t tid)
{
	struct tracked_thread *thread = tracker_thread(tracker, process, tid);

	return thread && !thread->has_exited ? thread : tracker_add_thread(tracker, process, tid);
}

static int64_t present(const struct tracker *tracker)
{
	return tracker->live ? capture_wall_time(tracker->live, tracker->now)
			     : (int64_t)tracker->now;
}

/* Unix nanoseconds, or 0. */
static int64_t mapped_by(const struct tracker *tracker)
{
	return tracker->live ? present(tracker) : tracker->past ? tracker->past->ended : 0;
}

/* perf tells of a thread that was already there by a fork with no time, in no set order. */
static void apply_description(struct tracker *tracker, const struct record *record)
{
	struct tracked *process = running_process(tracker, record->pid);

	running_thread(tracker, process, record->tid);
	if (record_is_new_process(record))
		process->ppid = record->parent.pid;
}

static struct tracked *apply_fork(struct tracker *tracker, const struct record *record)
{
	struct tracked *parent = tracker_find(tracker, record->parent.pid), *child;
	const struct tracked_thread *creator =
		parent ? tracker_thread(tracker, parent, record->parent.tid) : NULL;
	struct tracked_thread *thread;

	if (record_is_new_process(record)) {
		child = tracker_add_process(tracker, record->pid);
		child->ppid = record->parent.pid;
		child->started = present(tracker);
		if (parent && parent != child)
			inherit_image(tracker, child, parent);
	} else {
		child = running_process(tracker, record->pid);
	}
	thread = tracker_add_thread(tracker, child, record->tid);
	if (creator && creator->name.is_known)
		thread->name = creator->name;
	if (record_is_new_process(record))
		child->name = thread->name;
	return child;
}

static struct tracked *apply_comm(struct tracker *tracker, const struct record *record)
{
	struct tracked *process = running_process(tracker, record->pid);
	struct tracked_thread *thread;

	/* Whichever thread called exec is now the only one, and has the process's id. */
	if (record_is_exec(record)) {
		depart_all(tracker, process);
		forget_image(process);
		space_exec(&process->space);
	}
	thread = running_thread(tracker, process, record->tid);
	tracked_name_set(&thread->name, record->comm);
	if (record->tid == record->pid)
		process->name = thread->name;
	return process;
}

/* Returns the process if it ends here. */
static struct tracked *apply_exit(struct tracker *tracker, const struct record *record)
{
	struct tracked *process = tracker_find(tracker, record->pid);
	struct tracked_thread *thread;

	if (process && process->has_ended)
		return NULL;
	process = running_process(tracker, record->pid);
	thread = tracker_thread(tracker, process, record->tid);
	if (thread && !thread->has_exited)
		depart(tracker, thread);
	if (!LIST_EMPTY(&process->threads) || tracker_find_survivors(tracker, process, record->tid))
		return NULL;
	/* Its parent may have died first, and left it to another. Old kernels name itself. */
	if (record->parent.pid != record->pid)
		process->ppid = record->parent.pid;
	tracker_end_process(tracker, process);
	return process;
}

/* Any exec, rename or mapping may be among what was lost. */
static void apply_loss(struct tracker *tracker)
{
	idmap_foreach(slot, &tracker->processes) {
		struct tracked *process = slot->value;

		forget_image(process);
		process->name = (struct tracked_name){ 0 };
	}
	idmap_foreach(slot, &tracker->threads) {
		struct tracked_thread *thread = slot->value;

		thread->name = (struct tracked_name){ 0 };
	}
}

/* Drops the threads whose exit records were lost. */
static void audit(struct tracker *tracker)
{
	idmap_foreach(slot, &tracker->processes) {
		struct tracked *process = slot->value;
		struct tracked_thread *thread, *next;

		if (process->has_ended)
			continue;
		for (thread = LIST_FIRST(&process->threads); thread; thread = next) {
			next = LIST_NEXT(thread, siblings);
			if (tracker_thread_is_gone(tracker, thread))
				depart(tracker, thread);
		}
		if (LIST_EMPTY(&process->threads) && !tracker_find_survivors(tracker, process, 0))
			tracker_end_process(tracker, process);
	}
}

enum tracker_change tracker_apply(struct tracker *tracker, const struct record *record,
				  struct tracked **process)
{
	if (record->time > tracker->now)
		tracker->now = record->time;
	/* In batches, since each moves the rest of the list. */
	if (tracker->departures.len &&
	    tracker->departures.at[0].time + 2 * LINGER_NS < tracker->now)
		free_departed(tracker, tracker->now - LINGER_NS);
	*process = NULL;
	if (record->type == PERF_RECORD_LOST) {
		apply_loss(tracker);
		audit(tracker);
	}
	/* Those outside our pid namespace have no pid for us. */
	if (record->pid <= 0 || record->tid <= 0)
		return CHANGE_NONE;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		space_add_record(&running_process(tracker, record->pid)->space, &record->mmap,
				 mapped_by(tracker));
		return CHANGE_NONE;
	case PERF_RECORD_FORK:
		if (!record->time) {
			apply_description(tracker, record);
			return CHANGE_NONE;
		}
		*process = apply_fork(tracker, record);
		return record_is_new_process(record) ? CHANGE_FORK : CHANGE_NONE;
	case PERF_RECORD_COMM:
		*process = apply_comm(tracker, record);
		if (record_is_exec(record))
			return CHANGE_EXEC;
		return record->tid == record->pid ? CHANGE_RENAME : CHANGE_NONE;
	case PERF_RECORD_EXIT:
		*process = apply_exit(tracker, record);
		return *process ? CHANGE_EXIT : CHANGE_NONE;
	default:
		return CHANGE_NONE;
	}
}
