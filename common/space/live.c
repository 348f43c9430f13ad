/*
 * Asking /proc for what records leave out. /proc shows the present and we are some way behind it,
 * so what it says counts only if no record that is still to be delivered has changed it.
 */
#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "tracker-internal.h"

/* mremap() leaves no record, so even mappings that we know are read again this often. */
#define REREAD_NS NS_PER_SECOND
/* But a process with very many must not keep us, or its own mmap lock, busy. */
enum { REREAD_COST_FACTOR = 200 };

struct process *tracker_open_proc(struct tracker *tracker, struct tracked *process)
{
	const struct proc_stat *stat;

	if (!tracker->can_ask_proc || process->has_ended ||
	    process_open(&tracker->proc, process->pid))
		return NULL;
	stat = process_stat(&tracker->proc);
	/* One that began after the last record, or not when ours did, only has the same pid. */
	if (!stat ||
	    (process->start_ticks
		     ? stat->start_ticks != process->start_ticks
		     : proc_start_time(stat) > capture_wall_time(tracker->live, tracker->now)))
		return NULL;
	process->start_ticks = stat->start_ticks;
	if (!process->started)
		process->started = proc_start_time(stat);
	if (!process->ppid)
		process->ppid = stat->ppid;
	return &tracker->proc;
}

static bool replaces_image(const struct record *record, pid_t pid)
{
	return record->type == PERF_RECORD_LOST ||
	       (record->pid == pid && (record_is_exec(record) || record_is_new_process(record)));
}

bool tracker_proc_was_current(struct tracker *tracker, const struct tracked *process)
{
	const struct queue *ahead = capture_look_ahead(tracker->live);

	vec_foreach(item, ahead)
		if (replaces_image(&(*item)->record, process->pid))
			return false;
	return true;
}

static bool is_ahead(struct tracker *tracker, uint32_t type, pid_t tid)
{
	const struct queue *ahead = capture_look_ahead(tracker->live);

	vec_foreach(item, ahead)
		if ((*item)->record.type == type && (*item)->record.tid == tid)
			return true;
	return false;
}

/* Returns how many threads are not on their way out. */
static size_t add_running_threads(struct tracker *tracker, struct tracked *process)
{
	struct pids tids = { 0 };
	struct proc_stat stat;
	size_t count = 0;

	process_threads(&tracker->proc, &tids);
	vec_foreach(tid, &tids) {
		struct tracked_thread *thread = tracker_thread(tracker, process, *tid);

		if (!process_thread_stat(&tracker->proc, *tid, &stat) || stat.is_exiting)
			continue;
		count++;
		if (thread && !thread->has_exited)
			continue;
		thread = tracker_add_thread(tracker, process, *tid);
		tracked_name_set(&thread->name, str_from(stat.comm));
	}
	vec_free(&tids);
	return count;
}

bool tracker_find_survivors(struct tracker *tracker, struct tracked *process, pid_t exited_tid)
{
	const struct tracked_thread *exited;
	const struct queue *ahead;
	uint64_t first_sign = UINT64_MAX, reused = UINT64_MAX;

	if (!tracker->live)
		return false;
	if (tracker_open_proc(tracker, process))
		add_running_threads(tracker, process);
	ahead = capture_look_ahead(tracker->live);
	vec_foreach(item, ahead) {
		const struct record *record = &(*item)->record;

		if (record->pid == process->pid && record_is_new_process(record))
			reused = MIN(reused, record->time);
		else if (record->pid == process->pid &&
			 (record->tid != exited_tid || record_is_exec(record)))
			first_sign = MIN(first_sign, record->time);
	}
	/* The kernel takes our events from a set-uid program, with a record as if it had exited. */
	exited = tracker_thread(tracker, process, exited_tid);
	if (exited && !exited->has_exited && first_sign == UINT64_MAX)
		diag_skip("cannot follow process %d into a set-uid or set-gid program",
			  process->pid);
	return first_sign < reused || !LIST_EMPTY(&process->threads);
}

bool tracker_thread_is_gone(struct tracker *tracker, const struct tracked_thread *thread)
{
	struct proc_stat stat;

	if (!tracker->can_ask_proc ||
	    (tracker_open_proc(tracker, thread->process) &&
	     process_thread_stat(&tracker->proc, thread->tid, &stat) && !stat.is_exiting))
		return false;
	return !is_ahead(tracker, PERF_RECORD_EXIT, thread->tid);
}

static const char *comm_of(struct tracker *tracker, struct tracked *process, pid_t tid,
			   struct tracked_name *name)
{
	struct proc_stat stat;

	if (!name->is_known && !name->was_asked_for) {
		name->was_asked_for = true;
		if (tracker_open_proc(tracker, process) &&
		    process_thread_stat(&tracker->proc, tid, &stat) &&
		    tracker_proc_was_current(tracker, process) &&
		    !is_ahead(tracker, PERF_RECORD_COMM, tid))
			tracked_name_set(name, str_from(stat.comm));
	}
	return name->is_known ? name->comm : NULL;
}

const char *tracker_comm(struct tracker *tracker, struct tracked *process, pid_t tid)
{
	struct tracked_thread *thread = tracker_thread(tracker, process, tid);

	if (!thread && !process->has_ended)
		thread = tracker_add_thread(tracker, process, tid);
	return thread ? comm_of(tracker, process, tid, &thread->name) : NULL;
}

const char *tracker_process_comm(struct tracker *tracker, struct tracked *process)
{
	return comm_of(tracker, process, process->pid, &process->name);
}

struct newer_mappings {
	struct address_range *at;
	size_t len, cap;
};

static bool is_too_new(const struct map *map, void *context)
{
	const struct newer_mappings *newer = context;

	/* The stack grows only after the access that makes it grow. */
	if (map->kind == MAP_KIND_STACK)
		return false;
	vec_foreach(range, newer)
		if (range->start < map->end && map->start < range->end)
			return true;
	return false;
}

static void read_mappings(struct tracker *tracker, struct tracked *process)
{
	struct newer_mappings newer = { 0 };
	/*
	 * By CPU time, since on a busy machine we may lose the CPU for far longer than this takes.
	 */
	int64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct queue *ahead;

	process->read_at = capture_now(tracker->live);
	if (!tracker_open_proc(tracker, process) || maps_read(&tracker->maps, &tracker->proc))
		return;
	process->read_cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
	if (!tracker_proc_was_current(tracker, process))
		return;
	ahead = capture_look_ahead(tracker->live);
	vec_foreach(item, ahead) {
		const struct record *record = &(*item)->record;

		if (record->pid == process->pid && record_is_mmap(record))
			vec_push(&newer, (struct address_range){ record->mmap.start,
								 record->mmap.start +
									 record->mmap.length });
	}
	space_add_snapshot(&process->space, &tracker->maps, is_too_new, &newer);
	vec_free(&newer);
}

struct tracked *tracker_seed(struct tracker *tracker, pid_t pid, bool with_mappings)
{
	struct tracked *process = tracker_add_process(tracker, pid);

	if (!tracker_open_proc(tracker, process) || !add_running_threads(tracker, process)) {
		/* Records of its last moments may still come. */
		if (!is_ahead(tracker, PERF_RECORD_EXIT, pid))
			tracker_end_process(tracker, process);
		return process;
	}
	if (with_mappings)
		read_mappings(tracker, process);
	return process;
}

/* The data of a file may have been unmapped, and a realloc() may have moved memory to its place. */
static bool may_have_moved(const struct tracked *process, const struct place *place)
{
	const struct object *object = place->object ? place->object : place->mapped;

	return object && !place->is_code && object != process->space.program &&
	       (object->kind == MAP_KIND_FILE || object->kind == MAP_KIND_SHM);
}

void tracker_locate(struct tracker *tracker, struct tracked *process, uint64_t address,
		    struct place *place)
{
	bool is_found = space_locate(&process->space, address, place);
	int64_t age = (int64_t)(tracker->now - process->read_at);
	uint64_t page = page_down(tracker->objects, address);
	bool is_due;

	if (!tracker->can_ask_proc || process->has_ended || age <= 0)
		return;
	/* Locations of code in no file tell when the process started. A fork's record does not. */
	if (!process->start_ticks && place->is_code && !place->object)
		tracker_open_proc(tracker, process);
	/* Programs move their data, but never the code of a file. */
	if (is_found && place->is_code && place->object)
		return;
	is_due = age > MAX(may_have_moved(process, place) ? 0 : REREAD_NS,
			   process->read_cost * REREAD_COST_FACTOR);
	if (!is_due && (is_found || idmap_get(&process->missed_pages, page)))
		return;
	if (is_due)
		idmap_clear(&process->missed_pages, NULL);
	read_mappings(tracker, process);
	if (!space_locate(&process->space, address, place))
		idmap_put(&process->missed_pages, page, process);
}

uint64_t tracker_page_of(const struct tracker *tracker, uint64_t address)
{
	return page_down(tracker->objects, address);
}

void put_code_location(struct buf *out, const struct tracked *process, const struct place *place,
		       uint64_t address)
{
	if (place->object || !place->is_code || place->mapped->kind == MAP_KIND_VDSO ||
	    (!process->start_ticks && !process->past)) {
		put_place_location(out, place);
		return;
	}
	buf_add(out, STR("[jit]@"));
	put_int(out, process->pid);
	buf_add_char(out, '.');
	put_uint(out, process->start_ticks);
	put_location_value(out, address, false);
}
